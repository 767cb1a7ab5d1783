import { jsonOf } from '../core/serialise.js';
import type { ProgressUpdate, ToolContext, ToolInfo } from '../index.js';
import type { Outcome } from './outcome-view.js';
import type { CallView } from './page/protocol.js';
import { stateView } from './state-view.js';

export const PAUSES = ['APPROVAL_REQUIRED', 'INPUT_REQUIRED'];

/** One row of the timeline, from its start to its end. */
export class Row {
  /** Whether its call has reached the middleware. */
  wasDispatched = false;
  readonly #began = performance.now();
  /** The state as the latest attempt left it, which counts only if the call commits. */
  #left: CallView['state'];

  constructor(
    readonly view: CallView,
    readonly cancel: () => void,
    private readonly nextRevision: () => number,
  ) {}

  update(change: Partial<CallView>): void {
    Object.assign(this.view, change, { revision: this.nextRevision() });
  }

  showProgress({ message, progress, total }: ProgressUpdate): void {
    const amount = [progress, total].filter((part) => part !== undefined).join(' of ');
    this.update({ progress: [message, amount].filter(Boolean).join(': ') });
  }

  async watchAttempt(
    tool: ToolInfo,
    context: ToolContext,
    run: () => Promise<unknown>,
  ): Promise<unknown> {
    // A call that waited its turn is running now.
    if (PAUSES.includes(this.view.outcome?.code ?? '')) delete this.view.outcome;
    const before = tool.state ? stateText(context) : '';
    this.update({
      attempts: [...this.view.attempts, this.#elapsed()],
      state: tool.state && stateView(tool.state.key, before, before),
    });
    const value = await run();
    if (tool.state) this.#left = stateView(tool.state.key, before, stateText(context));
    return value;
  }

  noteCommit(): void {
    if (this.#left) this.update({ state: this.#left });
  }

  /** The first ending stands. */
  end(outcome: Outcome, change?: Partial<CallView>): void {
    if (!this.view.outcome)
      this.update({ ...change, outcome: { ...outcome, durationMs: this.#elapsed() } });
  }

  /** Puts a later result in the place of one that only said that the call waits. */
  replace(outcome: Outcome): void {
    this.update({ outcome: { ...outcome, durationMs: this.#elapsed() } });
  }

  #elapsed(): number {
    return performance.now() - this.#began;
  }
}

function stateText({ state }: ToolContext): string {
  return JSON.stringify(jsonOf(state, 'note'), undefined, 2);
}
