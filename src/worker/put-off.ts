import type { Entry } from '../jobs/due.js';
import type { Visited } from './visit.js';

/** The first and the longest wait, by what the last visit found. */
const WAITS = {
  worked: [500, 60_000],
  cleared: [500, 500],
  // An event may have just missed a pass. Work that has started is only checked for a dead process.
  busy: [200, 900],
  running: [900, 4000],
  'not ours': [10_000, 300_000],
  failed: [1000, 60_000],
} as const;

/** The entries that this process has visited, and that are still listed. Other workers wait for none of this. */
export class PutOff {
  readonly #waits = new Map<string, { until: number; why: string; times: number }>();

  has({ id }: Entry): boolean {
    return (this.#waits.get(id.key)?.until ?? 0) > Date.now();
  }

  add({ id, cause, after }: Entry, visited: Visited | 'failed'): void {
    if (typeof visited === 'number')
      return void this.#waits.set(id.key, { until: visited, why: 'later', times: 0 });
    const isRunning = visited === 'busy' && (cause === 'started' || cause === 'try' || after);
    const why = isRunning ? 'running' : visited;
    const last = this.#waits.get(id.key);
    // The entry of work that has started has the same key each time.
    const times = last?.why === why && !(why === 'worked' && cause === 'started') ? last.times : 0;
    const [first, longest] = WAITS[why];
    const until = Date.now() + Math.min(first * 2 ** times, longest);
    this.#waits.set(id.key, { until, why, times: times + 1 });
  }

  /** Puts off the entry of work that has started, the first time that it is seen. */
  ifJustStarted(entry: Entry): boolean {
    const hasStarted = entry.cause === 'started' || entry.work.type === 'entry';
    const isNew = hasStarted && !this.#waits.has(entry.id.key);
    if (isNew) this.add(entry, Date.now());
    return isNew;
  }

  keepOnly(keys: ReadonlySet<string>): void {
    for (const key of this.#waits.keys()) if (!keys.has(key)) this.#waits.delete(key);
  }

  clear(): void {
    this.#waits.clear();
  }
}
