// A job that a run has left behind reports in a step of its own: the call again, and its result.
// So the result has the form and the authority of any other, and is stored with its delivery.
import { hasRole } from '../catalogue/access.js';
import type { ToolResult } from '../core/result.js';
import { findRequest, type FoundRequest } from '../effects/approval-records.js';
import { delivering, isOpen, readJob, type JobRecord } from '../jobs/job-records.js';
import { newsIn, restoreOutcome, type Facts } from '../jobs/outcome.js';
import { asCaller, callFor } from '../manager/jobs.js';
import { report, type Call } from '../pipeline/call.js';
import { jobErased, jobHidden } from '../pipeline/job-outcomes.js';
import { runMiddleware } from '../pipeline/middleware.js';
import type { RecordChange } from '../store/store.js';
import { abortable } from './abortable.js';
import { rememberDenial } from './denials.js';
import { advanceLeftJobs, hasNews } from './left-behind.js';
import { followRequests, resultOfRequest } from './left-requests.js';
import { mintId } from './mend-calls.js';
import type { ModelToolCall } from './model.js';
import type { RunContext } from './run-context.js';
import type { Arrival } from './stored/conversation.js';
import { isRequest, type LeftJob } from './stored/left-jobs.js';
import { hasEnded } from './turn-end.js';
import type { Opening, Step, Turn } from './turn.js';

/** Some providers refuse a call that follows the model's own words. */
const LATE_TURN: Opening = {
  input: '',
  isLate: true,
  appended: [{ role: 'note', content: 'There is news of a task that was in progress.' }],
};

/** Adds the late results that there are to a turn that is about to ask the model. */
export async function takeLateResults(context: RunContext, turn: Turn): Promise<void> {
  if (context.conversation.left.length === 0) return;
  await advanceLeftJobs(context);
  const { arrival, refusal } = await gather(context);
  if (refusal) report(refusal.call, refusal.error);
  if (!arrival) return;
  await context.conversation.addArrival(turn, arrival);
  announce(context, arrival.step);
}

/** Takes the jobs that were left behind further. If the last turn has ended and they have news, it gives a new turn. */
export async function beginLateTurn(
  context: RunContext,
  runId?: string,
): Promise<Turn | undefined> {
  const { conversation, runtime } = context;
  if (conversation.left.length === 0) return undefined;
  await advanceLeftJobs(context);
  if (!(await hasEnded(conversation.turns.at(-1)!, runtime.limits))) return undefined;
  const { arrival, refusal } = await gather(context);
  if (refusal && !arrival) throw refusal.error;
  if (refusal) report(refusal.call, refusal.error);
  if (!arrival) return undefined;
  // A worker goes on as the latest run was started.
  const { session, principal, only, tools } = conversation.mark ?? {};
  const start =
    session === undefined || runId !== undefined
      ? undefined
      : { session, principal: principal!, only, tools: tools! };
  const { stoppable } = conversation.turns.at(-1)!;
  const turn = await conversation.addTurns(
    [{ ...LATE_TURN, runId, ...(stoppable && { stoppable }) }],
    start,
    arrival,
  );
  // The user hasn't asked again, so a repeat of a call that staff have denied asks nobody.
  for (const [index, id] of arrival.step.reply.late!.entries())
    await rememberDenial(context, turn, arrival.step.results[index]!, [id]);
  announce(context, arrival.step);
  return turn;
}

interface Gathered {
  arrival?: Arrival | undefined;
  /** Set where middleware kept a result back. That job stays listed. */
  refusal?: { call: Call; error: Error } | undefined;
}

async function gather(context: RunContext): Promise<Gathered> {
  const { conversation, runtime, signal } = context;
  const calls: ModelToolCall[] = [];
  const results: ToolResult[] = [];
  const late: string[] = [];
  const left: LeftJob[] = [];
  const more: RecordChange[] = [];
  let refusal: Gathered['refusal'];
  for (const entry of await followRequests(runtime.store, conversation.left)) {
    const job = isRequest(entry) ? undefined : await readJob(runtime.store, entry.jobId);
    if (!job) {
      const found = await findRequest(runtime.store, entry.jobId);
      const call = { ...entry.call, id: mintId() };
      const result = found ? await decided(context, entry, found, call) : jobErased(call).result;
      if (!result) {
        left.push(entry);
        continue;
      }
      calls.push(call);
      results.push(result);
      late.push(entry.jobId);
      const { jobId } = (found?.decision?.facts ?? {}) as Partial<Facts>;
      if (jobId) more.push(delivering(jobId));
      continue;
    }
    if (!hasNews(entry, job)) {
      left.push(entry);
      continue;
    }
    const call = { ...entry.call, id: mintId() };
    const told = await abortable(signal, () => throughMiddleware(context, job, call.id));
    if ('call' in told) {
      refusal = told;
      left.push(entry);
      continue;
    }
    calls.push(call);
    results.push(told);
    late.push(entry.jobId);
    if (isOpen(job)) left.push({ ...entry, told: newsIn(job.outcome!) });
    else more.push(delivering(job.id));
  }
  const step = { reply: { text: '', calls, at: Date.now(), writes: [], late }, results };
  return { arrival: calls.length > 0 ? { step, left, more } : undefined, refusal };
}

/** A request's result has been through the middleware. It is undefined until the request has led to its last. */
async function decided(
  { runtime, scope }: RunContext,
  entry: LeftJob,
  found: FoundRequest,
  call: ModelToolCall,
): Promise<ToolResult | undefined> {
  const result = resultOfRequest(found);
  if (!result || (await followRequests(runtime.store, [entry]))[0] !== entry) return undefined;
  const { status = 'done' } = found.decision!.facts as Partial<Facts>;
  const tool = runtime.registry.get(found.request.tool);
  const isHidden = status !== 'refused' && tool && !hasRole(tool, scope.principal);
  return isHidden
    ? jobHidden(call, { outcome: { status } }).result
    : { ...result, toolCallId: call.id };
}

/** A job's record holds its result as it was before any middleware. */
async function throughMiddleware(
  context: RunContext,
  job: JobRecord,
  toolCallId: string,
): Promise<ToolResult | NonNullable<Gathered['refusal']>> {
  const { runtime, locals, signal } = context;
  const call = callFor(runtime, asCaller(job, context.scope.principal), { locals, signal });
  let isAdmitted = false;
  const result = await runMiddleware(call, (passed) => {
    isAdmitted = true;
    const isHidden = passed.tool && !hasRole(passed.tool, passed.principal);
    return (isHidden ? jobHidden(passed, job) : restoreOutcome(passed, job.outcome!)).result;
  });
  if (isAdmitted || result.success) return { ...result, toolCallId };
  const error = new Error(
    `Middleware refused the late result of the job ${job.id}: ${result.content} Call resume to try again.`,
  );
  return { call, error };
}

function announce({ emit }: RunContext, { reply, results }: Step): void {
  for (const [index, call] of reply.calls.entries()) {
    emit({ type: 'call', call: { ...call }, late: true });
    emit({ type: 'result', result: results[index]!, late: true });
  }
}
