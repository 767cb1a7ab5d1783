// useChat, kept in step with the server, which has the only true copy of the conversation.
import { Chat, useChat } from '@ai-sdk/react';
import { APICallError, DefaultChatTransport, isToolUIPart, type UIMessage } from 'ai';
import type { PendingJob } from 'decotool';
import { useEffect, useState } from 'react';
import type { Question } from './question-form.js';
import { useServerEvents } from './use-server-events.js';

export type Message = UIMessage<{
  status?: string;
  questions?: Question[];
  pendingJobs?: PendingJob[];
}>;

const query = new URLSearchParams(location.search);
export const customer = query.get('customer') ?? 'CUST-001';
export const chatId = query.get('chat') ?? 'support';
const headers = { 'x-customer': customer };

const chat = new Chat<Message>({
  id: chatId,
  transport: new DefaultChatTransport({
    headers,
    // The server has the earlier messages. A new answer sends one more, to show where it belongs.
    prepareSendMessagesRequest: ({ id, messages, trigger, messageId, body }) => {
      const count = trigger === 'regenerate-message' ? 2 : 1;
      return { body: { ...body, id, messages: messages.slice(-count), trigger, messageId } };
    },
  }),
});

/** Handlers ask the chat itself, since a second press can come before React has rendered the first. */
const isBusy = () => chat.status === 'submitted' || chat.status === 'streaming';
const isUnfinished = () => chat.lastMessage?.metadata?.status === 'unfinished';

/** The server refused the request, the run failed, or nobody knows what became of the request. */
function kindOf(error: Error): 'refused' | 'failed' | 'lost' {
  if (APICallError.isInstance(error)) return (error.statusCode ?? 500) < 500 ? 'refused' : 'lost';
  return error instanceof TypeError ? 'lost' : 'failed';
}

/** Returns why the message wasn't sent, if it wasn't. */
async function send(id: string, parts: Message['parts']): Promise<string | undefined> {
  if (isBusy()) return undefined;
  await chat.sendMessage({ id, parts });
  const { error, lastMessage } = chat;
  if (!error || lastMessage?.id !== id) return undefined;
  chat.messages = chat.messages.slice(0, -1);
  chat.clearError();
  return kindOf(error) === 'refused' ? error.message : "The server couldn't be reached.";
}

// After a failed request, addToolApprovalResponse would tie later requests to this message.
async function decide(id: string, approved: boolean): Promise<void> {
  if (isBusy()) return;
  chat.messages = chat.messages.map((message) => ({
    ...message,
    parts: message.parts.map((part) =>
      isToolUIPart(part) && part.state === 'approval-requested' && part.approval.id === id
        ? { ...part, state: 'approval-responded', approval: { id, approved } }
        : part,
    ),
  }));
  await chat.sendMessage();
}

async function answer(id: string, value: object): Promise<void> {
  if (!isBusy()) await chat.sendMessage(undefined, { body: { questionAnswer: { id, value } } });
}

/** A stopped reply is written anew. A failed one goes on where it was, so that no call runs twice. */
async function retry(): Promise<void> {
  if (isBusy()) return;
  await (chat.lastMessage?.metadata?.status === 'stopped' ? chat.regenerate() : chat.sendMessage());
}

/** The id of the last event that made the page go on with a run. */
let resumedAt: string | undefined;

function takeNews({ data, lastEventId }: MessageEvent<string>): void {
  if (isBusy()) return;
  chat.messages = JSON.parse(data);
  const kind = chat.error && kindOf(chat.error);
  if (kind === 'lost' || (kind === 'failed' && !isUnfinished())) chat.clearError();
  // A run that has failed waits for Retry. Any other gets one try for each state of the chat.
  if (!isUnfinished() || kind === 'failed' || resumedAt === lastEventId) return;
  resumedAt = lastEventId;
  // Sending no message waits for the run, or resumes it after a crash.
  void chat.sendMessage();
}

export function useSupportChat() {
  const { messages, status, error } = useChat({ chat });
  const busy = status === 'submitted' || status === 'streaming';
  const url = `/api/chat?${new URLSearchParams({ id: chatId, customer })}`;
  const isOnline = useServerEvents(busy ? undefined : url, takeNews);
  const [stopping, setStopping] = useState<'asked' | 'failed'>();

  // useChat's own stop() only closes the connection, which the run outlives.
  async function stop(): Promise<void> {
    setStopping('asked');
    const path = `/api/chat/${encodeURIComponent(chatId)}/stream`;
    const response = await fetch(path, { method: 'DELETE', headers }).catch(() => undefined);
    setStopping(response?.ok ? undefined : 'failed');
  }
  useEffect(() => {
    if (!busy && stopping === 'failed') setStopping(undefined);
  }, [busy, stopping]);

  const kind = error && kindOf(error);
  const runStatus = messages.at(-1)?.metadata?.status;
  return {
    messages,
    status,
    // A message that is sent now could be overtaken by the stop.
    busy: busy || stopping === 'asked',
    /** Whether what the page shows may be out of date. */
    isOffline: !busy && (!isOnline || kind === 'lost'),
    problem:
      stopping === 'failed'
        ? "It couldn't be stopped."
        : kind === 'lost'
          ? undefined
          : error?.message,
    canRetry:
      !busy &&
      (runStatus === 'unfinished' || kind === 'failed' || (runStatus === 'stopped' && !kind)),
    send,
    decide,
    answer,
    retry,
    stop,
  };
}
