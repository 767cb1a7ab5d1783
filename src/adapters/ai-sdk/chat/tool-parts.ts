// A call as the page sees it. Results come from `content`, which is what middleware left of them.
import type { ToolUIPart } from 'ai';
import { tryParseJson } from '../../../core/json.js';
import { isRecord } from '../../../core/types.js';
import type { Approval, ModelToolCall } from '../../../index.js';

/** What the output of a call says until it has a result. */
type Wait = 'waiting-for-approval' | 'waiting-for-answer' | 'in-progress';

interface Called {
  type: `tool-${string}`;
  toolCallId: string;
  input?: unknown;
}

export function startedPart({ id, name, arguments: text }: ModelToolCall): ToolUIPart {
  const input = tryParseJson(text) ?? {};
  return { type: `tool-${name}`, toolCallId: id, input, state: 'input-available' };
}

/** `approvalId` is given where the page knows of approvals, and can show a denial as one. */
export function finishedPart(
  { type, toolCallId, input }: Called,
  { success, content }: { success: boolean; content: string },
  approvalId: string | undefined,
): ToolUIPart {
  const called = { type, toolCallId, input };
  const parsed = tryParseJson(content);
  if (success) {
    // Text such as "007" or a long number stays text.
    const output = JSON.stringify(parsed) === content ? parsed : content;
    return { ...called, state: 'output-available', output };
  }
  const code = isRecord(parsed) && isRecord(parsed.error) && parsed.error.code;
  return code === 'APPROVAL_DENIED' && approvalId !== undefined
    ? { ...called, state: 'output-denied', approval: { id: approvalId, approved: false } }
    : { ...called, state: 'output-error', errorText: content };
}

/**
 * The parts of a call that waits for `approvals`. An approval that its job asks for gets a part of
 * its own. The outer part then has an output, or `useChat` would never send answers.
 */
export function waitingParts(
  { type, toolCallId, input }: Called,
  approvals: Approval[],
): ToolUIPart[] {
  const called = { type, toolCallId, input };
  const [first, ...others] = approvals;
  if (first && !first.jobId && others.length === 0 && type === `tool-${first.tool}`)
    return [asking(called, first)];
  return [waitingPart(called, 'waiting-for-approval'), ...approvals.map(approvalPart)];
}

export function waitingPart({ type, toolCallId, input }: Called, status: Wait): ToolUIPart {
  return { type, toolCallId, input, state: 'output-available', output: { status } };
}

export function approvalPart(approval: Approval): ToolUIPart {
  const { id, tool, args } = approval;
  return asking({ type: `tool-${tool}`, toolCallId: id, input: args }, approval);
}

function asking(
  { type, toolCallId, input }: Called,
  { id, tool, args, preview, overBudget, untrusted, unvouched }: Approval,
): ToolUIPart {
  const descriptor = { tool, args, preview, overBudget, untrusted, unvouched };
  return { type, toolCallId, input, state: 'approval-requested', approval: { id, descriptor } };
}
