import type { Lease } from '../store.js';
import type { Tables } from './tables.js';

const RENEWALS_PER_LEASE = 4;

interface Held {
  readonly token: string;
  readonly onLost: () => void;
  /** When the database last said that it is live, by the monotonic clock. */
  confirmedAt: number;
}

/** The leases that one store holds. One statement renews them all. */
export class HeldLeases {
  readonly #tables: Tables;
  readonly #leaseMs: number;
  readonly #held = new Map<Lease, Held>();
  #timer: NodeJS.Timeout | undefined;

  constructor(tables: Tables, leaseMs: number) {
    this.#tables = tables;
    this.#leaseMs = leaseMs;
  }

  add(token: string, onLost: () => void): Lease {
    const lease: Lease = {
      release: async () => {
        if (this.#forget(lease)) await this.#tables.release(token).catch(() => {});
      },
    };
    this.#held.set(lease, { token, onLost, confirmedAt: performance.now() });
    this.#timer ??= setInterval(() => void this.renew(), this.#leaseMs / RENEWALS_PER_LEASE);
    this.#timer.unref();
    return lease;
  }

  /** Gives `undefined` for a lease that is released, lost or another store's. */
  tokenOf(lease: Lease): string | undefined {
    return this.#held.get(lease)?.token;
  }

  /** Tells every holder that its lease is gone, and frees the locks. */
  async surrender(): Promise<void> {
    await Promise.all([...this.#held.keys()].map((lease) => this.#lose(lease)));
  }

  /** Extends the leases that are live, and tells the holders of the others. */
  async renew(): Promise<void> {
    // A holder that is cut off from the database still has to learn that its time is up.
    const cutoff = performance.now() - this.#leaseMs;
    for (const [lease, held] of this.#held) if (held.confirmedAt < cutoff) void this.#lose(lease);
    if (this.#held.size === 0) return;

    const asked = [...this.#held];
    const tokens = asked.map(([, held]) => held.token);
    const renewed = await this.#tables.renew(tokens, this.#leaseMs).catch(() => undefined);
    if (!renewed) return;

    const live = new Set(renewed);
    for (const [lease, held] of asked) {
      if (live.has(held.token)) held.confirmedAt = performance.now();
      else void this.#lose(lease);
    }
  }

  async #lose(lease: Lease): Promise<void> {
    const held = this.#held.get(lease);
    if (!held) return;
    const released = lease.release();
    held.onLost();
    await released;
  }

  #forget(lease: Lease): boolean {
    const wasHeld = this.#held.delete(lease);
    if (this.#held.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return wasHeld;
  }
}
