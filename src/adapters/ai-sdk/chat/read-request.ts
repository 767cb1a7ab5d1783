// Reads what `useChat` posts. Only its last message counts, and nothing in that is trusted.
import { unescape } from 'node:querystring';
import { readJsonBody } from '../../../core/http/json-body.js';
import { Refusal } from '../../../core/http/refusal.js';
import { isRecord } from '../../../core/types.js';
import type { Part } from '../../../index.js';
import { readFile } from './read-file.js';
import { notLatest, repeated } from './refusal.js';

const LONGEST_ID = 200;

export interface Answer {
  readonly id: string;
  readonly approve: boolean;
  readonly reason: string | undefined;
  /** The part of the client's message that holds it. */
  readonly toolCallId: string;
}

interface Posted {
  readonly session: string;
  readonly messageId: string;
}

export interface NewMessage extends Posted {
  readonly input: Part[];
  /** Whether the page has dropped its answer to this message, and wants another. */
  readonly regenerate: boolean;
  /** The id of the message before it on the page, if the page sent that. */
  readonly follows: unknown;
}

/** The assistant's message sent back, to go on with its run. */
export interface Continuation extends Posted {
  readonly answers: Answer[];
  /** The answer to one of the chat's questions. */
  readonly questionAnswer: { readonly id: string; readonly value: unknown } | undefined;
  readonly metadata: unknown;
  /** What the client shows already. */
  readonly parts: readonly Record<string, unknown>[];
}

export function readId(id: unknown, what: string): string {
  if (typeof id === 'string' && id && id.length <= LONGEST_ID) return id;
  throw new Refusal(400, `${what} must be text of 1 to ${LONGEST_ID} characters.`);
}

/** The chat that a path such as /api/chat/ID/stream names. */
export function readStreamPath(pathname: string): string | undefined {
  const id = /\/([^/]+)\/stream\/?$/.exec(pathname)?.[1];
  return id && readId(unescape(id), "The chat's id in the path");
}

export async function readPost(
  request: Request,
  maxBytes: number,
): Promise<NewMessage | Continuation> {
  const body = await readJsonBody(request, maxBytes);
  if (!isRecord(body)) throw new Refusal(400, 'The body must be a JSON object, as useChat sends.');
  const session = readId(body.id, "The chat's `id`");
  const regenerate = String(body.trigger).startsWith('regenerate');

  const messages: unknown[] = Array.isArray(body.messages) ? body.messages : [body.message];
  const [message, before] = [messages.at(-1), messages.at(-2)];
  if (!isRecord(message) || !Array.isArray(message.parts) || !message.parts.every(isRecord)) {
    throw new Refusal(400, '`messages` must end with a message that has `parts`.');
  }
  const { role, parts } = message;
  if (role !== 'user' && role !== 'assistant') {
    throw new Refusal(400, "The last message must be the user's or the assistant's.");
  }
  const messageId = readId(message.id, "The message's `id`");
  if (role === 'assistant') {
    if (regenerate)
      throw new Refusal(409, "Only an answer to a user's message can be regenerated.");
    // useChat names the message that it will write the response into.
    if ((body.messageId ?? messageId) !== messageId) throw notLatest();
    const answers = parts.flatMap(readAnswer);
    const questionAnswer = readQuestionAnswer(body.questionAnswer);
    return { session, messageId, parts, answers, questionAnswer, metadata: message.metadata };
  }
  if (body.questionAnswer !== undefined)
    throw new Refusal(400, 'Send `questionAnswer` with no new message.');
  // That is how useChat marks an edit.
  if (typeof body.messageId === 'string' && !regenerate) throw repeated();
  const follows = isRecord(before) ? before.id : undefined;
  return { session, messageId, input: parts.flatMap(readPart), regenerate, follows };
}

function readAnswer({ state, approval, toolCallId }: Record<string, unknown>): Answer[] {
  if (state !== 'approval-responded') return [];
  const { id, approved, reason } = isRecord(approval) ? approval : ({} as Record<string, unknown>);
  if (typeof id !== 'string' || typeof approved !== 'boolean') {
    throw new Refusal(400, 'An answer needs `approval: { id, approved }`.');
  }
  const why = typeof reason === 'string' ? reason : undefined;
  return [{ id, approve: approved, reason: why, toolCallId: String(toolCallId) }];
}

function readQuestionAnswer(answer: unknown): Continuation['questionAnswer'] {
  if (answer === undefined) return undefined;
  if (!isRecord(answer) || typeof answer.id !== 'string' || !isRecord(answer.value))
    throw new Refusal(
      400,
      "`questionAnswer` must be { id, value }: a question's id, and an object.",
    );
  return { id: answer.id, value: answer.value };
}

function readPart({ type, text, url, mediaType, filename }: Record<string, unknown>): Part[] {
  if (type === 'text' && typeof text === 'string') return [text];
  // These are for the page, and the SDK doesn't give them to a model either.
  if (String(type).startsWith('data-')) return [];
  if (type !== 'file' || typeof url !== 'string' || typeof mediaType !== 'string') {
    throw new Refusal(400, "A user's message may hold only text and files.");
  }
  return [readFile(url, mediaType, typeof filename === 'string' ? filename : undefined)];
}
