// The passes over background jobs that this process makes after their callers have been answered.
import { AsyncResource } from 'node:async_hooks';
import { wakingForLateResult } from '../jobs/due.js';
import { isOpen, jobLock, readJob, storingJob, type JobRecord } from '../jobs/job-records.js';
import { restoreOutcome, type Outcome } from '../jobs/outcome.js';
import { runAbove } from '../jobs/parent.js';
import { isPending } from '../jobs/question-records.js';
import { report, type Background, type Call, type Runtime } from '../pipeline/call.js';
import { jobWaits } from '../pipeline/job-outcomes.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, Store } from '../store/store.js';
import { findApproval } from './approvals.js';
import { asCaller, passOver } from './jobs.js';
import { locateQuestion } from './questions.js';
import { isStillUnknown } from './settle-job.js';

export class BackgroundPasses implements Background {
  /** A pass outlives its caller's async context, with that request's locks and transactions. */
  readonly #outside = new AsyncResource('decotool.background');
  readonly #running = new Set<string>();

  start(call: Call, job: JobRecord, turn?: Lease): void {
    if (this.#running.has(job.id)) return void turn?.release();
    this.#running.add(job.id);
    const { runtime } = call.batch;
    const pass = async (): Promise<void> => {
      const { result, outcome } = await passOver(runtime, asCaller(job, call.principal), {
        locals: call.locals,
      }).finally(() => turn?.release());
      if (!outcome)
        throw new Error(
          `Middleware answered in place of the job ${job.id}, so it didn't go on: ${result.content}`,
        );
    };
    void this.#outside
      .runInAsyncScope(() => runtime.activity.track(pass))
      .catch((error: unknown) => report(call, error))
      .finally(() => this.#running.delete(job.id));
  }

  async join(call: Call, job: JobRecord): Promise<Outcome> {
    const { runtime } = call.batch;
    const run = runAbove(call);
    if (run !== undefined && job.run === undefined) await reportTo(runtime.store, job.id, run);
    const isStopped = await staysAsItIs(runtime, job);
    // Only a pass can tell whether the code fits again, or ask the tool what happened.
    const mayTell =
      job.phase === 'unknown' && (job.changed !== undefined || call.tool?.policy.reconcile);
    if (!isStopped || mayTell) {
      const lease = await runtime.store.tryLock(jobLock(job.id), () => {});
      await lease?.release();
      if (lease) this.start(call, job);
    }
    return isStopped ? restoreOutcome(call, job.outcome!) : jobWaits(call, job.id, {});
  }
}

/** Makes a job that was started outside a run wake the run that has joined it. */
async function reportTo(store: Store, id: string, run: string): Promise<void> {
  const lease = await store.tryLock(jobLock(id), () => {});
  try {
    const job = lease && (await readJob(store, id));
    if (job && isOpen(job)) await saveOrThrow(store, storingJob({ ...job, run }), [lease]);
    // A pass that is under way has read the record already.
    else await saveOrThrow(store, [wakingForLateResult(run, jobLock(id))], []);
  } finally {
    await lease?.release();
  }
}

/** Whether a job's latest pass still says all there is to say. */
export async function staysAsItIs(runtime: Runtime, job: JobRecord): Promise<boolean> {
  if (job.phase !== 'waiting') return isStillUnknown(runtime.store, job);
  if ((job.wakeAt ?? 0) <= Date.now()) return false;
  const { approvalIds = [], questionIds = [] } = job.outcome!;
  const areOpen = await Promise.all([
    ...approvalIds.map(async (id) => (await findApproval(runtime, id))?.status === 'pending'),
    ...questionIds.map(async (id) => isPending((await locateQuestion(runtime, id))?.found)),
  ]);
  return areOpen.every(Boolean);
}
