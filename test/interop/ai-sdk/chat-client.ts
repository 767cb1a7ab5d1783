// The class behind useChat, talking to our handler on a loopback port.
import {
  AbstractChat,
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
  type ChatState,
  type UIMessage,
} from 'ai';
import type { Agent } from 'decotool';
import { createChatHandler, type ChatHandlerOptions } from 'decotool/ai-sdk';
import { ScriptedModel } from 'decotool/testing';
import { expect } from 'vitest';
import { listen, PATIENT } from '../../adapters/mcp/official-client.js';

type Call = [name: string, args?: object];

/** A scripted model. A list is a reply's calls, whose ids start again in each reply, as real models' may. */
export function replying(
  ...replies: (Call[] | ConstructorParameters<typeof ScriptedModel>[0][number])[]
) {
  const toCall = ([name, args]: Call, index: number) => ({
    id: `c${index}`,
    name,
    arguments: args,
  });
  return new ScriptedModel(
    replies.map((reply) => (Array.isArray(reply) ? { toolCalls: reply.map(toCall) } : reply)),
  );
}

export class Chat extends AbstractChat<UIMessage> {
  /** The last message in a few words for each part. */
  get shown(): string[] {
    return this.lastMessage!.parts.flatMap((part) => {
      if (isToolUIPart(part)) return `${part.type} ${part.state}`;
      return part.type === 'text' ? part.text : [];
    });
  }

  get questions() {
    return this.lastMessage!.parts.flatMap((part) =>
      isToolUIPart(part) && part.state === 'approval-requested' ? part.approval : [],
    );
  }

  /** Answers every question, and waits for the response that follows. */
  async answer(approved: boolean, reason?: string): Promise<void> {
    for (const { id } of this.questions)
      await this.addToolApprovalResponse({ id, approved, reason });
    const isAnswered = () => this.status === 'ready' && !this.shown.join().includes('responded');
    await expect.poll(() => this.error ?? isAnswered(), PATIENT).toBe(true);
  }
}

export async function serving(agent: Agent, options: ChatHandlerOptions = {}) {
  const handler = createChatHandler(agent, {
    authenticate: ({ headers }) => (headers.has('x-user') ? { id: headers.get('x-user')! } : null),
    ...options,
  });
  const { url, server } = await listen(handler.node);
  return { server, handler, ...clientOf(url) };
}

export function clientOf(url: string) {
  /** Loads the chat, as a page does. */
  const load = async (user = 'ann', id = 'chat'): Promise<Chat> => {
    const headers = { 'x-user': user };
    const messages = (await (
      await fetch(`${url}?id=${encodeURIComponent(id)}`, { headers })
    ).json()) as UIMessage[];
    if (messages.length > 0) await validateUIMessages({ messages });
    const state: ChatState<UIMessage> = {
      status: 'ready',
      error: undefined,
      messages,
      pushMessage: (message) => void state.messages.push(message),
      popMessage: () => void state.messages.pop(),
      replaceMessage: (index, message) => void (state.messages[index] = message),
      snapshot: (value) => structuredClone(value),
    };
    const transport = new DefaultChatTransport({ api: url, headers });
    const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
    return new Chat({ id, state, transport, sendAutomaticallyWhen });
  };
  const post = (body: object, headers: Record<string, string> = {}) =>
    fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-user': 'ann', ...headers },
      body: JSON.stringify({ id: 'chat', ...body }),
    });
  /** Gives the answer's status. */
  const stop = async (user = 'ann', id = 'chat'): Promise<number> => {
    const request = { method: 'DELETE', headers: { 'x-user': user } };
    return (await fetch(`${url}/${encodeURIComponent(id)}/stream`, request)).status;
  };
  return { url, load, post, stop };
}
