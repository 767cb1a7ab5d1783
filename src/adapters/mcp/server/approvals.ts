// A call that waits for a person, in MCP's terms. The manager keeps the wait, in its store.
import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  ServerContext,
} from '@modelcontextprotocol/server';
import { awaitedIds, ownApproval } from '../../../core/result.js';
import { printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import type { Approval, Relayed, RelayOptions, ToolResult } from '../../../index.js';
import { toCallResult, toFailure, type Recipient } from './call-result.js';

export type Answer = CallToolResult | InputRequiredResult;

/** Whether the request's client can prompt its user, and what the user has answered. */
export function readUser(
  { sdk, server }: Recipient,
  { mcpReq }: ServerContext,
): Pick<RelayOptions, 'askUser' | 'answers'> {
  const envelope: Record<string, unknown> | undefined = mcpReq.envelope;
  const declared = envelope?.[sdk.CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
  const prompts = (declared ?? server.getClientCapabilities())?.elicitation;
  const replies = Object.entries(mcpReq.inputResponses ?? {});
  return {
    askUser: !!prompts && (prompts.form !== undefined || prompts.url === undefined),
    answers: Object.fromEntries(replies.map(([id, reply]) => [id, readReply(reply)])),
  };
}

function readReply(reply: unknown): 'approve' | 'deny' | 'dismiss' {
  if (!isRecord(reply) || (reply.action !== 'accept' && reply.action !== 'decline'))
    return 'dismiss';
  const isYes = isRecord(reply.content) && reply.content.approve === true;
  return reply.action === 'accept' && isYes ? 'approve' : 'deny';
}

/** A prompt for each approval to ask about, or how a waiting call gets decided, or else the result. */
export function toAnswer(
  name: string,
  { result, ask, outcomeOf }: Relayed,
  recipient: Recipient,
): Answer {
  const { inputRequired } = recipient.sdk;
  if (ask.length > 0) {
    const prompts = ask.map((approval) => {
      const prompt = inputRequired.elicit({
        message: questionFor(approval),
        requestedSchema: {
          type: 'object',
          properties: { approve: { type: 'boolean', title: 'Approve', default: false } },
          required: ['approve'],
        },
      });
      return [approval.id, prompt] as const;
    });
    return inputRequired({ inputRequests: Object.fromEntries(prompts) });
  }
  if (awaitedIds(result).length > 0) return toFailure(waitingText(name, result), recipient);
  const answer = toCallResult(result, recipient);
  if (outcomeOf === undefined) return answer;
  const text = `This is the outcome of the earlier call with approval ${outcomeOf}. Nothing ran again.`;
  return { ...answer, content: [...answer.content, { type: 'text', text }] };
}

/** What the client's model reads of a call that waits. */
function waitingText(name: string, result: ToolResult): string {
  const ids = awaitedIds(result);
  const how =
    "The server's operator decides it, in their app or, with a durable store, by `decotool approvals`.";
  const waits = `It waits for a person to decide approval ${ids.join(' and ')}. ${how}`;
  const details =
    ownApproval(result) === undefined
      ? {
          message: `${name} has started, and isn't finished. ${waits}`,
          suggestion: 'Tell the user. Once that is decided, repeat the same call to go on with it.',
          approvalIds: ids,
          jobId: result.success ? undefined : result.error.jobId,
        }
      : {
          message: `${name} has not run. ${waits}`,
          suggestion:
            'Tell the user. Approving runs the call. Afterwards, repeat the same call to get its outcome.',
        };
  return JSON.stringify({ error: { code: 'APPROVAL_REQUIRED', ...details, approvalId: ids[0] } });
}

/** The stored arguments are what would run: repaired, and with their defaults. */
function questionFor({ tool, args, preview, overBudget }: Approval): string {
  const lines = [
    `Run ${tool}?`,
    JSON.stringify(args, null, 2),
    preview !== undefined && `Preview: ${JSON.stringify(preview, null, 2)}`,
    overBudget && 'It is over its budget. Approving waives the limit.',
  ];
  return printable(lines.filter(Boolean).join('\n'));
}
