import { ConfigError } from '../../core/errors.js';
import type { RecordId, RecordQuery } from '../store.js';

/** The version of the tables. Raising it needs a migration and a new fixture for each database. */
export const SCHEMA_VERSION = 1;

/** How long a lock stays reserved for a waiter that has stopped asking. */
export const RESERVATION_MS = 1000;

/** The longest wait for a connection, for an answer, or for a file that is locked. */
export const TIMEOUT_MS = 15_000;

/** The pause before a failed renewal or release is tried again. */
export const RETRY_MS = 100;

/** How long a statement that keeps or ends a lease waits, before another connection is tried. */
export function patienceFor(leaseMs: number): number {
  return Math.min(Math.max(leaseMs / 4, 250), 2500);
}

/** The database stayed silent. The statement may have run, or may yet. */
export class NoAnswer extends Error {}

/** A record's value as JSON text, or `undefined` where there is no record. */
export type Text = string | undefined;

/** A record, with its value as JSON text. */
export interface Row extends RecordId {
  readonly text: string;
}

export function nameOf({ kind, group, key }: RecordId): string {
  return `${kind}\0${group}\0${key}`;
}

export interface LockRequest {
  readonly id: RecordId;
  /** The fencing token. It is never used twice. */
  readonly token: string;
  readonly leaseMs: number;
  /** Names the store that asks, so that it can collect a lock that is reserved for it. */
  readonly asker: string;
  /** The records to read once the lock is taken. */
  readonly reads: readonly RecordId[];
}

export interface RowChanges {
  readonly put: readonly Row[];
  readonly erase: readonly RecordId[];
}

export interface Commit extends RowChanges {
  /** The fencing tokens, which must all be live. */
  readonly tokens: readonly string[];
  /**
   * The tokens whose locks to free, unless someone has reserved them. A freed lock's row moves to a
   * group named after its token, where it blocks nothing, and shows that the commit arrived.
   */
  readonly release: readonly string[];
}

export interface PrunedPage {
  readonly sessions: number;
  readonly receipts: number;
  /** The group at which the next page starts, if there is one. */
  readonly next: string | undefined;
}

/**
 * What a database does for `SqlStore`. Each change is atomic, and times are the database's. A
 * database on a network throws `NoAnswer` after `patienceMs` of silence.
 */
export interface Tables {
  /** Takes each lock that is neither held nor reserved for another asker, and gives its `reads`. */
  take(requests: readonly LockRequest[]): Promise<(Text[] | undefined)[]>;
  /** Puts the asker next in line for a lock, unless someone has waited longer. */
  reserve(request: LockRequest, waitedMs: number): Promise<boolean>;
  /** Extends the leases that are still live, and gives their tokens. */
  renew(tokens: readonly string[], leaseMs: number, patienceMs: number): Promise<string[]>;
  /** Gives `token` to the lock row that has one of `tokens`, and gives that row's group. */
  replaceToken(
    tokens: readonly string[],
    token: string,
    patienceMs: number,
  ): Promise<string | undefined>;
  release(tokens: readonly string[], patienceMs: number): Promise<void>;
  read(ids: readonly RecordId[]): Promise<Text[]>;
  select(query: RecordQuery): Promise<Row[]>;
  /** Gives the tokens that it released, or `undefined`, having changed nothing, if one isn't live. */
  commit(commit: Commit, patienceMs: number): Promise<string[] | undefined>;
  prunePage(from: string, olderThanMs: number): Promise<PrunedPage>;
  close(): Promise<void>;
}

export function checkSchemaVersion(found: unknown, where: string): void {
  const version = Number(found);
  if (version === SCHEMA_VERSION) return;
  throw new ConfigError(
    version > SCHEMA_VERSION
      ? `${where}: the tables have schema version ${version}, and this decotool reads version ` +
          `${SCHEMA_VERSION}. A newer decotool wrote them: upgrade this one. Nothing was changed.`
      : `${where}: the table decotool_schema holds no valid version. ` +
          'Restore the database from a backup, or use another one.',
  );
}

/** The statement that finds records, given how the database writes its nth parameter. */
export function selectRecords(
  table: string,
  { kind, group, key, keyAfter, keyBefore, limit, groupPrefix }: RecordQuery,
  placeholder: (position: number) => string,
): { text: string; values: string[] } {
  const given = Object.entries({
    // As an expression, the kind can't draw the planner away from a range of groups.
    [groupPrefix && key === undefined ? "kind || '' =" : 'kind =']: kind,
    'group_id =': group,
    'group_id >=': groupPrefix,
    'group_id <': groupPrefix?.replace(/.$/s, (last) =>
      String.fromCharCode(last.charCodeAt(0) + 1),
    ),
    'key =': key,
    'key >': keyAfter,
    'key <': keyBefore,
  }).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const conditions = given.map(([test], index) => `${test} ${placeholder(index + 1)}`);
  const lowest = limit === undefined ? '' : ` ORDER BY key LIMIT ${Math.trunc(limit)}`;
  return {
    text: `SELECT kind, group_id AS "group", key, value AS text FROM ${table}
           WHERE ${conditions.join(' AND ')}${lowest}`,
    values: given.map(([, value]) => value),
  };
}
