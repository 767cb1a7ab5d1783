// What a job's children leave behind when it ends: their keys, and their own jobs.
import {
  readKey,
  storingKey,
  type ClaimRecord,
  type ReceiptRecord,
} from '../effects/once-records.js';
import type { RecordChange, Store } from '../store/store.js';
import { waiterOf, waking, working } from './due.js';
import { jobGroup, pinning, readJob, type JobRecord } from './job-records.js';
import { readSteps, undoneAmong, type StepRecord } from './step-records.js';

/**
 * The changes that end a job's hold on its children. The keys of those that were undone are freed,
 * and with `areAllUndone`, every key. No lock is needed, since nobody else changes a key's receipt.
 */
export async function releasingChildren(
  store: Store,
  job: JobRecord,
  steps: readonly StepRecord[],
  areAllUndone = false,
): Promise<RecordChange[]> {
  // The job above may yet undo this one, and then frees these keys too.
  const above = job.lineage?.step;
  const changes = new Map<string, RecordChange[]>();
  const walk = async (within: readonly StepRecord[], isUndone: boolean): Promise<void> => {
    const undone = undoneAmong(within);
    for (const { id, kind, name, undoing, key, outcome } of within) {
      if (kind !== 'call') continue;
      const isFreed = isUndone || undone.has(undoing ?? name);
      const { receipt, heldBy } = key === undefined ? {} : await readKey(store, key);
      // A child job that is partly done holds its own key until a person settles it.
      const isOwn = receipt?.step === id && !heldBy?.includes(outcome?.jobId ?? '');
      // A write with no `once` has its step's id as its key, which no other call will ask about.
      if (isOwn && (isFreed || receipt.key === id)) changes.set(key!, storingKey(key!, {}, true));
      else if (isOwn && heldBy && !above?.undoers.length)
        changes.set(key!, storingKey(key!, { receipt }, true));
      if (!outcome?.jobId) continue;
      if (!above) changes.set(outcome.jobId, [pinning(jobGroup(outcome.jobId), false)]);
      await walk(await readSteps(store, outcome.jobId), isFreed);
    }
  };
  await walk(steps, areAllUndone);
  return [...changes.values()].flat();
}

/** The changes that settle an abandoned claim. A child's receipt is held by the jobs that have yet to read it. */
export async function settlingClaim(
  store: Store,
  group: string,
  claim: ClaimRecord,
  receipt: ReceiptRecord,
): Promise<RecordChange[]> {
  const step = claim.lineage?.step;
  const due = afterSettling(group, claim);
  if (!step) return [...storingKey(group, { receipt }), ...due];
  const jobs = await Promise.all(step.jobs.map((id) => readJob(store, id)));
  const heldBy = jobs.flatMap((job) => (job && job.phase !== 'finished' ? job.id : []));
  return [...storingKey(group, { receipt: { ...receipt, step: step.id }, heldBy }, true), ...due];
}

/** A key that is settled needs no reconciling, and the job whose child claimed it can go on. */
export function afterSettling(group: string, claim: ClaimRecord): RecordChange[] {
  const job = claim.lineage?.step && waiterOf(claim);
  return [working({ type: 'key', id: group }, false), ...waking(job)];
}
