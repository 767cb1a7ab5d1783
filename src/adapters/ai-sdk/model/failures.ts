import { messageOf } from '../../../core/errors.js';
import { clip } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { adviceOnTools } from '../../../formats/tool-support.js';
import { ModelError } from '../../../index.js';

const LONGEST_REASON = 600;
const TOO_MANY_REQUESTS = 429;
/** What a provider's package throws, before any request, for content that it can't send. */
const UNSENDABLE = /^AI_(UnsupportedFunctionality|InvalidPrompt|InvalidDataContent)Error$/;

/** What the SDK's `APICallError` holds. Providers put errors of other shapes in their streams. */
interface Reported {
  statusCode?: number;
  isRetryable?: boolean;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
  message?: string;
}

/** `started` says whether the reply had begun. No cause is attached, since it holds the whole request. */
export function toModelError(error: unknown, provider: string, started: boolean): ModelError {
  const { statusCode: status, isRetryable, responseBody = '', message } = fieldsOf(error);
  const said = typeof message === 'string' && message ? message : responseBody || messageOf(error);
  // A body that the provider's package couldn't read leaves only the status text as the message.
  const isUnread = responseBody && !Reflect.get(fieldsOf(error), 'data') && said !== responseBody;
  const reason = clip(isUnread ? `${said}: ${responseBody}` : said, LONGEST_REASON);
  const codes = `${responseBody} ${isRecord(error) ? JSON.stringify([error.code, error.type]) : ''}`;
  // ModelError knows the wordings, which may come inside a stream or with a 500 too.
  const contextFull =
    codes.includes('context_length_exceeded') ||
    (status !== TOO_MANY_REQUESTS && new ModelError('rejected', reason, { status }).contextFull);
  const advice = adviceOnTools(reason) ?? '';
  const isFinal = contextFull || advice || codes.includes('insufficient_quota');

  const isRefused = status !== undefined && status >= 400 && !isRetryable;
  if (!isFinal && !isRefused && (started || (status !== undefined && status < 300))) {
    return new ModelError('interrupted', `The reply from ${provider} broke off: ${reason}`);
  }
  if (isRetryable && !isFinal) {
    return new ModelError('unavailable', `${provider} is unavailable: ${reason}`, {
      status,
      unreachable: status === undefined,
    });
  }
  const contentRefused = error instanceof Error && UNSENDABLE.test(error.name);
  const options = { status, contextFull, contentRefused };
  return new ModelError(
    'rejected',
    `${provider} rejected the request: ${reason}${advice}`,
    options,
  );
}

/** How long the provider asks us to wait before a retry, if it says. */
export function askedWaitMs(error: unknown): number | undefined {
  const { 'retry-after-ms': ms, 'retry-after': after = '' } = fieldsOf(error).responseHeaders ?? {};
  const asked = [Number(ms), 1000 * parseFloat(after), Date.parse(after) - Date.now()];
  return asked.find((value) => value >= 0);
}

function fieldsOf(error: unknown): Reported {
  return isRecord(error) ? error : {};
}
