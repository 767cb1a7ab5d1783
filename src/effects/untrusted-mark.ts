// The mark of a session that has read untrusted text. It is one of the conversation's records, so
// every release's `prune` and `deleteSession` erase it with the conversation, and never before.
import { sessionGroup, type Scope } from '../core/scope.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import { namingSession } from '../store/session-names.js';
import type { RecordChange, RecordId, Store } from '../store/store.js';

export interface UntrustedMark {
  /** The tools that returned such text. Text that the application brought in has none. */
  readonly sources: readonly string[];
  /** The model's replies that were under way when the mark was made, and so owe nothing to the text. */
  readonly replies: readonly string[];
}

/** Where a mark is kept: a session's group, or that of a job's `once` key. */
export interface MarkPlace {
  readonly store: Store;
  readonly group: string;
  /** Set for a session, which `erase` must find even if it holds nothing else. */
  readonly scope?: Scope | undefined;
}

export function placeOfSession(store: Store, scope: Scope): MarkPlace {
  return { store, group: sessionGroup(scope), scope };
}

export const BROUGHT_IN: UntrustedMark = { sources: [], replies: [] };

export const untrustedId = (group: string): RecordId => ({
  kind: 'conversation',
  group,
  key: 'untrusted',
});

export async function readUntrusted({
  store,
  group,
}: MarkPlace): Promise<UntrustedMark | undefined> {
  return fromRecord<UntrustedMark>(await store.read(untrustedId(group)));
}

export function markingUntrusted(group: string, mark: UntrustedMark | undefined): RecordChange {
  return { ...untrustedId(group), value: mark && toJobRecord(mark) };
}

/** A mark only gains sources. Its replies stay those of the first text, since later ones may have read that. */
export async function markUntrusted(place: MarkPlace, added: UntrustedMark): Promise<void> {
  const { store, group, scope } = place;
  const found = await readUntrusted(place);
  if (found && added.sources.every((source) => found.sources.includes(source))) return;
  await withLock(store, untrustedId(group), async (lease) => {
    const { sources, replies } = (await readUntrusted(place)) ?? added;
    const mark = { sources: [...new Set([...sources, ...added.sources])], replies };
    const naming = scope ? namingSession(group, scope) : [];
    await store.write([markingUntrusted(group, mark), ...naming], [lease]);
  });
}
