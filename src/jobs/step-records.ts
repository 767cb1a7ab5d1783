// A job's steps, child calls, waits and undos. Each has a record in the job's group.
import { asUuid, digest } from '../core/crypto.js';
import type { Effect } from '../core/policy.js';
import type { Json } from '../core/types.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import type { RecordChange, Store } from '../store/store.js';
import { jobGroup } from './job-records.js';
import type { StoredOutcome } from './outcome.js';

const STEP = 'step:';

export interface StepRecord {
  readonly id: string;
  readonly name: string;
  /** An undo has the name of the step that it takes back. A `method` is all of a tool that isn't durable. */
  readonly kind: 'step' | 'call' | 'ask' | 'sleep' | 'undo' | 'method';
  /** Set where an undo made it: the name of the step that is being undone. */
  readonly undoing?: string | undefined;
  readonly effect: Effect;
  readonly hasUndo: boolean;
  /** What a child call asks for. */
  readonly tool?: string | undefined;
  readonly args?: Json | undefined;
  /** The group of a child's `once` key. */
  readonly key?: string | undefined;
  readonly startedAt: number;
  /** When a `method` that never finished was known to have stopped. Reconciling counts from then. */
  readonly endedAt?: number | undefined;
  /** How long the method took to reach it, after the step before. */
  readonly gapMs: number;
  /** Its place among the steps as they started, and once it has finished, as they finished. */
  readonly position: number;
  readonly order?: number | undefined;
  readonly phase: 'running' | 'waiting' | 'unknown' | 'finished';
  /** Until it has finished, this is what a child has committed, before any middleware saw it. */
  readonly outcome?: StoredOutcome | undefined;
}

export function stepId(
  jobId: string,
  { name, kind, undoing }: Pick<StepRecord, 'name' | 'kind' | 'undoing'>,
): string {
  return digest(JSON.stringify([jobId, kind === 'undo', undoing ?? null, name]));
}

export function idempotencyKeyOfStep(id: string): string {
  return asUuid(id);
}

export function storingStep(jobId: string, step: StepRecord, erase = false): RecordChange {
  const value = erase ? undefined : toJobRecord(step);
  return { kind: 'receipt', group: jobGroup(jobId), key: STEP + step.id, value };
}

/** In the order in which they started. */
export async function readSteps(store: Store, jobId: string): Promise<StepRecord[]> {
  const records = await store.list({ kind: 'receipt', group: jobGroup(jobId) });
  return records
    .filter(({ key }) => key.startsWith(STEP))
    .map(({ value }) => fromRecord<StepRecord>(value))
    .sort((a, b) => a.position - b.position);
}

/** Whether it took effect for this job. One that another call's receipt answered did not. */
export function hasHappened({ phase, outcome }: StepRecord): boolean {
  return phase === 'finished' && outcome!.status === 'done' && !outcome!.isRepeat;
}

/** The names of the steps whose undo has succeeded. */
export function undoneAmong(steps: Iterable<StepRecord>): Set<string> {
  return new Set(
    [...steps].filter((step) => step.kind === 'undo' && hasHappened(step)).map(({ name }) => name),
  );
}
