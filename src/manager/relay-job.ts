// A remote client that follows a job by its id. Its requests are short, so the passes run behind them.
import { setTimeout as delay } from 'node:timers/promises';
import { filterFor, mayUse } from '../catalogue/access.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { isForStaff, type ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import { isApprovalId, type Approval } from '../effects/approval-records.js';
import { noteMiss, readMisses } from '../effects/wait-records.js';
import {
  cancelling,
  delivering,
  groupOf,
  isOpen,
  readCancellation,
  readJob,
  type JobRecord,
} from '../jobs/job-records.js';
import type { Question } from '../jobs/question-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import { report, type Runtime } from '../pipeline/call.js';
import { save, saveOrThrow } from '../store/save.js';
import { decide } from './decide.js';
import { asCaller, callFor, cancel, passOver } from './jobs.js';
import { pendingAmong, type RelayOptions } from './relay.js';
import { checkReplies, stillOpen, takeReply } from './replies.js';

/** The options of `relayJob`. */
export interface RelayJobOptions extends Omit<RelayOptions, 'signal' | 'onProgress'> {
  /** Cancels the job. It stays open until its running step has finished and it has been undone. */
  cancel?: boolean | undefined;
}

/** What `relayJob` gives. */
export interface RelayedJob {
  tool: string;
  startedAt: Date;
  /** Set once the job has ended. */
  endedAt: Date | undefined;
  /** The job's result, or until it has ended, why it has none. */
  result: ToolResult;
  /** With `askUser`, the approvals to put to the user. */
  ask: Approval[];
  /** Its open questions. `misses` counts the replies that one has had. If an answer was refused, there is a `refusal`. */
  questions: (Question & { misses: number })[];
}

const KEYS = [
  'session',
  'principal',
  'locals',
  'only',
  'askUser',
  'answers',
  'replies',
  'by',
  'cancel',
];
const CANCELLED = { code: 'CANCELLED', reason: 'The client cancelled it.' };
/** How long a request waits for the job that it cancels to end. */
const CANCEL_MS = 1000;

export async function relayJob(
  runtime: Runtime,
  id: string,
  options: RelayJobOptions,
): Promise<RelayedJob | undefined> {
  checkOptions(options, KEYS, 'relayJob');
  checkCallOptions(options);
  checkReplies(options.replies, 'relayJob');
  if (runtime.activity.closed) throw new ConfigError('relayJob: the manager is closed.');
  let job = await ownJob(runtime, id, options);
  const isTelling = options.cancel || options.answers || options.replies;
  if (job && isOpen(job) && isTelling) {
    await (options.cancel ? stop(runtime, job, options) : heed(runtime, job, options));
    job = await ownJob(runtime, id, options);
  }
  if (!job) return undefined;
  const known = { tool: job.tool, startedAt: new Date(job.startedAt) };
  if (isOpen(job))
    return { ...known, endedAt: undefined, ...(await follow(runtime, job, options)) };

  const { result, outcome } = await passOver(runtime, job, options);
  // A client that only replies or cancels isn't shown the result, so an equal call can still get it.
  if (outcome && !outcome.isOpen && !isTelling) await save(runtime.store, [delivering(id)], []);
  return { ...known, endedAt: new Date(job.endedAt!), result, ask: [], questions: [] };
}

/** The job, with its caller's roles of today. */
async function ownJob(
  { store, registry }: Runtime,
  id: string,
  options: RelayJobOptions,
): Promise<JobRecord | undefined> {
  const { principal, only } = options;
  const job = isApprovalId(id) ? await readJob(store, id) : undefined;
  if (!job || job.lineage?.step || groupOf(job) !== sessionGroup(options)) return undefined;
  const tool = registry.get(job.tool);
  const isAllowed = tool && mayUse(tool, principal, filterFor(only));
  return isAllowed ? asCaller(job, principal) : undefined;
}

async function stop(runtime: Runtime, job: JobRecord, { locals }: RelayJobOptions): Promise<void> {
  await saveOrThrow(runtime.store, [cancelling(job.id, CANCELLED)], []);
  const undoing = runtime.activity
    .track(() => cancel(runtime, job, CANCELLED, { locals }))
    .catch((error: unknown) => report(callFor(runtime, job, {}), error));
  await Promise.race([undoing, delay(CANCEL_MS, undefined, { ref: false })]);
}

/** Takes what the user says about the things that this job waits for, and ignores the rest. */
async function heed(runtime: Runtime, job: JobRecord, options: RelayJobOptions): Promise<void> {
  const { principal, by = principal?.id, locals, askUser, answers = {}, replies = {} } = options;
  const { approvalIds = [], questionIds = [] } = job.outcome ?? {};
  for (const id of questionIds) {
    if (!replies[id]) continue;
    // An answer that is stored counts too, since the job may yet refuse it and ask again.
    const miss = await takeReply(runtime, id, replies[id], options);
    await noteMiss(runtime.store, groupOf(job), id, miss?.refusal);
  }
  for (const id of askUser ? approvalIds.filter((one) => !isForStaff(one)) : [])
    if (answers[id] === 'approve' || answers[id] === 'deny')
      await decide(runtime, id, { approve: answers[id] === 'approve', by, locals });
}

/** Starts a pass if the job is due, and says what it waits for. */
async function follow(
  runtime: Runtime,
  job: JobRecord,
  { locals, askUser }: RelayJobOptions,
): Promise<Pick<RelayedJob, 'result' | 'ask' | 'questions'>> {
  const { store, background } = runtime;
  const call = callFor(runtime, job, { locals });
  const { result } = await background.join(call, job);
  // Whoever cancelled it may have died before the pass that undoes it.
  if (job.phase === 'waiting' && !job.failure && (await readCancellation(store, job.id))) {
    background.start(call, job);
    return { result, ask: [], questions: [] };
  }
  const { approvalIds = [], questionIds = [] } = job.outcome ?? {};
  const questions = (await stillOpen(runtime, questionIds)).map(async (question) => {
    const { count = 0, refusal } = (await readMisses(store, groupOf(job), question.id)) ?? {};
    return { ...question, ...(refusal && { refusal }), misses: count };
  });
  return {
    result,
    questions: await Promise.all(questions),
    ask: askUser ? await pendingAmong(runtime, approvalIds) : [],
  };
}
