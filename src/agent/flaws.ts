// What keeps a reply from being used.
import { clip } from '../core/text.js';
import type { ModelReply } from './model.js';
import type { Flaw } from './turn.js';

const LONGEST_REASON = 100;
const VISIBLE = /[^\s\p{Cc}\p{Cf}]/u;

/** Why a reply isn't whole, if it isn't. */
export function flawOf({ text, toolCalls, cutOff, stopReason }: ModelReply): Flaw | undefined {
  if (cutOff) {
    const detail = stopReason
      ? `The reply was cut off. The provider's reason is "${clip(stopReason, LONGEST_REASON)}".`
      : 'The reply was cut off by a length limit or a content filter.';
    return { kind: 'cut_off', detail };
  }
  if (toolCalls?.length || VISIBLE.test(text)) return undefined;
  return { kind: 'empty', detail: 'The reply was empty.' };
}
