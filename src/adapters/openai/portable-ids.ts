import type { ModelMessage } from '../../index.js';
import { digest } from '../../core/crypto.js';
import { nativeFor, type Target } from './wire.js';

const COMMON_ID = /^[\w-]{1,40}$/;
const MISTRAL_ID = /^[A-Za-z0-9]{9}$/;

/**
 * Replaces the call ids from another endpoint that this one might refuse: long, odd or reused.
 * The same conversation always gets the same ids, which keeps a provider's prompt cache warm.
 */
export function withPortableIds(messages: readonly ModelMessage[], target: Target): ModelMessage[] {
  const legal = target.isMistral ? MISTRAL_ID : COMMON_ID;
  const seen = new Set<string>();
  const replaced = new Map<string, string>();
  return messages.map((message) => {
    if (message.role === 'tool') {
      return { ...message, toolCallId: replaced.get(message.toolCallId) ?? message.toolCallId };
    }
    if (message.role !== 'assistant') return message;
    replaced.clear();
    const foreign = !nativeFor(target, message.native);
    const toolCalls = message.toolCalls.map((call) => {
      let { id } = call;
      if (foreign)
        while (seen.has(id) || !legal.test(id)) id = digest(`${seen.size}:${id}`).slice(0, 9);
      seen.add(id);
      replaced.set(call.id, id);
      return { ...call, id };
    });
    return { ...message, toolCalls };
  });
}
