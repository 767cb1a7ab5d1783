import { getToolName, isToolUIPart, type DynamicToolUIPart, type ToolUIPart } from 'ai';
import { Confirmation, type Descriptor } from './confirmation.js';
import type { Message, useSupportChat } from './use-support-chat.js';

interface Props {
  part: Message['parts'][number];
  /** Whether it is in the chat's last message. A newer message ends what an earlier one waited for. */
  isLast: boolean;
  chat: ReturnType<typeof useSupportChat>;
}

/** What a call's output says until it has a result. */
const WAITS = new Map<unknown, string>([
  ['waiting-for-approval', 'waiting for approval'],
  ['waiting-for-answer', 'needs your answer'],
]);

export function Part({ part, isLast, chat }: Props) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') return <img src={part.url} alt="Your photo" />;
  if (!isToolUIPart(part)) return null;

  if (part.state === 'approval-requested' && isLast) {
    const { id, descriptor } = part.approval;
    return (
      <Confirmation
        key={id}
        descriptor={descriptor as Descriptor}
        disabled={chat.busy}
        decide={(approved) => chat.decide(id, approved)}
      />
    );
  }

  return (
    <details>
      <summary>
        {getToolName(part)}: {progressOf(part, isLast, chat.busy)}
      </summary>
      <pre>{part.errorText ?? JSON.stringify(part.output ?? part.input, null, 2)}</pre>
    </details>
  );
}

function progressOf(part: ToolUIPart | DynamicToolUIPart, isLast: boolean, busy: boolean): string {
  // A tool's own result may have a `status` too, but seldom nothing else.
  const { status: said, ...rest } = Object(part.output);
  const status = Object.keys(rest).length === 0 && said;
  // The result comes later, as a part of its own.
  if (status === 'in-progress' || status === 'started') return 'result comes separately';
  // A newer message doesn't end this wait.
  if (status === 'waiting-for-staff') return 'waiting for our staff';
  const wait = WAITS.get(status);
  if (wait && isLast) return wait;
  if (wait || part.state === 'approval-requested') return 'no longer waiting';
  if (part.state === 'output-available') return 'done';
  if (part.state === 'output-error') return 'failed';
  if (part.state === 'output-denied') return 'not approved';
  if (!isLast || !busy) return 'no news yet';
  return part.approval?.approved === false ? 'not approved' : 'running';
}
