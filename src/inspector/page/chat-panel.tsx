import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { recall, useMemory } from '../../ui/memory.js';
import { Button, Placeholder, TextBox } from '../../ui/parts.js';
import { readCaller, setCaller } from './caller-fields.js';
import { choose, send } from './calls.js';
import { byId } from './navigation.js';
import type { ChatView, MessageView } from './protocol.js';
import { state } from './state.js';
import { oneLine } from './wording.js';

const NEAR_END_PX = 40;

let isSending = false;

/** The conversation of whoever the page calls as. Its steps and calls go to the timeline. */
export function ChatPanel(): VNode {
  const chat = typeof state.chat === 'object' ? state.chat : undefined;
  const [message, setMessage] = useMemory('message', '');
  const log = useRef<HTMLDivElement>(null);
  const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = log.current ?? {};
  const toEnd = (): void => log.current?.scrollTo(0, log.current.scrollHeight);
  useLayoutEffect(() => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) toEnd();
  });

  async function say(event: Event): Promise<void> {
    event.preventDefault();
    if (message.trim() === '' || !(await run({ message }))) return;
    const typed = recall<string>('message') ?? '';
    if (typed.startsWith(message)) setMessage(typed.slice(message.length));
    toEnd();
    byId('message')?.focus();
  }
  function newChat(): void {
    setCaller({ ...readCaller(), session: `chat-${crypto.randomUUID().slice(0, 6)}` });
    byId('message').focus();
  }
  return (
    <section id="chat" class="stack" aria-label="Conversation" tabIndex={-1}>
      <div class="row">
        <h2 class="title">Chat</h2>
        <span class="mono muted">{chat?.model}</span>
        <Button class="end quiet" onClick={newChat}>
          New chat
        </Button>
      </div>
      <div id="messages" ref={log} role="log" aria-label="Messages" tabIndex={0}>
        {typeof state.chat === 'string' && <p class="note wait">{state.chat}</p>}
        {chat && <Messages {...chat} />}
      </div>
      <form id="compose" class="row" onSubmit={say}>
        <TextBox
          id="message"
          placeholder="Write as the user"
          aria-label="Message"
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
        />
        {chat?.running && (
          <Button onClick={() => send('chat/stop', { caller: readCaller() })}>Stop</Button>
        )}
        <button
          type="submit"
          class="primary"
          data-acts
          disabled={typeof state.chat === 'string' || chat?.running !== undefined}
        >
          Send
        </button>
      </form>
    </section>
  );
}

/** Starts a run: with a message, or else from where the last one stopped. */
async function run(body: { message?: string }): Promise<boolean> {
  if (isSending) return false;
  isSending = true;
  const started = await send('chat', { ...body, caller: readCaller() });
  isSending = false;
  if (started) choose('newest');
  return started !== undefined;
}

function Messages({ messages, running, note, canResume }: ChatView): VNode {
  if (messages.length === 0 && !running && !note)
    return (
      <Placeholder title="Talk to the agent">
        Its calls are real. Each step appears in the timeline.
      </Placeholder>
    );
  return (
    <>
      {messages.map((message) => (
        <Message {...message} />
      ))}
      {running && <p class="bubble assistant">{running.text || '…'}</p>}
      {note && <p class={`note ${note.tone}`}>{note.text}</p>}
      {canResume && (
        <Button data-acts onClick={() => run({})}>
          Resume
        </Button>
      )}
    </>
  );
}

function Message({ role, text, calls, isLate }: MessageView): VNode {
  const line = (words: string): VNode => <p class="mono muted traffic">{oneLine(words)}</p>;
  return (
    <>
      {text && (role === 'tool' ? line(`← ${text}`) : <p class={`bubble ${role}`}>{text}</p>)}
      {calls.map((call) =>
        line(`${isLate ? 'The late result of' : '→'} ${call.name} ${call.arguments}`),
      )}
    </>
  );
}
