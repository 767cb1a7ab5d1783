import { isThenable } from './types.js';

/** Runs a listener, and hands its exception or rejection to `onFailure`. */
export function guarded(listener: () => unknown, onFailure: (error: unknown) => void): void {
  try {
    const outcome = listener();
    if (isThenable(outcome)) outcome.then(undefined, onFailure);
  } catch (error) {
    onFailure(error);
  }
}
