// The jobs that a run goes on without: listing them, taking them further, and saying how they stand.
import { isForStaff, jobUnderWay, type ToolResult } from '../core/result.js';
import { findRequest } from '../effects/approval-records.js';
import { isOpen, jobLock, readJob, type JobRecord } from '../jobs/job-records.js';
import { allWaits, newsIn, type Facts, type Waits } from '../jobs/outcome.js';
import { staysAsItIs } from '../manager/background.js';
import { asCaller, callFor, passOver } from '../manager/jobs.js';
import type { Store } from '../store/store.js';
import { abortable } from './abortable.js';
import {
  advanceRequests,
  followRequests,
  idLeftToStaff,
  resultOfRequest,
} from './left-requests.js';
import { legalCall } from './mend-calls.js';
import type { ModelToolCall } from './model.js';
import type { PendingJob } from './run.js';
import type { RunContext } from './run-context.js';
import { isRequest, readLeftJobs, type LeftJob } from './stored/left-jobs.js';

export function isLeftBehind({ conversation }: RunContext, jobId: string | undefined): boolean {
  return conversation.left.some((entry) => entry.jobId === jobId);
}

/** Whether giving up a run leaves this job alone. It does unless the run cut it short, or is paused on it. */
export function outlivesRun(context: RunContext, job: JobRecord): boolean {
  if (context.isInner) return false;
  if (isLeftBehind(context, job.id)) return true;
  if (!isOpen(job)) return false;
  if (context.runtime.registry.get(job.tool)?.policy.background) return true;
  if (job.phase !== 'waiting') return false;
  return newsIn(job.outcome!).length === 0;
}

/** The job or the request that a call's result is from. */
export interface Source extends Partial<Facts> {
  /** The request whose outcome it is. A repeat of a call that was left behind shares that request. */
  readonly decided?: string | undefined;
}

/** The list once a call has this result, or undefined if that changes nothing. */
export function leftAfter(
  context: RunContext,
  call: ModelToolCall,
  result: ToolResult,
  source: Source,
): LeftJob[] | undefined {
  const { left } = context.conversation;
  const withStaff = idLeftToStaff(result);
  const listed = left.find((entry) => entry.jobId === (source.jobId ?? withStaff));
  const others = left.filter((entry) => entry !== listed && entry.jobId !== source.decided);
  const jobId = source.jobId ?? withStaff;
  const goesOn = source.jobId ? source.isOpen : !!withStaff;
  if (context.isInner) return undefined;
  if (!jobId || !goesOn || !(listed ?? withStaff ?? jobUnderWay(result)))
    return others.length < left.length ? others : undefined;
  const error = result.success ? undefined : result.error;
  const told = newsIn({
    ...error,
    ...(error?.code === 'OUTCOME_UNKNOWN' && { status: 'unknown' }),
  });
  const entry = { jobId, origin: listed?.origin, call: legalCall(call, result), told };
  return [...others, source.jobId ? entry : { ...entry, isRequest: true }];
}

/** A job whose record has been erased has news too. */
export function hasNews({ told }: LeftJob, job: JobRecord | undefined): boolean {
  if (!job || !isOpen(job)) return true;
  return job.phase !== 'running' && newsIn(job.outcome!).some((id) => !told.includes(id));
}

/** Makes a pass over each that is due, and that no process is at. It doesn't wait for background work. */
export async function advanceLeftJobs(context: RunContext): Promise<void> {
  const { conversation, runtime, locals, signal } = context;
  const advance = async ({ jobId }: LeftJob): Promise<void> => {
    const job = await readJob(runtime.store, jobId);
    const tool = job && runtime.registry.get(job.tool);
    if (!job || !tool || !isOpen(job)) return;
    const mayHaveKey = job.outcome?.forKey && (job.dueAt ?? 0) <= Date.now();
    if (!mayHaveKey && (await staysAsItIs(runtime, job))) return;
    const lease = await runtime.store.tryLock(jobLock(jobId), () => {});
    if (!lease) return;
    await lease.release();
    const own = asCaller(job, context.scope.principal);
    if (tool.policy.background) runtime.background.start(callFor(runtime, own, { locals }), job);
    // The pass outlives an abort, as the job does.
    else await runtime.activity.track(() => passOver(runtime, own, { locals }));
  };
  if (conversation.left.length === 0) return;
  await abortable(signal, () => advanceRequests(context));
  await abortable(signal, () => Promise.all(conversation.left.map(advance)));
}

interface Review {
  jobs: PendingJob[];
  waits: Waits;
  /** Whether the model has yet to hear something. */
  hasNews: boolean;
}

export function reviewLeftJobs({ conversation, runtime }: RunContext): Promise<Review> {
  return reviewJobs(runtime.store, conversation.left);
}

/** It takes no lock. */
export async function pendingJobsOf(store: Store, group: string): Promise<PendingJob[]> {
  return (await reviewJobs(store, await readLeftJobs(store, group))).jobs;
}

async function reviewJobs(store: Store, left: readonly LeftJob[]): Promise<Review> {
  const each = await Promise.all(
    (await followRequests(store, left)).map(async (entry) => {
      const { tool, waits, hasNews: isNews } = await standingOf(store, entry);
      const { wakeAt } = waits;
      const approvalIds =
        waits.approvalIds?.filter((id) => isRequest(entry) || isForStaff(id)) ?? [];
      const job: PendingJob = {
        id: entry.jobId,
        tool: tool ?? entry.call.name,
        ...(wakeAt !== undefined && { wakeAt }),
        ...(approvalIds.length > 0 && { approvalIds }),
      };
      return { job, waits, isNews };
    }),
  );
  return {
    jobs: each.map(({ job }) => job),
    waits: allWaits(each.map(({ waits }) => waits)),
    hasNews: each.some(({ isNews }) => isNews),
  };
}

/** How one job or request stands. */
export async function standingOf(
  store: Store,
  entry: LeftJob,
): Promise<Omit<Review, 'jobs'> & { tool: string | undefined }> {
  if (!isRequest(entry)) {
    const job = await readJob(store, entry.jobId);
    const waits = job?.phase === 'waiting' ? job.outcome! : {};
    return { tool: job?.tool, waits, hasNews: hasNews(entry, job) };
  }
  const found = await findRequest(store, entry.jobId);
  const { tool, expiresAt } = found?.request ?? {};
  const waits = { approvalIds: [entry.jobId], wakeAt: expiresAt };
  return { tool, waits, hasNews: !found || !!resultOfRequest(found) };
}
