import type { RecordId } from '../store.js';
import { RESERVATION_MS } from './tables.js';

/** Fewer refusals than this are a short wait or a mere look, and reserve nothing. */
const REFUSALS_BEFORE_RESERVING = 7;

interface Wait {
  readonly since: number;
  readonly refusals: number;
  readonly askedAt: number;
}

/**
 * How long this store has been asking for each lock. A busy process takes its lock again as soon
 * as it frees it, so one that polls would never get a turn without a reservation.
 */
export class LockWaits {
  /** In the order of their last refusal. */
  readonly #waits = new Map<string, Wait>();

  /** Notes a refusal. Gives the time waited, once that has earned a reservation. */
  refused(id: RecordId): number | undefined {
    const now = performance.now();
    for (const [name, wait] of this.#waits) {
      if (now - wait.askedAt < RESERVATION_MS) break;
      this.#waits.delete(name);
    }
    const name = nameOf(id);
    const { since = now, refusals = 0 } = this.#waits.get(name) ?? {};
    this.#waits.delete(name);
    this.#waits.set(name, { since, refusals: refusals + 1, askedAt: now });
    return refusals + 1 >= REFUSALS_BEFORE_RESERVING ? Math.round(now - since) : undefined;
  }

  granted(id: RecordId): void {
    this.#waits.delete(nameOf(id));
  }
}

function nameOf({ kind, group, key }: RecordId): string {
  return `${kind}\0${group}\0${key}`;
}
