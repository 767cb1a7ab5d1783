// How a call finds the job that it goes on with.
import { sessionGroup } from '../core/scope.js';
import { fingerprint, inputFingerprint } from '../effects/stored-values.js';
import { isDelivered, isOpen, joinId, readJob } from '../jobs/job-records.js';
import { readLink, taskKey } from '../jobs/legacy.js';
import { fromRecord } from '../store/records.js';
import type { Stage, StageCall } from './call.js';
import { resumeJob } from './job.js';
import { cancelled, refused } from './results.js';

/** Joins the job of an equal call in the session. It runs before the arguments are parsed, and after. */
export const joinJob: Stage = async (call, next) => {
  if (call.parent) return next(call);
  const asGiven = inputFingerprint(call);
  const print = call.args ? fingerprint(call.name, call.args) : asGiven;
  if (call.args && print === asGiven) return next(call);
  const id = await joinable(call, print);
  if (!id) return next(call);
  return call.batch.options.askOnly ? refused(call, cancelled(call)) : resumeJob(call, id, next);
};

async function joinable(call: StageCall, print: string): Promise<string | undefined> {
  const { store, limits } = call.batch.runtime;
  const latest = fromRecord<{ id: string }>(await store.read(joinId(sessionGroup(call), print)));
  const job = latest && (await readJob(store, latest.id));
  if (!job || isOpen(job)) return job?.id;
  const isOver =
    job.endedAt! + limits.approvalMs <= Date.now() || (await isDelivered(store, job.id));
  return isOver ? undefined : job.id;
}

/** Gives a job to work that an earlier release began without one. */
export const adoptWork: Stage = async (call, next) => {
  const { parent, batch } = call;
  if (parent && !parent.earlier) return next(call);
  const key = parent?.key ?? taskKey(call.name, call.args);
  const group = sessionGroup(batch.options);
  const link = await readLink(batch.runtime.store, group, key);
  return next(link ? { ...call, adopts: link.session, inDoubt: true } : call);
};
