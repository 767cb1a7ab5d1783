// What becomes of the calls of a turn's last step that wait for a person.
import { awaitedApproval, type ToolFailure, type ToolResult } from '../core/result.js';
import { awaitedIds, innerApprovals } from '../core/sub-agent.js';
import { findRequest, toApproval, type Approval } from '../effects/approval-records.js';
import { decisionOf } from '../manager/decide.js';
import { ownerOf } from '../manager/sub-agents.js';
import { failed } from '../pipeline/results.js';
import { committedResult, continuingJournal } from './call-journal.js';
import { isAnswer } from './final-answer.js';
import { isSubAgentCall, runJournalled, toolOf } from './run-calls.js';
import type { RunContext } from './run-context.js';
import { adoptSubAgent, closeSubAgent, settleSubAgent } from './sub-agent-calls.js';
import type { Step, Turn } from './turn.js';

const NOT_FINISHED: ToolFailure = {
  code: 'CANCELLED',
  message: 'The run was interrupted before this call finished.',
};
const MAY_HAVE_RUN: ToolFailure = {
  code: 'OUTCOME_UNKNOWN',
  message: 'The run was interrupted during this call, so it may or may not have taken effect.',
  suggestion: 'Check whether it did before you repeat it.',
};
const SHARED_RUN: ToolFailure = {
  code: 'ALREADY_DONE',
  message:
    'This is the same as an earlier call of this reply. They shared one approval, so it ran only once.',
  suggestion: 'If the user really wants it done twice, make the call again.',
};

/** What a step waits for, in whichever session it was asked. Undefined if any of it is no longer pending. */
export async function awaitedApprovals(
  context: RunContext,
  { results }: Pick<Step, 'results'>,
): Promise<Approval[] | undefined> {
  const found = await Promise.all(
    [...new Set(results.flatMap(awaitedIds))].map(async (id) =>
      findRequest((await ownerOf(context.runtime, id)).store, id),
    ),
  );
  const pending = found.flatMap((one) =>
    one && !one.decision && one.request.expiresAt > Date.now() ? toApproval(one.request) : [],
  );
  return pending.length === found.length ? pending : undefined;
}

/** Puts each decided result in the place of the call that waited for it, and lets sub-agents go on. */
export async function collectDecisions(context: RunContext, turn: Turn): Promise<void> {
  await takeDecided(context, turn, undefined);
  const ready: number[] = [];
  for (const [index, result] of turn.steps.at(-1)?.results.entries() ?? []) {
    if (innerApprovals(result) && !(await awaitedApprovals(context, { results: [result] })))
      ready.push(index);
  }
  if (ready.length === 0) return;
  const journals = await Promise.all(ready.map((index) => continuingJournal(context, turn, index)));
  await runJournalled(context, turn, ready, journals);
}

/** Denies what is still pending, for this reason. If someone has decided already, their result stands. */
export async function withdrawApprovals(
  run: RunContext,
  turn: Turn,
  reason: string,
): Promise<void> {
  // It follows a cancellation, so it can't heed that signal.
  const context = run.signal.aborted ? { ...run, signal: new AbortController().signal } : run;
  await takeDecided(context, turn, reason);
  const step = turn.steps.at(-1);
  for (const [index, call] of step?.reply.calls.entries() ?? []) {
    const result = step!.results[index];
    if (result ? !innerApprovals(result) : !isSubAgentCall(context, call)) continue;
    const calls = await closeSubAgent(context, turn, index, reason);
    if (!result) continue;
    const stopped = failed(call, {
      code: 'APPROVAL_DENIED',
      message: `The task was left unfinished. ${reason} Its calls were: ${calls}.`,
      suggestion: "What succeeded has taken effect. Don't repeat the task unless the user asks.",
    });
    await context.conversation.setResult(turn, index, stopped);
  }
}

/** Gives every call of the turn its last result. Nothing more of that turn runs. */
export async function abandonCalls(context: RunContext, turn: Turn, reason: string): Promise<void> {
  const step = turn.steps.at(-1);
  if (!step) return;
  const { reply, results } = step;
  for (const [index, call] of reply.calls.entries()) {
    if (results[index]) continue;
    const committed = await committedResult(context, turn, index);
    if (isSubAgentCall(context, call)) await closeSubAgent(context, turn, index, reason);
    const onlyReads = isAnswer(reply, call) || toolOf(context, call)?.policy.effect === 'read';
    const mayHaveRun = committed || reply.writes?.includes(index) || !onlyReads;
    const result = awaitedApproval(committed)
      ? committed!
      : failed(call, mayHaveRun ? MAY_HAVE_RUN : NOT_FINISHED);
    await context.conversation.setResult(turn, index, result);
  }
  await withdrawApprovals(context, turn, reason);
}

async function takeDecided(
  context: RunContext,
  turn: Turn,
  withdrawal: string | undefined,
): Promise<void> {
  const step = turn.steps.at(-1);
  if (!step) return;
  const waiting = new Map<string, { result: ToolResult; places: number[] }>();
  for (const [index, stored] of step.results.entries()) {
    const first = !innerApprovals(stored) && awaitedApproval(stored);
    const latest = first && (await latestDecision(context, first, withdrawal));
    if (!latest) continue;
    waiting.set(latest.id, {
      result: latest.result,
      places: [...(waiting.get(latest.id)?.places ?? []), index],
    });
  }
  for (const [id, { result: decided, places }] of waiting) {
    // The first call gets the success, and gets it last, so that a crash here can't give it twice.
    for (const index of places.toReversed()) {
      const { toolCallId, name } = step.results[index]!;
      const isFirst = index === places[0];
      const isRepeat = !isFirst && (decided.success || innerApprovals(decided));
      const result = isRepeat
        ? failed({ id: toolCallId, name }, SHARED_RUN)
        : { ...decided, toolCallId, name };
      if (isFirst && isSubAgentCall(context, step.reply.calls[index]!)) {
        await adoptSubAgent(context, turn, index, id);
        await settleSubAgent(context, turn, index, result);
      }
      await context.conversation.setResult(turn, index, result);
      if (!withdrawal) context.emit({ type: 'result', result });
    }
  }
}

/** Follows an approval to the last one that a changed preview led to. Undefined if the first is pending. */
async function latestDecision(
  context: RunContext,
  id: string,
  withdrawal: string | undefined,
): Promise<{ id: string; result: ToolResult } | undefined> {
  const { runtime, signal, locals } = context;
  const result = await decisionOf(runtime, id, { signal, locals, withdrawal });
  const next = !innerApprovals(result) && awaitedApproval(result);
  if (next)
    return (await latestDecision(context, next, withdrawal)) ?? { id: next, result: result! };
  return result && { id, result };
}
