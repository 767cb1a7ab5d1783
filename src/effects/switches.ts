// The tools that are switched off. They are one record, so that one read tells a replica of them all.
// It is a claim, which no release's `prune` erases.
import { fromRecord, toJobRecord } from '../store/records.js';
import type { RecordChange, RecordId, Store } from '../store/store.js';

export interface Switch {
  readonly tool: string;
  readonly at: number;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

export const SWITCHES: RecordId = { kind: 'claim', group: 'switches', key: 'disabled' };

/** No call goes by a copy that is older than this, unless the store fails to answer. */
export const OBEYED_WITHIN_MS = 2000;
const READ_EVERY_MS = 1000;
/** How long a call waits for a read. */
const PATIENCE_MS = 500;

export function storingSwitches(switches: readonly Switch[]): RecordChange {
  return { ...SWITCHES, value: switches.length > 0 ? toJobRecord({ switches }) : undefined };
}

const copies = new WeakMap<Store, Switches>();

/** This process's copy of a store's switches. Calls keep it fresh, so an idle process reads nothing. */
export class Switches {
  #disabled: ReadonlySet<string> = new Set();
  #askedAt = -Infinity;
  #knownAt = -Infinity;
  /** Numbers what is learnt, since a slow read may answer after a later one. */
  #asked = 0;
  #known = 0;
  /** The latest read, for as long as it is worth waiting for, and the calls' wait for it. */
  #reading: Promise<unknown> | undefined;
  #waiting: Promise<void> | undefined;

  private constructor(
    private readonly store: Store,
    private readonly isPrivate: boolean,
  ) {}

  /** The managers of one store share a copy. That of a private store, which nobody else can write, never gets old. */
  static of(store: Store, isPrivate: boolean): Switches {
    if (!copies.has(store)) copies.set(store, new Switches(store, isPrivate));
    return copies.get(store)!;
  }

  get areAllOn(): boolean {
    return this.#disabled.size === 0;
  }

  isOff(tool: string): boolean {
    return this.#disabled.has(tool);
  }

  /** Returns a promise only where the copy is too old to go by. That never rejects, and never takes long. */
  refresh(): Promise<void> | undefined {
    if (this.isPrivate) return undefined;
    const now = performance.now();
    const sinceAsked = Math.abs(now - this.#askedAt);
    if (sinceAsked >= READ_EVERY_MS) {
      // Calls that follow each other closely don't wait for a store that has just let them down.
      const isFailing = this.#known < this.#asked && sinceAsked < OBEYED_WITHIN_MS;
      const reading = this.read().catch(() => {});
      this.#reading = isFailing ? undefined : reading;
    }
    if (!this.#reading || Math.abs(now - this.#knownAt) < OBEYED_WITHIN_MS) return undefined;
    return (this.#waiting ??= this.#waitFor(this.#reading));
  }

  async read(): Promise<readonly Switch[]> {
    const learn = this.#asking();
    const stored = fromRecord<{ switches: Switch[] }>(await this.store.read(SWITCHES));
    learn(stored?.switches ?? []);
    return stored?.switches ?? [];
  }

  /** Takes in what this process has just stored. */
  set(switches: readonly Switch[]): void {
    this.#asking()(switches);
  }

  #asking(): (switches: readonly Switch[]) => void {
    const number = ++this.#asked;
    const askedAt = (this.#askedAt = performance.now());
    return (switches) => {
      if (number < this.#known) return;
      this.#known = number;
      this.#knownAt = askedAt;
      this.#disabled = new Set(switches.map(({ tool }) => tool));
    };
  }

  async #waitFor(reading: Promise<unknown>): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const patience = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
    await Promise.race([reading, patience]);
    clearTimeout(timer);
    this.#waiting = undefined;
    if (this.#reading === reading) this.#reading = undefined;
  }
}
