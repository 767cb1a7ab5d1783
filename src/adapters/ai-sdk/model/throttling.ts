// A provider may say that it is busy inside a stream that began with status 200.
import { isRecord } from '../../../core/types.js';

const TOO_MANY_REQUESTS = 429;
const SERVER_ERROR = 500;
const SERVICE_UNAVAILABLE = 503;
const THROTTLED =
  /throttl|rate.?limit|too many (requests|tokens, please)|resource_exhausted|^429 /i;
const OVERLOADED = /overloaded|service.?unavailable/i;

/** Bedrock's package passes on an exception's body alone. Only the raw chunk before it has its name. */
export function withExceptionName(error: unknown, rawChunk: unknown): unknown {
  const name = Object.keys(isRecord(rawChunk) ? rawChunk : {}).find((key) =>
    key.endsWith('Exception'),
  );
  return name && isRecord(error) && !(error instanceof Error) ? { type: name, ...error } : error;
}

/** The error as its HTTP status would have given it, if it says that the provider is busy. */
export function asBusy(error: unknown, started: boolean): object | undefined {
  const fields: Record<string, unknown> = isRecord(error) ? error : { message: error };
  const { statusCode, code, type, message, responseBody, isRetryable } = fields;
  // Anthropic's package reads the first event itself, and gives an error in it a 500 of its own.
  if (!started && (statusCode !== SERVER_ERROR || isRetryable)) return undefined;
  const said = [statusCode ?? code, type, message, responseBody].join(' ');
  if (said.includes('insufficient_quota')) return undefined;
  if (THROTTLED.test(said)) return { statusCode: TOO_MANY_REQUESTS, isRetryable: true, message };
  if (OVERLOADED.test(said)) return { statusCode: SERVICE_UNAVAILABLE, isRetryable: true, message };
  return undefined;
}
