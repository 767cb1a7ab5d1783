import { tryParseJson } from '../json.js';
import { Refusal } from './refusal.js';

/** Reads a request's JSON. It returns `undefined` for text that isn't JSON. */
export async function readJsonBody({ body, headers }: Request, maxBytes: number): Promise<unknown> {
  // A form on another site can post any other type without the browser asking first.
  if (!/^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')) {
    throw new Refusal(415, 'The body must be application/json.');
  }
  const tooLarge = new Refusal(413, `The request is larger than ${maxBytes} bytes.`);
  if (Number(headers.get('content-length')) > maxBytes) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the answer is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    if ((size += chunk.length) > maxBytes) throw tooLarge;
    chunks.push(chunk);
  }
  return tryParseJson(Buffer.concat(chunks).toString());
}
