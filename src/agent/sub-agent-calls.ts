// The outer run's side of a call to a sub-agent.
import type { ToolResult } from '../core/result.js';
import { innerApprovals } from '../core/sub-agent.js';
import { findRequest, principalOf } from '../effects/approval-records.js';
import { linkId, readLink, subAgentNamed } from '../manager/sub-agents.js';
import { toRecord } from '../store/records.js';
import { callKey } from './call-journal.js';
import type { RunContext } from './run-context.js';
import type { Turn } from './turn.js';

const NOT_WAITED_FOR = 'The task was stopped before anyone decided, so the request was withdrawn.';

/**
 * Adds the inner run's usage to the turn, and says how its calls went. With `withdrawal`, the inner
 * run gives up what it waits for.
 */
export async function closeSubAgent(
  context: RunContext,
  turn: Turn,
  index: number,
  withdrawal: string | undefined,
): Promise<string> {
  const { runtime, conversation } = context;
  const link = await readLink(runtime.store, conversation.group, callKey(context, turn, index));
  const inner =
    link &&
    (await subAgentNamed(runtime, link.tool)?.review(
      { session: link.session, principal: principalOf(link) },
      withdrawal,
    ));
  if (!inner) return 'unknown';
  turn.spent = { ...turn.spent, [`${turn.steps.length - 1}.${index}`]: inner.usage };
  await conversation.saveTurn(turn);
  return inner.results
    .map((result) => `${result.name} (${result.success ? 'succeeded' : result.error.code})`)
    .join(', ');
}

/** Takes in a sub-agent's result. Only a pause leaves the inner run's approvals pending. */
export async function settleSubAgent(
  context: RunContext,
  turn: Turn,
  index: number,
  result: ToolResult,
): Promise<void> {
  await closeSubAgent(context, turn, index, innerApprovals(result) ? undefined : NOT_WAITED_FOR);
}

/** A sub-agent that needed approval itself was started by `decide`. This makes that run the call's own. */
export async function adoptSubAgent(
  context: RunContext,
  turn: Turn,
  index: number,
  approvalId: string,
): Promise<void> {
  const {
    runtime: { store },
    conversation,
  } = context;
  const asked = await findRequest(store, approvalId);
  const link = asked && (await readLink(store, asked.group, approvalId));
  if (!link) return;
  await conversation.write([
    { ...linkId(conversation.group, callKey(context, turn, index)), value: toRecord(link) },
  ]);
}
