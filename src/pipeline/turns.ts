import { pause } from './deadline.js';

/** How long an earlier call that middleware holds back may hold up a later one. */
const PATIENCE_MS = 10_000;

interface Place {
  /** The state and the `lock` key that the call works on. */
  readonly uses: Promise<readonly string[]>;
  /** Whether it ended up waiting for a person, or behind a call that does. */
  readonly waits: Promise<boolean>;
  setUses(names: readonly string[]): void;
  setWaits(waits: boolean): void;
}

/** Lets each call of a batch find out whether an earlier one on its state or lock waits for a person. */
export class Turns {
  readonly #places = new Map<number, Place>();

  /** `positions` are those of the calls that have a state or a lock. */
  constructor(positions: readonly number[]) {
    for (const position of positions) {
      const place = {} as { -readonly [Key in keyof Place]: Place[Key] };
      place.uses = new Promise((resolve) => (place.setUses = resolve));
      place.waits = new Promise((resolve) => (place.setWaits = resolve));
      this.#places.set(position, place);
    }
  }

  declare(position: number, uses: readonly string[]): void {
    this.#places.get(position)?.setUses(uses);
  }

  /** Only the first answer for a call counts. */
  finish(position: number, waits: boolean): void {
    this.declare(position, []);
    this.#places.get(position)?.setWaits(waits);
  }

  async isBehind(position: number, uses: readonly string[]): Promise<boolean> {
    const done = new AbortController();
    const tooLate = pause(PATIENCE_MS, done.signal).then((): string[] => []);
    try {
      for (const [earlier, place] of this.#places) {
        if (earlier >= position) break;
        const theirs = await Promise.race([place.uses, tooLate]);
        if (theirs.some((name) => uses.includes(name)) && (await place.waits)) return true;
      }
      return false;
    } finally {
      done.abort();
    }
  }
}
