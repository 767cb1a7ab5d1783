import type { ModelReply, Usage } from '../../index.js';
import { isRecord, type Json } from '../../core/types.js';
import { isNormalStop } from '../../formats/stop-reasons.js';
import { opensWithThinking } from '../../formats/think-tags.js';
import { ChatCalls, readChatCall } from './chat-calls.js';
import { gatherOpaque } from './opaque-fields.js';
import { ReportedFailure } from './reported-failure.js';
import { listOf, textOf, usageOf, type Fields, type ReplyReader } from './wire.js';

const KNOWN_FIELDS = [
  'role',
  'content',
  'refusal',
  'tool_calls',
  'function_call',
  'annotations',
  'audio',
  'index',
];
/** Some servers write these in every chunk but the last. */
const NO_REASON = ['', 'null', 'none'];
const FAILED = ['error', 'abort', 'network_error', 'insufficient_system_resource'];
const BROKEN_UPSTREAM = /malformed|unexpected|prohibited|safety|recitation|max_tokens/i;

/** Reads a Chat Completions reply, from raw chunks or from one body. */
export class ChatReader implements ReplyReader {
  readonly #origin: string;
  readonly #onText: (text: string) => void;
  #calls = new ChatCalls();
  #text = '';
  #extras: Fields = {};
  #usage: Usage | undefined;
  #abnormalStop: string | undefined;
  finished = false;

  constructor(origin: string, onText: (text: string) => void) {
    this.#origin = origin;
    this.#onText = onText;
  }

  add(payload: Fields): void {
    const { usage } = payload;
    if (isRecord(usage)) this.#usage = usageOf(usage, 'prompt', 'completion');
    const choice = listOf(payload.choices).find(({ index }) => !index);
    if (!choice) return;
    const given = textOf(choice.finish_reason);
    const reason = given.toLowerCase();
    if (choice.error || FAILED.includes(reason)) {
      throw new ReportedFailure(choice.error ?? `the finish reason was "${reason}"`);
    }
    if (isRecord(choice.delta)) this.#addDelta(choice.delta);
    else if (isRecord(choice.message)) this.#setMessage(choice.message);
    if (NO_REASON.includes(reason)) return;
    this.finished = true;
    // OpenRouter says `stop` for some failures, and gives its provider's reason beside that.
    const native = textOf(choice.native_finish_reason);
    if (!isNormalStop(given)) this.#abnormalStop = given;
    else if (BROKEN_UPSTREAM.test(native)) this.#abnormalStop = native;
  }

  reply(): ModelReply {
    const calls = this.#calls.all().filter((call) => call.name || call.arguments);
    const native = {
      origin: this.#origin,
      message: opensWithThinking(this.#text)
        ? { ...this.#extras, content: this.#text }
        : this.#extras,
      calls: calls.map((call) => call.extras),
    };
    return {
      text: this.#text,
      toolCalls: calls.map(({ id, name, arguments: args }) => ({ id, name, arguments: args })),
      usage: this.#usage,
      cutOff: this.#abnormalStop !== undefined,
      stopReason: this.#abnormalStop,
      native: native as Json,
    };
  }

  #addDelta(delta: Fields): void {
    const text = spokenText(delta);
    this.#text += text;
    this.#onText(text);
    gatherOpaque(this.#extras, delta, KNOWN_FIELDS);
    for (const piece of listOf(delta.tool_calls).map(readChatCall)) {
      this.#calls.add(piece);
      // An earlier finish reason can't vouch for arguments that come after it.
      if (piece.arguments) this.finished = false;
    }
  }

  #setMessage(message: Fields): void {
    this.#text = spokenText(message);
    this.#extras = gatherOpaque({}, message, KNOWN_FIELDS);
    this.#calls = new ChatCalls();
    for (const call of listOf(message.tool_calls)) this.#calls.start(readChatCall(call));
    this.finished = true;
  }
}

/** A refusal is what the model says, so it is the reply's text. */
function spokenText({ content, refusal }: Fields): string {
  const parts = listOf(content).filter((part) => part.type === 'text');
  return textOf(content) + parts.map((part) => textOf(part.text)).join('') + textOf(refusal);
}
