import type { ToolResult } from '../core/result.js';
import { type Scope, sessionGroup } from '../core/scope.js';
import type { StateSpec } from '../core/tool.js';
import type { Approval } from '../effects/approval-records.js';
import type { Decision } from '../manager/decide.js';
import { internalsOf } from '../manager/internals.js';
import type { ToolManager } from '../manager/tool-manager.js';
import { callerOf } from './callers.js';
import { errorText } from './error-text.js';
import type { CallView, OutcomeView, StatusView } from './page/protocol.js';
import { stateText } from './state-text.js';

type Run = (view: CallView, onAttempt: () => void) => Promise<ToolResult>;

const KEPT_CALLS = 200;

/** Runs the page's calls in the background, and remembers how each went. */
export class CallLog {
  readonly #calls: CallView[] = [];
  readonly #running = new Map<number, AbortController>();
  /** The last call in line for each state. */
  readonly #turns = new Map<string, Promise<void>>();
  #revision = 0;
  #lastId = 0;

  /** Starts a call, and gives its id. */
  call(manager: ToolManager, name: string, text: string, scope: Scope): number {
    return this.#start(manager, name, text, scope, async (view, onAttempt) => {
      const call = { id: `inspector_${view.id}`, function: { name, arguments: text } };
      const [result] = await internalsOf(manager).callTools([call], {
        ...scope,
        signal: this.#running.get(view.id)?.signal,
        onAttempt,
        onProgress: ({ message, progress, total }) => {
          const amount = [progress, total].filter((part) => part !== undefined).join(' of ');
          this.#update(view, { progress: [message, amount].filter(Boolean).join(': ') });
        },
      });
      return result!;
    });
  }

  decide(manager: ToolManager, approval: Approval, decision: Decision): number {
    const { id, tool, args, session, principal } = approval;
    const text = JSON.stringify(args, undefined, 2);
    return this.#start(manager, tool, text, { session, principal }, (view, onAttempt) => {
      this.#update(view, { decision: decision.approve ? 'approved' : 'denied' });
      return internalsOf(manager).decide(id, decision, { onAttempt });
    });
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort();
  }

  cancelAll(): void {
    for (const controller of this.#running.values()) controller.abort();
  }

  since(revision: number): Pick<StatusView, 'calls' | 'oldestCall'> {
    const calls = this.#calls.filter((call) => call.revision > revision);
    return { calls, oldestCall: this.#calls[0]?.id ?? 0 };
  }

  #start(manager: ToolManager, tool: string, text: string, scope: Scope, run: Run): number {
    const view: CallView = {
      id: ++this.#lastId,
      revision: ++this.#revision,
      tool,
      arguments: text,
      caller: callerOf(scope),
      startedAt: Date.now(),
      attempts: [],
    };
    this.#calls.push(view);
    const oldest = this.#calls.length > KEPT_CALLS && this.#calls[0]!.outcome;
    if (oldest) this.#calls.splice(0, 1);
    this.#running.set(view.id, new AbortController());

    const state = internalsOf(manager)
      .tools()
      .find(({ spec }) => spec.name === tool)?.spec.state;
    const watch = (): Promise<void> =>
      this.#watch(view, run, state, (spec) => stateText(manager, spec, scope));
    if (state) {
      // Calls on one state take turns anyway. Waiting here keeps each one's "before" its own.
      const key = `${sessionGroup(scope)} ${state.key}`;
      this.#turns.set(key, (this.#turns.get(key) ?? Promise.resolve()).then(watch));
    } else void watch();
    return view.id;
  }

  async #watch(
    view: CallView,
    run: Run,
    spec: StateSpec | undefined,
    read: (spec: StateSpec) => Promise<string>,
  ): Promise<void> {
    const before = spec ? await read(spec) : '';
    const began = performance.now();
    const elapsed = (): number => performance.now() - began;
    const onAttempt = (): void => this.#update(view, { attempts: [...view.attempts, elapsed()] });
    const outcome = await run(view, onAttempt).then(outcomeOf, outcomeOfThrow);
    const durationMs = elapsed();
    const state = spec && { key: spec.key, before, after: await read(spec) };
    this.#update(view, { state, outcome: { ...outcome, durationMs } });
    this.#running.delete(view.id);
  }

  #update(view: CallView, change: Partial<CallView>): void {
    Object.assign(view, change, { revision: ++this.#revision });
  }
}

function outcomeOf(result: ToolResult): Omit<OutcomeView, 'durationMs'> {
  const { success, content, repairs = [] } = result;
  const { code, cause } = result.success ? { code: 'OK', cause: undefined } : result.error;
  const described = cause === undefined ? undefined : errorText(cause);
  return { code, success, content, repairs, cause: described };
}

/** The manager rejects only for the caller's mistake, such as a session that can't be named so. */
function outcomeOfThrow(error: unknown): Omit<OutcomeView, 'durationMs'> {
  return { code: 'NOT_CALLED', success: false, content: '', repairs: [], cause: errorText(error) };
}
