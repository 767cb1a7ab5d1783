// Approvals and questions as MCP's elicitation, and what the user says to them.
import type {
  ClientCapabilities,
  ElicitRequestFormParams,
  InputRequests,
  Server,
  ServerContext,
} from '@modelcontextprotocol/server';
import { scriptLines } from '../../../core/script-text.js';
import { suspicionLines } from '../../../core/suspicion-text.js';
import { printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import type { Approval, Question, RelayedReply, RelayOptions } from '../../../index.js';
import { formFor } from './forms.js';
import type { ServerSdk } from './sdk.js';

/** An approval's key is its id. A question's also counts its misses, since a task may use a key only once. */
const QUESTION_KEY = /^question:([\w-]+):\d+$/;

export function takesForms(capabilities: ClientCapabilities | undefined): boolean {
  const prompts = capabilities?.elicitation;
  return !!prompts && (prompts.form !== undefined || prompts.url === undefined);
}

/** Whether the request's client can prompt its user. */
export function canPrompt(sdk: ServerSdk, { mcpReq }: ServerContext, server?: Server): boolean {
  const envelope: Record<string, unknown> | undefined = mcpReq.envelope;
  const declared = envelope?.[sdk.CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
  return takesForms(declared ?? server?.getClientCapabilities());
}

export function promptsFor(waits: {
  ask: readonly Approval[];
  questions: readonly (Question & { misses?: number })[];
}): InputRequests {
  const prompts: InputRequests = {};
  const method = 'elicitation/create';
  for (const approval of waits.ask)
    prompts[approval.id] = { method, params: approvalForm(approval) };
  for (const question of waits.questions) {
    const params = formFor(question);
    if (params) prompts[`question:${question.id}:${question.misses ?? 0}`] = { method, params };
  }
  return prompts;
}

/** Sorts a client's responses. In a task nothing would bring a dismissed prompt back, so that counts as a no. */
export function readResponses(
  responses: Record<string, unknown> = {},
  { isTask = false } = {},
): Pick<RelayOptions, 'answers' | 'replies'> {
  const answers: [string, 'approve' | 'deny' | 'dismiss'][] = [];
  const replies: [string, RelayedReply][] = [];
  for (const [key, response] of Object.entries(responses)) {
    const isNo = isTask && isRecord(response) && response.action === 'cancel';
    const reply = isNo ? 'decline' : readReply(response);
    const questionId = QUESTION_KEY.exec(key)?.[1];
    if (questionId) replies.push([questionId, reply]);
    else if (reply === 'dismiss') answers.push([key, reply]);
    else answers.push([key, isYes(reply) ? 'approve' : 'deny']);
  }
  return { answers: Object.fromEntries(answers), replies: Object.fromEntries(replies) };
}

export function readReply(response: unknown): RelayedReply {
  if (!isRecord(response)) return 'dismiss';
  if (response.action === 'accept') return { value: response.content ?? {} };
  return response.action === 'decline' ? 'decline' : 'dismiss';
}

function isYes(reply: RelayedReply): boolean {
  return typeof reply === 'object' && isRecord(reply.value) && reply.value.approve === true;
}

function approvalForm(approval: Approval): ElicitRequestFormParams {
  return {
    mode: 'form',
    message: questionFor(approval),
    requestedSchema: {
      type: 'object',
      properties: { approve: { type: 'boolean', title: 'Approve', default: false } },
      required: ['approve'],
    },
  };
}

/** The stored arguments are what would run: repaired, and with their defaults. */
function questionFor(approval: Approval): string {
  const { tool, args, preview, overBudget } = approval;
  const lines = [
    `Run ${tool}?`,
    JSON.stringify(args, null, 2),
    preview !== undefined && `Preview: ${JSON.stringify(preview, null, 2)}`,
    overBudget && 'It is over its budget. Approving waives the limit.',
    ...suspicionLines(approval),
    ...scriptLines(approval),
  ];
  return printable(lines.filter(Boolean).join('\n'));
}
