// How a call finds the job that it goes on with.
import { sessionGroup } from '../core/scope.js';
import { fingerprint, inputFingerprint } from '../effects/stored-values.js';
import { isDelivered, isOpen, joinId, readJob } from '../jobs/job-records.js';
import { readLink, taskKey } from '../jobs/legacy.js';
import type { Outcome } from '../jobs/outcome.js';
import { withLock } from '../store/locks.js';
import { fromRecord } from '../store/records.js';
import type { Answer, Batch, Stage, StageCall } from './call.js';
import { takeUpJob } from './job.js';
import { cancelled, refusal, refused } from './results.js';

const REPEATED = {
  code: 'ALREADY_DONE',
  message:
    "This is the same as an earlier call of this reply, so it was made only once. See that call's result.",
};

/** By their fingerprints, the positions of a batch's durable calls that have started or joined a job. */
const takenByBatch = new WeakMap<Batch, Map<string, number>>();

/** Joins the job of an equal call in the session. It runs before the arguments are parsed, and after. */
export const joinJob: Stage = async (call, next) => {
  const { batch, parent, tool } = call;
  if (batch.lineage?.step || (parent && (parent.kind !== 'run' || tool.job !== 'durable')))
    return next(call);
  const asGiven = inputFingerprint(call);
  const print = call.args ? fingerprint(call.name, call.args) : asGiven;
  if (call.args && print === asGiven) return next(call);
  const join = (id: string | undefined): Answer => {
    if (!id) return next(call);
    return batch.options.askOnly ? refused(call, cancelled(call)) : takeUpJob(call, id, next);
  };
  const before = await latestJob(call, print);
  if (tool.job !== 'durable') return join(before?.isOver ? undefined : before?.id);

  // Equal calls take turns. One that waited joins the job that ran meanwhile, though it is over by now.
  const inTurn = async (): Promise<Outcome> => {
    const taken = takenByBatch.get(batch) ?? new Map<string, number>();
    takenByBatch.set(batch, taken);
    if ((taken.get(print) ?? call.position) !== call.position) return refusal(call, REPEATED);
    const latest = await latestJob(call, print);
    const outcome = await join(before?.isOver && before.id === latest?.id ? undefined : latest?.id);
    if (outcome.jobId) taken.set(print, call.position);
    return outcome;
  };
  return withLock(batch.runtime.store, joinId(sessionGroup(call), print), inTurn, {
    signal: call.signal,
  });
};

/** The latest job that such a call started, and whether it can no longer be joined. */
async function latestJob(
  call: StageCall,
  print: string,
): Promise<{ id: string; isOver: boolean } | undefined> {
  const { store, limits } = call.batch.runtime;
  const latest = fromRecord<{ id: string }>(await store.read(joinId(sessionGroup(call), print)));
  const job = latest && (await readJob(store, latest.id));
  if (!job) return undefined;
  const { id, endedAt } = job;
  return {
    id,
    isOver:
      !isOpen(job) &&
      (endedAt! + limits.approvalMs <= Date.now() || (await isDelivered(store, id))),
  };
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
