import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import type { Replica } from './replica.js';

export const REPLICAS = 4;
export const LEASE_MS = 1000;

// The seed fixes the calls and the faults. How they interleave is up to the operating system.
export const SEED = Number(process.env.SOAK_SEED ?? 1);

export const upTo = (count: number): fc.Arbitrary<number> => fc.noBias(fc.nat(count - 1));

/** Processes that get killed, replaced and paused, one fault at a time each. */
export class Fleet {
  kills = 0;
  pauses = 0;
  readonly #slots: Promise<Replica>[];
  readonly #start: (slot: number) => Promise<Replica>;

  constructor(start: (slot: number) => Promise<Replica>) {
    this.#start = start;
    this.#slots = Array.from({ length: REPLICAS }, (_, slot) => start(slot));
  }

  at(slot: number): Promise<Replica> {
    return this.#slots[slot]!;
  }

  kill(slot: number, afterMs: number): void {
    this.kills++;
    this.#slots[slot] = this.at(slot).then(async (replica) => {
      await sleep(afterMs);
      await replica.kill();
      return this.#start(slot);
    });
  }

  pause(slot: number, afterMs: number): void {
    this.pauses++;
    this.#slots[slot] = this.at(slot).then(async (replica) => {
      await sleep(afterMs);
      replica.signal('SIGSTOP');
      await sleep(LEASE_MS * 1.3);
      replica.signal('SIGCONT');
      return replica;
    });
  }

  async settled(): Promise<void> {
    await Promise.all(this.#slots);
  }
}
