import type { MessagePart } from '../core/parts.js';
import type { Json } from '../core/types.js';
import type { ModelMessage } from './model.js';

/** In JSON text: an escaped backslash, a surrogate pair, or half of one. */
const ESCAPE = /\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)/gi;

/** Providers refuse a blank result, and half of a surrogate pair anywhere. The store keeps both. */
export function wellFormed(message: ModelMessage): ModelMessage {
  const content = message.content.toWellFormed();
  if (message.role !== 'assistant') {
    const parts = message.parts && { parts: message.parts.map(wellFormedPart) };
    return { ...message, content: content.trim() ? content : '[empty]', ...parts };
  }
  const toolCalls = message.toolCalls.map((call) => ({
    ...call,
    arguments: wellFormedJson(call.arguments),
  }));
  // What is kept for the provider may hold the text again.
  const native = content !== message.content &&
    message.native !== undefined && {
      native: JSON.parse(wellFormedJson(JSON.stringify(message.native))) as Json,
    };
  return { ...message, content, toolCalls, ...native };
}

function wellFormedPart(part: MessagePart): MessagePart {
  return {
    ...part,
    ...('text' in part && { text: part.text.toWellFormed() }),
    ...('uri' in part && { uri: part.uri.toWellFormed() }),
    ...('url' in part && { url: part.url.toWellFormed() }),
  };
}

function wellFormedJson(text: string): string {
  return text.toWellFormed().replace(ESCAPE, (found, half) => (half ? '\ufffd' : found));
}
