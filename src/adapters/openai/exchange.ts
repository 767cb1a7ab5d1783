import type { ModelReply } from '../../agent/model.js';
import { onAbort } from '../../core/abort.js';
import type { Endpoint } from './endpoint.js';
import { replyFailure, requestFailure } from './failures.js';
import { readPayloads } from './read-payloads.js';
import { ReportedFailure, type Fields, type ReplyReader } from './wire.js';

/** After the finish reason only the usage is left to come, so a stream left open isn't waited on. */
const TRAILER_MS = 2000;

/** Sends one request through the client, which does the retrying, and reads the raw reply. */
export async function exchange(
  endpoint: Endpoint,
  api: 'chat' | 'responses',
  body: Fields,
  reader: ReplyReader,
  signal: AbortSignal,
): Promise<ModelReply> {
  signal.throwIfAborted();
  const { client, timeoutMs } = endpoint;
  const resource = api === 'chat' ? client.chat.completions : client.responses;
  const controller = new AbortController();
  const stopWatching = onAbort(signal, () => controller.abort());
  let response: Response | undefined;
  try {
    const options = { signal: controller.signal, timeout: timeoutMs };
    response = (await resource.create(body as never, options as never).asResponse()) as Response;
    await readReply(response, reader, timeoutMs, api === 'responses');
    return reader.reply();
  } catch (error) {
    signal.throwIfAborted();
    throw response ? replyFailure(error, endpoint) : requestFailure(error, endpoint);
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
): Promise<void> {
  const payloads = readPayloads(response);
  try {
    while (!(reader.finished && endsAtFinish)) {
      const next = await within(
        reader.finished ? Math.min(TRAILER_MS, timeoutMs) : timeoutMs,
        payloads.next(),
      );
      if (next.done) break;
      reader.add(next.value);
    }
  } catch (error) {
    if (!reader.finished || error instanceof ReportedFailure) throw error;
  }
  if (!reader.finished) throw new Error('it ended with no finish reason');
}

function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`nothing came for ${ms} ms`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
