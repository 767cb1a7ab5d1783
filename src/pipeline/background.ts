// A background tool's caller is answered as soon as its job is stored.
import type { Call, Stage } from './call.js';
import { jobWaits } from './job-outcomes.js';

/** Whether a call leaves its job's work to a pass of its own. A job above it, and `resumeJob`, wait for it. */
export function goesToBackground({ tool, batch }: Call): boolean {
  return !!tool?.policy.background && !batch.lineage && !batch.resumes;
}

export const startInBackground: Stage = (call, next) => {
  if (!goesToBackground(call)) return next(call);
  const record = call.job!.record!;
  call.batch.runtime.background.start(call, record);
  return jobWaits(call, record.id, {});
};
