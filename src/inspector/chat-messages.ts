// A stored result that says "this call hasn't run" stays until the run goes on. The page says how
// the call stands now.
import { isForStaff, latestApproval } from '../core/result.js';
import { clip } from '../core/text.js';
import type { StoredMessage, ToolManager } from '../index.js';
import type { ChatRun } from './chat-run.js';
import type { MessageView } from './page/protocol.js';

type Standing = 'pending' | 'running' | 'decided' | undefined;

const LONGEST_TRAFFIC = 400;
const WORDS = {
  running: 'Running…',
  decided: 'Decided. Its result comes later.',
};

/** It is `undefined` for a message that waits for no person. `run` is the one under way. */
export async function standingOf(
  manager: ToolManager,
  message: StoredMessage,
  run: ChatRun | undefined,
): Promise<Standing> {
  const { approvalIds = [], questionIds, jobId = '', late } = message;
  const ids = isForStaff(jobId) && !late ? [jobId] : approvalIds;
  if (message.role !== 'tool' || !(ids.length > 0 || questionIds)) return undefined;
  const states = await Promise.all(ids.map((id) => latestApproval(manager, id)));
  // The run no longer waits for a request that it has left to staff.
  if (states.some((state) => state?.status === 'pending'))
    return ids === approvalIds ? 'pending' : undefined;
  const isRunning = states.some((state) => state?.status === 'approved' && !state.result);
  if (isRunning || run?.rowOf(message.toolCallId)) return 'running';
  return states.length > 0 ? 'decided' : undefined;
}

export function messageView(message: StoredMessage, standing: Standing): MessageView[] {
  const { role } = message;
  const content = standing && standing !== 'pending' ? WORDS[standing] : message.content;
  if (role === 'note') return [];
  const calls = message.role === 'assistant' ? message.toolCalls : [];
  return [
    {
      role,
      isLate: message.late,
      text: role === 'tool' ? clip(content, LONGEST_TRAFFIC) : content,
      calls: calls.map((call) => ({
        name: call.name,
        arguments: clip(call.arguments, LONGEST_TRAFFIC),
      })),
    },
  ];
}
