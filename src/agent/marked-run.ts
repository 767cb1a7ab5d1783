// Keeps a run's mark true while `run` or `resume` takes it forward, so that a worker can tell when to step in.
import { encodeValue } from '../effects/stored-values.js';
import { wakingForLateResult } from '../jobs/due.js';
import { locateRequest } from '../manager/owners.js';
import { isAnswer } from './final-answer.js';
import { reviewLeftJobs } from './left-behind.js';
import { Loop } from './loop.js';
import type { AgentRun } from './run.js';
import { toolOf, waitsItsTurn } from './run-calls.js';
import type { RunContext } from './run-context.js';
import { inPhase, type RunMark, type RunStart } from './stored/run-mark.js';
import { failedWith, openStep, type Turn } from './turn.js';

/** A decision by a released replica wakes nobody, so a paused run is also looked at, ever more rarely. */
const FIRST_LOOK_MS = 60_000;
/** Nor does one on a request that the run shares with a call from outside it. */
const UNWATCHED_MS = 2000;

/** The key under which a worker passes a `WorkerVisit` to `resume`. */
export const VISIT: unique symbol = Symbol.for('decotool.visit');

export interface WorkerVisit {
  /** The mark as the worker saw it. */
  readonly mark: RunMark;
  /** Set by the run: whether it has come to something that nobody has been told yet. */
  isNews?: boolean;
}

/** Thrown to a worker that may not resume the run after all. */
export class NotResumed extends Error {
  constructor(readonly lacksTools: boolean) {
    super(lacksTools ? 'The worker lacks a tool of this run.' : 'The run has moved on.');
  }
}

export function startOf({ scope, only, runtime }: RunContext): RunStart {
  const { session, principal } = scope;
  return { session, principal: encodeValue(principal), only, tools: runtime.registry.print() };
}

/** Goes on until the run ends or pauses, and stores which. */
export async function finishMarked(
  context: RunContext,
  turn: Turn,
  visit?: WorkerVisit,
): Promise<AgentRun> {
  const { conversation, signal } = context;
  const before = conversation.mark;
  if (before?.turn !== turn.index) return new Loop(context, turn).finish();

  conversation.markWithNextWrite(before.phase === 'running' ? before : inPhase(before, 'running'));
  // The first write after an abort says so, in case the process dies while it tidies up.
  const cancel = (): void => conversation.markWithNextWrite(inPhase(before, 'cancelled'));
  signal.addEventListener('abort', cancel);
  if (signal.aborted) cancel();
  let run: AgentRun;
  try {
    run = await new Loop(context, turn).finish();
  } catch (error) {
    // A worker tries again by itself. Where the store has failed, the mark stays, and a worker finds the run.
    const isOver = signal.aborted || (!visit && conversation.mark?.phase === 'running');
    if (isOver && !conversation.isLost())
      await conversation
        .tryToMark(inPhase(before, signal.aborted ? 'cancelled' : 'failed'))
        .catch(() => {});
    throw error;
  } finally {
    signal.removeEventListener('abort', cancel);
  }

  const hasMoved = conversation.mark !== before || before.phase === 'running';
  const waits = waitsOf(run);
  const isNew = waits.some(({ id }) => !before.waits?.includes(id));
  if (visit) visit.isNews = run.status === 'paused' ? isNew : hasMoved;
  // A run can end with no further request, and so without a late result that it was woken for.
  if (hasMoved && run.status !== 'paused' && run.pendingJobs)
    await wakeForNews(context).catch(() => {});
  // The run is stored, so its caller gets it even if this fails.
  await markOutcome(context, run, hasMoved || !!visit).catch(() => {});
  return run;
}

async function wakeForNews(context: RunContext): Promise<void> {
  const { hasNews } = await reviewLeftJobs(context);
  if (hasNews) await context.conversation.write([wakingForLateResult(context.conversation.group)]);
}

function waitsOf({ approvals, questions = [] }: AgentRun): { id: string; expiresAt: Date }[] {
  return [...approvals, ...questions];
}

async function markOutcome(context: RunContext, run: AgentRun, mustRetime: boolean): Promise<void> {
  const { conversation } = context;
  const mark = conversation.mark!;
  if (run.status !== 'paused')
    return mark.phase === 'ended' ? undefined : conversation.tryToMark(inPhase(mark, 'ended'));
  if (mark.phase === 'paused' && !mustRetime) return;
  const waits = waitsOf(run);
  const paused = mark.phase === 'paused' ? mark : inPhase(mark, 'paused');
  const expiresAt = waits.reduce((first, one) => Math.min(first, +one.expiresAt), Infinity);
  const age = Date.now() - paused.since;
  const lookMs = (await isWatched(context, run))
    ? Math.max(FIRST_LOOK_MS, age)
    : Math.max(UNWATCHED_MS, age / 10);
  await conversation.tryToMark({
    ...paused,
    waits: waits.map(({ id }) => id),
    dueAt: Math.min(expiresAt, Date.now() + lookMs),
  });
}

/** Whether each decision that the run waits for will wake it. A job's child wakes its job, which wakes the run. */
async function isWatched(context: RunContext, { approvals }: AgentRun): Promise<boolean> {
  const own = approvals.filter(({ jobId }) => !jobId);
  const found = await Promise.all(own.map(({ id }) => locateRequest(context.runtime, id)));
  return found.every((one) => one?.found.request.run === context.conversation.group);
}

export async function admit(context: RunContext, turn: Turn, seen: RunMark): Promise<void> {
  const { mark } = context.conversation;
  const isSame = mark?.turn === seen.turn && mark.phase === seen.phase && mark.since === seen.since;
  if (!isSame || mark.turn !== turn.index) throw new NotResumed(false);
  if (mark.tools === context.runtime.registry.print()) return;
  const step = openStep(turn);
  const open = step?.reply.calls.filter((call, index) => {
    const result = step.results[index];
    if (isAnswer(step.reply, call)) return false;
    return (
      !result || waitsItsTurn(result) || failedWith(result, ['APPROVAL_REQUIRED', 'INPUT_REQUIRED'])
    );
  });
  if (open?.some((call) => !toolOf(context, call))) throw new NotResumed(true);
  const { jobs } = await reviewLeftJobs(context);
  if (jobs.some(({ tool }) => !context.runtime.registry.get(tool))) throw new NotResumed(true);
}
