import type { ModelReply } from '../../index.js';
import { onAbort } from '../../core/abort.js';
import { TRAILER_MS, within } from '../../network/within.js';
import type { Endpoint } from './endpoint.js';
import { readPayloads } from './read-payloads.js';
import { ReportedFailure, throwIfFailure } from './reported-failure.js';
import { send } from './send.js';
import type { Fields, ReplyReader, Target } from './wire.js';

/** Sees a reply's headers and its first payload, before any of the reply is read. */
export type Inspect = (headers: Headers, first: Fields) => Promise<void>;

/** Sends one request, and reads the raw reply. */
export async function exchange(
  endpoint: Endpoint,
  api: Target['api'],
  body: Fields,
  reader: ReplyReader,
  signal: AbortSignal,
  inspect?: Inspect,
): Promise<ModelReply> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const stopWatching = onAbort(signal, () => controller.abort());
  try {
    const response = await send(endpoint, api, body, controller.signal);
    await readReply(response, reader, endpoint.timeoutMs, api === 'responses', inspect);
    return reader.reply();
  } finally {
    stopWatching();
    controller.abort();
  }
}

async function readReply(
  response: Response,
  reader: ReplyReader,
  timeoutMs: number,
  endsAtFinish: boolean,
  inspect: Inspect | undefined,
): Promise<void> {
  const payloads = readPayloads(response);
  try {
    for (let isFirst = true; !(reader.finished && endsAtFinish); isFirst = false) {
      const next = await within(
        reader.finished ? Math.min(TRAILER_MS, timeoutMs) : timeoutMs,
        payloads.next(),
      );
      if (next.done) break;
      throwIfFailure(next.value);
      if (isFirst) await inspect?.(response.headers, next.value);
      reader.add(next.value);
    }
  } catch (error) {
    if (!reader.finished || error instanceof ReportedFailure) throw error;
  }
  if (!reader.finished) throw new Error('it ended with no finish reason');
}
