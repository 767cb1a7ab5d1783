import { ConfigError } from '../../core/errors.js';
import type { RecordId, RecordQuery } from '../store.js';

/** The version of the tables. Raising it needs a migration and a new fixture for each database. */
export const SCHEMA_VERSION = 1;

/** How many groups one step of a prune looks at, which bounds how long it holds up writers. */
export const PRUNE_PAGE = 500;

/** How long a lock stays reserved for a waiter that has stopped asking. */
export const RESERVATION_MS = 1000;

/** A record, with its value as JSON text. */
export interface Row extends RecordId {
  readonly text: string;
}

export interface LockRequest {
  readonly id: RecordId;
  /** The fencing token. It is never used twice. */
  readonly token: string;
  readonly leaseMs: number;
  /** Names the store that asks, so that it can collect a lock that is reserved for it. */
  readonly asker: string;
}

export interface Commit {
  readonly put: readonly Row[];
  readonly erase: readonly RecordId[];
  /** The fencing tokens, which must all be live. */
  readonly tokens: readonly string[];
}

export interface PrunedPage {
  readonly sessions: number;
  readonly receipts: number;
  /** The group at which the next page starts, if there is one. */
  readonly next: string | undefined;
}

/** What a database does for `SqlStore`. Each change is atomic, and times are the database's. */
export interface Tables {
  /** Takes a lock that is neither held nor reserved for another asker. */
  take(request: LockRequest): Promise<boolean>;
  /** Puts the asker next in line for a lock, unless someone has waited longer. */
  reserve(request: LockRequest, waitedMs: number): Promise<void>;
  /** Extends the leases that are still live, and gives their tokens. */
  renew(tokens: readonly string[], leaseMs: number): Promise<string[]>;
  release(token: string): Promise<void>;
  select(query: RecordQuery): Promise<Row[]>;
  /** Gives false, having changed nothing, if a token isn't live. */
  commit(commit: Commit): Promise<boolean>;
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
  { kind, group, key }: RecordQuery,
  placeholder: (position: number) => string,
): { text: string; values: string[] } {
  const given = Object.entries({ kind, group_id: group, key }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  const conditions = given.map(([column], index) => `${column} = ${placeholder(index + 1)}`);
  return {
    text: `SELECT kind, group_id AS "group", key, value AS text FROM decotool_records
           WHERE ${conditions.join(' AND ')}`,
    values: given.map(([, value]) => value),
  };
}
