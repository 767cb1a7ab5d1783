import { Chat, useChat } from '@ai-sdk/react';
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from 'ai';
import { useEffect, type SyntheticEvent } from 'react';
import { createRoot } from 'react-dom/client';
import { Part } from './part.js';
import { QuestionForm, type Question } from './question-form.js';

interface Metadata {
  status?: string;
  questions?: Question[];
  pendingJobs?: { id: string; tool: string }[];
}

const query = new URLSearchParams(location.search);
const customer = query.get('customer') ?? 'CUST-001';
const id = query.get('chat') ?? 'support';
const headers = { 'x-customer': customer };

const chatUrl = `/api/chat?${new URLSearchParams({ id, customer })}`;
const history = await fetch(chatUrl);
const chat = new Chat<UIMessage<Metadata>>({
  id,
  messages: await history.json(),
  transport: new DefaultChatTransport({
    headers,
    // The server has the rest of the conversation, so photos are sent only once.
    prepareSendMessagesRequest: ({ id, messages, trigger, messageId, body }) => ({
      body: { ...body, id, messages: messages.slice(-1), trigger, messageId },
    }),
  }),
  sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
});
// The page was loaded in the middle of a run. Sending no message waits for the rest of it.
if (chat.lastMessage?.metadata?.status === 'unfinished') void chat.sendMessage();

function isWaiting({ metadata }: UIMessage<Metadata>): boolean {
  const { status, pendingJobs = [] } = metadata ?? {};
  return pendingJobs.length > 0 || status === 'paused' || status === 'unfinished';
}

function Support() {
  const { messages, setMessages, sendMessage, addToolApprovalResponse, status, error } = useChat({
    chat,
  });
  const busy = status === 'submitted' || status === 'streaming';
  const { questions = [] } = messages.at(-1)?.metadata ?? {};
  // An earlier message counts too: its news may have come just before the user's next message.
  const awaitsNews = !busy && messages.at(-1)?.role === 'assistant' && messages.some(isWaiting);

  // The worker may go on with the chat, on this server or on another.
  useEffect(() => {
    if (!awaitsNews) return undefined;
    const events = new EventSource(chatUrl);
    events.addEventListener('message', ({ data }) => setMessages(JSON.parse(data)));
    return () => events.close();
  }, [awaitsNews, setMessages]);

  async function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    const field = (name: string) => form.elements.namedItem(name) as HTMLInputElement;
    // Resetting the form empties its list of files, so they are copied first.
    const photos = new DataTransfer();
    for (const photo of field('photo').files ?? []) photos.items.add(photo);
    const text = field('text').value;
    form.reset();
    await sendMessage({ text, files: photos.files });
  }

  return (
    <>
      <h1>NetShop support</h1>
      <p>Signed in as {customer}</p>
      <div role="log" aria-busy={busy}>
        {messages.map(({ id, role, parts }) => (
          <article key={id} aria-label={role === 'user' ? 'You' : 'Assistant'}>
            {parts.map((part, index) => (
              <Part key={index} part={part} answer={addToolApprovalResponse} />
            ))}
          </article>
        ))}
      </div>
      {questions.map((question) => (
        <QuestionForm
          key={question.id}
          question={question}
          disabled={busy}
          answer={(value) =>
            sendMessage(undefined, { body: { questionAnswer: { id: question.id, value } } })
          }
        />
      ))}
      {error && (
        <p role="alert">
          {error.message} <button onClick={() => location.reload()}>Reload</button>
        </p>
      )}
      <form id="composer" onSubmit={submit}>
        <input
          name="text"
          aria-label="Message"
          placeholder="Return ORD-12345"
          autoComplete="off"
          required
        />
        <button disabled={busy}>Send</button>
        <input name="photo" aria-label="Photo" type="file" accept="image/png,image/jpeg" />
      </form>
    </>
  );
}

createRoot(document.querySelector('main')!).render(<Support />);
