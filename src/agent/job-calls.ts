// The calls of a turn's last step that are jobs: taking in their results, and cancelling them.
import type { ToolResult } from '../core/result.js';
import { withSafeJson } from '../core/serialise.js';
import { principalOf } from '../effects/approval-records.js';
import { delivering, readJob, type Cancellation } from '../jobs/job-records.js';
import { readLink } from '../jobs/legacy.js';
import { cancel } from '../manager/jobs.js';
import { delegateOf, leftUnfinished, type InnerScope } from '../pipeline/delegate.js';
import { jobWaits } from '../pipeline/job-outcomes.js';
import { callKey } from './call-parent.js';
import { denialsInJob, remember } from './denials.js';
import { leftAfter, outlivesRun, type Source } from './left-behind.js';
import { leftToStaff, staffRequestsOf } from './left-requests.js';
import type { RunContext } from './run-context.js';
import type { SubAgent } from './sub-agent.js';
import type { Turn } from './turn.js';

const GIVEN_UP = 'The run that started it was given up.';

/** Stores a call's result. It adds a sub-agent's usage to the turn, and ends the joining of a finished job. */
export async function takeResult(
  context: RunContext,
  turn: Turn,
  index: number,
  result: ToolResult,
  { jobId, isOpen, decided }: Source = {},
  isHarmless = false,
): Promise<void> {
  const { conversation } = context;
  const inner = await innerRun(context, turn, index, jobId);
  const review = await inner?.agent.review(inner.scope);
  const { usage, denials = [] } = review ?? {};
  if (usage) {
    turn.spent = { ...turn.spent, [`${turn.steps.length - 1}.${index}`]: usage };
    await conversation.saveTurn(turn);
  }
  await remember(
    context,
    turn,
    jobId && !inner ? await denialsInJob(context.runtime, jobId) : denials,
  );
  // A sub-agent's call is as harmless as its own calls, once no more of them can follow.
  const harmless = review ? review.isHarmless && !isOpen : isHarmless;
  await keepResult(context, turn, index, result, harmless, { jobId, isOpen, decided });
}

/** Stores any call's result, and in the same write lists what the run goes on without. */
export function keepResult(
  context: RunContext,
  turn: Turn,
  index: number,
  result: ToolResult,
  isHarmless: boolean,
  facts: Source = {},
): Promise<void> {
  const left = leftAfter(context, turn.steps.at(-1)!.reply.calls[index]!, result, facts);
  const delivery = facts.jobId && !facts.isOpen ? [delivering(facts.jobId)] : [];
  return context.conversation.setResult(turn, index, result, isHarmless && !left, delivery, left);
}

/** Cancels a call's job, unless that outlives the run or waits for staff, and stores what came of it. A sub-agent that 0.2.0 started has no `jobId`. */
export async function cancelCall(
  context: RunContext,
  turn: Turn,
  index: number,
  jobId: string | undefined,
  reason: string,
): Promise<void> {
  const { runtime, locals } = context;
  const call = turn.steps.at(-1)!.reply.calls[index]!;
  const job = jobId === undefined ? undefined : await readJob(runtime.store, jobId);
  const shown = turn.steps.at(-1)!.results[index];
  // Staff may just have decided. The job is left then too, so that it carries out their decision.
  const approvalIds = job ? await staffRequestsOf(context, job.id, shown) : [];
  if (job && approvalIds.length > 0) {
    const left = jobWaits(call, job.id, { approvalIds });
    return takeResult(context, turn, index, leftToStaff(left.result), left);
  }
  if (job && outlivesRun(context, job)) {
    const left = jobWaits(call, job.id, {});
    return takeResult(context, turn, index, left.result, left);
  }
  const cancellation: Cancellation =
    job && job.inner === undefined
      ? { code: 'CANCELLED', reason: job.phase === 'waiting' ? reason : GIVEN_UP }
      : { code: 'APPROVAL_DENIED', reason };
  if (job) {
    const { result, outcome } = await cancel(runtime, job, cancellation, { locals });
    if (outcome?.interruption) throw outcome.interruption.cause;
    const answer = withSafeJson({ ...result, toolCallId: call.id, name: call.name });
    return takeResult(context, turn, index, answer, outcome ?? { jobId, isOpen: true });
  }
  const inner = await innerRun(context, turn, index, undefined);
  const stopped = (await inner?.agent.stop(inner.scope, reason)) ?? {
    calls: 'unknown',
    hadEffect: true,
  };
  return takeResult(context, turn, index, leftUnfinished(call, cancellation, stopped).result);
}

/** Where a call's inner run is, if it is a sub-agent's call. */
export async function innerRun(
  context: RunContext,
  turn: Turn,
  index: number,
  jobId: string | undefined,
): Promise<{ agent: SubAgent; scope: InnerScope } | undefined> {
  const { store, registry } = context.runtime;
  const job = jobId === undefined ? undefined : await readJob(store, jobId);
  const link = job
    ? job.inner !== undefined && { ...job, session: job.inner }
    : await readLink(store, context.conversation.group, callKey(context, turn, index));
  const agent = link && (delegateOf(registry.get(link.tool)) as SubAgent | undefined);
  return agent
    ? { agent, scope: { session: link.session, principal: principalOf(link) } }
    : undefined;
}
