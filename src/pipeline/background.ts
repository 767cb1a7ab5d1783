// A background tool's caller is answered as soon as its job is stored.
import { turnAt } from '../jobs/due.js';
import { report, type Call, type Stage } from './call.js';
import { jobWaits } from './job-outcomes.js';

/** Whether a call leaves its job's work to a pass of its own. A job above it, and `resumeJob`, wait for it. */
export function goesToBackground({ tool, batch }: Call): boolean {
  return !!tool?.policy.background && !batch.lineage && !batch.resumes;
}

export const startInBackground: Stage = async (call, next) => {
  if (!goesToBackground(call)) return next(call);
  const record = call.job!.record!;
  const { store, background } = call.batch.runtime;
  // The job's lock is free until its pass starts. This keeps away a worker, which lacks the caller's `locals`.
  const turn = await store
    .tryLock(turnAt({ type: 'job', id: record.id }), () => {})
    .catch((error: unknown) => {
      report(call, error);
      return undefined;
    });
  background.start(call, record, turn);
  return jobWaits(call, record.id, {});
};
