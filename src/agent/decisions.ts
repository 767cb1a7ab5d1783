// What becomes of the calls of a turn's last step that wait for a person.
import {
  awaitedApproval,
  awaitedIds,
  jobUnderWay,
  ownApproval,
  type ToolFailure,
  type ToolResult,
} from '../core/result.js';
import { relinking } from '../jobs/legacy.js';
import type { Outcome } from '../jobs/outcome.js';
import type { Parent } from '../jobs/parent.js';
import { decisionOf } from '../manager/decide.js';
import { didNothing } from '../pipeline/harmless.js';
import { failed } from '../pipeline/results.js';
import { callKey, committedOutcome, parentOf } from './call-parent.js';
import { rememberDenial } from './denials.js';
import { isAnswer } from './final-answer.js';
import { cancelCall, innerRun, keepResult, takeResult } from './job-calls.js';
import { isLeftBehind } from './left-behind.js';
import { isWithStaff, leftToStaff, relistRequests, staffRequestsOf } from './left-requests.js';
import { resuming, runAsParent, runThoseInTurn, toolOf, waitsItsTurn } from './run-calls.js';
import type { RunContext } from './run-context.js';
import { openStep, type Turn } from './turn.js';
import { openAmong, pausedJob, waitsIn } from './waits.js';

const NOT_FINISHED: ToolFailure = {
  code: 'CANCELLED',
  message: 'The run was interrupted before this call finished.',
};
const MAY_HAVE_RUN: ToolFailure = {
  code: 'OUTCOME_UNKNOWN',
  message: 'The run was interrupted during this call, so it may or may not have taken effect.',
  suggestion: 'Check whether it did before you repeat it.',
};
const TURN_NEVER_CAME: ToolFailure = {
  code: 'CANCELLED',
  message:
    "This call didn't run: it came after one that waited for a person, and the run was stopped.",
};
const SHARED_RUN: ToolFailure = {
  code: 'ALREADY_DONE',
  message:
    'This is the same as an earlier call of this reply. They shared one approval, so it ran only once.',
  suggestion: 'If the user really wants it done twice, make the call again.',
};

/** Puts each decided result in the place of the call that waited for it, and lets jobs go on. */
export async function collectDecisions(context: RunContext, turn: Turn): Promise<void> {
  if (!openStep(turn)) return;
  await takeDecided(context, turn, undefined);
  const ready: number[] = [];
  for (const [index, result] of turn.steps.at(-1)?.results.entries() ?? []) {
    if (pausedJob(context, result) && (await mayGoOn(context, result))) ready.push(index);
  }
  const parents = await Promise.all(ready.map((index) => goingOn(context, turn, index)));
  if (ready.length > 0) await runAsParent(context, turn, ready, parents);
  await runThoseInTurn(context, turn);
}

/** Whether a pass would take a paused job further. */
async function mayGoOn(context: RunContext, result: ToolResult | undefined): Promise<boolean> {
  const waits = waitsIn(result);
  if (jobUnderWay(result) || (waits.wakeAt ?? Infinity) <= Date.now()) return true;
  return !(await openAmong(context, waits)).isAllOpen;
}

async function goingOn(context: RunContext, turn: Turn, index: number): Promise<Parent> {
  const result = turn.steps.at(-1)!.results[index]!;
  const { jobId } = pausedJob(context, result)!;
  if (jobId) return resuming(context, turn, index, jobId);
  // 0.2.0 paused it. The call's own request for approval is behind it.
  const committed = await committedOutcome(context, turn, index);
  const isOwnRequest = committed?.status === 'waiting' && !committed.isOpen;
  return parentOf(context, turn, index, {
    outcome: isOwnRequest ? undefined : committed,
    mayRun: true,
  });
}

/** Denies what is still pending and cancels the jobs, for this reason. If someone has decided already, their result stands. What is with staff is left behind. */
export async function withdrawApprovals(
  run: RunContext,
  turn: Turn,
  reason: string,
): Promise<void> {
  // It follows a cancellation, so it can't heed that signal.
  const context = run.signal.aborted ? { ...run, signal: new AbortController().signal } : run;
  const step = openStep(turn);
  // These come first: after a crash, nothing might hold them back any more.
  for (const [index, call] of step?.reply.calls.entries() ?? [])
    if (waitsItsTurn(step!.results[index]))
      await context.conversation.setResult(turn, index, failed(call, TURN_NEVER_CAME), true);
  await takeDecided(context, turn, reason);
  for (const [index, call] of step?.reply.calls.entries() ?? []) {
    const result = step!.results[index];
    const paused = pausedJob(context, result);
    if (paused) await cancelCall(context, turn, index, paused.jobId, reason);
    if (result || !toolOf(context, call)?.job) continue;
    // A sub-agent that was cut short only loses its approvals, so that `resume` can go on with it.
    const { jobId, isOpen } = (await committedOutcome(context, turn, index)) ?? {};
    const inner = await innerRun(context, turn, index, jobId);
    const goesOn =
      isLeftBehind(context, jobId) || (await staffRequestsOf(context, jobId, result)).length > 0;
    if (inner && !goesOn) await inner.agent.stop(inner.scope, reason);
    else if (isOpen) await cancelCall(context, turn, index, jobId, reason);
  }
}

/** Gives every call of the turn its last result. Nothing more of that turn runs. */
export async function abandonCalls(context: RunContext, turn: Turn, reason: string): Promise<void> {
  const step = turn.steps.at(-1);
  if (!step) return;
  const { reply, results } = step;
  for (const [index, call] of reply.calls.entries()) {
    if (results[index]) continue;
    const committed = await committedOutcome(context, turn, index);
    const { jobId, isOpen } = committed ?? {};
    if (
      isOpen ||
      (!committed &&
        toolOf(context, call)?.job &&
        (await innerRun(context, turn, index, undefined)))
    ) {
      await cancelCall(context, turn, index, jobId, reason);
      continue;
    }
    const onlyReads = isAnswer(reply, call) || toolOf(context, call)?.policy.effect === 'read';
    const mayHaveRun = committed || reply.writes?.includes(index) || !onlyReads;
    const result =
      committed?.status === 'waiting'
        ? committed.result
        : failed(call, mayHaveRun ? MAY_HAVE_RUN : NOT_FINISHED);
    const isHarmless = committed ? didNothing(committed) : !mayHaveRun;
    await keepResult(context, turn, index, result, isHarmless);
  }
  await withdrawApprovals(context, turn, reason);
}

async function takeDecided(
  context: RunContext,
  turn: Turn,
  withdrawal: string | undefined,
): Promise<void> {
  const step = openStep(turn);
  if (!step) return;
  const waiting = new Map<string, { outcome: Outcome; places: number[] }>();
  for (const [index, stored] of step.results.entries()) {
    const first = !pausedJob(context, stored) && awaitedApproval(stored);
    // It is left whatever has become of it, so no decision can race with this, and nobody waits for its call.
    if (first && withdrawal && (await isWithStaff(context, first))) {
      await keepResult(context, turn, index, leftToStaff(stored!), false);
      continue;
    }
    const latest = first && (await latestDecision(context, first, withdrawal));
    if (!latest) continue;
    waiting.set(latest.id, {
      outcome: latest.outcome,
      places: [...(waiting.get(latest.id)?.places ?? []), index],
    });
  }
  if (waiting.size > 0) await relistRequests(context);
  for (const [id, { outcome, places }] of waiting) {
    const decided = outcome.result;
    const isHarmless = didNothing(outcome);
    const source = { decided: ownApproval(decided) === id ? undefined : id };
    if (!withdrawal)
      await rememberDenial(context, turn, decided, [...awaitedIds(step.results[places[0]!]), id]);
    // The first call gets the success, and gets it last, so that a crash here can't give it twice.
    for (const index of places.toReversed()) {
      const { toolCallId, name } = step.results[index]!;
      const isFirst = index === places[0];
      const isRepeat =
        !isFirst && (decided.success || outcome.jobId || pausedJob(context, decided));
      const result = isRepeat
        ? failed({ id: toolCallId, name }, SHARED_RUN)
        : { ...decided, toolCallId, name };
      if (isFirst && toolOf(context, step.reply.calls[index]!)?.job) {
        const { conversation, runtime } = context;
        const links = outcome.jobId
          ? []
          : await relinking(runtime.store, id, conversation.group, callKey(context, turn, index));
        if (links.length > 0) await conversation.write(links);
        if (withdrawal && outcome.isOpen)
          await cancelCall(context, turn, index, outcome.jobId, withdrawal);
        else await takeResult(context, turn, index, result, { ...outcome, ...source }, isHarmless);
      } else await keepResult(context, turn, index, result, isHarmless, isFirst ? source : {});
      if (!withdrawal) context.emit({ type: 'result', result });
    }
  }
}

/** Follows an approval to the last one that a changed preview led to. Undefined if the first is pending. */
async function latestDecision(
  context: RunContext,
  id: string,
  withdrawal: string | undefined,
): Promise<{ id: string; outcome: Outcome } | undefined> {
  const { runtime, signal, locals } = context;
  const outcome = await decisionOf(runtime, id, { signal, locals, withdrawal });
  if (outcome?.interruption) throw outcome.interruption.cause;
  const next = !pausedJob(context, outcome?.result) && awaitedApproval(outcome?.result);
  if (next)
    return (await latestDecision(context, next, withdrawal)) ?? { id: next, outcome: outcome! };
  return outcome && { id, outcome };
}
