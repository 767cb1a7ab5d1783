import type { RecordKind, Store, StoredRecord } from './store.js';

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
