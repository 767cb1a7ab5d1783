// Runs a method, or an undo, against its recorded steps. What must wait never settles, so the
// function is simply left where it is when the pass ends.
import { ConfigError, ToolError } from '../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import { agree } from '../../core/mask.js';
import type { ToolResult } from '../../core/result.js';
import { allWaits, restoreOutcome, type Waits } from '../../jobs/outcome.js';
import { stepId, type StepRecord } from '../../jobs/step-records.js';
import { report } from '../../pipeline/call.js';
import { Scheduler } from './scheduler.js';
import type { StepLog } from './step-log.js';
import { isWait, type Ending, type Reached, type Work } from './work.js';

/** How long code that is held up may take to reach a recorded step, beyond twice what it took before. */
const GRACE_MS = 1500;
/** How long a pass gives a function to show that it has gone past an open wait. */
const AFTER_RACE_MS = 500;

export class Replay {
  /** By their ids, the steps that the function has asked for in this pass. */
  readonly reached: Map<string, Reached> = new Map();
  readonly #log: StepLog;
  readonly #undoing: string | undefined;
  readonly #unreached: Map<string, StepRecord>;
  /** The finished steps that the function hasn't been given, in the order in which they finished. */
  readonly #finished: string[];
  #given = 0;
  /** How much work the function has under way elsewhere. */
  #busy = 0;
  readonly #scheduler: Scheduler;
  #end: Ending | undefined;
  #changed: string | undefined;
  #lastEventAt = performance.now();
  #wake: (() => void) | undefined;

  /** `undoing` names the step whose undo this is. With `end`, the function is run only to reach its steps. */
  constructor(log: StepLog, undoing: string | undefined, end?: Ending) {
    const own = [...log.steps.values()].filter(
      (step) => step.kind !== 'undo' && step.undoing === undoing,
    );
    this.#log = log;
    this.#undoing = undoing;
    this.#end = end;
    this.#unreached = new Map(own.map((step) => [step.id, step]));
    this.#finished = own
      .filter(({ phase }) => phase === 'finished')
      .sort((a, b) => a.order! - b.order!)
      .map(({ id }) => id);
    this.#scheduler = new Scheduler(log, undoing, {
      finished: this.#finished,
      wake: () => this.#wake?.(),
      notAwaited: (name, what) => this.#notAwaited(name, what),
    });
  }

  /** Whether the function has yet to reach a recorded step. */
  get isBehind(): boolean {
    return this.#unreached.size > 0;
  }

  add(work: Work): Promise<unknown> {
    const id = stepId(this.#log.call.job.id, { ...work, undoing: this.#undoing });
    if (this.reached.has(id))
      return this.fail(
        `the step name ${JSON.stringify(work.name)} is used twice. Give each its own, such as \`${work.name}-\${index}\`.`,
      );
    const earlier = this.#unreached.get(id);
    const { tool, batch } = this.#log.call;
    const { limit } = tool.spec.calls ?? {};
    const jobSteps = limit ?? batch.runtime.limits.jobSteps;
    if (!earlier && this.reached.size + this.#unreached.size >= jobSteps) {
      const message = `The task has too many steps: \`${limit ? 'calls.limit' : 'limits.jobSteps'}\` is ${jobSteps}.`;
      this.#ends({ type: 'threw', error: new ToolError('LIMIT_EXCEEDED', message) });
      return new Promise(() => {});
    }
    if (
      earlier &&
      (earlier.kind !== work.kind || earlier.tool !== work.tool || !agree(earlier.args, work.args))
    )
      this.#changed ??= work.name;
    this.#unreached.delete(id);

    const promise = new Promise((resolve, reject) => {
      const settle = (result: ToolResult): void => {
        if (result.success) return resolve(result.data);
        const { code, message, suggestion } = result.error;
        reject(new ToolError(code, message, suggestion === undefined ? {} : { suggestion }));
      };
      const reached = {
        id,
        work,
        settle,
        isLate: !!this.#stop,
        gapMs: Math.round(performance.now() - this.#lastEventAt),
      };
      this.reached.set(id, reached);
      if (earlier?.phase !== 'finished') this.#scheduler.add(reached);
    });
    // The function may await it only later.
    promise.catch(() => {});
    this.#wake?.();
    return promise;
  }

  async busy<Value>(work: Promise<Value>): Promise<Value> {
    this.#busy++;
    try {
      return await work;
    } finally {
      this.#busy--;
      this.#wake?.();
    }
  }

  /** Ends the function for a mistake in it, which no `catch` can hide. */
  fail(mistake: string): Promise<never> {
    this.#ends({
      type: 'threw',
      error: this.#mistake(mistake),
    });
    return new Promise(() => {});
  }

  async run(start: () => unknown): Promise<Ending> {
    const { timeoutMs } = this.#log.call.tool.policy;
    this.#start(start);
    for (;;) {
      // The function runs on as far as it can before it is given anything more.
      await new Promise((resolve) => setImmediate(resolve));
      if (this.#changed !== undefined) return { type: 'changed', step: this.#changed };
      if (this.#hasNext()) {
        await this.#giveNext();
        continue;
      }
      if (this.#unreached.size > 0) {
        if (this.#log.interruption) return { type: 'interrupted' };
        const patience = this.#busy > 0 ? Infinity : Math.min(this.#patience(), timeoutMs);
        if (await this.#hearsWithin(patience)) continue;
        return { type: 'changed', step: [...this.#unreached.values()][0]!.name };
      }
      this.#scheduler.advance(this.#stop);
      const isBusy = this.#busy > 0 && !this.#stop && !this.#log.interruption;
      const isAtWork = isBusy || this.#scheduler.isRunning;
      const ending = !isAtWork && this.#ending();
      if (ending) {
        const goesOn =
          ending.type === 'waiting' && !this.#stop && this.#scheduler.mayBePastItsWaits();
        if (goesOn && (await this.#hearsWithin(AFTER_RACE_MS))) continue;
        return ending;
      }
      if (isAtWork) {
        await this.#hearsWithin(this.#scheduler.untilDue());
        continue;
      }
      if (await this.#hearsWithin(timeoutMs)) continue;
      this.#ends({
        type: 'threw',
        error: new ToolError('TIMEOUT', `The tool timed out after ${timeoutMs} ms.`),
      });
    }
  }

  /** Runs the function until it asks for a step, or can't get there. Nothing starts, and nothing is stored. */
  async reach(start: () => unknown, id: string): Promise<void> {
    this.#start(start);
    for (;;) {
      await new Promise((resolve) => setImmediate(resolve));
      if (this.reached.has(id) || this.#end || this.#changed !== undefined) return;
      if (this.#hasNext()) await this.#giveNext();
      else if (!(await this.#hearsWithin(this.#busy > 0 ? Infinity : this.#grace()))) return;
    }
  }

  #start(start: () => unknown): void {
    this.#log.onChange = () => this.#wake?.();
    new Promise((resolve) => resolve(start())).then(
      (value) =>
        this.#ends(
          value instanceof ToolError
            ? { type: 'threw', error: value }
            : { type: 'returned', value },
        ),
      (error: unknown) => this.#ends({ type: 'threw', error }),
    );
  }

  /** Cancelling a job doesn't stop its undos. */
  get #stop(): Ending | undefined {
    return this.#undoing === undefined && this.#log.cancellation && this.#end?.type !== 'threw'
      ? { type: 'cancelled' }
      : this.#end;
  }

  #mistake(text: string): ConfigError {
    return new ConfigError(`${this.#log.call.tool.spec.origin}: ${text}`);
  }

  #ends(end: Ending): void {
    this.#end ??= this.#stop ?? end;
    this.#wake?.();
  }

  #hasNext(): boolean {
    const id = this.#finished[this.#given] ?? '';
    return this.#log.steps.get(id)?.phase === 'finished' && this.reached.has(id);
  }

  async #giveNext(): Promise<void> {
    const id = this.#finished[this.#given++]!;
    const step = this.#log.steps.get(id)!;
    const reached = this.reached.get(id)!;
    const { result } = restoreOutcome({ id: '', name: step.name }, step.outcome!);
    const isUnheard = this.#undoing === undefined ? reached.isUnawaited : !!this.#end;
    if (isUnheard && !result.success && !isWait(reached.work))
      this.#notAwaited(
        step.name,
        `failed with ${result.error.code} after the function had returned`,
      );
    this.#scheduler.noteGiven(reached);
    const { revive } = reached.work;
    const given =
      revive && result.success ? { ...result, data: await revive(result.data) } : result;
    this.#lastEventAt = performance.now();
    reached.settle(given);
  }

  /** The method's result stands, but an undo that has left something out has failed. */
  #notAwaited(name: string, what: string): void {
    if (this.#stop?.type !== 'returned') return;
    const error = this.#mistake(`the step ${JSON.stringify(name)} ${what}. Await it.`);
    if (this.#undoing === undefined) report(this.#log.call, error);
    else this.#end = { type: 'threw', error };
  }

  /** Code that is held up, or has ended, may still reach a recorded step in another branch. */
  #patience(): number {
    if (!this.#scheduler.hasReady && !this.#end && this.#given === this.reached.size)
      return Infinity;
    return this.#grace();
  }

  #grace(): number {
    return (
      GRACE_MS +
      2 * [...this.#unreached.values()].reduce((most, { gapMs }) => Math.max(most, gapMs), 0)
    );
  }

  /** How the pass ends now that nothing runs, unless the function is between two steps. */
  #ending(): Ending | undefined {
    if (this.#log.interruption) return { type: 'interrupted' };
    const open =
      this.#log.steps.size > this.#given
        ? [...this.reached.keys()]
            .flatMap((id) => this.#log.steps.get(id) ?? [])
            .filter(({ phase }) => phase !== 'finished')
        : [];
    const unknown = open.find(({ phase }) => phase === 'unknown');
    if (unknown) return { type: 'unknown', step: unknown.name };
    const waits: Waits[] = open.map(({ outcome }) => outcome ?? {});
    // What a closing manager hasn't started is due at once, elsewhere.
    if (this.#scheduler.hasReady)
      waits.push(this.#log.isLeaving ? { wakeAt: Date.now() } : { forKey: true });
    return waits.length === 0 ? this.#stop : { type: 'waiting', waits: allWaits(waits) };
  }

  #hearsWithin(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = ms > LONGEST_TIMER_MS ? undefined : setTimeout(() => resolve(false), ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }
}
