// Whether a failure, or a reply that is of no use, may come from what the request held.
import { saysContextFull, type ModelError } from './model-error.js';
import type { ModelReply } from './model.js';

export const PAYLOAD_TOO_LARGE = 413;
const SERVER_ERROR = 500;
/** These are about who asks, or when. */
const NOT_CONTENT = [401, 402, 407, 408, 429];
const FILTER = /filter|safety|block|prohibit|guardrail|refus|sensitive|moderat|policy|spii|armor/i;
const OUT_OF_TOKENS = /length|max.*tokens|continuation/i;

export interface Refusal {
  /** The provider's words. */
  readonly reason: string;
  readonly status?: number | undefined;
  /** Whether it blames the request. Otherwise it may as well be an outage. */
  readonly isSure: boolean;
  /** Whether it says that the request is too long. */
  readonly isFull: boolean;
}

/** Whether the provider refused what the request holds, rather than who sent it or when. */
export function refusesContent(error: ModelError): boolean {
  const { kind, status = 0, contextFull, contentRefused } = error;
  if (contextFull || contentRefused) return true;
  // llama.cpp refuses an image that its model can't see with a 500.
  return kind === 'rejected' && ([400, 413, 415, 422, 451].includes(status) || status >= 500);
}

export function refusalInError(error: ModelError): Refusal | undefined {
  const { kind, status, message: reason, contextFull: isFull } = error;
  const isSure = refusesContent(error);
  const mayBe =
    kind === 'unavailable' ? status === SERVER_ERROR : !NOT_CONTENT.includes(status ?? 0);
  return isSure || mayBe ? { reason, status, isSure, isFull } : undefined;
}

/** For a reply that is empty or was stopped. `reason` says so in words. */
export function refusalInReply(reply: ModelReply, reason: string): Refusal | undefined {
  const { cutOff, stopReason = 'length' } = reply;
  if (!cutOff) return { reason, isSure: false, isFull: false };
  const isFull = saysContextFull(stopReason);
  if (!isFull && OUT_OF_TOKENS.test(stopReason)) return undefined;
  return { reason: `The reply stopped for "${stopReason}".`, isSure: wasFiltered(reply), isFull };
}

export function wasFiltered({ cutOff, stopReason = '' }: ModelReply): boolean {
  return !!cutOff && FILTER.test(stopReason);
}
