import type { Entry } from '../jobs/due.js';
import type { Lease } from '../store/store.js';

/** What came of a try that didn't throw. With `look again`, someone else got to the work first. */
export type Tried = 'done' | 'not ours' | 'look again' | 'try later';

/** Work that is due, and that this worker can do. */
export interface Task {
  /** For messages. */
  readonly name: string;
  readonly session: string;
  /** It grows as the work gets further. */
  readonly progress: number;
  /** How many failures in a row end the trying. */
  readonly mostFailures: number;
  /** A time at which another try is worth making, however many have failed. */
  readonly ripensAt?: number | undefined;
  run(): Promise<Tried>;
  /** Stores that no worker is to try again, under the work's lock. Returns what a person can do. */
  giveUp(why: string, lease: Lease): Promise<string>;
}

/** What a look at the work's records has found, under the work's lock. */
export type Found = Task | 'nothing to do' | 'not ours';

export function hasEvent(entries: readonly Entry[]): boolean {
  return entries.some(({ cause }) => cause === 'event' || cause === 'late');
}
