import { AsyncLocalStorage } from 'node:async_hooks';
import { onAbort } from '../core/abort.js';
import type { Lease, RecordId, Store } from './store.js';

const FIRST_POLL_MS = 4;
const SLOWEST_POLL_MS = 100;
/** How long a place that hasn't asked for its turn may hold up one that has. */
const PATIENCE_MS = 10_000;

/** Waiting for this lock would be waiting for the code that is asking. */
export class SelfDeadlock extends Error {}

/** The places of the code that is running, innermost first. */
interface Lineage {
  readonly place: Place;
  readonly outer: Lineage | undefined;
}

const lineage = new AsyncLocalStorage<Lineage>();
const queuesByStore = new WeakMap<Store, Map<string, Place[]>>();
let openPlaces = 0;
let restScheduled = false;

/**
 * A place in the queue for one lock. Within a process, places get the lock in the order in which
 * they were made. Across processes, the first in each queue polls the store.
 */
export class Place {
  readonly #store: Store;
  readonly #queues: Map<string, Place[]>;
  readonly #name: string;
  readonly id: RecordId;
  #queue: Place[] | undefined;
  #asked = false;
  #wake: (() => void) | undefined;
  #patience: NodeJS.Timeout | undefined;

  constructor(store: Store, id: RecordId) {
    let queues = queuesByStore.get(store);
    if (!queues) queuesByStore.set(store, (queues = new Map()));
    this.#store = store;
    this.#queues = queues;
    this.#name = `${id.kind}\0${id.group}\0${id.key}`;
    this.id = id;
    this.#join();
  }

  /** Runs `work` as this place's owner, so that a request for the same lock from inside it is seen. */
  own<T>(work: () => T): T {
    let outer = lineage.getStore();
    // Places that have been left are dropped, or a tool that re-arms a timer would grow the chain for ever.
    while (outer && !outer.place.#queue) outer = outer.outer;
    return lineage.run({ place: this, outer }, work);
  }

  /** Waits for this place's turn, then for the store's lock. An abort rejects with its reason. */
  async acquire(signal: AbortSignal | undefined, onLost: () => void): Promise<Lease> {
    const queue = this.#queue ?? this.#join();
    this.#asked = true;
    if (queue[0] !== this) this.#overtakeOwners(queue);
    if (queue[0] !== this) await this.#turn(queue, signal);
    for (let delay = FIRST_POLL_MS; ; delay = Math.min(delay * 2, SLOWEST_POLL_MS)) {
      signal?.throwIfAborted();
      const lease = await this.#store.tryLock(this.id, onLost);
      if (lease) return lease;
      await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random())));
    }
  }

  /** Gives the place up, after any lease has been released. A later `acquire` queues anew. */
  leave(): void {
    const queue = this.#queue;
    if (!queue) return;
    this.#queue = undefined;
    this.#asked = false;
    clearTimeout(this.#patience);
    this.#patience = undefined;
    if (queue[0] === this) queue.shift();
    else queue.splice(queue.indexOf(this), 1);
    if (queue.length === 0) this.#queues.delete(this.#name);
    else Place.#advance(queue);
    if (--openPlaces === 0) restSoon();
  }

  #join(): Place[] {
    let queue = this.#queues.get(this.#name);
    if (queue) queue.push(this);
    else this.#queues.set(this.#name, (queue = [this]));
    openPlaces++;
    return (this.#queue = queue);
  }

  /** An owner that is waiting on this request steps aside, unless it has the lock already. */
  #overtakeOwners(queue: Place[]): void {
    for (let owner = lineage.getStore(); owner; owner = owner.outer) {
      const { place } = owner;
      if (place === this || place.#queue !== queue) continue;
      if (place.#asked)
        throw new SelfDeadlock(`The ${this.id.kind} lock is held by the code that asks for it.`);
      place.leave();
    }
  }

  #turn(queue: Place[], signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#wake = undefined;
        stopWatching?.();
        resolve();
      };
      const stopWatching = signal && onAbort(signal, wake);
      this.#wake = wake;
      Place.#advance(queue);
    });
  }

  static #advance(queue: Place[]): void {
    const first = queue[0]!;
    if (first.#asked) first.#wake?.();
    // It may be stuck behind a later place, in a middleware's own queue.
    else if (queue.length > 1)
      first.#patience ??= setTimeout(() => first.#asked || first.leave(), PATIENCE_MS);
  }
}

/** Runs `work` under a lock. Writes that depend on the lock pass its lease to `store.write`. */
export async function withLock<T>(
  store: Store,
  id: RecordId,
  work: (lease: Lease) => Promise<T>,
  options: { signal?: AbortSignal | undefined; onLost?: () => void } = {},
): Promise<T> {
  const place = new Place(store, id);
  let lease: Lease | undefined;
  try {
    const held = (lease = await place.acquire(options.signal, options.onLost ?? (() => {})));
    return await place.own(() => work(held));
  } finally {
    await lease?.release();
    place.leave();
  }
}

/** Before Node 24, async context slows every promise in the process, so it is off between locks. */
function restSoon(): void {
  if (restScheduled) return;
  restScheduled = true;
  process.nextTick(() => {
    restScheduled = false;
    if (openPlaces === 0) lineage.disable();
  });
}
