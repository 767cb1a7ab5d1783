// Makes the changes that add an entry to a write, and passes each stored entry to `onEntry`.
//
// With `onEntry`, the same write lists the entry as due work. That is erased once it has been
// delivered, so a worker finds whatever a crash or a failing listener has left.
import {
  newEntry,
  storingEntry,
  toAuditEntry,
  type AuditEntry,
  type Draft,
  type EntryRecord,
} from '../audit/entries.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import type { Lineage } from '../effects/lineage.js';
import { within } from '../network/within.js';
import { whenSaved } from '../store/save.js';
import type { RecordChange, Store } from '../store/store.js';
import { awaitingDelivery } from './due.js';

/** The settings of the audit log. */
export interface AuditOptions {
  /**
   * Gets each entry once it is stored. No call waits for it. If it throws, or the process dies, a
   * worker passes the entry again.
   */
  onEntry?: ((entry: AuditEntry) => unknown) | undefined;
}

type Listener = NonNullable<AuditOptions['onEntry']>;

/** Deliveries within this time are ticked off in one write. */
const TICK_OFF_MS = 200;
const LISTENER_MS = 30_000;

export class AuditLog {
  readonly isOn: boolean;
  /** The logs of the managers that hand work to this one. That work is logged if theirs is. */
  readonly callers: Set<AuditLog> = new Set();
  readonly #onEntry: Listener | undefined;
  readonly #underWay = new Set<Promise<unknown>>();
  #delivered: RecordChange[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(
    setting: boolean | AuditOptions | undefined,
    private readonly store: Store,
    private readonly onFailure: (error: unknown) => void,
  ) {
    if (setting !== undefined && typeof setting !== 'boolean') {
      if (!isRecord(setting)) throw new ConfigError('`audit` must be true, false or { onEntry }.');
      checkOptions(setting, ['onEntry'], '`audit`');
      const { onEntry } = setting as AuditOptions;
      if (onEntry !== undefined && typeof onEntry !== 'function')
        throw new ConfigError('`audit.onEntry` must be a function: (entry) => ….');
      this.#onEntry = onEntry;
    }
    this.isOn = !!setting;
  }

  /** Whether a call with this place among jobs is logged. */
  covers(lineage: Lineage | undefined): boolean {
    return this.isOn || (!!lineage?.owner && this.callers.size > 0);
  }

  /**
   * The changes that add an entry to a write, or none if the log is off. Make that write with
   * store/save.ts, so that `onEntry` hears of it.
   */
  recording(draft: Draft, lineage?: Lineage): RecordChange[] {
    if (!this.covers(lineage)) return [];
    const entry = newEntry(draft, lineage?.owner && true);
    const changes = storingEntry(entry);
    if (this.listenersFor(entry).length === 0) return changes;
    const due = awaitingDelivery(entry);
    whenSaved(due, () => this.#track(this.deliver(entry).then(() => this.#tickOff(due))));
    return [...changes, due];
  }

  listenersFor({ isInner }: EntryRecord): Listener[] {
    const logs = [this, ...(isInner ? this.callers : [])];
    return [...new Set(logs.flatMap((log) => log.#onEntry ?? []))];
  }

  /** It rejects if a listener fails. */
  async deliver(entry: EntryRecord): Promise<void> {
    const tell = async (listener: Listener): Promise<unknown> => listener(toAuditEntry(entry));
    await within(LISTENER_MS, Promise.all(this.listenersFor(entry).map(tell)));
  }

  /** Waits for the deliveries under way, and stores that they were made. */
  async flush(): Promise<void> {
    await Promise.all(this.#underWay);
    this.#storeDelivered();
    await Promise.all(this.#underWay);
  }

  #tickOff(due: RecordChange): void {
    this.#delivered.push({ ...due, value: undefined });
    this.#timer ??= setTimeout(() => this.#storeDelivered(), TICK_OFF_MS).unref();
  }

  #storeDelivered(): void {
    const changes = this.#delivered;
    clearTimeout(this.#timer);
    [this.#delivered, this.#timer] = [[], undefined];
    if (changes.length > 0) this.#track((async () => this.store.write(changes, []))());
  }

  #track(work: Promise<unknown>): void {
    const ended = work.catch(this.onFailure).finally(() => this.#underWay.delete(ended));
    this.#underWay.add(ended);
  }
}
