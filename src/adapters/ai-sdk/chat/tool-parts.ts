// A call as the page sees it. Results come from `content`, which is what middleware left of them.
import type { ToolUIPart } from 'ai';
import { tryParseJson } from '../../../core/json.js';
import { jobUnderWay, waitsForPerson } from '../../../core/result.js';
import { isRecord } from '../../../core/types.js';
import type { Approval, ApprovalState, ModelToolCall } from '../../../index.js';

/** What the output of a call says until it has a result. */
type Wait = 'waiting-for-approval' | 'waiting-for-staff' | 'waiting-for-answer' | 'in-progress';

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

/** The part of a call whose own request has been decided, if that ended the call. Its run may not know yet. */
export function decidedPart(
  called: Called,
  { tool, jobId, result }: ApprovalState,
  approvalId: string | undefined,
): ToolUIPart | undefined {
  const isOwn = !jobId && called.type === `tool-${tool}`;
  if (!isOwn || !result || waitsForPerson(result) || jobUnderWay(result)) return undefined;
  return finishedPart(called, result, approvalId);
}

export function waitingPart({ type, toolCallId, input }: Called, status: Wait): ToolUIPart {
  return { type, toolCallId, input, state: 'output-available', output: { status } };
}

/** `useChat` sends no answer from a step in which a call has no output, so a running call gets one there. */
export function answerable(step: ToolUIPart[]): ToolUIPart[] {
  if (!step.some(({ state }) => state === 'approval-requested')) return step;
  return step.map((part) =>
    part.state === 'input-available' ? waitingPart(part, 'in-progress') : part,
  );
}

export function approvalPart(approval: Approval): ToolUIPart {
  const { id, tool, args } = approval;
  return asking({ type: `tool-${tool}`, toolCallId: id, input: args }, approval);
}

function asking(
  { type, toolCallId, input }: Called,
  { id, tool, args, preview, overBudget, untrusted, unvouched, rootCall }: Approval,
): ToolUIPart {
  const descriptor = { tool, args, preview, overBudget, untrusted, unvouched, rootCall };
  return { type, toolCallId, input, state: 'approval-requested', approval: { id, descriptor } };
}
