import { isRecord } from '../../../core/types.js';
import { busyStatus } from '../../../formats/busy.js';

const SERVER_ERROR = 500;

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
  const status = busyStatus([statusCode ?? code, type, message, responseBody].join(' '));
  return status && { statusCode: status, isRetryable: true, message };
}
