import type { Json } from '../core/types.js';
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
    const { kind } = query;
    const found: StoredRecord[] = [];
    for (const group of query.group === undefined ? this.#groups.keys() : [query.group]) {
      for (const [key, value] of this.#groups.get(group)?.records.get(kind) ?? []) {
        if (query.key === undefined || query.key === key) found.push({ kind, group, key, value });
      }
    }
    return found;
  }

  async write(changes: readonly RecordChange[], leases: readonly Lease[]): Promise<void> {
    for (const lease of leases as readonly MemoryLease[]) {
      if (!this.#groups.get(lease.id.group)?.leases.includes(lease)) {
        throw new Error('The lease is no longer held, so nothing was written.');
      }
    }
    for (const change of changes) this.#apply(change);
  }

  async prune(olderThanMs: number): Promise<Pruned> {
    const pruned: Pruned = { sessions: 0, receipts: 0 };
    const cutoff = Date.now() - olderThanMs;
    for (const [name, { records, leases, writtenAt }] of this.#groups) {
      if (writtenAt > cutoff || leases.length > 0 || records.has('claim')) continue;
      this.#groups.delete(name);
      pruned[records.has('receipt') ? 'receipts' : 'sessions']++;
    }
    return pruned;
  }

  #apply({ kind, group: name, key, value }: RecordChange): void {
    const group = this.#open(name);
    const records = group.records.get(kind);
    if (value === undefined) {
      records?.delete(key);
      if (records?.size === 0) group.records.delete(kind);
      this.#dropIfEmpty(name, group);
      return;
    }
    if (records) records.set(key, value);
    else group.records.set(kind, new Map([[key, value]]));
    group.writtenAt = Date.now();
  }

  #open(name: string): Group {
    let group = this.#groups.get(name);
    if (!group) this.#groups.set(name, (group = { records: new Map(), leases: [], writtenAt: 0 }));
    return group;
  }

  #dropIfEmpty(name: string, group: Group): void {
    if (group.records.size === 0 && group.leases.length === 0) this.#groups.delete(name);
  }
}
