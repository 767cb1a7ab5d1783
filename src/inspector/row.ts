import { jsonOf } from '../core/serialise.js';
import { clip } from '../core/text.js';
import type { ProgressUpdate, ToolContext, ToolInfo } from '../index.js';
import type { Outcome } from './outcome-view.js';
import type { CallView } from './page/protocol.js';

const LONGEST_STATE = 200_000;

/** One row of the timeline, from its start to its end. */
export class Row {
  /** Whether its call has reached the middleware. */
  wasDispatched = false;
  readonly #began = performance.now();
  /** The state as the latest attempt left it, which counts only if the call commits. */
  #left: string | undefined;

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
    const before = tool.state ? stateText(context) : '';
    this.update({
      attempts: [...this.view.attempts, this.#elapsed()],
      state: tool.state && { key: tool.state.key, before, after: before },
    });
    const value = await run();
    if (tool.state) this.#left = stateText(context);
    return value;
  }

  noteCommit(): void {
    const { state } = this.view;
    if (state && this.#left !== undefined) this.update({ state: { ...state, after: this.#left } });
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
  return clip(JSON.stringify(jsonOf(state, 'note'), undefined, 2), LONGEST_STATE);
}
