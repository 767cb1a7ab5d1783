// The mark of a session that has read untrusted text. It must last as long as the text does. So it is one of
// the records of an agent's conversation, and is pruned with that. Where the application keeps the messages,
// it is a claim in a group of its own, which only `deleteSession` erases.
import { DEFAULT_SESSION, sessionGroup, type Scope } from '../core/scope.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import { lastingGroup, namingSession } from '../store/session-names.js';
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
  /** Set for a session. */
  readonly scope?: Scope | undefined;
  /** Set where the caller is about to store a conversation in the session. */
  readonly hasConversation?: true | undefined;
}

export function placeOfSession(store: Store, scope: Scope): MarkPlace {
  return { store, group: sessionGroup(scope), scope };
}

export function placeOfConversation(store: Store, scope: Scope): MarkPlace {
  return { ...placeOfSession(store, scope), hasConversation: true };
}

export const BROUGHT_IN: UntrustedMark = { sources: [], replies: [] };

const KEY = 'untrusted';
const ownId = (group: string): RecordId => ({ kind: 'conversation', group, key: KEY });
const lastingId = (scope: Scope): RecordId => ({
  kind: 'claim',
  group: lastingGroup(scope),
  key: KEY,
});

/** The records of which one may hold a place's mark. */
export function markIds({ group, scope }: MarkPlace): RecordId[] {
  return scope ? [ownId(group), lastingId(scope)] : [ownId(group)];
}

export async function readUntrusted(place: MarkPlace): Promise<UntrustedMark | undefined> {
  return (await findMark(place))?.mark;
}

export function markingUntrusted(group: string, mark: UntrustedMark | undefined): RecordChange {
  return { ...ownId(group), value: mark && toJobRecord(mark) };
}

/** A mark only gains sources. Its replies stay those of the first text, since later ones may have read that. */
export async function markUntrusted(place: MarkPlace, added: UntrustedMark): Promise<void> {
  const { store, group, scope } = place;
  const known = await readUntrusted(place);
  if (known && added.sources.every((source) => known.sources.includes(source))) return;
  await withLock(store, ownId(group), async (lease) => {
    const found = await findMark(place);
    const { sources, replies } = found?.mark ?? added;
    const mark = { sources: [...new Set([...sources, ...added.sources])], replies };
    const id = found?.id ?? (await newId(place));
    // `erase` must find the session, even if it holds nothing else.
    const changes =
      id.kind === 'claim'
        ? [{ ...id, value: toJobRecord({ ...mark, session: scope!.session ?? DEFAULT_SESSION }) }]
        : [markingUntrusted(group, mark), ...(scope ? namingSession(group, scope) : [])];
    await store.write(changes, [lease]);
  });
}

async function findMark(
  place: MarkPlace,
): Promise<{ id: RecordId; mark: UntrustedMark } | undefined> {
  const ids = markIds(place);
  const records = await Promise.all(ids.map((id) => place.store.read(id)));
  const at = records.findIndex((record) => record !== undefined);
  return at < 0 ? undefined : { id: ids[at]!, mark: fromRecord<UntrustedMark>(records[at]!) };
}

async function newId({ store, group, scope, hasConversation }: MarkPlace): Promise<RecordId> {
  const firstTurn = { ...ownId(group), key: '0' };
  return !scope || hasConversation || (await store.read(firstTurn))
    ? ownId(group)
    : lastingId(scope);
}
