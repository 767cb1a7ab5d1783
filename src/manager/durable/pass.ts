// One pass over a durable tool's job: its method, and after a failure, its undos.
import { onAbort } from '../../core/abort.js';
import type { CallContext } from '../../core/context.js';
import { isToolError, ToolError } from '../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import { principalOf } from '../../effects/approval-records.js';
import { releasingChildren } from '../../jobs/children.js';
import { storingJob, type JobRecord } from '../../jobs/job-records.js';
import type { Outcome } from '../../jobs/outcome.js';
import { outlivesAbort } from '../../jobs/parent.js';
import { readSteps, type StepRecord } from '../../jobs/step-records.js';
import { report, type Next, type Stage } from '../../pipeline/call.js';
import { LiveContext } from '../../pipeline/context.js';
import { jobInterrupted, jobUnknown, jobWaits, partlyDone } from '../../pipeline/job-outcomes.js';
import { endPass, type JobCall } from '../../pipeline/job.js';
import { threw } from '../../pipeline/results.js';
import { redacted } from '../../pipeline/secrets.js';
import { durableFields, withScopes } from './context.js';
import { Replay } from './replay.js';
import type { Ending } from './work.js';
import { StepLog } from './step-log.js';
import { undoSteps } from './undo.js';

const ABORTED = { code: 'CANCELLED', reason: 'The call was cancelled.' };

export const runDurable: Stage = async (given, next) => {
  const { batch, job } = given as JobCall;
  const call = (
    job.isResumed ? { ...given, principal: job.refreshed ?? principalOf(job.record) } : given
  ) as JobCall;
  try {
    const log = new StepLog(
      call,
      job.isResumed ? await readSteps(batch.runtime.store, job.id) : [],
    );
    return await withScopes(() => new Pass(log).run(next));
  } catch (cause) {
    report(call, cause);
    return jobInterrupted(call, job.id, { cause });
  }
};

class Pass {
  readonly #log: StepLog;
  readonly #call: JobCall;
  readonly #method: Replay;
  #record: JobRecord;
  /** How far the method has come, or its undos. It is undefined if the method was never called. */
  #ending: Ending | undefined;
  /** Once undoing is over, the steps that it left. */
  #remaining: StepRecord[] | undefined;

  constructor(log: StepLog) {
    const { failure } = (this.#record = log.call.job.record);
    this.#log = log;
    this.#call = log.call;
    const end = failure && {
      type: 'threw' as const,
      error: new ToolError(failure.code, failure.message, failure),
    };
    this.#method = new Replay(log, undefined, end);
  }

  async run(next: Next): Promise<Outcome> {
    const log = this.#log;
    const { signal, job, transaction } = this.#call;
    const outside = new OutsideLimit(this.#call.tool.policy.timeoutMs);
    let aborting: Promise<void> | undefined;
    const onAborted = (): void => {
      if (!outlivesAbort(this.#call)) aborting = log.cancel(ABORTED);
      else if (!this.#record.failure) log.interrupt(signal!.reason);
    };
    if (signal?.aborted) onAborted();
    const watching = [
      signal && onAbort(signal, onAborted),
      onAbort(job.lost, () => log.interrupt(job.lost.reason)),
      transaction?.whenLost(() => log.interrupt(new Error('The job lost its `lock` key.'))),
    ];
    let working: Promise<unknown> | undefined;
    try {
      const attempt = await next({
        ...this.#call,
        signal: outside.signal,
        transaction: undefined,
        runMethod: (method, context) =>
          (working = outside.except(() => this.#runMethod(method, context))),
      });
      // `around` may have answered without waiting for the method.
      await working?.catch(() => {});
      const outcome = await this.#outcome(attempt, outside.signal.aborted);
      await aborting;
      return await this.#store(outcome);
    } finally {
      outside.stop();
      for (const stop of watching) stop?.();
    }
  }

  /** What this gives is what `around` sees. At a pause it returns, so that a transaction around it commits. */
  async #runMethod(method: () => unknown, context: CallContext): Promise<unknown> {
    const log = this.#log;
    try {
      if (this.#call.job.isResumed) {
        await this.#update({ phase: 'running', changed: undefined, wakeAt: undefined });
        await log.lookForCancellation();
      }
      Object.assign(context, durableFields(log, this.#method));
      this.#ending = await this.#method.run(method);
      if (this.#ending.type === 'cancelled') {
        const { code, reason } = log.cancellation!;
        const error = new ToolError(code, `The task was stopped part of the way. ${reason}`);
        this.#ending = { type: 'threw', error };
        LiveContext.end(context as LiveContext, new DOMException(reason, 'AbortError'));
      }
      if (this.#ending.type === 'threw') await this.#undo(this.#ending.error);
    } catch (cause) {
      log.interrupt(cause);
      this.#ending = { type: 'interrupted' };
    }
    if (this.#ending.type === 'threw') throw this.#ending.error;
    return this.#ending.type === 'returned' ? this.#ending.value : undefined;
  }

  async #undo(error: unknown): Promise<void> {
    if (!this.#record.failure) {
      const { code, message, suggestion } = isToolError(error) ? error : INTERNAL;
      await this.#update({
        failure: { code: String(code), message, ...(suggestion && { suggestion }) },
      });
    }
    const left = await undoSteps(this.#log, this.#method);
    if (Array.isArray(left)) return void (this.#remaining = left);
    this.#ending = left;
    if (!isToolError(error)) report(this.#call, error);
  }

  async #outcome(attempt: Outcome, hasTimedOut: boolean): Promise<Outcome> {
    const call = this.#call;
    const { id, isResumed } = call.job;
    const { timeoutMs } = call.tool.policy;
    const timedOut =
      hasTimedOut && new ToolError('TIMEOUT', `The tool timed out after ${timeoutMs} ms.`);
    // The method's own error stands, since its steps' records say what has happened.
    const thrown = timedOut || attempt.thrown;
    const result = thrown ? threw(call, thrown) : attempt.result;
    if (!this.#ending) {
      // A background job's first real pass is a resumed one.
      const isUnstarted = this.#log.isInBackground && this.#log.steps.size === 0;
      if (isResumed && !isUnstarted) return jobInterrupted(call, id, result);
      const status = attempt.status === 'refused' && !isResumed ? 'refused' : 'failed';
      return {
        result,
        thrown: attempt.thrown,
        status: attempt.status === 'done' ? 'done' : status,
      };
    }
    if (this.#ending.type === 'returned') {
      if (attempt.status === 'done') return attempt;
      // `around` has failed after the method returned.
      await this.#undo(thrown || new ToolError(INTERNAL.code, INTERNAL.message));
    }
    const ending = this.#ending;
    if (this.#remaining?.length) return partlyDone(call, this.#record.failure!, this.#remaining);
    if (this.#remaining) return { status: 'failed', result };
    switch (ending.type) {
      case 'waiting':
        return jobWaits(call, id, ending.waits, this.#record.failure);
      case 'unknown':
        return jobUnknown(
          call,
          id,
          `its step ${JSON.stringify(redacted(call, ending.step))} never finished, and nothing has been undone since`,
        );
      case 'changed':
        this.#record = { ...this.#record, changed: ending.step };
        return jobUnknown(
          call,
          id,
          `the tool has changed since the task began, and no longer makes its step ${JSON.stringify(redacted(call, ending.step))} as it did`,
        );
      default:
        if (!call.signal?.aborted) report(call, this.#log.interruption!.cause);
        return jobInterrupted(call, id, this.#log.interruption!);
    }
  }

  async #store(outcome: Outcome): Promise<Outcome> {
    const { batch, job, once } = this.#call;
    const call = { ...this.#call, job: { ...job, record: this.#record } };
    if (outcome.isOpen || outcome.status === 'refused') return endPass(call, outcome);
    const steps = [...this.#log.steps.values()];
    const isListed = !!this.#remaining?.length && (!!once || steps.some(({ hasUndo }) => hasUndo));
    return endPass(call, outcome, {
      isListed,
      more: await releasingChildren(batch.runtime.store, this.#record, steps),
    });
  }

  async #update(change: Partial<JobRecord>): Promise<void> {
    const record = { ...this.#record, ...change };
    await this.#log.write(storingJob(record));
    this.#record = record;
  }
}

const INTERNAL = {
  code: 'INTERNAL_ERROR',
  message: 'The tool failed with an internal error.',
  suggestion: undefined,
};

/** Bounds what a pass does before and after its method: its providers, and `around`. */
class OutsideLimit {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(private readonly ms: number) {
    this.#start();
  }

  async except<T>(work: () => Promise<T>): Promise<T> {
    clearTimeout(this.#timer);
    try {
      return await work();
    } finally {
      this.#start();
    }
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #start(): void {
    if (!this.#isStopped && this.ms <= LONGEST_TIMER_MS)
      this.#timer = setTimeout(() => this.#controller.abort(), this.ms);
  }
}
