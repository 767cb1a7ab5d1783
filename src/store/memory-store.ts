import type { Json } from '../core/types.js';
import { LeaseLost } from './lease-lost.js';
import { SortedKeys } from './sorted-keys.js';
import type {
  Lease,
  Pruned,
  RecordChange,
  RecordId,
  RecordKind,
  RecordQuery,
  Store,
  StoredRecord,
} from './store.js';

interface Group {
  readonly records: Map<RecordKind, Map<string, Json>>;
  readonly leases: MemoryLease[];
  writtenAt: number;
}

interface MemoryLease extends Lease {
  readonly id: RecordId;
}

/** The default store. It lasts as long as the process, and managers can share one. */
export class MemoryStore implements Store {
  readonly #groups = new Map<string, Group>();
  /** By kind and key, the groups that have such a record, so that a list looks at no others. */
  readonly #index = new Map<RecordKind, Map<string, Set<string>>>();
  /** The same keys in order, from the first time that a range of that kind is listed. */
  readonly #sorted = new Map<RecordKind, SortedKeys>();

  async tryLock(id: RecordId, _onLost?: () => void): Promise<Lease | undefined> {
    const group = this.#open(id.group);
    const { leases } = group;
    if (leases.some((held) => held.id.kind === id.kind && held.id.key === id.key)) return undefined;
    const lease: MemoryLease = {
      id,
      release: async () => {
        const index = leases.indexOf(lease);
        if (index < 0) return;
        leases[index] = leases[leases.length - 1]!;
        leases.pop();
        this.#dropIfEmpty(id.group, group);
      },
    };
    leases.push(lease);
    return lease;
  }

  async read({ kind, group, key }: RecordId): Promise<Json | undefined> {
    return this.#groups.get(group)?.records.get(kind)?.get(key);
  }

  async list(query: RecordQuery): Promise<StoredRecord[]> {
    const { kind, group, key, keyAfter, keyBefore, limit } = query;
    const found: StoredRecord[] = [];
    const index = this.#index.get(kind);
    const byKey = group === undefined ? index : this.#groups.get(group)?.records.get(kind);
    const isInOrder = keyAfter !== undefined && group === undefined && key === undefined;
    const all = key === undefined ? (byKey?.keys() ?? []) : [key];
    const sorted = isInOrder && entryOf(this.#sorted, kind, () => new SortedKeys(all));
    for (const eachKey of sorted ? sorted.from(keyAfter) : all) {
      const isPast = keyBefore !== undefined && eachKey >= keyBefore;
      if (sorted && (isPast || found.length >= (limit ?? Infinity))) break;
      if (isPast || (keyAfter !== undefined && eachKey <= keyAfter)) continue;
      for (const eachGroup of group === undefined ? (index?.get(eachKey) ?? []) : [group]) {
        const value = this.#groups.get(eachGroup)?.records.get(kind)?.get(eachKey);
        if (value !== undefined) found.push({ kind, group: eachGroup, key: eachKey, value });
      }
    }
    if (limit === undefined) return found;
    return found.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit);
  }

  async write(changes: readonly RecordChange[], leases: readonly Lease[]): Promise<void> {
    for (const lease of leases as readonly MemoryLease[]) {
      if (!this.#groups.get(lease.id.group)?.leases.includes(lease)) {
        throw new LeaseLost('The lease is no longer held, so nothing was written.');
      }
    }
    for (const change of changes) {
      if (change.value === undefined) this.#erase(change);
      else this.#put(change, change.value);
    }
  }

  async prune(olderThanMs: number): Promise<Pruned> {
    const pruned: Pruned = { sessions: 0, receipts: 0 };
    const cutoff = Date.now() - olderThanMs;
    for (const [name, { records, leases, writtenAt }] of this.#groups) {
      if (writtenAt > cutoff || leases.length > 0 || records.has('claim')) continue;
      pruned[records.has('receipt') ? 'receipts' : 'sessions']++;
      for (const [kind, values] of records) {
        for (const key of values.keys()) this.#erase({ kind, group: name, key });
      }
    }
    return pruned;
  }

  #put({ kind, group: name, key }: RecordId, value: Json): void {
    const group = this.#open(name);
    const records = entryOf(group.records, kind, () => new Map());
    if (!records.has(key)) {
      const byKey = entryOf(this.#index, kind, () => new Map());
      if (!byKey.has(key)) this.#sorted.get(kind)?.add(key);
      entryOf(byKey, key, () => new Set()).add(name);
    }
    records.set(key, value);
    group.writtenAt = Date.now();
  }

  #erase({ kind, group: name, key }: RecordId): void {
    const group = this.#groups.get(name);
    const records = group?.records.get(kind);
    if (!group || !records?.delete(key)) return;
    if (records.size === 0) group.records.delete(kind);
    this.#dropIfEmpty(name, group);
    const byKey = this.#index.get(kind)!;
    const groups = byKey.get(key)!;
    groups.delete(name);
    // Every `once` key has the empty one, and V8 slows down on a key that keeps leaving a large Map.
    if (groups.size > 0 || key === '') return;
    byKey.delete(key);
    this.#sorted.get(kind)?.delete(key);
  }

  #open(name: string): Group {
    return entryOf(this.#groups, name, () => ({ records: new Map(), leases: [], writtenAt: 0 }));
  }

  #dropIfEmpty(name: string, group: Group): void {
    if (group.records.size === 0 && group.leases.length === 0) this.#groups.delete(name);
  }
}

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
