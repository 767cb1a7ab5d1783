import { onAbort } from '../core/abort.js';
import type { Awaitable } from '../core/types.js';

const thrownByUsers = new WeakSet<object>();

/** Whether a model or a `prepareStep` threw this. */
export function isUsersError(error: unknown): boolean {
  return thrownByUsers.has(error as object);
}

/** Runs a user's code, and rejects with the signal's reason even if that code ignores it. */
export function abortable<T>(signal: AbortSignal, work: () => Awaitable<T>): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    const stopWatching = onAbort(signal, () => reject(signal.reason));
    const fail = (error: unknown): void => {
      stopWatching();
      if (error instanceof Object) thrownByUsers.add(error);
      reject(error);
    };
    try {
      Promise.resolve(work()).then((value) => {
        stopWatching();
        resolve(value);
      }, fail);
    } catch (error) {
      fail(error);
    }
  });
}
