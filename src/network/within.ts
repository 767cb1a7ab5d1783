/** How long a model's reply may take to begin, or to go on, unless the app says otherwise. */
export const MODEL_TIMEOUT_MS = 300_000;
/** After the finish reason only the usage is left to come, so a stream left open isn't waited on. */
export const TRAILER_MS = 2000;

export class TimedOut extends Error {}

/** Rejects if the work takes longer than this. It doesn't stop the work. */
export function within<T>(ms: number, work: PromiseLike<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new TimedOut(`timed out, since nothing came for ${ms} ms`)),
      ms,
    );
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
