import { filterFor, type NameFilter } from '../../catalogue/access.js';
import { filterThrough } from '../../catalogue/reach.js';
import { aboutJob, aboutStep, logging, type Happening } from '../../jobs/audit-events.js';
import { cancelling, readCancellation, type Cancellation } from '../../jobs/job-records.js';
import { storingStep, type StepRecord } from '../../jobs/step-records.js';
import { refreshSwitches } from '../../pipeline/disabled.js';
import type { JobCall } from '../../pipeline/job.js';
import { saveOrThrow } from '../../store/save.js';
import type { RecordChange } from '../../store/store.js';

const FRESH_MS = 5;

/** A job's steps during one pass, and what has happened to the job meanwhile. */
export class StepLog {
  readonly steps: Map<string, StepRecord>;
  cancellation: Cancellation | undefined;
  /** Set once the pass can't go on, though the job may. */
  interruption: { cause: unknown } | undefined;
  /** Tells the replay under way that either of those has been set. */
  onChange: () => void = () => {};
  /** Which tools a model may call in this job. */
  readonly filter: NameFilter | undefined;
  /** How many calls that a model wrote are running, and those that wait for them. */
  #running = 0;
  readonly #queued: (() => void)[] = [];
  #position = 0;
  #order = 0;
  #lookedAt = performance.now();

  constructor(
    readonly call: JobCall,
    steps: readonly StepRecord[],
  ) {
    this.steps = new Map(steps.map((step) => [step.id, step]));
    this.cancellation = call.job.cancellation;
    const { registry } = call.batch.runtime;
    this.filter = filterThrough(call.tool, registry.all(), filterFor(call.job.record.only));
    for (const { position, order = -1 } of steps) {
      this.#position = Math.max(this.#position, position + 1);
      this.#order = Math.max(this.#order, order + 1);
    }
  }

  get isInBackground(): boolean {
    const { tool, batch } = this.call;
    return !!batch.isInBackground || (!!tool.policy.background && !batch.lineage);
  }

  /** Whether the steps that haven't started are left to another process. */
  get isLeaving(): boolean {
    return this.call.batch.runtime.activity.isClosing && this.isInBackground;
  }

  /** Runs a call that a model wrote, within `limits.concurrency`. */
  async inTurn<T>(run: () => Promise<T>): Promise<T> {
    if (this.#running < this.call.batch.runtime.limits.concurrency) this.#running++;
    else await new Promise<void>((resolve) => this.#queued.push(resolve));
    try {
      if (this.interruption) throw this.interruption.cause;
      return await run();
    } finally {
      const next = this.#queued.shift();
      if (next) next();
      else this.#running--;
    }
  }

  nextPosition(): number {
    return this.#position++;
  }

  nextOrder(): number {
    return this.#order++;
  }

  async save(step: StepRecord, more: readonly RecordChange[] = []): Promise<void> {
    await this.write([storingStep(this.call.job.id, step), ...more]);
    this.steps.set(step.id, step);
  }

  /** The changes that log what has become of a step. */
  logging(step: StepRecord, happening: Happening): RecordChange[] {
    const { batch, job } = this.call;
    // A child has logged its own unknown outcome.
    const topic =
      happening.event === 'unknown' ? aboutJob(job.record) : aboutStep(job.record, step);
    return logging(batch.runtime, topic, { ...happening, step: step.name });
  }

  write(changes: readonly RecordChange[]): Promise<void> {
    const { batch, job } = this.call;
    return saveOrThrow(batch.runtime.store, changes, [job.lease], () => job.lost.aborted);
  }

  interrupt(cause: unknown): void {
    this.interruption ??= { cause };
    this.onChange();
  }

  async cancel(cancellation: Cancellation): Promise<void> {
    if (this.cancellation) return;
    this.cancellation = cancellation;
    this.onChange();
    await this.write([cancelling(this.call.job.id, cancellation)]).catch((cause: unknown) =>
      this.interrupt(cause),
    );
  }

  /** Steps that follow each other closely share the look that each makes as it ends. */
  async isCancelledSinceLastLook(): Promise<boolean> {
    if (performance.now() - this.#lookedAt > FRESH_MS) await this.lookForCancellation();
    return !!this.cancellation;
  }

  /** Any process may cancel this job, or the one at its top. If the store doesn't answer, the next look will tell. */
  async lookForCancellation(): Promise<void> {
    const { batch, job } = this.call;
    const above = job.record.lineage?.step;
    for (const id of above && !above.isUndo ? [job.id, above.top] : [job.id]) {
      const found = await readCancellation(batch.runtime.store, id).catch(() => undefined);
      this.cancellation ??= found;
    }
    await refreshSwitches(this.call);
    this.#lookedAt = performance.now();
  }
}
