// A job that is due, or whose process died.
import { readMark } from '../agent/stored/run-mark.js';
import { principalOf } from '../effects/approval-records.js';
import { mayBeElsewhere, type Entry } from '../jobs/due.js';
import { isOpen, readCancellation, readJob, type JobRecord } from '../jobs/job-records.js';
import { readSteps } from '../jobs/step-records.js';
import { transition } from '../jobs/transition.js';
import { passOver, rootCallOf } from '../manager/jobs.js';
import { ownerOf } from '../manager/owners.js';
import type { Runtime } from '../pipeline/call.js';
import { jobUnknown } from '../pipeline/job-outcomes.js';
import { GONE, refreshed } from '../pipeline/refresh.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, Store } from '../store/store.js';
import type { WorkerSettings } from './options.js';
import { hasEvent, type Found } from './task.js';

export async function lookAtJob(
  settings: WorkerSettings,
  keeper: Runtime,
  id: string,
  due: readonly Entry[],
): Promise<Found> {
  const { store } = keeper;
  const [job, steps] = await Promise.all([readJob(store, id), readSteps(store, id)]);
  if (!job && due.some(mayBeElsewhere)) return 'not ours';
  if (!job || !isOpen(job)) return 'nothing to do';
  const isDue = job.phase === 'running' || hasEvent(due) || (job.dueAt ?? Infinity) <= Date.now();
  if (!isDue || (await isLeftByItsRun(store, job))) return 'nothing to do';

  const owner = job.lineage?.owner ? ownerOf(settings.runtime, job.lineage.owner) : keeper;
  const open = steps.filter(({ phase }) => phase !== 'finished');
  if (!owner?.registry.get(job.tool)?.job) return 'not ours';
  if (open.some(({ tool }) => tool && !owner.registry.get(tool))) return 'not ours';
  return {
    name: job.tool,
    session: job.session,
    progress: steps.length - open.length,
    mostFailures: Infinity,
    async run() {
      const now = await refreshed(owner, principalOf(job));
      const scope = { session: job.session, principal: now === GONE ? principalOf(job) : now };
      const { locals } = await settings.optionsFor(scope);
      const above = await rootCallOf(settings.runtime, job.lineage);
      const { result, outcome } = await owner.activity.track(() =>
        passOver(owner, job, { locals, above }),
      );
      if (!outcome) throw new Error(`Middleware refused to go on with the job: ${result.content}`);
      // The pass has reported what cut it short.
      return outcome.interruption ? 'try later' : 'done';
    },
    giveUp: (why, lease) => makeUnknown({ ...owner, store }, job, why, lease),
  };
}

/** A delegated job asks a model. If its run was cancelled, it stays open only for a `resume`. */
async function isLeftByItsRun(store: Store, { id, inner, run }: JobRecord): Promise<boolean> {
  if (inner === undefined || run === undefined) return false;
  const mark = await readMark(store, run);
  return mark?.phase === 'cancelled' && !(await readCancellation(store, id));
}

async function makeUnknown(
  runtime: Runtime,
  job: JobRecord,
  why: string,
  lease: Lease,
): Promise<string> {
  const { id, tool: name, toolCallId } = job;
  const call = {
    name,
    principal: principalOf(job),
    parent: undefined,
    batch: { runtime, resumes: id },
    // No one step is to blame, so a person settles the job as a whole.
    job: { id, lease, lost: AbortSignal.abort(), record: { ...job, changed: '' } },
  };
  const outcome = jobUnknown({ id: toolCallId, name }, id, why);
  await saveOrThrow(runtime.store, transition(call, { type: 'paused', outcome }), [lease]);
  return `The job ${id} is now unknown. Mend the cause, and call resumeJob, cancelJob or resolveOutcome.`;
}
