// Turns what went wrong into a ModelError. No cause is attached, since a server may echo the key.
import { messageOf } from '../../core/errors.js';
import { clip } from '../../core/text.js';
import { busyStatus } from '../../formats/busy.js';
import { adviceOnTools } from '../../formats/tool-support.js';
import { ModelError } from '../../index.js';
import type { Endpoint } from './endpoint.js';
import type { OpenAIClient } from './options.js';
import { NotAnApi } from './read-payloads.js';
import { ReportedFailure } from './reported-failure.js';
import { askedWaitMs } from './retry-after.js';
import { fieldsOf, textOf } from './wire.js';

const LONGEST_REASON = 600;
/** A shorter key is a placeholder such as "ollama", and hiding it would garble the message. */
const SHORTEST_SECRET = 8;
const PERMANENT_CODE = /quota|invalid|authentication|permission|not_found|policy|bad_?request/i;
const FULL_CONTEXT_CODE = /context_(length|size|window)/i;
/** Groq checks the model's calls itself, and refuses the request when one is bad. */
const BAD_REPLY_CODE = /\b(tool_use_failed|output_parse_failed)\b/;
/** llama.cpp refuses these with status 500, though asking again can't help. */
const PERMANENT_WORDING = /(image|audio) input is not supported|schema conversion failed/i;
/** How servers blame a request's content with no status, or with one such as 403 or 404. */
const CONTENT_CODE = /image|content_?(filter|policy)|invalid_prompt|moderation/i;
const CONTENT_WORDING = /was flagged|support (image|audio|file) input/i;
const TOO_MANY_REQUESTS = 429;
const CHECK_URL = 'Check the base URL, which usually ends in /v1';

/** A request to which no response came. */
export class Unreachable extends Error {}

export function toModelError(error: unknown, endpoint: Endpoint): ModelError {
  const { label } = endpoint;
  if (error instanceof NotAnApi) {
    return new ModelError(
      'rejected',
      `${label} did not answer as a model's API does. ${CHECK_URL}.`,
    );
  }
  if (error instanceof Unreachable) {
    return new ModelError(
      'unavailable',
      `${label} can't be reached: ${reasonOf(error.cause, endpoint)}`,
      { unreachable: true },
    );
  }
  const reason = reasonOf(error, endpoint);
  const brokeOff = `The reply from ${label} broke off: ${reason}`;
  if (!(error instanceof ReportedFailure)) return new ModelError('interrupted', brokeOff);

  const { status, response } = error;
  const told = response ? `${status} ${reason}` : reason;
  switch (kindOf(error)) {
    case 'bad reply':
      return new ModelError('interrupted', `${label} refused the model's reply: ${reason}`);
    case 'transient': {
      if (!response) {
        const busy = busyStatus(`${status} ${error.codes} ${error.message}`);
        return new ModelError('interrupted', brokeOff, { status: busy });
      }
      const seconds = Math.round((askedWaitMs(response.headers) ?? 0) / 1000);
      const wait = seconds > 0 ? `\nIt asks for a wait of ${seconds} s.` : '';
      return new ModelError('unavailable', `${label} is unavailable: ${told}${wait}`, { status });
    }
    default:
      return new ModelError(
        'rejected',
        `${label} rejected the request: ${told}${adviceOnTools(error.message) ?? adviceFor(error)}`,
        {
          status,
          contextFull: kindOf(error) === 'full context',
          contentRefused: CONTENT_CODE.test(error.codes) || CONTENT_WORDING.test(error.message),
        },
      );
  }
}

export function kindOf({
  status,
  codes,
  message,
}: ReportedFailure): 'bad reply' | 'no quota' | 'full context' | 'transient' | 'refused' {
  if (BAD_REPLY_CODE.test(codes)) return 'bad reply';
  if (codes.includes('insufficient_quota')) return 'no quota';
  if (FULL_CONTEXT_CODE.test(codes)) return 'full context';
  // ModelError knows the wordings. A rate limit speaks of too many tokens too, but passes.
  if (status !== TOO_MANY_REQUESTS && new ModelError('rejected', message, { status }).contextFull) {
    return 'full context';
  }
  if (PERMANENT_WORDING.test(message) || adviceOnTools(message)) return 'refused';
  if (status === undefined)
    return PERMANENT_CODE.test(codes) || CONTENT_CODE.test(codes) ? 'refused' : 'transient';
  return status >= 500 || [408, 409, TOO_MANY_REQUESTS].includes(status) ? 'transient' : 'refused';
}

function adviceFor(failure: ReportedFailure): string {
  const kind = kindOf(failure);
  if (kind === 'no quota') return "\nThe account has no quota left. Check the provider's billing.";
  if (kind === 'full context') {
    return '\nThe request is too long for this model. Give it a larger context, or send less: a shorter message, fewer tools, or a lower `historyChars`.';
  }
  const { status } = failure;
  if (status === 401 || status === 403) return '\nCheck the API key (`apiKey` or OPENAI_API_KEY).';
  return status === 404 ? `\n${CHECK_URL}, and the model's name.` : '';
}

function reasonOf(error: unknown, { client }: Endpoint): string {
  let root = error;
  for (let depth = 0; depth < 4 && root instanceof Error && root.cause; depth++) root = root.cause;
  const detail = root === error ? '' : ` (${textOf(fieldsOf(root).code) || messageOf(root)})`;
  return clip(redact(messageOf(error) + detail, client), LONGEST_REASON);
}

export function redact(text: string, { apiKey }: OpenAIClient): string {
  const isSecret = typeof apiKey === 'string' && apiKey.length >= SHORTEST_SECRET;
  return isSecret ? text.replaceAll(apiKey, '[redacted]') : text;
}
