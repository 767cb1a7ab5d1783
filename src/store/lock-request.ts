import { AsyncLocalStorage } from 'node:async_hooks';
import { onAbort } from '../core/abort.js';
import { pollLock } from './poll-lock.js';
import { DeadlockWatch, type Waiter } from './remote-deadlock.js';
import type { Lease, RecordId, Store } from './store.js';

/** How long a request that isn't ready for its lock may hold up one that is. */
const PATIENCE_MS = 10_000;

/** Waiting for this lock would be waiting, directly or through others, for the code that asks. */
export class Deadlock extends Error {}

export interface WaitOptions {
  signal?: AbortSignal | undefined;
  onLost?: (() => void) | undefined;
  /** What will be read with the lease of the lock in the same group. */
  reads?: readonly RecordId[] | undefined;
}

/** The requests of the code that is running, innermost first. */
interface Nesting {
  readonly request: LockRequest;
  readonly outer: Nesting | undefined;
}

/** It shows deadlocks. Before Node 24 it slows every promise, so it is on only while a lock is wanted. */
const nesting = new AsyncLocalStorage<Nesting>();
const queuesByStore = new WeakMap<Store, Map<string, LockRequest[]>>();
let openRequests = 0;
let disableScheduled = false;

/**
 * A request in the queue for one lock. Within a process, requests get the lock in the order in
 * which they were made. Across processes, the first in each queue polls the store.
 */
export class LockRequest {
  readonly #store: Store;
  readonly #queues: Map<string, LockRequest[]>;
  readonly #name: string;
  readonly id: RecordId;
  #queue: LockRequest[] | undefined;
  /** Whether it waits for the lock or holds it. Until then, it only keeps its place. */
  #ready = false;
  #holds = false;
  /** Whether its wait has turned out to be a deadlock with another process. */
  #deadlocked = false;
  /** While it waits: the requests whose code is waiting with it. */
  #blocks: readonly LockRequest[] = [];
  /** The store's answer, where it was asked together with other locks. */
  #answer: Promise<Lease | undefined> | undefined;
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

  /** Runs `work` as this request's code, so that a deadlock with a lock that it asks for is seen. */
  run<T>(work: () => T): T {
    let outer = nesting.getStore();
    // Requests that have left are dropped, or a tool that re-arms a timer would grow the chain for ever.
    while (outer && !outer.request.#queue) outer = outer.outer;
    return nesting.run({ request: this, outer }, work);
  }

  /** Waits for the earlier requests of this process, then for the store's lock. An abort rejects. */
  async acquire(options: WaitOptions): Promise<Lease> {
    const { signal } = options;
    const isAsked = (this.#queue ?? this.#join())[0] === this && !signal?.aborted;
    this.#ready = true;
    const answer = this.#answer ?? (isAsked ? this.#ask(options) : undefined);
    const lease =
      (answer && (await answer)) ??
      (await this.#wait(signal, async () => {
        return (isAsked ? undefined : await this.#ask(options)) ?? this.#poll(options);
      }));
    this.#holds = true;
    return lease;
  }

  /**
   * Asks for several locks at once, which a store can answer in one round trip. Those after the
   * first refusal are given up, so that `acquire` waits for them in order.
   */
  static async askTogether(requests: readonly LockRequest[], options: WaitOptions): Promise<void> {
    let kept = 1;
    if (requests.every((request) => request.isFirst) && !options.signal?.aborted) {
      for (const request of requests) {
        request.#ready = true;
        request.#answer = request.#ask(options);
      }
      const leases = await Promise.all(
        requests.map((request) => request.#answer!.catch(() => undefined)),
      );
      kept = leases.indexOf(undefined) + 1 || leases.length;
      await Promise.all(leases.slice(kept).map(async (lease) => lease?.release()));
    }
    for (const request of requests.slice(kept)) request.leave();
  }

  /** Whether no earlier request of this process is in its way. */
  get isFirst(): boolean {
    return this.#queue?.[0] === this;
  }

  /** Waits for the earlier requests of this process to finish, and takes no lock. */
  async awaitTurn(signal: AbortSignal | undefined): Promise<void> {
    if ((this.#queue ?? this.#join())[0] === this) return;
    this.#ready = true;
    await this.#wait(signal, async () => {});
    this.#ready = false;
    LockRequest.#advance(this.#queue!);
  }

  /** Leaves the queue, after any lease has been released. A later `acquire` queues anew. */
  leave(): void {
    const queue = this.#queue;
    if (!queue) return;
    this.#queue = undefined;
    this.#ready = this.#holds = false;
    this.#answer = undefined;
    clearTimeout(this.#patience);
    this.#patience = undefined;
    if (queue[0] === this) queue.shift();
    else queue.splice(queue.indexOf(this), 1);
    if (queue.length === 0) this.#queues.delete(this.#name);
    else LockRequest.#advance(queue);
    if (--openRequests === 0) disableSoon();
  }

  async #ask(
    { onLost = () => {}, reads }: WaitOptions,
    onNext?: () => void,
  ): Promise<Lease | undefined> {
    const own = reads?.filter(({ group }) => group === this.id.group);
    return await this.#store.tryLock(this.id, onLost, { reads: own, onNext });
  }

  /** Waits for another process's lock, and meanwhile watches for a deadlock on the queue's behalf. */
  async #poll(options: WaitOptions): Promise<Lease> {
    const queue = this.#queue!;
    const watch = new DeadlockWatch(this.#store, this.id, () =>
      queue.map((request) => request.#asWaiter()),
    );
    try {
      return await pollLock((onNext) => {
        this.#throwIfStopped(options.signal);
        return this.#ask(options, onNext);
      });
    } finally {
      watch.stop();
    }
  }

  #asWaiter(): Waiter {
    return {
      holds: this.#blocks.filter((request) => request.#holds).map(({ id }) => id),
      giveUp: () => {
        this.#deadlocked = true;
        this.#wake?.();
      },
    };
  }

  #throwIfStopped(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.#deadlocked) throw this.#deadlock();
  }

  #join(): LockRequest[] {
    let queue = this.#queues.get(this.#name);
    if (queue) queue.push(this);
    else this.#queues.set(this.#name, (queue = [this]));
    openRequests++;
    return (this.#queue = queue);
  }

  /** Waits to be first in the queue and then for `rest`, unless that would be a deadlock. */
  async #wait<T>(signal: AbortSignal | undefined, rest: () => Promise<T>): Promise<T> {
    const blocks: LockRequest[] = [];
    for (let link = nesting.getStore(); link; link = link.outer)
      if (link.request !== this && link.request.#queue) blocks.push(link.request);
    if (blocks.length > 0) this.#refuseDeadlock(blocks);
    this.#blocks = blocks;
    try {
      if (this.#queue![0] !== this) await this.#turn(signal);
      this.#throwIfStopped(signal);
      return await rest();
    } finally {
      this.#blocks = [];
      this.#deadlocked = false;
    }
  }

  /** Follows who would be waiting for this request. None of them may be ahead of it. */
  #refuseDeadlock(blocks: readonly LockRequest[]): void {
    const queue = this.#queue!;
    const blocked = new Set(blocks);
    for (const request of blocked) {
      const theirs = request.#queue;
      if (theirs === queue && queue.indexOf(request) < queue.indexOf(this)) {
        if (request.#ready) throw this.#deadlock();
        // It only keeps a place, so it can step aside.
        request.leave();
      } else if (theirs) {
        for (const later of theirs.slice(theirs.indexOf(request) + 1))
          for (const outer of later.#blocks) blocked.add(outer);
      }
    }
  }

  #deadlock(): Deadlock {
    return new Deadlock(
      `The ${this.id.kind} lock is held by code that waits for the code that asks for it.`,
    );
  }

  #turn(signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#wake = undefined;
        stopWatching?.();
        resolve();
      };
      const stopWatching = signal && onAbort(signal, wake);
      this.#wake = wake;
      LockRequest.#advance(this.#queue!);
    });
  }

  static #advance(queue: LockRequest[]): void {
    const first = queue[0]!;
    if (first.#ready) first.#wake?.();
    // It may be stuck behind a later request, in a middleware's own queue.
    else if (queue.length > 1)
      first.#patience ??= setTimeout(() => {
        first.#patience = undefined;
        if (!first.#ready) first.leave();
      }, PATIENCE_MS);
  }
}

/** Before Node 24, async context slows every promise in the process, so it is off between locks. */
function disableSoon(): void {
  if (disableScheduled) return;
  disableScheduled = true;
  process.nextTick(() => {
    disableScheduled = false;
    if (openRequests === 0) nesting.disable();
  });
}
