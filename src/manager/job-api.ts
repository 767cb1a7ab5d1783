// What a manager's `findJob`, `listJobs`, `resumeJob` and `cancelJob` do.
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { concealed } from '../core/mask.js';
import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import { isApprovalId, principalOf } from '../effects/approval-records.js';
import { finishedJobs, isOpen, openJobs, readJob, type JobRecord } from '../jobs/job-records.js';
import { restoreOutcome } from '../jobs/outcome.js';
import { readSteps, undoneAmong, type StepRecord } from '../jobs/step-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import type { CallOptions, Runtime } from '../pipeline/call.js';
import type { Store } from '../store/store.js';
import { isStillUnknown } from './settle-job.js';
import { cancel, passOver, rootCallOf } from './jobs.js';
import { overdueJobs } from './overdue.js';
import { findInStores, onePerStore, requireOwner } from './owners.js';

/** A call that can wait, and go on later in any process. */
export interface Job {
  id: string;
  tool: string;
  args: Record<string, unknown>;
  session: string;
  principal: Principal | undefined;
  /** A job whose process has died stays `running` until it is resumed. */
  status: 'running' | 'waiting' | 'unknown' | 'finished';
  /** Its steps, child calls, questions and sleeps, in the order in which they started. */
  steps: JobStep[];
  /** While it waits, when a sleep ends or a wait expires, whichever is first. It is in `Date.now()`'s terms. */
  wakeAt?: number;
  /** The result of a finished job, before any middleware saw it. */
  result?: ToolResult;
}

/** A step of a job, or a call that it made. */
export interface JobStep {
  name: string;
  /** The tool, for a child call. */
  tool?: string;
  status: 'running' | 'waiting' | 'unknown' | 'succeeded' | 'failed' | 'undone';
}

/** The options of `listJobs`. Whatever the `limit`, it reads every job, or with an open `status`, every open job. */
export interface ListJobsOptions {
  status?: Job['status'] | undefined;
  /** Only the jobs that could have gone on over a minute ago, or that have lost their process. */
  overdue?: boolean | undefined;
  /** The most jobs to give. Default: 100. */
  limit?: number | undefined;
  /** A job's id. Only the jobs that started before it are given. */
  before?: string | undefined;
}

/** The options of `resumeJob`. */
export type ResumeJobOptions = Pick<CallOptions, 'locals' | 'signal' | 'onProgress'>;

/** The options of `cancelJob`. */
export interface CancelJobOptions extends Pick<CallOptions, 'locals'> {
  /** Why. The model reads it. */
  reason?: string | undefined;
}

const STATUSES = ['running', 'waiting', 'unknown', 'finished'];

export async function findJob(runtime: Runtime, id: string): Promise<Job | undefined> {
  const located = await locate(runtime, id);
  return located && toJob(located.keeper, located.found);
}

export async function listJobs(runtime: Runtime, options: ListJobsOptions): Promise<Job[]> {
  checkOptions(options, ['status', 'overdue', 'limit', 'before'], 'listJobs');
  const { status, overdue, limit = 100, before } = options;
  if (status !== undefined && !STATUSES.includes(status))
    throw new ConfigError(`listJobs: \`status\` must be one of ${STATUSES.join(', ')}.`);
  if (limit !== Infinity && !(Number.isInteger(limit) && limit >= 0))
    throw new ConfigError('listJobs: `limit` must be a whole number, 0 or more.');
  const last =
    before === undefined ? undefined : (await requireJob(runtime, before, 'listJobs')).found;

  const found = new Map<string, { keeper: Runtime; job: JobRecord }>();
  for (const keeper of onePerStore(runtime)) {
    const { store } = keeper;
    const open = await (overdue ? overdueJobs(runtime, keeper) : openJobs(store));
    for (const job of overdue || (status && status !== 'finished')
      ? open
      : [...open, ...(await finishedJobs(store))])
      if (!job.lineage?.step && (!status || (await statusOf(store, job)) === status))
        found.set(job.id, { keeper, job });
  }
  const page = [...found.values()]
    .filter(({ job }) => !last || newestFirst(last, job) < 0)
    .sort((a, b) => newestFirst(a.job, b.job))
    .slice(0, limit);
  return Promise.all(page.map(({ keeper, job }) => toJob(keeper, job)));
}

export async function resumeJob(
  runtime: Runtime,
  id: string,
  options: ResumeJobOptions,
): Promise<ToolResult> {
  checkOptions(options, ['locals', 'signal', 'onProgress'], 'resumeJob');
  checkCallOptions(options);
  const { owner, job } = await topOf(runtime, id, 'resumeJob');
  const above = await rootCallOf(runtime, job.lineage);
  return (await owner.activity.track(() => passOver(owner, job, { ...options, above }))).result;
}

export async function cancelJob(
  runtime: Runtime,
  id: string,
  options: CancelJobOptions,
): Promise<ToolResult> {
  checkOptions(options, ['reason', 'locals'], 'cancelJob');
  checkCallOptions(options);
  const { owner, job } = await topOf(runtime, id, 'cancelJob');
  const reason = `A person cancelled it.${options.reason ? ` The reason: ${options.reason}` : ''}`;
  return (
    await owner.activity.track(() => cancel(owner, job, { code: 'CANCELLED', reason }, options))
  ).result;
}

/** A child job goes on, and is cancelled, with the job at its top. */
async function topOf(
  runtime: Runtime,
  id: string,
  where: string,
): Promise<{ owner: Runtime; job: JobRecord }> {
  if (runtime.activity.closed) throw new ConfigError(`${where}: the manager is closed.`);
  const { found: job, keeper } = await requireJob(runtime, id, where);
  const top =
    isOpen(job) && job.lineage?.step && (await readJob(keeper.store, job.lineage.step.top));
  return {
    job: top && isOpen(top) ? top : job,
    owner: requireOwner(runtime, keeper, job.lineage, where),
  };
}

async function locate(
  runtime: Runtime,
  id: string,
): Promise<{ found: JobRecord; keeper: Runtime } | undefined> {
  return isApprovalId(id) ? findInStores(runtime, (store) => readJob(store, id)) : undefined;
}

async function requireJob(
  runtime: Runtime,
  id: string,
  where: string,
): Promise<{ found: JobRecord; keeper: Runtime }> {
  const located = await locate(runtime, id);
  if (located) return located;
  throw new ConfigError(
    `${where}: no job has the id ${JSON.stringify(id)}. listJobs() lists the ids.`,
  );
}

function newestFirst(a: JobRecord, b: JobRecord): number {
  return b.startedAt - a.startedAt || b.sequence - a.sequence || b.id.localeCompare(a.id);
}

async function statusOf(store: Store, job: JobRecord): Promise<Job['status']> {
  if (job.phase === 'unknown') return (await isStillUnknown(store, job)) ? 'unknown' : 'waiting';
  return job.phase === 'partly done' ? 'finished' : job.phase;
}

async function toJob({ store, registry }: Runtime, job: JobRecord): Promise<Job> {
  const { id, tool, session, toolCallId, outcome, wakeAt } = job;
  const steps = await readSteps(store, id);
  const undone = undoneAmong(steps);
  const toStep = ({ name, tool: called, phase, undoing, outcome: ended }: StepRecord): JobStep => {
    const finished =
      undoing === undefined && undone.has(name)
        ? 'undone'
        : ended && 'error' in ended.result
          ? 'failed'
          : 'succeeded';
    return {
      name,
      ...(called && { tool: called }),
      status: phase === 'finished' ? finished : phase,
    };
  };
  return {
    id,
    tool,
    args: structuredClone(concealed(registry.withMask(job)).args) as Record<string, unknown>,
    session,
    principal: principalOf(job),
    status: await statusOf(store, job),
    steps: steps.filter(({ kind }) => kind !== 'undo').map(toStep),
    ...(wakeAt !== undefined && { wakeAt }),
    ...(!isOpen(job) && {
      result: restoreOutcome({ id: toolCallId, name: tool }, outcome!).result,
    }),
  };
}
