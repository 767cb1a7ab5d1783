import { digest } from '../core/crypto.js';
import type { Lease, RecordId, Store } from './store.js';

const LOOK_EVERY_MS = 100;
/** However long the queue is, so that its waiters can't crowd out the calls that could run. */
const LOOKS_AT_ONCE = 8;
/** Fewer in a row may come from a marker that is just being released. */
const REFUSALS_FOR_DEADLOCK = 3;
/** The kinds of lock under which a tool runs. */
const TOOL_LOCKS = ['state', 'claim'];

/** Code that waits for the watched lock. */
export interface Waiter {
  readonly holds: readonly RecordId[];
  giveUp(): void;
}

/** A lock that is held by code which waits for the watched one. */
interface Pair {
  lookedAt: number;
  refusals: number;
  marker?: Lease | undefined;
}

/**
 * Finds two processes that each hold the lock which the other wants. For each pair of locks, the
 * one that holds the first by name takes a marker, which is a lock too. The other gives up when it
 * finds the marker taken. One watch serves a whole queue, while another process has its lock.
 */
export class DeadlockWatch {
  readonly #store: Store;
  readonly #wanted: string;
  readonly #waiters: () => readonly Waiter[];
  /** By the name of the held lock. */
  readonly #pairs = new Map<string, Pair>();
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, wanted: RecordId, waiters: () => readonly Waiter[]) {
    this.#store = store;
    this.#wanted = nameOf(wanted);
    this.#waiters = waiters;
    if (TOOL_LOCKS.includes(wanted.kind))
      this.#timer = setTimeout(() => void this.#lookAtSome(), LOOK_EVERY_MS);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const held of this.#pairs.keys()) this.#forget(held);
  }

  /** Looks at the pairs that were refused last time, and then at those that have waited longest. */
  async #lookAtSome(): Promise<void> {
    const names = new Set(this.#waiters().flatMap(heldNames));
    for (const held of this.#pairs.keys()) if (!names.has(held)) this.#forget(held);
    for (const held of names)
      if (!this.#pairs.has(held))
        this.#pairs.set(held, { lookedAt: performance.now(), refusals: 0 });
    const due = [...this.#pairs]
      .filter(([, pair]) => !pair.marker)
      .sort(([, a], [, b]) => b.refusals - a.refusals || a.lookedAt - b.lookedAt)
      .slice(0, LOOKS_AT_ONCE);
    await Promise.allSettled(due.map(([held, pair]) => this.#look(held, pair)));
    this.#timer?.refresh();
  }

  async #look(held: string, pair: Pair): Promise<void> {
    const isFirst = held < this.#wanted;
    const group = `wait:${digest(isFirst ? held + this.#wanted : this.#wanted + held)}`;
    const onLost = (): void => (pair.marker = undefined);
    pair.lookedAt = performance.now();
    const lease = await this.#store.tryLock({ kind: 'state', group, key: '' }, onLost);
    if (!this.#timer) return lease?.release();
    pair.refusals = lease ? 0 : pair.refusals + 1;
    if (isFirst) pair.marker = lease;
    else if (lease) await lease.release();
    else if (pair.refusals >= REFUSALS_FOR_DEADLOCK)
      for (const waiter of this.#waiters()) if (heldNames(waiter).includes(held)) waiter.giveUp();
  }

  #forget(held: string): void {
    void this.#pairs.get(held)?.marker?.release();
    this.#pairs.delete(held);
  }
}

function heldNames({ holds }: Waiter): string[] {
  return holds.filter(({ kind }) => TOOL_LOCKS.includes(kind)).map(nameOf);
}

/** Replicas must agree on it. */
function nameOf({ kind, group, key }: RecordId): string {
  return JSON.stringify([kind, group, key]);
}
