import type { LockRequest } from '../store/locks.js';
import type { RecordId } from '../store/store.js';

/** A call's early place in the queue for its state, until it locks the state or gives the place up. */
export class StateQueue {
  #request: LockRequest | undefined;
  /** Whether the call has locked the state from this place, or given it up. */
  isUsed = false;

  constructor(request: LockRequest) {
    this.#request = request;
  }

  get isFirst(): boolean {
    return this.#request?.isFirst ?? false;
  }

  /** It can be taken once, though middleware may pass a call on twice. */
  take(): LockRequest | undefined {
    const request = this.#request;
    this.#request = undefined;
    this.isUsed = true;
    return request;
  }

  async awaitTurn(signal: AbortSignal | undefined): Promise<void> {
    const request = this.#request;
    this.#request = undefined;
    try {
      await request?.awaitTurn(signal);
    } finally {
      if (this.isUsed) request?.leave();
      else this.#request ??= request;
    }
  }

  leave(): void {
    this.take()?.leave();
  }

  /** A call that middleware has changed keeps the place only if it is for the same state. */
  keptFor(state: RecordId | undefined): StateQueue | undefined {
    const id = this.#request?.id;
    if (id?.key === state?.key && id?.group === state?.group) return this;
    this.leave();
    return undefined;
  }
}
