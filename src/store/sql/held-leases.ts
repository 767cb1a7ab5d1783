import { randomUUID } from 'node:crypto';
import type { Lease, RecordId } from '../store.js';
import type { Releases } from './releases.js';
import { patienceFor, RETRY_MS, type RowChanges, type Tables } from './tables.js';

const RENEWALS_PER_LEASE = 4;

/** What a store knows of a lease that it granted. */
export interface Held {
  readonly id: RecordId;
  readonly onLost: () => void;
  /** The fencing token. There are several while it isn't known whether a replacement arrived. */
  tokens: readonly string[];
  /** When the database last said that it is live, by the monotonic clock. */
  confirmedAt: number;
  /** The text of the records that were read with the lock, by name, until the first write. */
  readonly records: Map<string, string | undefined>;
  /** Whether a commit that got no answer may have arrived, or may still arrive. */
  inDoubt: boolean;
  replacing?: Promise<void> | undefined;
  /** The last write that asked to release it, and whether that write did. */
  lastWrite?: RowChanges;
  ended: boolean;
}

/** The leases that one store holds. One statement renews them all. */
export class HeldLeases {
  readonly #tables: Tables;
  readonly #releases: Releases;
  readonly #leaseMs: number;
  readonly #granted = new WeakMap<Lease, Held>();
  readonly #live = new Set<Held>();
  #timer: NodeJS.Timeout | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(tables: Tables, releases: Releases, leaseMs: number) {
    this.#tables = tables;
    this.#releases = releases;
    this.#leaseMs = leaseMs;
  }

  add(id: RecordId, token: string, onLost: () => void, records: Held['records']): Lease {
    const confirmedAt = performance.now();
    const held = {
      id,
      onLost,
      tokens: [token],
      confirmedAt,
      records,
      inDoubt: false,
      ended: false,
    };
    const lease: Lease = { release: () => this.#release(held) };
    this.#granted.set(lease, held);
    this.#live.add(held);
    this.#timer ??= setInterval(
      () => void this.renew(),
      this.#leaseMs / RENEWALS_PER_LEASE,
    ).unref();
    return lease;
  }

  /** Gives `undefined` for another store's lease. */
  find(lease: Lease): Held | undefined {
    return this.#granted.get(lease);
  }

  isLive(held: Held): boolean {
    return this.#live.has(held);
  }

  /** Notes that a commit has released the lease. */
  end(held: Held): void {
    held.ended = true;
    if (this.#forget(held)) this.#releases.whenConvenient(held.tokens);
  }

  /**
   * Gives the lease a new token, so that a commit which is still on its way can never overwrite a
   * later one, and finds out whether that commit has released the lease.
   */
  settleDoubt(held: Held, patienceMs: number): Promise<void> {
    const replace = async (): Promise<void> => {
      const token = randomUUID();
      held.tokens = [...held.tokens, token];
      const group = await this.#tables.replaceToken(held.tokens, token, patienceMs);
      held.tokens = [token];
      held.inDoubt = false;
      if (group === undefined) void this.#lose(held);
      else if (group !== held.id.group) this.end(held);
    };
    return (held.replacing ??= replace().finally(() => (held.replacing = undefined)));
  }

  /** Extends the leases that are live, and tells the holders of the others. */
  async renew(): Promise<void> {
    clearTimeout(this.#retry);
    // A holder that is cut off from the database still has to learn that its time is up.
    const cutoff = performance.now() - this.#leaseMs;
    for (const held of this.#live) if (held.confirmedAt < cutoff) void this.#lose(held);
    if (this.#live.size === 0) return;

    // It doesn't wait for the renewal before it, whose connection may have gone silent.
    const asked = [...this.#live].map((held) => ({ held, tokens: held.tokens }));
    const renewed = await this.#tables
      .renew(
        asked.flatMap(({ tokens }) => tokens),
        this.#leaseMs,
        2 * patienceFor(this.#leaseMs),
      )
      .catch(() => undefined);
    if (!renewed) {
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => void this.renew(), RETRY_MS).unref();
      return;
    }

    const live = new Set(renewed);
    for (const { held, tokens } of asked) {
      if (tokens.some((token) => live.has(token))) held.confirmedAt = performance.now();
      // A renewal can miss a token that is being replaced.
      else if (tokens === held.tokens && tokens.length === 1) void this.#lose(held);
    }
  }

  /** Tells every holder that its lease is gone, and frees the locks. */
  async surrender(): Promise<void> {
    await Promise.all([...this.#live].map((held) => this.#lose(held)));
  }

  async #release(held: Held): Promise<void> {
    if (this.#forget(held)) await this.#releases.now(held.tokens);
  }

  async #lose(held: Held): Promise<void> {
    if (!this.#live.has(held)) return;
    const released = this.#release(held);
    held.onLost();
    await released;
  }

  #forget(held: Held): boolean {
    const wasLive = this.#live.delete(held);
    held.records.clear();
    if (this.#live.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    return wasLive;
  }
}
