// Call ids in the form that a provider takes, wherever they came from.
import { digest } from '../core/crypto.js';

export const COMMON_ID = /^[\w-]{1,40}$/;
export const MISTRAL_ID = /^[A-Za-z0-9]{9}$/;
/** The names of Mistral's models, which have stricter rules for a history wherever they are served. */
export const MISTRAL_MODEL = /(mi|mini|code|dev|magi)stral|mixtral|pixtral/i;

interface Message {
  readonly role: string;
  readonly toolCallId?: string;
  readonly toolCalls?: readonly { readonly id: string }[];
}

/**
 * Replaces the call ids that a provider might refuse: reused, or not `legal`. Those of a message that
 * `isOwn` stay. The same conversation always gets the same ids, which keeps a prompt cache warm.
 */
export function withPortableIds<M extends Message>(
  messages: readonly M[],
  legal: RegExp,
  isOwn?: (message: M) => boolean,
): M[] {
  const seen = new Set<string>();
  const replaced = new Map<string, string>();
  return messages.map((message) => {
    const { toolCallId, toolCalls } = message;
    if (toolCallId !== undefined)
      return { ...message, toolCallId: replaced.get(toolCallId) ?? toolCallId };
    if (!toolCalls) return message;
    replaced.clear();
    const isForeign = !isOwn?.(message);
    const portable = toolCalls.map((call) => {
      let { id } = call;
      if (isForeign)
        while (seen.has(id) || !legal.test(id)) id = digest(`${seen.size}:${id}`).slice(0, 9);
      seen.add(id);
      replaced.set(call.id, id);
      return { ...call, id };
    });
    return { ...message, toolCalls: portable };
  });
}
