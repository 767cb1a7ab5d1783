// Starts the steps that a replay has reached, and decides when to look again at those that wait.
import { ended as endingOf } from '../../jobs/audit-events.js';
import { storeOutcome, type Outcome } from '../../jobs/outcome.js';
import type { StepRecord } from '../../jobs/step-records.js';
import { isDisabled } from '../../pipeline/disabled.js';
import type { StepLog } from './step-log.js';
import { isWait, type Ending, type Reached, type Work } from './work.js';

const ENDED = 'The task ended before anyone decided, so the request was withdrawn.';

/** What the scheduler tells its replay. */
interface Listener {
  /** Gets the id of each step as it finishes. */
  readonly finished: string[];
  wake(): void;
  notAwaited(name: string, what: string): void;
}

export class Scheduler {
  readonly #log: StepLog;
  readonly #undoing: string | undefined;
  readonly #replay: Listener;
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

  constructor(log: StepLog, undoing: string | undefined, replay: Listener) {
    this.#log = log;
    this.#undoing = undoing;
    this.#replay = replay;
  }

  get isRunning(): boolean {
    return this.#running > 0;
  }

  /** Whether a step has been reached, and not started. */
  get hasReady(): boolean {
    return this.#ready.length > 0;
  }

  add(reached: Reached): void {
    this.#ready.push(reached);
  }

  /** The function has been given this step's result. */
  noteGiven(reached: Reached): void {
    if (isWait(reached.work))
      for (const other of [...this.#ready, ...this.#waiting])
        if (isWait(other.work) && other.work.kind !== reached.work.kind) this.#outrun.add(other);
  }

  /** Whether the steps that haven't started are left to a later pass. A switch doesn't hold up an undo. */
  get #isHeld(): boolean {
    return this.#log.isLeaving || (this.#undoing === undefined && isDisabled(this.#log.call));
  }

  /** After a question with a deadline, the loser stays open, though the function no longer waits for it. */
  mayBePastItsWaits(): boolean {
    if (this.#isHeld || this.#waiting.length === 0) return false;
    return this.#waiting.every((one) => this.#outrun.has(one));
  }

  /** Starts the steps that are ready, and looks again at the waits that may be over. `stop` is how the function has ended. */
  advance(stop: Ending | undefined): void {
    if (this.#log.interruption) return;
    if (stop && stop.type !== 'returned') this.#stopping.abort();
    // An undo that has returned still waits for its calls.
    const withdrawalOf = ({ id, work }: Reached): string | undefined =>
      stop &&
      this.#log.steps.has(id) &&
      (this.#undoing === undefined || stop.type !== 'returned' || isWait(work))
        ? (this.#log.cancellation?.reason ?? ENDED)
        : undefined;
    const isHeld = this.#isHeld;
    const now = Date.now();
    // A step that has finished since may have let go of the key that another waits for.
    const isDue = (reached: Reached): boolean =>
      !!withdrawalOf(reached) ||
      (!isHeld &&
        (this.#dueAt.get(reached)! <= now ||
          (this.#running === 0 && this.#triedAt.get(reached)! < this.#replay.finished.length)));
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
        this.#replay.notAwaited(
          reached.work.name,
          "came after the function had returned, so it didn't run",
        );
        continue;
      }
      if (stop && isNew) reached.isUnawaited = true;
      if (isNew && isHeld && !stop) this.#ready.push(reached);
      else if (!isNew && isWait(reached.work)) waits.push(reached);
      else {
        const { approvalIds, isOpen } = this.#log.steps.get(reached.id)?.outcome ?? {};
        const advancing = this.#track(async () =>
          (await this.#try(reached, withdrawalOf(reached)))?.store(),
        );
        if (approvalIds?.length && !isOpen) decisions.push(advancing);
      }
    }
    if (waits.length === 0) return;
    // Waits finish in the order in which they ended, and after the calls that a person has decided.
    void this.#track(async () => {
      await Promise.all(decisions);
      const tries = await Promise.all(waits.map((one) => this.#try(one, withdrawalOf(one))));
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
        this.#replay.wake();
      });
  }

  untilDue(): number {
    if (this.#isHeld || this.#log.interruption) return Infinity;
    const dueAt = this.#waiting.reduce((at, one) => Math.min(at, this.#dueAt.get(one)!), Infinity);
    return dueAt - Date.now();
  }

  /** Takes a step as far as it goes. It has its place among the finished ones once `store` is called. */
  async #try(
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
    const finishedBefore = this.#replay.finished.length;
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
    if (phase === 'finished') this.#replay.finished.push(step.id);

    const ended: StepRecord = {
      ...step,
      phase,
      order,
      key: outcome.key ?? step.key,
      outcome: storeOutcome(outcome),
    };
    const entry = isUnknown && step.phase !== 'unknown' ? log.logging(step, endingOf(outcome)) : [];
    await Promise.all([log.save(ended, entry), log.lookForCancellation()]);
  }
}
