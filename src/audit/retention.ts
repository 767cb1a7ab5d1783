// The two ways in which stored entries change: they grow too old, or their user is erased.
import type { Principal } from '../core/scope.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordChange, Store } from '../store/store.js';
import { storingEntry, type EntryRecord } from './entries.js';
import { entriesWith, spanOf } from './query.js';

const PER_WRITE = 200;
/** What stands in `by` where the user had decided their own request. */
const ERASED = '[erased]';

export async function pruneEntries(store: Store, olderThanMs: number): Promise<void> {
  const span = spanOf({ until: new Date(Math.max(Date.now() - olderThanMs, 0)) });
  for await (const page of entriesWith(store, {}, span, PER_WRITE))
    await saveAny(
      store,
      page.flatMap((entry) => storingEntry(entry, true)),
    );
}

/** Takes a user out of their entries. Those keep the event, the tool, the time and who else decided. */
export async function blankEntries(store: Store, { id, tenant }: Principal): Promise<void> {
  for await (const page of entriesWith(store, { asker: id, tenant }, spanOf({}), PER_WRITE))
    await saveAny(store, page.filter((entry) => entry.tenant === tenant).flatMap(blanking));
}

function blanking(entry: EntryRecord): RecordChange[] {
  const { id, at, event, tool, asker, tenant, happened, isInner } = entry;
  const by = entry.by === asker ? ERASED : entry.by;
  const kept = storingEntry({ id, at, event, tool, by, tenant, happened, isInner });
  const dropped = storingEntry(entry, true).filter(({ key }) =>
    kept.every((one) => one.key !== key),
  );
  return [...kept, ...dropped];
}

async function saveAny(store: Store, changes: readonly RecordChange[]): Promise<void> {
  if (changes.length > 0) await saveOrThrow(store, changes, []);
}
