import { onAbort } from '../core/abort.js';
import type { Awaitable } from '../core/types.js';

/** Runs a user's code, and rejects with the signal's reason even if that code ignores it. */
export function abortable<T>(signal: AbortSignal, work: () => Awaitable<T>): Promise<T> {
  let stopWatching: (() => void) | undefined;
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    stopWatching = onAbort(signal, () => reject(signal.reason));
    Promise.resolve(work()).then(resolve, reject);
  }).finally(() => stopWatching?.());
}
