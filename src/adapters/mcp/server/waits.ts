// A call that waits, for a client that isn't prompted and gets no task. The manager keeps the wait, in its store.
import type { CallToolResult, InputRequiredResult } from '@modelcontextprotocol/server';
import { awaitedIds, awaitedQuestions, jobUnderWay, ownApproval } from '../../../core/result.js';
import type { Relayed, ToolFailure, ToolResult } from '../../../index.js';
import { toCallResult, toFailure, type Recipient } from './call-result.js';

export type Answer = CallToolResult | InputRequiredResult;

/** How a waiting call goes on, or else its result. */
export function toAnswer(
  name: string,
  { result, outcomeOf }: Relayed,
  recipient: Recipient,
): Answer {
  if (awaitedIds(result).length > 0) return toFailure(forApproval(name, result), recipient);
  if (!result.success && awaitedQuestions(result).length > 0)
    return toFailure(forAnswer(name, result.error), recipient);
  if (!result.success && jobUnderWay(result)) return toFailure(forWork(result.error), recipient);
  const answer = toCallResult(result, recipient);
  if (outcomeOf === undefined) return answer;
  const text = `This is the outcome of the earlier call with approval ${outcomeOf}. Nothing ran again.`;
  return { ...answer, content: [...answer.content, { type: 'text', text }] };
}

/** What the client's model reads of a call that waits for approval. */
function forApproval(name: string, result: ToolResult): string {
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

function forAnswer(name: string, { code, questionIds, jobId }: ToolFailure): string {
  const message = `${name} has started, and isn't finished. It has a question for the user, who hasn't answered it.`;
  const suggestion =
    "Tell the user. If this client showed no prompt, they must answer in the server's own app. Repeat the same call to ask again, or to go on once they have answered.";
  return JSON.stringify({ error: { code, message, suggestion, questionIds, jobId } });
}

function forWork({ code, message, jobId, wakeAt }: ToolFailure): string {
  const seconds = Math.ceil(((wakeAt ?? 0) - Date.now()) / 1000);
  const when = seconds > 0 ? `In ${seconds} s or more` : 'Later';
  const suggestion = `Tell the user that it is under way. ${when}, repeat the same call to get its result. That starts nothing new.`;
  return JSON.stringify({ error: { code, message, suggestion, jobId } });
}
