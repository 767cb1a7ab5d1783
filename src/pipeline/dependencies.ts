import { isToolError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import type { CallDependencies } from '../core/tool.js';
import { report, type StageCall } from './call.js';
import { LiveContext } from './context.js';
import { Interruption, within } from './deadline.js';
import { cancelled, failed, threw } from './results.js';

/** One attempt's call-scoped providers: made before the method, and disposed of after it. */
export class AttemptDependencies {
  /** Whether they were all made in time, so that the method may have started. */
  areReady = false;
  readonly #call: StageCall;
  readonly #context: LiveContext;
  readonly #opened: CallDependencies;
  #work: Promise<unknown> | undefined;
  #isSettled = false;

  constructor(call: StageCall, context: LiveContext) {
    this.#context = context;
    this.#call = call;
    this.#opened = call.tool.spec.open!(context, call.args);
  }

  /** Runs `work` once they are made. */
  before(work: () => unknown): Promise<unknown> {
    const unlessEnded = (): unknown => {
      this.areReady = !LiveContext.hasEnded(this.#context);
      return this.areReady ? work() : undefined;
    };
    this.#work = this.#opened.ready.then(unlessEnded).finally(() => (this.#isSettled = true));
    return this.#work;
  }

  /** Disposes of them. A method that ran past its timeout keeps them until it ends, and isn't waited for. */
  async close(): Promise<void> {
    const close = () => this.#opened.close().catch((error: unknown) => report(this.#call, error));
    const closing = this.#work!.then(close, close);
    if (this.#isSettled)
      await within(closing, this.#call.tool.policy.timeoutMs, undefined).catch(() => {});
  }
}

/** The result of an attempt that ended while its dependencies were being made. */
export function notProvided(call: StageCall, error: unknown): ToolResult {
  if (isToolError(error)) return threw(call, error);
  if (!(error instanceof Interruption)) {
    report(call, error);
    return failed(call, {
      code: 'INTERNAL_ERROR',
      message: "Something that the tool depends on couldn't be made, so it didn't run.",
      suggestion: 'Changing the arguments is unlikely to help.',
      cause: error,
    });
  }
  if (error.reason === 'cancelled') return cancelled(call);
  return failed(call, {
    code: error.reason === 'timeout' ? 'TIMEOUT' : 'STATE_ERROR',
    message: "Making what the tool depends on took too long, so it didn't run.",
  });
}
