// What a scheduler needs between the steps of its runs. Those are a message's run and the runs that its
// late results began, and they answer for the jobs that their own calls left behind.
import { waitsForPerson, type ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import { findRequest } from '../effects/approval-records.js';
import { groupOf, isOpen, readJob, type JobRecord } from '../jobs/job-records.js';
import { allWaits, type Waits } from '../jobs/outcome.js';
import { toQuestion, type Question } from '../jobs/question-records.js';
import { staysAsItIs } from '../manager/background.js';
import { internalsOf } from '../manager/internals.js';
import { locateQuestion } from '../manager/questions.js';
import { settingsOf, type Agent } from './agent.js';
import { beginLateTurn } from './late-results.js';
import { advanceLeftJobs, hasNews, standingOf } from './left-behind.js';
import {
  followRequests,
  idLeftToStaff,
  resultOfRequest,
  staffRequestsOf,
} from './left-requests.js';
import type { RunOptions } from './run.js';
import { withConversation, type RunContext } from './run-context.js';
import { isRequest } from './stored/left-jobs.js';
import { openStep } from './turn.js';
import { openAmong, waitsIn } from './waits.js';

type Options = RunOptions & { session: string };

/** An open job with no time to wait for: it is at work, is unknown, or waits for a key. Or a request that is for staff. */
export interface WatchedJob {
  id: string;
  isUnknown: boolean;
}

export interface ScheduledWaits {
  approvalIds: string[];
  questions: Question[];
  wakeAt: number | undefined;
  watched: WatchedJob[];
  hasOpenJobs: boolean;
  /** Whether the latest run is paused, and all that it is paused on is still open. */
  isPaused: boolean;
}

interface OwnJob {
  id: string;
  /** Undefined for a request that is for staff, and for a job that was erased. */
  job: JobRecord | undefined;
  hasNews: boolean;
  /** False where a call only joined the job. */
  isStartedHere: boolean;
}

/** What these runs wait for. */
export function reviewRuns(
  agent: Agent,
  runIds: readonly string[],
  options: Options,
): Promise<ScheduledWaits> {
  return withConversation(settingsOf(agent), options.session, options, (context) =>
    waitsOf(context, runIds),
  );
}

/** Takes the jobs that are due further. If they have news, it begins the run `lateRunId`, once, and gives `undefined`. */
export function tendJobs(
  agent: Agent,
  runIds: readonly string[],
  lateRunId: string | undefined,
  options: Options,
): Promise<ScheduledWaits | undefined> {
  return withConversation(settingsOf(agent), options.session, options, async (context) => {
    if (lateRunId && (await context.conversation.findTurn('runId', lateRunId))) return undefined;
    await advanceLeftJobs(context);
    // In this order, so that a job which ends in between is never taken for one that has reported.
    const waits = await waitsOf(context, runIds);
    const isLate = lateRunId && (await ownJobs(context, runIds)).some((own) => own.hasNews);
    return isLate && (await beginLateTurn(context, lateRunId)) ? undefined : waits;
  });
}

/** Whether any of these waits is over. It takes up a watched job whose process has died. */
export function hasWaitEnded(
  agent: Agent,
  { watched, ...asked }: Waits & { watched: readonly WatchedJob[] },
  options: Options,
): Promise<boolean> {
  return withConversation(settingsOf(agent), options.session, options, async (context) => {
    if (!(await openAmong(context, asked)).isAllOpen) return true;
    if (watched.length > 0) await advanceLeftJobs(context);
    for (const { id, isUnknown } of watched) {
      const job = await readJob(context.runtime.store, id);
      const request = job ? undefined : await findRequest(context.runtime.store, id);
      if (request && !resultOfRequest(request)) continue;
      if (!job || !isOpen(job) || (job.phase === 'unknown') !== isUnknown) return true;
      if (await isResting(context, job)) return true;
    }
    return false;
  });
}

/** As `tools.answer`, but it gives `undefined` unless the question was asked in this session. */
export async function answerInSession(
  { tools }: Agent,
  { id, value, principal }: { id: string; value: unknown } & Pick<RunOptions, 'principal'>,
  options: Options,
): Promise<ToolResult | undefined> {
  const { runtime } = internalsOf(tools);
  const question = (await locateQuestion(runtime, id))?.found;
  const job = question && (await readJob(runtime.store, toQuestion(question).jobId));
  if (!job || groupOf(job) !== sessionGroup(options)) return undefined;
  return tools.answer(id, value, { principal, locals: options.locals });
}

/** Cancels the jobs that these runs have started and left behind, unless they wait for staff. The model hears of it in the session's next request. */
export async function cancelJobs(
  agent: Agent,
  runIds: readonly string[],
  options: Options,
): Promise<void> {
  const ids: string[] = [];
  await withConversation(settingsOf(agent), options.session, options, async (context) => {
    for (const { id, job, isStartedHere } of await ownJobs(context, runIds)) {
      if (!job || !isOpen(job) || !isStartedHere) continue;
      if ((await staffRequestsOf(context, id, undefined)).length === 0) ids.push(id);
    }
  });
  const cancelling = { reason: 'The run that started it was cancelled.', locals: options.locals };
  await Promise.all(ids.map((id) => agent.tools.cancelJob(id, cancelling)));
}

/** The jobs that these runs' calls have left behind, and whose results the model has yet to get. */
async function ownJobs(
  { conversation, runtime }: RunContext,
  runIds: readonly string[],
): Promise<OwnJob[]> {
  if (conversation.left.length === 0) return [];
  const turns = await Promise.all(runIds.map((id) => conversation.findTurn('runId', id)));
  const steps = turns.flatMap((turn) => turn?.steps ?? []).filter(({ reply }) => !reply.late);
  const own: OwnJob[] = [];
  for (const entry of await followRequests(runtime.store, conversation.left)) {
    const { jobId: id, origin = id } = entry;
    const isItsResult = (result: ToolResult | undefined): boolean =>
      result?.success === false &&
      [id, origin].includes(result.error.jobId ?? idLeftToStaff(result)!);
    const step = steps.find(({ results }) => results.some(isItsResult));
    if (!step) continue;
    if (isRequest(entry)) {
      const { hasNews: isNews } = await standingOf(runtime.store, entry);
      own.push({ id, job: undefined, hasNews: isNews, isStartedHere: false });
      continue;
    }
    const job = await readJob(runtime.store, id);
    const isStartedHere = !!job && job.startedAt >= step.reply.at;
    own.push({ id, job, hasNews: hasNews(entry, job), isStartedHere });
  }
  return own;
}

async function waitsOf(context: RunContext, runIds: readonly string[]): Promise<ScheduledWaits> {
  const turn = context.conversation.turns.at(-1);
  const step = turn && turn.runId === runIds.at(-1) ? openStep(turn) : undefined;
  const paused = step?.results.filter(waitsForPerson).map(waitsIn) ?? [];
  const resting: Waits[] = [];
  const watched: WatchedJob[] = [];
  for (const { id, job, hasNews: isNews } of await ownJobs(context, runIds)) {
    if (!job && !isNews) watched.push({ id, isUnknown: false });
    if (!job || !isOpen(job)) continue;
    if (await isResting(context, job)) resting.push({ ...job.outcome, wakeAt: job.dueAt });
    else watched.push({ id: job.id, isUnknown: job.phase === 'unknown' });
  }
  const waits = allWaits([...paused, ...resting]);
  const { approvals, questions, isAllOpen } = await openAmong(context, waits);
  return {
    approvalIds: approvals.map(({ id }) => id),
    questions,
    wakeAt: isAllOpen ? waits.wakeAt : Date.now(),
    watched,
    hasOpenJobs: resting.length + watched.length > 0,
    isPaused: paused.length > 0 && isAllOpen,
  };
}

/** Whether it has nothing to do until it is due, or until a person acts. */
async function isResting({ runtime }: RunContext, job: JobRecord): Promise<boolean> {
  return job.phase === 'waiting' && (job.dueAt ?? 0) > Date.now() && staysAsItIs(runtime, job);
}
