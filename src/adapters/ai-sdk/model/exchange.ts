import { onAbort } from '../../../core/abort.js';
import { TRAILER_MS, within } from '../../../network/within.js';
import { isConverse } from './bedrock.js';
import { collectStream } from './reply.js';
import type {
  ProviderChunk,
  ProviderModel,
  ProviderReply,
  ProviderRequest,
  ProviderStream,
} from './spec.js';
import { withExceptionName } from './throttling.js';

export interface Exchange {
  readonly stream: boolean;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  /** Hears that a stream has begun. */
  readonly onStart: () => void;
  readonly onText: (text: string) => void;
}

/** Sends one request and reads its reply, and leaves no connection waiting. */
export async function exchange(
  model: ProviderModel,
  request: ProviderRequest,
  { stream, timeoutMs, signal, onStart, onText }: Exchange,
): Promise<ProviderReply> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const stopWatching = onAbort(signal, () => controller.abort(signal.reason));
  const sent = { ...request, abortSignal: controller.signal };
  try {
    if (!stream) return await within(timeoutMs, model.doGenerate(sent));
    if (isConverse(model)) sent.includeRawChunks = true;
    const opened = await within(timeoutMs, model.doStream(sent));
    onStart();
    return await collectStream(chunksOf(opened.stream, timeoutMs), onText);
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    stopWatching();
  }
}

/** A server's keep-alives are no chunks, so they don't put off the timeout. */
async function* chunksOf(stream: ProviderStream, timeoutMs: number): AsyncGenerator<ProviderChunk> {
  const reader = stream.getReader();
  let isFinished = false;
  let raw: unknown;
  try {
    for (;;) {
      const waitMs = isFinished ? Math.min(TRAILER_MS, timeoutMs) : timeoutMs;
      const { done, value: chunk } = await within(waitMs, reader.read());
      if (done) return;
      if (chunk.type === 'finish') isFinished = true;
      if (chunk.type === 'raw') raw = chunk.rawValue;
      yield chunk.type === 'error'
        ? { ...chunk, error: withExceptionName(chunk.error, raw) }
        : chunk;
    }
  } catch (error) {
    if (!isFinished) throw error;
  } finally {
    reader.cancel().catch(() => {});
  }
}
