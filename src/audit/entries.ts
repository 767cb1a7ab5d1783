// How the audit log is stored. Each entry has a group of its own. Its body is a claim, so no release's
// `prune` erases the group, and beside it is an empty record for each index that lists it.
//
// Ids sort newest first, and every key ends with the id. So each page is a range of keys.
import { digest, nodeCrypto } from '../core/crypto.js';
import { LATEST_DATE } from '../core/limits.js';
import type { Principal } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { principalOf } from '../effects/approval-records.js';
import { encodeValue } from '../effects/stored-values.js';
import { AUDIT_PREFIX } from '../store/ids.js';
import { fromRecord, toJobRecord } from '../store/records.js';
import type { RecordChange, RecordId, Store } from '../store/store.js';

/** What an entry of the audit log says has happened. */
export type AuditEvent =
  | 'requested'
  | 'approved'
  | 'denied'
  | 'expired'
  | 'started'
  | 'succeeded'
  | 'failed'
  | 'unknown'
  | 'reconciled'
  | 'undone'
  | 'disabled'
  | 'enabled'
  | 'erased';

/** One event in the audit log. */
export interface AuditEntry {
  /** Pass it as `before` for the next page. `onEntry` can tell a repeat by it. */
  id: string;
  at: Date;
  event: AuditEvent;
  /** Empty for an event that is about no tool. */
  tool: string;
  /** What the call is about: the tool's `subject`, or else its `lock` key. */
  subject?: string;
  /** Empty for an event that is about no call, and once its user has been erased. */
  session: string;
  /** Whom the call was made for. */
  principal: Principal | undefined;
  /** The validated arguments, with the tool's `mask` applied. */
  args: Record<string, unknown>;
  /** What the tool's check returned. */
  preview?: unknown;
  /** Who decided. */
  by?: string;
  reason?: string;
  /** The code of the call's error. */
  code?: string;
  approvalId?: string;
  /** The job at the root, where the call is a job or a job made it. */
  jobId?: string;
  /** The job's step that the event is about. */
  step?: string;
  /** For `reconciled`: whether the call had its effect. */
  happened?: boolean;
}

/** An entry that is yet to be stored. */
export interface Draft {
  readonly event: AuditEvent;
  readonly tool?: string | undefined;
  readonly subject?: string | undefined;
  readonly session?: string | undefined;
  readonly principal?: Principal | undefined;
  /** Whose staff may see an entry that has no principal. */
  readonly tenant?: string | undefined;
  readonly args?: Json | undefined;
  readonly preview?: Json | undefined;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  readonly code?: string | undefined;
  readonly approvalId?: string | undefined;
  readonly jobId?: string | undefined;
  readonly step?: string | undefined;
  readonly happened?: boolean | undefined;
}

export interface EntryRecord extends Omit<Draft, 'principal'> {
  readonly id: string;
  readonly at: number;
  readonly principal?: Json | undefined;
  /** The principal's id. */
  readonly asker?: string | undefined;
  /** Set where another manager had handed over the work. */
  readonly isInner?: boolean | undefined;
}

const INDEXED = ['tool', 'subject', 'asker', 'by', 'tenant'] as const;

/** The values that an entry can be looked up by. */
export type Facets = Pick<EntryRecord, (typeof INDEXED)[number]>;

/** The records of one kind whose keys are this prefix and an entry's id. */
export type Index = Pick<RecordId, 'kind'> & { readonly prefix: string };

export const BODIES: Index = { kind: 'claim', prefix: `${AUDIT_PREFIX}entry:` };
export const ENTRY_ID = /^[\da-z]{11}-[\da-z]{6}-[\da-f]{12}$/;

const SEQUENCES = 36 ** 6;
/** Orders the entries that one process makes within a millisecond. */
let sequence = 0;

/** What the ids of that time start with. */
export function idsAt(time: number): string {
  const whole = Math.min(Math.max(Math.floor(time), 0), LATEST_DATE);
  return (LATEST_DATE - whole).toString(36).padStart(11, '0');
}

export function newEntry({ principal, ...draft }: Draft, isInner?: boolean): EntryRecord {
  const at = Date.now();
  const place = (SEQUENCES - 1 - (sequence++ % SEQUENCES)).toString(36).padStart(6, '0');
  return {
    ...draft,
    id: `${idsAt(at)}-${place}-${nodeCrypto().randomUUID().slice(-12)}`,
    at,
    // Untyped code may give a number.
    by: draft.by ? `${draft.by}` : undefined,
    ...(principal && {
      principal: encodeValue(principal),
      asker: principal.id,
      tenant: principal.tenant,
    }),
    isInner,
  };
}

export function indexesOf(facets: Facets): Index[] {
  return INDEXED.flatMap((name) => {
    const value = facets[name];
    if (value === undefined) return [];
    return { kind: 'receipt', prefix: `${AUDIT_PREFIX}${name}:${digest(value).slice(0, 20)}:` };
  });
}

export function placeIn({ kind, prefix }: Index, id: string): RecordId {
  return { kind, group: AUDIT_PREFIX + id, key: prefix + id };
}

/** The changes that store an entry, or with `erase`, that remove it. The first is its body. */
export function storingEntry(entry: EntryRecord, erase = false): RecordChange[] {
  const [body, mark] = erase ? [] : [toJobRecord(entry), toJobRecord({})];
  return [
    { ...placeIn(BODIES, entry.id), value: body },
    ...indexesOf(entry).map((index) => ({ ...placeIn(index, entry.id), value: mark })),
  ];
}

/** Takes back the entries of a write that has failed, and may have been made all the same. */
export function erasingEntries(changes: readonly RecordChange[]): RecordChange[] {
  return changes
    .filter(({ group }) => group.startsWith(AUDIT_PREFIX))
    .map((change) => ({ ...change, value: undefined }));
}

export async function readEntry(store: Store, id: string): Promise<EntryRecord | undefined> {
  return fromRecord<EntryRecord>(await store.read(placeIn(BODIES, id)));
}

export function toAuditEntry(record: EntryRecord): AuditEntry {
  const { asker: _asker, tenant: _tenant, isInner: _isInner, principal, at, ...rest } = record;
  return {
    tool: '',
    session: '',
    args: {},
    ...(JSON.parse(JSON.stringify(rest)) as Pick<AuditEntry, 'id' | 'event'>),
    at: new Date(at),
    principal: principal === undefined ? undefined : principalOf({ principal }),
  };
}
