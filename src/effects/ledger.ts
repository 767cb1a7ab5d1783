// What a budget has spent lately. It is one small record, however many calls there were.
import { digest } from '../core/crypto.js';
import { withLocks } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, RecordChange, RecordId, Store } from '../store/store.js';

/** Past this many entries, the nearest two in time are merged. */
const MOST_ENTRIES = 128;
const KEY = 'ledger';

/** An amount that a call takes from one ledger. */
export interface Charge {
  readonly group: string;
  readonly amount: number;
  readonly windowMs: number;
}

/** Charges as they were made, for giving back. */
export interface Charged {
  readonly charges: readonly Charge[];
  readonly at: number;
}

export const NO_CHARGES: Charged = { charges: [], at: 0 };

/** An amount that was spent between two times. It counts until a window after the last. */
type Entry = readonly [first: number, last: number, amount: number];

interface LedgerRecord {
  windowMs: number;
  entries: readonly Entry[];
}

/** The group of one ledger. It is part of the stored format. */
export function ledgerGroup(
  tenant: string | undefined,
  name: string,
  per: string | undefined,
): string {
  return `budget:${digest(JSON.stringify([tenant ?? null, name, per ?? null]))}`;
}

// A store never prunes a claim, so that kind lets a ledger outlive `prune`.
const ledgerId = (group: string): RecordId => ({ kind: 'claim', group, key: KEY });

/** The locks to hold while changing these charges' ledgers. */
export function ledgerLocks(charges: readonly Charge[]): RecordId[] {
  return charges
    .map(({ group }) => group)
    .sort()
    .map(ledgerId);
}

/** One ledger as it was read, for one charge. */
export class Ledger<Asked extends Charge = Charge> {
  readonly charge: Asked;
  readonly #entries: readonly Entry[];

  private constructor(charge: Asked, entries: readonly Entry[]) {
    this.charge = charge;
    this.#entries = entries;
  }

  static readAll<Asked extends Charge>(
    store: Store,
    charges: readonly Asked[],
  ): Promise<Ledger<Asked>[]> {
    return Promise.all(
      charges.map(async (charge) => {
        const record = fromRecord<LedgerRecord>(await store.read(ledgerId(charge.group)));
        const cutoff = Date.now() - charge.windowMs;
        return new Ledger(
          charge,
          (record?.entries ?? []).filter(([, last]) => last > cutoff),
        );
      }),
    );
  }

  /** When the charge will fit: `undefined` if it does now, and `Infinity` if it never will. */
  roomAt(limit: number): number | undefined {
    const { amount, windowMs } = this.charge;
    if (amount === 0) return undefined;
    if (amount > limit) return Infinity;
    let total = amount;
    for (const [, last, spent] of this.#entries.toReversed()) {
      // Rounded, so that 0.1 and 0.2 fit in 0.3.
      total += spent;
      if (total > limit && Number(total.toPrecision(15)) > limit) return last + windowMs;
    }
    return undefined;
  }

  charging(at: number): RecordChange {
    const entries = [...this.#entries, [at, at, this.charge.amount] as const].sort(
      (a, b) => a[1] - b[1],
    );
    if (entries.length > MOST_ENTRIES) mergeNearest(entries);
    return this.#saving(entries);
  }

  givingBack(at: number): RecordChange {
    let owed = this.charge.amount;
    const entries = this.#entries.map(([first, last, spent]): Entry => {
      const back = first <= at && at <= last ? Math.min(owed, spent) : 0;
      owed -= back;
      return [first, last, spent - back];
    });
    return this.#saving(entries);
  }

  unchanged(): RecordChange {
    return this.#saving(this.#entries);
  }

  #saving(all: readonly Entry[]): RecordChange {
    const { group, windowMs } = this.charge;
    const entries = all.filter(([, , spent]) => spent > 0);
    const value = entries.length > 0 ? toRecord<LedgerRecord>({ windowMs, entries }) : undefined;
    return { ...ledgerId(group), value };
  }
}

/** Makes `changes` and gives the charges back, in one write. */
export async function giveBack(
  store: Store,
  { charges, at }: Charged,
  changes: readonly RecordChange[],
  leases: readonly Lease[],
  isLost?: () => boolean,
): Promise<void> {
  await withLocks(store, ledgerLocks(charges), async (held) => {
    const refunds = (await Ledger.readAll(store, charges)).map((ledger) => ledger.givingBack(at));
    await saveOrThrow(store, [...changes, ...refunds], [...leases, ...held], isLost);
  });
}

/** Erases the ledgers whose every entry has left its window. */
export async function pruneLedgers(store: Store): Promise<void> {
  for (const { group, value } of await store.list({ kind: 'claim', key: KEY })) {
    const isSpent = ({ windowMs, entries }: LedgerRecord): boolean =>
      entries.every(([, last]) => last + windowMs <= Date.now());
    if (!isSpent(fromRecord<LedgerRecord>(value))) continue;
    const id = ledgerId(group);
    await withLocks(store, [id], async (leases) => {
      const now = fromRecord<LedgerRecord>(await store.read(id));
      if (now && isSpent(now)) await store.write([{ ...id, value: undefined }], leases);
    });
  }
}

/** The earlier amount then counts for a little longer, so the limit is never exceeded. */
function mergeNearest(entries: Entry[]): void {
  const span = (index: number): number => entries[index + 1]![1] - entries[index]![0];
  let nearest = 0;
  for (let index = 1; index < entries.length - 1; index++)
    if (span(index) < span(nearest)) nearest = index;
  const [a, b] = entries.slice(nearest, nearest + 2) as [Entry, Entry];
  entries.splice(nearest, 2, [Math.min(a[0], b[0]), b[1], a[2] + b[2]]);
}
