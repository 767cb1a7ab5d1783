import { setImmediate, setTimeout } from 'node:timers/promises';

const WRITES_AT_ONCE = 256;
/** How long a transaction takes on more writes, and how long writing goes on without a rest. */
const STRETCH_MS = 20;
const REST_MS = 2;

/** Runs `work` in a transaction. Any wait for another process counts from `since`. */
type Transact = <T>(durable: boolean, work: () => T, since: number) => Promise<T>;

export interface WriteOptions {
  /** Whether it is on the disk when it ends. */
  readonly durable?: boolean;
  /** Whether it goes before the others that are waiting. */
  readonly urgent?: boolean;
}

interface Write extends WriteOptions {
  readonly work: () => unknown;
  readonly queuedAt: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * Makes the writes that are ready together in one transaction, so that they share one wait for the
 * disk. The event loop gets a turn between transactions.
 */
export class WriteQueue {
  readonly #transact: Transact;
  readonly #urgent: Write[] = [];
  readonly #others: Write[] = [];
  #draining: Promise<void> | undefined;
  #committedAt = 0;
  #writingMs = 0;

  constructor(transact: Transact) {
    this.#transact = transact;
  }

  /** `work` may be undone and run again, so it must change nothing but the database. */
  add<T>(options: WriteOptions, work: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const write = { ...options, work, queuedAt: performance.now(), resolve, reject };
      (options.urgent ? this.#urgent : this.#others).push(write);
      this.#draining ??= this.#drain();
    });
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    let batch: Write[] = [];
    while (batch.length + this.#urgent.length + this.#others.length > 0) {
      await this.#giveWay();
      for (const waiting of [this.#urgent, this.#others])
        batch.push(...waiting.splice(0, WRITES_AT_ONCE - batch.length));
      batch = await this.#commit(batch);
    }
    this.#draining = undefined;
  }

  /** Gives the writes for which there was no time. */
  async #commit(batch: readonly Write[]): Promise<Write[]> {
    let startedAt = 0;
    const work = (): unknown[] => {
      startedAt = performance.now();
      const results: unknown[] = [];
      do results.push(batch[results.length]!.work());
      while (results.length < batch.length && performance.now() - startedAt < STRETCH_MS);
      return results;
    };
    try {
      const durable = batch.some((write) => write.durable);
      const since = Math.max(batch[0]!.queuedAt, this.#committedAt);
      const results = await this.#transact(durable, work, since);
      this.#committedAt = performance.now();
      this.#writingMs += this.#committedAt - startedAt;
      results.forEach((result, index) => batch[index]!.resolve(result));
      return batch.slice(results.length);
    } catch (error) {
      if (batch.length === 1) batch[0]!.reject(error);
      else await this.#commitEach(batch);
      return [];
    }
  }

  /** A failure undoes the whole transaction, and a full disk doesn't even say whose it was. */
  async #commitEach(batch: readonly Write[]): Promise<void> {
    for (const write of batch) {
      await this.#giveWay();
      await this.#commit([write]);
    }
  }

  /** SQLite has no queue for writers, so another process can only get in during a gap. */
  #giveWay(): Promise<void> {
    if (this.#writingMs < STRETCH_MS) return setImmediate();
    this.#writingMs = 0;
    return setTimeout(REST_MS);
  }
}
