// Runs a method, or an undo, against its recorded steps. What must wait never settles, so the
// function is simply left where it is when the pass ends.
import { ConfigError, ToolError } from '../../core/errors.js';
import { canonicalJson } from '../../core/json.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import type { ToolResult } from '../../core/result.js';
import { restoreOutcome, storeOutcome, type Outcome } from '../../jobs/outcome.js';
import { stepId, type StepRecord } from '../../jobs/step-records.js';
import { report } from '../../pipeline/call.js';
import type { StepLog } from './step-log.js';

/** How long code that is held up may take to reach a recorded step, beyond twice what it took before. */
const GRACE_MS = 1500;

const ENDED = 'The task ended before anyone decided, so the request was withdrawn.';

/** A step or a child call, as the function asks for it. */
export interface Work extends Pick<StepRecord, 'name' | 'kind' | 'effect' | 'tool' | 'args'> {
  readonly undo: ((value: never, context: never) => unknown) | undefined;
  /** Takes it as far as it can go. With `withdrawal`, it gives up what it waits for. `stopping` aborts if the function fails. */
  readonly advance: (
    step: StepRecord,
    isNew: boolean,
    withdrawal: string | undefined,
    stopping: AbortSignal,
  ) => Promise<Outcome>;
}

export type Ending =
  | { readonly type: 'returned'; readonly value: unknown }
  | { readonly type: 'threw'; readonly error: unknown }
  | { readonly type: 'cancelled' | 'interrupted' }
  | { readonly type: 'waiting'; readonly approvalIds: string[] }
  | { readonly type: 'unknown' | 'changed'; readonly step: string };

interface Reached {
  readonly id: string;
  readonly work: Work;
  readonly gapMs: number;
  /** Whether it was asked for after the function had ended. */
  readonly isLate: boolean;
  /** Set if the function had returned before it started. */
  isUnawaited?: boolean;
  readonly settle: (result: ToolResult) => void;
}

export class Replay {
  /** By their ids, the steps that the function has asked for in this pass. */
  readonly reached: Map<string, Reached> = new Map();
  readonly #log: StepLog;
  readonly #undoing: string | undefined;
  readonly #unreached: Map<string, StepRecord>;
  /** The finished steps that the function hasn't been given, in the order in which they finished. */
  readonly #finished: string[];
  #given = 0;
  #ready: Reached[] = [];
  /** The steps that wait, and haven't been withdrawn. */
  #waiting: Reached[] = [];
  #running = 0;
  /** The steps that wait for a key, and how many steps had finished when each last tried. */
  readonly #triedAt = new Map<Reached, number>();
  readonly #stopping = new AbortController();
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
  }

  add(work: Work): Promise<unknown> {
    const id = stepId(this.#log.call.job.id, { ...work, undoing: this.#undoing });
    if (this.reached.has(id))
      return this.fail(
        `the step name ${JSON.stringify(work.name)} is used twice. Give each its own, such as \`${work.name}-\${index}\`.`,
      );
    const earlier = this.#unreached.get(id);
    if (
      earlier &&
      (earlier.tool !== work.tool || canonicalJson(earlier.args) !== canonicalJson(work.args))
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
      if (earlier?.phase !== 'finished') this.#ready.push(reached);
    });
    // The function may await it only later.
    promise.catch(() => {});
    this.#wake?.();
    return promise;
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
    for (;;) {
      // The function runs on as far as it can before it is given anything more.
      await new Promise((resolve) => setImmediate(resolve));
      if (this.#changed !== undefined) return { type: 'changed', step: this.#changed };
      if (this.#giveNext()) continue;
      if (this.#unreached.size > 0) {
        if (this.#log.interruption) return { type: 'interrupted' };
        if (await this.#hearsWithin(Math.min(this.#patience(), timeoutMs))) continue;
        return { type: 'changed', step: [...this.#unreached.values()][0]!.name };
      }
      this.#startWhatIsReady();
      const ending = this.#running === 0 && this.#ending();
      if (ending) return ending;
      if (await this.#hearsWithin(this.#running > 0 ? Infinity : timeoutMs)) continue;
      this.#ends({
        type: 'threw',
        error: new ToolError('TIMEOUT', `The tool timed out after ${timeoutMs} ms.`),
      });
    }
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

  #giveNext(): boolean {
    const id = this.#finished[this.#given];
    const step = id === undefined ? undefined : this.#log.steps.get(id);
    const reached = step?.phase === 'finished' && this.reached.get(id!);
    if (!reached) return false;
    this.#given++;
    this.#lastEventAt = performance.now();
    const { result } = restoreOutcome({ id: '', name: step.name }, step.outcome!);
    const isUnheard = this.#undoing === undefined ? reached.isUnawaited : !!this.#end;
    if (isUnheard && !result.success)
      this.#notAwaited(
        step.name,
        `failed with ${result.error.code} after the function had returned`,
      );
    reached.settle(result);
    return true;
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
    if (this.#ready.length === 0 && !this.#end && this.#given === this.reached.size)
      return Infinity;
    return (
      GRACE_MS +
      2 * [...this.#unreached.values()].reduce((most, { gapMs }) => Math.max(most, gapMs), 0)
    );
  }

  #startWhatIsReady(): void {
    if (this.#log.interruption) return;
    const stop = this.#stop;
    if (stop && stop.type !== 'returned') this.#stopping.abort();
    // An undo that has returned still waits for its calls.
    const withdraws = stop && (this.#undoing === undefined || stop.type !== 'returned');
    const reason = withdraws ? (this.#log.cancellation?.reason ?? ENDED) : undefined;
    // A step that has finished since may have let go of the key that another waits for.
    const isDue = (reached: Reached): boolean =>
      withdraws || (this.#running === 0 && this.#triedAt.get(reached)! < this.#finished.length);
    const ready = [...this.#ready, ...this.#waiting.filter(isDue)];
    this.#ready = [];
    this.#waiting = this.#waiting.filter((reached) => !isDue(reached));
    for (const reached of ready) {
      const isNew = !this.#log.steps.has(reached.id);
      if (stop && isNew && (stop.type !== 'returned' || reached.isLate)) {
        this.#notAwaited(
          reached.work.name,
          "came after the function had returned, so it didn't run",
        );
        continue;
      }
      if (stop && isNew) reached.isUnawaited = true;
      const withdrawal = isNew ? undefined : reason;
      this.#running++;
      void this.#advance(reached, withdrawal)
        .catch((cause: unknown) => this.#log.interrupt(cause))
        .finally(() => {
          this.#running--;
          this.#wake?.();
        });
    }
  }

  async #advance(reached: Reached, withdrawal: string | undefined): Promise<void> {
    const log = this.#log;
    const { id, work, gapMs } = reached;
    const { name, kind, effect, tool, args } = work;
    const earlier = log.steps.get(id);
    // The job may have been cancelled while the function was between two steps.
    if (!earlier && this.#undoing === undefined && (await log.isCancelledSinceLastLook())) return;
    const finishedBefore = this.#finished.length;
    const step: StepRecord = earlier ?? {
      id,
      name,
      kind,
      undoing: this.#undoing,
      effect,
      hasUndo: !!work.undo,
      tool,
      args,
      startedAt: Date.now(),
      gapMs,
      position: log.nextPosition(),
      phase: 'running',
    };
    const outcome = await work.advance(step, !earlier, withdrawal, this.#stopping.signal);
    if (outcome.interruption) throw outcome.interruption.cause;
    const isUnknown = outcome.status === 'unknown' && (step.effect !== 'read' || outcome.isOpen);
    const phase = outcome.status === 'waiting' ? 'waiting' : isUnknown ? 'unknown' : 'finished';
    const order = phase === 'finished' ? log.nextOrder() : undefined;
    if (phase === 'finished') this.#finished.push(id);

    const ended: StepRecord = {
      ...step,
      phase,
      order,
      key: outcome.key ?? step.key,
      outcome: storeOutcome(outcome),
    };
    await Promise.all([log.save(ended), log.lookForCancellation()]);
    if (phase !== 'waiting' || withdrawal) return;
    this.#waiting.push(reached);
    this.#triedAt.set(reached, outcome.approvalIds?.length ? Infinity : finishedBefore);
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
    if (open.length === 0) return this.#stop;
    return {
      type: 'waiting',
      approvalIds: open.flatMap(({ outcome }) => outcome?.approvalIds ?? []),
    };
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
