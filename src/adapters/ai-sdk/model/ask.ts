import { setTimeout as delay } from 'node:timers/promises';
import { withoutThinking } from '../../../formats/think-tags.js';
import { ModelError, type ModelReply, type ModelRequest } from '../../../index.js';
import { TimedOut } from '../../../network/within.js';
import { exchange } from './exchange.js';
import { askedWaitMs, toModelError } from './failures.js';
import { toModelReply } from './reply.js';
import type { ProviderModel, ProviderRequest } from './spec.js';
import { asBusy } from './throttling.js';

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;

export interface Asking {
  readonly stream: boolean;
  readonly timeoutMs: number;
  readonly maxRetries: number;
}

/** Gets a reply, and waits and asks again while the provider is unavailable. */
export async function ask(
  model: ProviderModel,
  sent: ProviderRequest,
  { signal, onText }: ModelRequest,
  { stream, timeoutMs, maxRetries }: Asking,
): Promise<ModelReply> {
  let patienceMs = timeoutMs;
  for (let retry = 0; ; retry++) {
    let [started, shown] = [false, false];
    const onStart = (): void => void (started = true);
    const show = (text: string): void => {
      shown = true;
      onText(text);
    };
    try {
      return await withoutThinking(show, async (onPiece) => {
        const options = { stream, timeoutMs, signal, onStart, onText: onPiece };
        return toModelReply(await exchange(model, sent, options), model);
      });
    } catch (error) {
      signal.throwIfAborted();
      const failure = failureOf(error, model.provider, started);
      const asked = askedWaitMs(error);
      patienceMs -= asked ?? 0;
      const isTooLong = patienceMs < 0 || (asked ?? 0) > LONGEST_WAIT_MS;
      if (failure.kind !== 'unavailable' || retry >= maxRetries || isTooLong) throw failure;
      await delay(asked ?? FIRST_WAIT_MS * 2 ** Math.min(retry, 5), undefined, { signal });
      // Only the agent can take back text that has been shown, so it does the asking again.
      if (shown) throw new ModelError('interrupted', failure.message, { status: failure.status });
    }
  }
}

function failureOf(error: unknown, provider: string, started: boolean): ModelError {
  if (error instanceof ModelError) return error;
  if (error instanceof TimedOut && !started)
    return toModelError({ message: error.message, isRetryable: true }, provider, false);
  const busy = asBusy(error, started);
  return busy ? toModelError(busy, provider, false) : toModelError(error, provider, started);
}
