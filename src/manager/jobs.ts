// Passes over a job that no call asks for: to take it further, or to cancel it.
import { principalOf } from '../effects/approval-records.js';
import { cancelling, isOpen, type Cancellation, type JobRecord } from '../jobs/job-records.js';
import { linksAmong } from '../jobs/legacy.js';
import type { Parent } from '../jobs/parent.js';
import type { Call, CallOptions, Runtime } from '../pipeline/call.js';
import { delegateOf, type InnerScope } from '../pipeline/delegate.js';
import { dispatchFor, type Dispatched } from '../pipeline/dispatch.js';
import { openCall } from '../pipeline/find-tool.js';
import { resumeJob } from '../pipeline/job.js';
import { runStages } from '../pipeline/stages.js';
import { saveOrThrow } from '../store/save.js';
import type { StoredRecord } from '../store/store.js';

type PassOptions = Pick<CallOptions, 'locals' | 'signal' | 'onProgress'>;

export function passOver(
  runtime: Runtime,
  job: JobRecord,
  options: PassOptions,
  parent?: Parent,
): Promise<Dispatched> {
  return dispatchFor(callFor(runtime, job, options, parent));
}

export async function cancel(
  runtime: Runtime,
  job: JobRecord,
  cancellation: Cancellation,
  options: PassOptions,
  parent?: Parent,
): Promise<Dispatched> {
  if (isOpen(job)) {
    await saveOrThrow(runtime.store, [cancelling(job.id, cancellation)], []);
    // This runs none of the tool's code, so middleware has no say in it.
    if (job.inner !== undefined)
      await resumeJob(callFor(runtime, job, options, parent), job.id, runStages);
  }
  return passOver(runtime, job, options, parent);
}

function callFor(
  runtime: Runtime,
  job: JobRecord,
  given: PassOptions,
  parent: Parent | undefined,
): Call {
  const { locals, signal, onProgress } = given;
  const options = { session: job.session, principal: principalOf(job), locals, signal, onProgress };
  const request = { id: job.toolCallId, name: job.tool, arguments: structuredClone(job.input) };
  return openCall(
    { runtime, options, filter: undefined, resumes: job.id },
    request,
    options,
    parent,
  );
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
