// Runs a method, or an undo, against its recorded steps. What must wait never settles, so the
// function is simply left where it is when the pass ends.
import { ConfigError, ToolError } from '../../core/errors.js';
import { canonicalJson } from '../../core/json.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import type { Parameters } from '../../core/parameters.js';
import type { ToolResult } from '../../core/result.js';
import {
  allWaits,
  restoreOutcome,
  storeOutcome,
  type Outcome,
  type Waits,
} from '../../jobs/outcome.js';
import { stepId, type StepRecord } from '../../jobs/step-records.js';
import { report } from '../../pipeline/call.js';
import type { StepLog } from './step-log.js';

/** How long code that is held up may take to reach a recorded step, beyond twice what it took before. */
const GRACE_MS = 1500;
/** How long a pass gives a function to show that it has gone past an open wait. */
const AFTER_RACE_MS = 500;

const ENDED = 'The task ended before anyone decided, so the request was withdrawn.';

/** A wait that is over says when it ended. */
export type Advanced = Outcome & { readonly endedAt?: number };

/** A step, a child call or a wait, as the function asks for it. */
export interface Work extends Pick<StepRecord, 'name' | 'kind' | 'effect' | 'tool' | 'args'> {
  readonly undo: ((value: never, context: never) => unknown) | undefined;
  /** Takes it as far as it can go. With `withdrawal`, it gives up what it waits for. `stopping` aborts if the function fails. */
  readonly advance: (
    step: StepRecord,
    isNew: boolean,
    withdrawal: string | undefined,
    stopping: AbortSignal,
  ) => Promise<Advanced>;
  /** Makes what the function is given from what is stored. It never rejects. */
  readonly revive?: (stored: unknown) => Promise<unknown>;
  /** A question's parser. */
  readonly parameters?: Parameters;
}

const isWait = ({ kind }: Work): boolean => kind === 'ask' || kind === 'sleep';

export type Ending =
  | { readonly type: 'returned'; readonly value: unknown }
  | { readonly type: 'threw'; readonly error: unknown }
  | { readonly type: 'cancelled' | 'interrupted' }
  | { readonly type: 'waiting'; readonly waits: Waits }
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
  /** When each waiting step next has something to do, if the pass lasts that long. */
  readonly #dueAt = new Map<Reached, number>();
  /** The questions that a sleep has ended before, and the reverse. Each may have lost a race. */
  readonly #outrun = new Set<Reached>();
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
    const { jobSteps } = this.#log.call.batch.runtime.limits;
    if (!earlier && this.reached.size + this.#unreached.size >= jobSteps) {
      const message = `The task has too many steps: \`limits.jobSteps\` is ${jobSteps}.`;
      this.#ends({ type: 'threw', error: new ToolError('LIMIT_EXCEEDED', message) });
      return new Promise(() => {});
    }
    if (
      earlier &&
      (earlier.kind !== work.kind ||
        earlier.tool !== work.tool ||
        canonicalJson(earlier.args) !== canonicalJson(work.args))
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
        if (await this.#hearsWithin(Math.min(this.#patience(), timeoutMs))) continue;
        return { type: 'changed', step: [...this.#unreached.values()][0]!.name };
      }
      this.#startWhatIsReady();
      const ending = this.#running === 0 && this.#ending();
      if (ending) {
        const goesOn = ending.type === 'waiting' && this.#mayBePastItsWaits();
        if (goesOn && (await this.#hearsWithin(AFTER_RACE_MS))) continue;
        return ending;
      }
      if (this.#running > 0) {
        await this.#hearsWithin(this.#untilDue());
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
      else if (!(await this.#hearsWithin(this.#grace()))) return;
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
    if (isWait(reached.work))
      for (const other of [...this.#ready, ...this.#waiting])
        if (isWait(other.work) && other.work.kind !== reached.work.kind) this.#outrun.add(other);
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
    if (this.#ready.length === 0 && !this.#end && this.#given === this.reached.size)
      return Infinity;
    return this.#grace();
  }

  /** After a question with a deadline, the loser stays open, though the function no longer waits for it. */
  #mayBePastItsWaits(): boolean {
    if (this.#stop || this.#log.isLeaving || this.#waiting.length === 0) return false;
    return this.#waiting.every((one) => this.#outrun.has(one));
  }

  #grace(): number {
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
    const withdrawalOf = ({ id, work }: Reached): string | undefined =>
      stop &&
      this.#log.steps.has(id) &&
      (this.#undoing === undefined || stop.type !== 'returned' || isWait(work))
        ? (this.#log.cancellation?.reason ?? ENDED)
        : undefined;
    const { isLeaving } = this.#log;
    const now = Date.now();
    // A step that has finished since may have let go of the key that another waits for.
    const isDue = (reached: Reached): boolean =>
      !!withdrawalOf(reached) ||
      (!isLeaving &&
        (this.#dueAt.get(reached)! <= now ||
          (this.#running === 0 && this.#triedAt.get(reached)! < this.#finished.length)));
    // A time that has come mustn't win a race against an answer that came before it.
    const looksAtWaits = this.#waiting.some((one) => isWait(one.work) && isDue(one));
    const goesOn = (reached: Reached): boolean =>
      isDue(reached) || (looksAtWaits && reached.work.kind === 'ask');
    const ready = [...this.#ready, ...this.#waiting.filter(goesOn)];
    this.#ready = [];
    this.#waiting = this.#waiting.filter((reached) => !goesOn(reached));
    const waits: Reached[] = [];
    const decisions: Promise<void>[] = [];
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
      if (isNew && isLeaving && !stop) this.#ready.push(reached);
      else if (!isNew && isWait(reached.work)) waits.push(reached);
      else {
        const { approvalIds, isOpen } = this.#log.steps.get(reached.id)?.outcome ?? {};
        const advancing = this.#track(async () =>
          (await this.#advance(reached, withdrawalOf(reached)))?.store(),
        );
        if (approvalIds?.length && !isOpen) decisions.push(advancing);
      }
    }
    if (waits.length === 0) return;
    // Waits finish in the order in which they ended, and after the calls that a person has decided.
    void this.#track(async () => {
      await Promise.all(decisions);
      const tries = await Promise.all(waits.map((one) => this.#advance(one, withdrawalOf(one))));
      tries.sort((a, b) => a!.endedAt - b!.endedAt);
      const stored = await Promise.allSettled(tries.map((one) => one!.store()));
      for (const one of stored) if (one.status === 'rejected') throw one.reason;
    });
  }

  #track(work: () => Promise<void>): Promise<void> {
    this.#running++;
    return work()
      .catch((cause: unknown) => this.#log.interrupt(cause))
      .finally(() => {
        this.#running--;
        this.#wake?.();
      });
  }

  #untilDue(): number {
    if (this.#log.isLeaving || this.#log.interruption) return Infinity;
    const dueAt = this.#waiting.reduce((at, one) => Math.min(at, this.#dueAt.get(one)!), Infinity);
    return dueAt - Date.now();
  }

  /** Takes a step as far as it goes. It has its place among the finished ones once `store` is called. */
  async #advance(
    reached: Reached,
    withdrawal: string | undefined,
  ): Promise<{ endedAt: number; store: () => Promise<void> } | undefined> {
    const log = this.#log;
    const { id, work, gapMs } = reached;
    const { name, kind, effect, tool, args } = work;
    const earlier = log.steps.get(id);
    // The job may have been cancelled while the function was between two steps.
    if (!earlier && this.#undoing === undefined && (await log.isCancelledSinceLastLook()))
      return undefined;
    const finishedBefore = this.#finished.length;
    const triedAt = Date.now();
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
    const store = async (): Promise<void> => {
      await this.#store(work, step, outcome);
      if (outcome.status !== 'waiting' || withdrawal) return;
      const { approvalIds, wakeAt = Infinity } = outcome;
      this.#waiting.push(reached);
      this.#triedAt.set(
        reached,
        approvalIds?.length || kind === 'sleep' ? Infinity : finishedBefore,
      );
      this.#dueAt.set(reached, wakeAt > triedAt ? wakeAt : Infinity);
    };
    return { endedAt: outcome.endedAt ?? triedAt, store };
  }

  async #store(work: Work, step: StepRecord, outcome: Outcome): Promise<void> {
    const log = this.#log;
    if (isWait(work) && outcome.status === 'waiting' && log.steps.has(step.id)) return;
    const isUnknown = outcome.status === 'unknown' && (step.effect !== 'read' || outcome.isOpen);
    const phase = outcome.status === 'waiting' ? 'waiting' : isUnknown ? 'unknown' : 'finished';
    const order = phase === 'finished' ? log.nextOrder() : undefined;
    if (phase === 'finished') this.#finished.push(step.id);

    const ended: StepRecord = {
      ...step,
      phase,
      order,
      key: outcome.key ?? step.key,
      outcome: storeOutcome(outcome),
    };
    await Promise.all([log.save(ended), log.lookForCancellation()]);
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
    if (this.#ready.length > 0) waits.push({ wakeAt: Date.now() });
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
