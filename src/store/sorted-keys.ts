const LONGEST_RUN = 1024;

/** Distinct strings in order. They are kept in short runs, so that adding one moves few others. */
export class SortedKeys {
  /** None is empty. */
  readonly #runs: string[][] = [];

  constructor(keys: Iterable<string>) {
    for (const key of [...keys].sort()) this.add(key);
  }

  add(key: string): void {
    const place = Math.min(this.#runFor(key), this.#runs.length - 1);
    const run = this.#runs[place];
    if (!run) return void this.#runs.push([key]);
    run.splice(placeIn(run, key), 0, key);
    if (run.length > LONGEST_RUN) this.#runs.splice(place + 1, 0, run.splice(LONGEST_RUN / 2));
  }

  /** The key must be there. */
  delete(key: string): void {
    const place = this.#runFor(key);
    const run = this.#runs[place]!;
    run.splice(placeIn(run, key), 1);
    if (run.length === 0) this.#runs.splice(place, 1);
  }

  /** That key, if it is there, and all the later ones. */
  *from(key: string): Generator<string> {
    for (let place = this.#runFor(key); place < this.#runs.length; place++) {
      const run = this.#runs[place]!;
      yield* run.slice(placeIn(run, key));
    }
  }

  #runFor(key: string): number {
    return firstWhere(this.#runs, (run) => run.at(-1)! >= key);
  }
}

function placeIn(run: readonly string[], key: string): number {
  return firstWhere(run, (other) => other >= key);
}

/** A binary search. It returns the length if no item passes. */
function firstWhere<Item>(items: readonly Item[], passes: (item: Item) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}
