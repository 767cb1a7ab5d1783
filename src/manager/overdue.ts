import { entriesBetween } from '../jobs/due.js';
import { isOpen, jobLock, readJob, type JobRecord } from '../jobs/job-records.js';
import type { Runtime } from '../pipeline/call.js';
import { ifFree } from '../store/locks.js';
import { staysAsItIs } from './background.js';

const GRACE_MS = 60_000;

/** The jobs in `keeper`'s store that a worker should have taken further by now. */
export async function overdueJobs(runtime: Runtime, { store }: Runtime): Promise<JobRecord[]> {
  const dueBy = Date.now() - GRACE_MS;
  const ids = new Set<string>();
  for await (const page of entriesBetween(store, 0, dueBy))
    for (const { work } of page) if (work.type === 'job') ids.add(work.id);
  const overdue: JobRecord[] = [];
  for (const id of ids) {
    const job = await ifFree(store, jobLock(id), () => readJob(store, id));
    if (job && isOpen(job) && job.startedAt <= dueBy && !(await staysAsItIs(runtime, job)))
      overdue.push(job);
  }
  return overdue;
}
