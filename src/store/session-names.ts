// Finds a user's sessions. A session's group spells out its user and its name, unless those are too
// long. Then the group is a digest, and a record in it has the name.
import { digest } from '../core/crypto.js';
import { tryParseJson } from '../core/json.js';
import { DEFAULT_SESSION, sessionGroup, type Principal, type Scope } from '../core/scope.js';
import { listGroups } from './ranges.js';
import { fromRecord, toJobRecord } from './records.js';
import type { RecordChange, RecordKind, Store } from './store.js';

const DIGESTED = 'session:';
const KINDS: RecordKind[] = ['state', 'conversation', 'approval', 'decision', 'claim'];

/** What a write of state or of a conversation must add, since those records don't name their session. */
export function namingSession(group: string, { session = DEFAULT_SESSION }: Scope): RecordChange[] {
  if (!group.startsWith(DIGESTED)) return [];
  return [{ kind: 'decision', group, key: 'session:name', value: toJobRecord({ session }) }];
}

/** What the groups of a user's sessions start with, apart from the digests. */
export function groupPrefixOf({ tenant, id }: Principal): string {
  return `${JSON.stringify([tenant ?? null, id]).slice(0, -1)},`;
}

/** The group for a claim of a session that `prune` must spare, while it erases the rest. The claim holds `session`. */
export function lastingGroup(scope: Scope): string {
  return lastingPrefixOf(scope.principal) + digest(sessionGroup(scope));
}

function lastingPrefixOf(principal: Principal | undefined): string {
  return `lasting:${digest(sessionGroup({ principal }))}:`;
}

export async function sessionNames(store: Store, principal: Principal): Promise<Set<string>> {
  const names = new Set<string>();
  for (const kind of KINDS)
    for (const { group } of await listGroups(store, { kind }, groupPrefixOf(principal)))
      names.add((tryParseJson(group) as string[])[2]!);
  for (const { value } of await listGroups(store, { kind: 'claim' }, lastingPrefixOf(principal)))
    names.add(fromRecord<{ session: string }>(value).session);
  // Requests and decisions have the name too, which is all that an earlier release left.
  for (const kind of ['approval', 'decision'] as const)
    for (const { group, value } of await listGroups(store, { kind }, DIGESTED)) {
      const { body } = value as { body?: (Scope & { request?: Scope }) | null };
      const session = (body?.request ?? body)?.session;
      if (session !== undefined && sessionGroup({ session, principal }) === group)
        names.add(session);
    }
  return names;
}
