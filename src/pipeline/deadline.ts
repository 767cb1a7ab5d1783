import { onAbort } from '../core/abort.js';
import { LONGEST_TIMER_MS } from '../core/limits.js';

/** Why the pipeline stopped waiting for a user's code. */
export class Interruption {
  readonly reason: 'timeout' | 'cancelled' | 'lease';

  constructor(reason: Interruption['reason']) {
    this.reason = reason;
  }
}

/**
 * Deadlines that have no timer yet. Work that ends before the next tick never needs one. With a
 * timer for every call, the benchmark's flat call takes about 40% longer.
 */
const unarmed: Deadline[] = [];
let armingScheduled = false;

/** Waits for a promise, until a timeout or an abort. Exactly one of its callbacks is called. */
export class Deadline {
  readonly #timeoutMs: number;
  readonly #onFailure: (error: unknown) => void;
  readonly #stopWatching: (() => void) | undefined;
  #position: number;
  #timer: NodeJS.Timeout | undefined;
  #open = true;

  constructor(
    work: PromiseLike<unknown>,
    timeoutMs: number,
    signal: AbortSignal | undefined,
    onValue: (value: unknown) => void,
    onFailure: (error: unknown) => void,
  ) {
    this.#timeoutMs = timeoutMs;
    this.#onFailure = onFailure;
    this.#position = unarmed.push(this) - 1;
    if (!armingScheduled) {
      armingScheduled = true;
      process.nextTick(Deadline.#armAll);
    }
    Promise.resolve(work).then(
      (value) => this.#close() && onValue(value),
      (error: unknown) => this.#close() && onFailure(error),
    );
    if (signal?.aborted) queueMicrotask(() => this.interrupt('cancelled'));
    else if (signal) this.#stopWatching = onAbort(signal, () => this.interrupt('cancelled'));
  }

  interrupt(reason: Interruption['reason']): void {
    if (this.#close()) this.#onFailure(new Interruption(reason));
  }

  #close(): boolean {
    if (!this.#open) return false;
    this.#open = false;
    this.#stopWatching?.();
    if (this.#position < 0) {
      clearTimeout(this.#timer);
    } else {
      const last = unarmed.pop()!;
      if (last !== this) unarmed[(last.#position = this.#position)] = last;
    }
    return true;
  }

  static #armAll(this: void): void {
    armingScheduled = false;
    for (const deadline of unarmed.splice(0)) {
      deadline.#position = -1;
      if (deadline.#timeoutMs > LONGEST_TIMER_MS) continue;
      deadline.#timer = setTimeout(() => deadline.interrupt('timeout'), deadline.#timeoutMs);
    }
  }
}

/** The promise's outcome, or an `Interruption` as the rejection. */
export function within<T>(
  work: PromiseLike<T>,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<T> {
  return new Promise(
    (resolve, reject) =>
      new Deadline(work, timeoutMs, signal, resolve as (value: unknown) => void, reject),
  );
}

/** Waits, for less time if the signal aborts. */
export function pause(ms: number, signal: AbortSignal | undefined): Promise<unknown> {
  return within(new Promise(() => {}), Math.min(ms, LONGEST_TIMER_MS), signal).catch(() => {});
}
