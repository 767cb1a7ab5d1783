import type { RecordKind, RecordQuery, Store, StoredRecord } from './store.js';

/** The records of one kind whose keys sort between two bounds, which are left out. */
export interface KeyRange {
  readonly kind: RecordKind;
  readonly keyAfter: string;
  readonly keyBefore: string;
}

/** The records with the lowest keys, in order: `limit` of them, or all from a store that ignores it. */
export async function listRange(
  store: Store,
  range: KeyRange,
  limit: number,
): Promise<{ records: StoredRecord[]; hasMore: boolean }> {
  const found = await store.list({ ...range, limit });
  // A store may have ignored all but the kind.
  const records = found
    .filter(({ key }) => key > range.keyAfter && key < range.keyBefore)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  return { records, hasMore: found.length === limit && records.length > 0 };
}

/** The records whose groups start with a prefix. */
export async function listGroups(
  store: Store,
  query: Pick<RecordQuery, 'kind' | 'key'>,
  groupPrefix: string,
): Promise<StoredRecord[]> {
  const found = await store.list({ ...query, groupPrefix });
  // A store may have ignored the prefix.
  return found.filter(({ group }) => group.startsWith(groupPrefix));
}

/** The records whose groups are a prefix and then hex digits. They are read a sixteenth at a time. */
export async function* scanGroups(
  store: Store,
  query: Pick<RecordQuery, 'kind' | 'key'>,
  prefix: string,
): AsyncGenerator<StoredRecord> {
  for (const digit of '0123456789abcdef') {
    const found = await store.list({ ...query, groupPrefix: prefix + digit });
    yield* found.filter(({ group }) => group.startsWith(prefix));
    // A store that ignores the prefix has returned them all.
    if (found.some(({ group }) => !group.startsWith(prefix + digit))) return;
  }
}
