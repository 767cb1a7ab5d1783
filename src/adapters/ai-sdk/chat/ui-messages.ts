import { unescape } from 'node:querystring';
import type { ToolUIPart, UIMessage } from 'ai';
import { digest } from '../../../core/crypto.js';
import { latestApproval } from '../../../core/result.js';
import type {
  Agent,
  ApprovalState,
  MessagePart,
  ModelToolCall,
  Scope,
  StoredMessage,
} from '../../../index.js';
import { readWaits, showWaits, type ChatWaits } from './chat-waits.js';
import {
  answerable,
  approvalPart,
  decidedPart,
  finishedPart,
  startedPart,
  waitingPart,
  waitingParts,
} from './tool-parts.js';

export type UIPart = UIMessage['parts'][number];
type ToolMessage = Extract<StoredMessage, { role: 'tool' }>;

const REPLY = 'reply-to-';
const PAGE = 32;

/** The id of the assistant's message, which is the same in a stream and in the history. */
export function replyId(userMessageId: string): string {
  return REPLY + userMessageId;
}

export function isReplyId(id: string): boolean {
  return id.startsWith(REPLY);
}

/** One user's conversation, as `useChat` holds it. */
export class ChatHistory {
  constructor(
    private readonly agent: Agent,
    private readonly scope: Scope & { session: string },
    private readonly askUser: boolean,
  ) {}

  /** The stored messages from the user's last one on. */
  latestTurn(): Promise<StoredMessage[]> {
    return this.#fromLast(({ role }) => role === 'user', PAGE);
  }

  whole(): Promise<UIMessage[]> {
    return this.#withWaits(() => this.agent.history(this.scope));
  }

  /** The page's messages from the user's last one on. */
  latest(): Promise<UIMessage[]> {
    return this.#withWaits(() => this.latestTurn());
  }

  /** Changes when the chat gets further. Of the stored results, only the last step's can change. */
  async version(): Promise<string> {
    const jobs = await this.agent.pendingJobs(this.scope);
    const step = await this.#fromLast(({ role }) => role !== 'tool', 2);
    // A decision, an answer or an expiry changes no message until the run goes on.
    const { questions, approvals } = await readWaits(this.agent, this.scope, jobs, step);
    const asked = await Promise.all(step.map((message) => this.approvalsOf(message)));
    return digest(JSON.stringify([jobs, step, questions, approvals, asked]));
  }

  /** What a result waits for, or has waited for, as each of those approvals stands now. */
  async approvalsOf({ approvalIds = [] }: StoredMessage): Promise<ApprovalState[]> {
    const found = await Promise.all(approvalIds.map((id) => latestApproval(this.agent.tools, id)));
    return found.filter((approval) => approval !== undefined);
  }

  async #fromLast(
    isStart: (message: StoredMessage) => boolean,
    firstLimit: number,
  ): Promise<StoredMessage[]> {
    for (let limit = firstLimit; ; limit *= 2) {
      const messages = await this.agent.history(this.scope, { limit });
      const start = messages.findLastIndex(isStart);
      if (start >= 0 || messages.length < limit) return messages.slice(Math.max(start, 0));
    }
  }

  async #withWaits(read: () => Promise<StoredMessage[]>): Promise<UIMessage[]> {
    // In this order, a late result that arrives meanwhile is in one of the two.
    const jobs = await this.agent.pendingJobs(this.scope);
    const stored = await read();
    const waits = await readWaits(this.agent, this.scope, jobs, lastStep(stored));
    const messages = await this.#toUIMessages(stored, waits);
    const isUnfinished = await this.#markUnended(stored, messages, waits);
    const last = messages.at(-1);
    if (!last) return messages;
    showWaits(last, waits);
    // useChat sends an answer only from the last step, which must not be one that is still to be written.
    if (this.askUser && last.role === 'assistant' && !isUnfinished)
      last.parts.push(...waits.approvals.map(approvalPart));
    return messages;
  }

  /** All that follows one message of the user's is one message, with a step for each reply and for late results. */
  async #toUIMessages(stored: readonly StoredMessage[], waits: ChatWaits): Promise<UIMessage[]> {
    const messages: UIMessage[] = [];
    for (const [index, message] of stored.entries()) {
      const before = stored[index - 1];
      if (message.role === 'user') {
        const parts = message.parts ?? [{ type: 'text', text: message.content }];
        messages.push({
          id: message.messageId ?? message.id,
          role: 'user',
          parts: parts.map(toUserPart),
        });
      } else if (message.role === 'assistant') {
        if (before?.role !== 'tool' && !(message.late && before?.role === 'assistant')) {
          const id = before?.role === 'user' ? replyId(messages.at(-1)!.id) : message.id;
          messages.push({ id, role: 'assistant', parts: [] });
        }
        // A late result goes on with a message that was stopped.
        delete messages.at(-1)!.metadata;
        const { parts } = messages.at(-1)!;
        parts.push({ type: 'step-start' });
        if (message.content) parts.push({ type: 'text', text: message.content, state: 'done' });
        const results = resultsAfter(stored, index);
        const step: ToolUIPart[] = [];
        for (const call of message.toolCalls)
          step.push(...(await this.#callParts(call, results.get(call.id), waits)));
        parts.push(...answerable(step));
      }
      const shown = messages.at(-1);
      if (message.stopped && shown?.role === 'assistant') shown.metadata = { status: 'stopped' };
    }
    return messages;
  }

  async #callParts(
    call: ModelToolCall,
    result: ToolMessage | undefined,
    waits: ChatWaits,
  ): Promise<ToolUIPart[]> {
    const started = startedPart(call);
    if (!result) return [started];
    const { approvalIds, questionIds, jobId, late, waitsItsTurn } = result;
    if (late ? (approvalIds ?? questionIds) : jobId) return [waitingPart(started, 'in-progress')];
    const denialId = this.askUser ? result.id : undefined;
    if (!approvalIds && !questionIds && !waitsItsTurn)
      return [finishedPart(started, result, denialId)];
    const approvals = await this.approvalsOf(result);
    const pending = approvals.filter(({ status }) => status === 'pending');
    if (pending.length > 0 && pending.every(({ approvers }) => approvers) && !questionIds)
      return [waitingPart(started, 'waiting-for-staff')];
    const shown = pending.filter(({ approvers }) => this.askUser && !approvers);
    if (pending.length > 0 || waitsItsTurn) return waitingParts(started, shown);
    if (waits.questions.some(({ id }) => questionIds?.includes(id)))
      return [waitingPart(started, 'waiting-for-answer')];
    // Its wait is over, so it is running, or has ended.
    return [(approvals[0] && decidedPart(started, approvals[0], denialId)) ?? started];
  }

  /** Tells a page that has just loaded whether there is a run to go on with. Gives whether one is unfinished. */
  async #markUnended(
    stored: readonly StoredMessage[],
    messages: UIMessage[],
    { questions }: ChatWaits,
  ): Promise<boolean> {
    const last = stored.at(-1);
    if (!last || (last.role === 'assistant' && last.toolCalls.length === 0)) return false;
    if (last.role === 'user') {
      // One that `append` added has no run.
      if (last.messageId === undefined) return false;
      messages.push({
        id: replyId(last.messageId),
        role: 'assistant',
        parts: [{ type: 'step-start' }],
      });
    }
    const step = last.late ? [] : lastStep(stored);
    const approvals = await Promise.all(step.map((message) => this.approvalsOf(message)));
    const isPaused =
      approvals.flat().some(({ status }) => status === 'pending') ||
      questions.some(({ id }) => step.some(({ questionIds }) => questionIds?.includes(id)));
    const status = last.stopped ? 'stopped' : isPaused ? 'paused' : 'unfinished';
    messages.at(-1)!.metadata = { status };
    return status === 'unfinished';
  }
}

function lastStep(stored: readonly StoredMessage[]): StoredMessage[] {
  return stored.slice(stored.findLastIndex(({ role }) => role !== 'tool'));
}

function resultsAfter(stored: readonly StoredMessage[], reply: number): Map<string, ToolMessage> {
  const results = new Map<string, ToolMessage>();
  for (let index = reply + 1; ; index++) {
    const message = stored[index];
    if (message?.role !== 'tool') return results;
    results.set(message.toolCallId, message);
  }
}

function toUserPart(part: MessagePart): UIPart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  if ('url' in part) return { type: 'file', mediaType: 'image/*', url: part.url };
  const isText = 'text' in part;
  const mediaType = part.mimeType ?? (isText ? 'text/plain' : 'application/octet-stream');
  const data = isText ? Buffer.from(part.text).toString('base64') : part.data;
  const filename = 'uri' in part ? nameIn(part.uri) : undefined;
  return { type: 'file', mediaType, filename, url: `data:${mediaType};base64,${data}` };
}

function nameIn(uri: string): string {
  return unescape(uri.slice(uri.lastIndexOf('/') + 1));
}
