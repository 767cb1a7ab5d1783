import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { tryParseJson } from '../core/json.js';
import { isRecord } from '../core/types.js';

const LOOPBACK_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i;
const LARGEST_BODY_MIB = 4;

/** A request that isn't served, with the status and the words to answer it with. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Keeps other sites out: Host stops one whose name resolves to loopback, and Origin one that
 * calls across. Any port passes, so that a tunnel works.
 */
export function checkSource({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK_HOST.test(host)) {
    throw new Refusal(403, 'The inspector answers only at 127.0.0.1 or localhost.');
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new Refusal(403, 'The inspector answers only its own page.');
  }
}

export function checkToken(given: string | null | undefined, token: string): void {
  const [a, b] = [Buffer.from(given ?? ''), Buffer.from(token)];
  if (a.length === b.length && timingSafeEqual(a, b)) return;
  throw new Refusal(
    401,
    'This needs the token of the current run. Open the URL that `decotool dev` printed.',
  );
}

export async function readBody(request: IncomingMessage): Promise<Record<string, unknown>> {
  const chunks: Buffer[] = [];
  let room = LARGEST_BODY_MIB * 1024 * 1024;
  // The excess is read and dropped: a browser that is cut off mid-upload never sees the answer.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    room -= chunk.length;
    if (room >= 0) chunks.push(chunk);
  }
  if (room < 0)
    throw new Refusal(413, `The inspector takes at most ${LARGEST_BODY_MIB} MiB at once.`);

  const body = tryParseJson(Buffer.concat(chunks).toString());
  if (isRecord(body)) return body;
  throw new Refusal(400, 'The body must be a JSON object.');
}

export function textIn(body: Record<string, unknown>, key: string): string {
  const value = body[key];
  if (typeof value === 'string') return value;
  throw new Refusal(400, `\`${key}\` must be a string.`);
}

export function optionalTextIn(body: Record<string, unknown>, key: string): string | undefined {
  return body[key] === undefined ? undefined : textIn(body, key);
}
