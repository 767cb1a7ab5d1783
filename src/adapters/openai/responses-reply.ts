import type { ModelReply } from '../../index.js';
import { isRecord, type Json } from '../../core/types.js';
import { isNormalStop } from '../../formats/stop-reasons.js';
import { ReportedFailure } from './reported-failure.js';
import {
  argumentsOf,
  fieldsOf,
  listOf,
  textOf,
  usageOf,
  type Fields,
  type ReplyReader,
} from './wire.js';

const UNFINISHED = ['failed', 'cancelled', 'queued', 'in_progress'];
const BETWEEN_MESSAGES = '\n\n';

/** Reads a Responses reply, from raw events or from one body. */
export class ResponsesReader implements ReplyReader {
  readonly #origin: string;
  readonly #onText: (text: string) => void;
  /** Items by their place in the output. */
  readonly #done = new Map<number, Fields>();
  /** Items as their pieces build them, for a server that never sends them whole. */
  readonly #drafts = new Map<unknown, Fields>();
  #speaking: { item: unknown } | undefined;
  #response: Fields = {};
  finished = false;

  constructor(origin: string, onText: (text: string) => void) {
    this.#origin = origin;
    this.#onText = onText;
  }

  add(payload: Fields): void {
    switch (payload.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        if (this.#speaking && this.#speaking.item !== payload.output_index)
          this.#onText(BETWEEN_MESSAGES);
        this.#speaking = { item: payload.output_index };
        this.#extendDraft(payload, 'content', { type: 'message', role: 'assistant' });
        return this.#onText(textOf(payload.delta));
      case 'response.output_item.added':
        if (fieldsOf(payload.item).type === 'function_call')
          this.#drafts.set(payload.output_index, { ...fieldsOf(payload.item) });
        return;
      case 'response.function_call_arguments.delta':
        return this.#extendDraft(payload, 'arguments', { type: 'function_call' });
      case 'response.function_call_arguments.done': {
        const draft = this.#drafts.get(payload.output_index);
        if (draft) draft.arguments = payload.arguments ?? draft.arguments;
        return;
      }
      case 'response.output_item.done': {
        const place =
          typeof payload.output_index === 'number' ? payload.output_index : this.#done.size;
        this.#done.set(place, fieldsOf(payload.item));
        return;
      }
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        return this.#finish({
          status: payload.type.slice('response.'.length),
          ...fieldsOf(payload.response),
        });
      default:
        if (Array.isArray(payload.output)) this.#finish(payload);
    }
  }

  reply(): ModelReply {
    const { usage } = this.#response;
    const items = this.#items();
    const stopReason = abnormalStop(this.#response, items);
    const calls = items.filter((item) => item.type === 'function_call');
    // A reasoning item is refused unless the item that followed it comes too.
    const replayed = items
      .slice(0, items.findLastIndex((item) => item.type !== 'reasoning') + 1)
      .filter((item, place) => !isBlank(item) || items[place - 1]?.type === 'reasoning');
    return {
      text: items.map(itemText).filter(Boolean).join(BETWEEN_MESSAGES),
      toolCalls: calls.map((call) => ({
        id: textOf(call.call_id),
        name: textOf(call.name),
        arguments: argumentsOf(call.arguments),
      })),
      usage: isRecord(usage) ? usageOf(usage, 'input', 'output') : undefined,
      cutOff: stopReason !== undefined,
      stopReason,
      native: { origin: this.#origin, items: replayed.map(asInput) as Json[] },
    };
  }

  #extendDraft({ output_index: place, delta }: Fields, field: string, blank: Fields): void {
    const draft = this.#drafts.get(place) ?? blank;
    draft[field] = textOf(draft[field]) + textOf(delta);
    this.#drafts.set(place, draft);
  }

  #finish(response: Fields): void {
    const { status, error } = response;
    if (error || UNFINISHED.includes(textOf(status))) {
      throw new ReportedFailure(error ?? `the response's status was ${JSON.stringify(status)}`);
    }
    this.#response = response;
    this.finished = true;
  }

  /** An item's own event has the encrypted reasoning to replay. The final response fills any gaps. */
  #items(): Fields[] {
    const output = listOf(this.#response.output);
    if (output.length === 0 && this.#done.size === 0) return [...this.#drafts.values()];
    if (output.length > this.#done.size)
      return output.map((item, place) => this.#done.get(place) ?? item);
    return [...this.#done].sort(([one], [other]) => one - other).map(([, item]) => item);
  }
}

function abnormalStop(response: Fields, items: readonly Fields[]): string | undefined {
  const status = textOf(response.status);
  const reason = textOf(fieldsOf(response.incomplete_details).reason);
  if (!isNormalStop(status) || !isNormalStop(reason)) return reason || status;
  const isCut = items.some((item) => item.type !== 'reasoning' && item.status === 'incomplete');
  return isCut ? 'incomplete' : undefined;
}

export function itemText(item: Fields): string {
  if (item.type !== 'message') return '';
  return (
    textOf(item.content) +
    listOf(item.content)
      .map((part) => textOf(part.text) + textOf(part.refusal))
      .join('')
  );
}

/** A server that passes a request on to another provider may have such a message refused. */
function isBlank(item: Fields): boolean {
  return item.type === 'message' && !itemText(item).trim();
}

/** As input, a text part must have lists that some replies leave out. */
function asInput(item: Fields): Fields {
  if (item.type !== 'message' || !Array.isArray(item.content)) return item;
  const content = listOf(item.content).map((part) =>
    part.type === 'output_text' ? { annotations: [], logprobs: [], ...part } : part,
  );
  return { ...item, content };
}
