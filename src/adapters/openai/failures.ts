// Turns what went wrong into a ModelError. No cause is attached, since a server may echo the key.
import { ModelError } from '../../agent/model-error.js';
import { messageOf } from '../../core/errors.js';
import { clip } from '../../core/text.js';
import type { Endpoint } from './endpoint.js';
import { NotAnApi } from './read-payloads.js';
import { fieldsOf, ReportedFailure, textOf } from './wire.js';

const LONGEST_REASON = 600;
/** A shorter key is a placeholder such as "ollama", and hiding it would garble the message. */
const SHORTEST_SECRET = 8;
const PERMANENT_CODE =
  /quota|invalid|authentication|permission|not_found|context_length|policy|bad_?request/i;
const TOO_LONG = /context[ _](length|window|size)|prompt is too long/i;
const SHORTEN =
  "The conversation is too long for this model. Lower the agent's `historyChars`, or start a new session.";
const CHECK_URL = 'Check the base URL, which usually ends in /v1';

/** A request that got no successful response, after the client's own retries. */
export function requestFailure(error: unknown, endpoint: Endpoint): ModelError {
  const fields = fieldsOf(error);
  const status = typeof fields.status === 'number' ? fields.status : undefined;
  const reason = reasonOf(error, endpoint);
  if (status === undefined) {
    return new ModelError('unavailable', `${endpoint.label} can't be reached: ${reason}`);
  }
  const noQuota = isOutOfQuota(fieldsOf(fields.error));
  if (isTransient(status) && !noQuota) {
    return new ModelError('unavailable', `${endpoint.label} is unavailable: ${reason}`, { status });
  }
  const message = `${endpoint.label} rejected the request: ${reason}${adviceFor(status, noQuota, reason)}`;
  return new ModelError('rejected', message, { status });
}

/** A successful response whose body held an error, broke off or made no sense. */
export function replyFailure(error: unknown, endpoint: Endpoint): ModelError {
  const { label } = endpoint;
  if (error instanceof NotAnApi) {
    return new ModelError(
      'rejected',
      `${label} did not answer as a model's API does. ${CHECK_URL}.`,
    );
  }
  const reason = reasonOf(error, endpoint);
  if (error instanceof ReportedFailure) {
    const { code, type } = error.error;
    const status = Number(code) >= 400 && Number(code) < 600 ? Number(code) : undefined;
    const noQuota = isOutOfQuota(error.error);
    const permanent = status
      ? !isTransient(status)
      : PERMANENT_CODE.test(`${textOf(code)} ${textOf(type)}`);
    if (permanent || noQuota) {
      return new ModelError(
        'rejected',
        `${label} rejected the request: ${reason}${adviceFor(status, noQuota, reason)}`,
        { status },
      );
    }
  }
  return new ModelError('interrupted', `The reply from ${label} broke off: ${reason}`);
}

function isTransient(status: number): boolean {
  return status >= 500 || [408, 409, 429].includes(status);
}

function isOutOfQuota({ code, type }: Record<string, unknown>): boolean {
  return code === 'insufficient_quota' || type === 'insufficient_quota';
}

function adviceFor(status: number | undefined, noQuota: boolean, reason: string): string {
  if (noQuota) return "\nThe account has no quota left. Check the provider's billing.";
  if (status === 401 || status === 403) return '\nCheck the API key (`apiKey` or OPENAI_API_KEY).';
  if (status === 404) return `\n${CHECK_URL}, and the model's name.`;
  if (TOO_LONG.test(reason)) return `\n${SHORTEN}`;
  return '';
}

function reasonOf(error: unknown, { client: { apiKey } }: Endpoint): string {
  let root = error;
  for (let depth = 0; depth < 4 && root instanceof Error && root.cause; depth++) root = root.cause;
  const detail = root === error ? '' : ` (${textOf(fieldsOf(root).code) || messageOf(root)})`;
  const reason = messageOf(error) + detail;
  const isSecret = typeof apiKey === 'string' && apiKey.length >= SHORTEST_SECRET;
  return clip(isSecret ? reason.replaceAll(apiKey, '[redacted]') : reason, LONGEST_REASON);
}
