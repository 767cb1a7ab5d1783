// What a budget has spent lately. It is one small record, however many calls there were.
//
// Ledgers go by name. Budgets that were given none may meet in one, so each marks its own entries.
import { isDeepStrictEqual } from 'node:util';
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
  readonly spender?: Spender | undefined;
}

/** Tells a budget that has no `name` from others, across replicas and deploys. */
export interface Spender {
  readonly level: string;
  readonly limit: number;
  readonly windowMs: number;
  readonly hasAmount: boolean;
  /** A digest of the names of its manager's tools. */
  readonly manager: string;
  /** For a budget in `defaults`, which only its manager's tools tell apart: the one that was called. */
  readonly tool?: string;
}

/** Charges as they were made, for giving back. */
export interface Charged {
  readonly charges: readonly Charge[];
  readonly at: number;
}

export const NO_CHARGES: Charged = { charges: [], at: 0 };

/** An amount that was spent between two times. It counts until a window after the last. */
type Entry = readonly [first: number, last: number, amount: number, spender: Spender | undefined];

interface LedgerRecord {
  windowMs: number;
  /** An entry's spender is a place in `spenders`. An earlier release drops that list when it writes. */
  entries: readonly (readonly [number, number, number, number?])[];
  spenders?: readonly Spender[];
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
  return [...new Set(charges.map(({ group }) => group))].sort().map(ledgerId);
}

/** One ledger as it was read, for one call's charges. */
export class Ledger<Asked extends Charge = Charge> {
  readonly #entries: readonly Entry[];
  readonly #windowMs: number;

  private constructor(
    readonly charges: readonly Asked[],
    record: LedgerRecord | undefined,
    private readonly hasTool: (name: string) => boolean,
  ) {
    const longest = Math.max(...charges.map(({ windowMs }) => windowMs));
    const now = Date.now();
    const entries = (record?.entries ?? []).map(([first, last, spent, place = -1]): Entry => [
      first,
      last,
      spent,
      record!.spenders?.[place],
    ]);
    this.#entries = entries.filter(
      ([, last, , spender]) => last + Math.max(longest, (spender ?? record!).windowMs) > now,
    );
    this.#windowMs = Math.max(
      longest,
      ...this.#entries.map(([, , , spender]) => (spender ?? record!).windowMs),
    );
  }

  /** `hasTool` says whether a tool is one of the charging manager's. */
  static readAll<Asked extends Charge>(
    store: Store,
    charges: readonly Asked[],
    hasTool: (name: string) => boolean = () => true,
  ): Promise<Ledger<Asked>[]> {
    return Promise.all(
      ledgerLocks(charges).map(async (id) => {
        const own = charges.filter(({ group }) => group === id.group);
        return new Ledger(own, fromRecord<LedgerRecord>(await store.read(id)), hasTool);
      }),
    );
  }

  /** When a charge will fit: `undefined` if it does now, and `Infinity` if it never will. */
  roomAt(charge: Asked, limit: number): number | undefined {
    const { amount, windowMs } = charge;
    if (amount === 0) return undefined;
    if (amount > limit) return Infinity;
    const cutoff = Date.now() - windowMs;
    let total = amount;
    for (const entry of this.#entries.toReversed()) {
      const [, last, spent] = entry;
      if (last <= cutoff || !this.#counts(entry, charge)) continue;
      // Rounded, so that 0.1 and 0.2 fit in 0.3.
      total += spent;
      if (total > limit && Number(total.toPrecision(15)) > limit) return last + windowMs;
    }
    return undefined;
  }

  charging(at: number): RecordChange {
    let entries = this.#entries;
    for (const charge of this.charges) {
      const { amount, spender } = charge;
      const isOwn = (entry: Entry): boolean =>
        !entry[3] === !spender && this.#counts(entry, charge);
      const added: Entry = [at, at, amount, spender];
      const own = [...entries.filter(isOwn), added].sort(byEnd);
      if (own.length > MOST_ENTRIES) mergeNearest(own);
      entries = [...entries.filter((entry) => !isOwn(entry)), ...own];
    }
    return this.#saving(entries.toSorted(byEnd));
  }

  givingBack(at: number): RecordChange {
    const entries = [...this.#entries];
    for (const charge of this.charges) {
      let owed = charge.amount;
      // Its own entry may have been merged with another tool's, or have lost its mark to an earlier release.
      for (const isExact of [true, false]) {
        for (const [index, entry] of entries.entries()) {
          const [first, last, spent, spender] = entry;
          const isOwn = isExact
            ? isDeepStrictEqual(spender, charge.spender)
            : this.#counts(entry, charge);
          const back = isOwn && first <= at && at <= last ? Math.min(owed, spent) : 0;
          owed -= back;
          entries[index] = [first, last, spent - back, spender];
        }
      }
    }
    return this.#saving(entries);
  }

  unchanged(): RecordChange {
    return this.#saving(this.#entries);
  }

  /** A deploy may change a budget's limit, its window or its manager's tools, and what was spent still counts. */
  #counts([, , , theirs]: Entry, { spender: ours }: Charge): boolean {
    if (!theirs || !ours) return true;
    return (
      theirs.level === ours.level &&
      theirs.hasAmount === ours.hasAmount &&
      (['limit', 'windowMs', 'manager'] as const).filter((term) => theirs[term] !== ours[term])
        .length <= 1 &&
      (theirs.tool === undefined || this.hasTool(theirs.tool))
    );
  }

  #saving(all: readonly Entry[]): RecordChange {
    const spenders: Spender[] = [];
    const entries = all
      .filter(([, , spent]) => spent > 0)
      .map(([first, last, spent, spender]): LedgerRecord['entries'][number] => {
        if (!spender) return [first, last, spent];
        const place = spenders.findIndex(
          (other) => other === spender || isDeepStrictEqual(other, spender),
        );
        return [first, last, spent, place < 0 ? spenders.push(spender) - 1 : place];
      });
    const record = { windowMs: this.#windowMs, entries, ...(spenders.length > 0 && { spenders }) };
    const value = entries.length > 0 ? toRecord<LedgerRecord>(record) : undefined;
    return { ...ledgerId(this.charges[0]!.group), value };
  }
}

function byEnd(a: Entry, b: Entry): number {
  return a[1] - b[1];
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
  entries.splice(nearest, 2, [Math.min(a[0], b[0]), b[1], a[2] + b[2], b[3]]);
}
