import type { RecordId } from '../store.js';
import { type LockRequest, nameOf, RESERVATION_MS, type Tables } from './tables.js';

/** Fewer refusals than this are a short wait or a mere look, and reserve nothing. */
const REFUSALS_BEFORE_RESERVING = 7;
/** How long a reservation is trusted without asking for it again. */
const TRUSTED_MS = 100;

interface Wait {
  readonly since: number;
  refusals: number;
  askedAt: number;
  reservedAt: number;
}

/**
 * How long this store has been asking for each lock. A busy process takes its lock again as soon
 * as it frees it, so one that polls would never get a turn without a reservation.
 */
export class LockWaits {
  readonly #tables: Tables;
  /** In the order of their last refusal. */
  readonly #waits = new Map<string, Wait>();

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  isWaitingFor(id: RecordId): boolean {
    const wait = this.#waits.get(nameOf(id));
    return wait !== undefined && performance.now() - wait.askedAt < RESERVATION_MS;
  }

  /** Notes a refusal, and reserves the lock once that is earned. Gives whether this store is next. */
  async refused(request: LockRequest): Promise<boolean> {
    const now = performance.now();
    for (const [name, wait] of this.#waits) {
      if (now - wait.askedAt < RESERVATION_MS) break;
      this.#waits.delete(name);
    }
    const name = nameOf(request.id);
    const wait = this.#waits.get(name) ?? {
      since: now,
      refusals: 0,
      askedAt: now,
      reservedAt: -Infinity,
    };
    this.#waits.delete(name);
    this.#waits.set(name, wait);
    wait.askedAt = now;
    if (++wait.refusals < REFUSALS_BEFORE_RESERVING) return false;
    if (now - wait.reservedAt < TRUSTED_MS) return true;
    const isNext = await this.#tables.reserve(request, Math.round(now - wait.since));
    if (isNext) wait.reservedAt = now;
    return isNext;
  }

  granted(id: RecordId): void {
    if (this.#waits.size > 0) this.#waits.delete(nameOf(id));
  }
}
