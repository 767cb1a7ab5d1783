// Whether a failure, or a reply that is of no use, may come from what the request held.
import { flawOf } from './flaws.js';
import { saysContextFull, type ModelError } from './model-error.js';
import type { ModelReply } from './model.js';

const SERVER_ERROR = 500;
/** These are about who asks, or when. */
const NOT_CONTENT = [401, 402, 407, 408, 429, 503];
const FILTER = /filter|safety|block|prohibit|guardrail|refus|sensitive|moderat|policy|spii|armor/i;
const NAMES_SETTING = new RegExp(
  [
    '(unknown|invalid|unsupported|not a valid) model|model identifier',
    'model.{0,80}(not found|not exist|decommissioned)',
    '(unknown|unsupported|unrecognized) (parameter|value|request argument)',
    'temperature|top_[pk]|max_(completion_|output_)?tokens|reasoning.effort|tool.?choice',
    "schema|\\btools[.[/']|can't call tools",
    'api.key|credit balance',
  ].join('|'),
  'i',
);
const NAMES_CONTENT =
  /\b(image|audio|file|document|media|(message|content|input(?! request)|prompt)s?\b)/i;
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

/** Whether the provider refused what the request holds, rather than its settings, its sender or its time. */
export function refusesContent(error: ModelError): boolean {
  const { kind, status = 0, message, contextFull, contentRefused } = error;
  if (contextFull || contentRefused) return true;
  if (NAMES_SETTING.test(message) && !NAMES_CONTENT.test(message)) return false;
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

export function refusalInReply(reply: ModelReply): Refusal | undefined {
  const flaw = flawOf(reply);
  if (!flaw) return undefined;
  const { cutOff, stopReason = 'length' } = reply;
  if (!cutOff) return { reason: flaw.detail, isSure: false, isFull: false };
  const isFull = saysContextFull(stopReason);
  if (!isFull && OUT_OF_TOKENS.test(stopReason)) return undefined;
  return { reason: `The reply stopped for "${stopReason}".`, isSure: wasFiltered(reply), isFull };
}

export function wasFiltered({ cutOff, stopReason = '' }: ModelReply): boolean {
  return !!cutOff && FILTER.test(stopReason);
}
