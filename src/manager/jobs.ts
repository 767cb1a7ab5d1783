// Passes over a job that no call asks for: to take it further, or to cancel it.
import { isSamePerson, sessionGroup, type Principal, type Scope } from '../core/scope.js';
import { principalOf } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import { encodeValue } from '../effects/stored-values.js';
import { waking } from '../jobs/due.js';
import {
  cancelling,
  isOpen,
  jobsOfSession,
  readJob,
  workOf,
  type Cancellation,
  type JobRecord,
} from '../jobs/job-records.js';
import { linksAmong } from '../jobs/legacy.js';
import { report, type Batch, type Call, type CallOptions, type Runtime } from '../pipeline/call.js';
import { delegateOf, type InnerScope } from '../pipeline/delegate.js';
import { dispatchFor, type Dispatched } from '../pipeline/dispatch.js';
import { openCall } from '../pipeline/find-tool.js';
import { takeUpJob } from '../pipeline/job.js';
import { GONE, refreshedCaller } from '../pipeline/refresh.js';
import { runStages } from '../pipeline/stages.js';
import { saveOrThrow } from '../store/save.js';
import type { StoredRecord } from '../store/store.js';

type PassOptions = Pick<CallOptions, 'locals' | 'signal' | 'onProgress'> &
  Pick<Batch, 'lockHolders' | 'above'>;

export async function passOver(
  runtime: Runtime,
  job: JobRecord,
  options: PassOptions,
): Promise<Dispatched> {
  const call = callFor(runtime, job, options);
  if (!runtime.refreshPrincipal || runtime.middleware.length === 0) return dispatchFor(call);
  // This is only for middleware to see. The pass asks again under the job's lock, and acts on a failure.
  const now = await refreshedCaller(call).catch(() => call.principal);
  return dispatchFor(now === GONE ? call : { ...call, principal: now });
}

/** The job with the roles that its user has in this request, who may have lost one since it began. */
export function asCaller(job: JobRecord, caller: Principal | undefined): JobRecord {
  return isSamePerson(caller, principalOf(job)) ? { ...job, principal: encodeValue(caller) } : job;
}

export async function cancel(
  runtime: Runtime,
  job: JobRecord,
  cancellation: Cancellation,
  options: PassOptions,
): Promise<Dispatched> {
  if (job.inner !== undefined) await stopDelegated(runtime, job, cancellation, options);
  else if (isOpen(job)) await storeCancellation(runtime, job, cancellation);
  const call = callFor(runtime, job, options);
  const passed = await dispatchFor(call);
  if (!passed.outcome && isOpen(job) && job.inner === undefined)
    report(
      call,
      new Error(
        `The job ${job.id} is cancelled, but middleware refused the pass that would undo it. Call resumeJob.`,
      ),
    );
  return passed;
}

/** This runs none of the tool's code, so middleware has no say in it. */
export async function stopDelegated(
  runtime: Runtime,
  job: JobRecord,
  cancellation: Cancellation,
  { lockHolders }: PassOptions = {},
): Promise<void> {
  if (!isOpen(job)) return;
  await storeCancellation(runtime, job, cancellation);
  await takeUpJob(callFor(runtime, job, { lockHolders }), job.id, runStages);
}

/** If the pass that follows is refused, or its process dies, a worker makes it. */
function storeCancellation(
  { store }: Runtime,
  job: JobRecord,
  cancellation: Cancellation,
): Promise<void> {
  return saveOrThrow(store, [cancelling(job.id, cancellation), ...waking(workOf(job))], []);
}

export function callFor(runtime: Runtime, job: JobRecord, given: PassOptions): Call {
  const { locals, signal, onProgress, lockHolders, above } = given;
  const options = { session: job.session, principal: principalOf(job), locals, signal, onProgress };
  const request = { id: job.toolCallId, name: job.tool, arguments: structuredClone(job.input) };
  return openCall(
    { runtime, options, filter: undefined, resumes: job.id, lockHolders, above },
    request,
    options,
  );
}

/** The call at the root of delegated work. What goes on without it still needs its session's mark and its user's messages. */
export async function rootCallOf(
  runtime: Runtime,
  lineage: Lineage | undefined,
): Promise<Call | undefined> {
  const job = lineage?.owner?.isGuarded && (await readJob(runtime.store, lineage.root));
  if (!job) return undefined;
  const call = callFor(runtime, job, {});
  return { ...call, batch: { ...call.batch, reply: job.reply } };
}

/** The sessions in which the children of these jobs run, and those that a conversation links to. */
export function innerSessions(
  runtime: Runtime,
  jobs: readonly JobRecord[],
  conversation: readonly StoredRecord[],
): { runtime: Runtime; scope: InnerScope }[] {
  const ofJobs = jobs.flatMap((job) =>
    job.inner === undefined ? [] : { ...job, session: job.inner },
  );
  return [...ofJobs, ...linksAmong(conversation)].map((link) => ({
    runtime: delegateOf(runtime.registry.get(link.tool))?.runtime ?? runtime,
    scope: { session: link.session, principal: principalOf(link) },
  }));
}

/** A session, and those in which its open jobs' children run, at any depth. */
export async function sessionsUnder(
  runtime: Runtime,
  scope: Scope,
): Promise<{ runtime: Runtime; scope: Scope }[]> {
  const { store, registry } = runtime;
  if (!registry.all().some(({ job }) => job === 'delegated')) return [{ runtime, scope }];
  const group = sessionGroup(scope);
  const [jobs, conversation] = await Promise.all([
    jobsOfSession(store, group),
    store.list({ kind: 'conversation', group }),
  ]);
  const inner = innerSessions(runtime, jobs, conversation).map((one) =>
    sessionsUnder(one.runtime, one.scope),
  );
  return [{ runtime, scope }, ...(await Promise.all(inner)).flat()];
}
