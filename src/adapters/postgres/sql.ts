import { RESERVATION_MS } from '../../store/sql/tables.js';
import type { RecordId } from '../../store/store.js';
import { literal, SEE_EACH_COMMIT } from './statement.js';

/** The tables' names as SQL. Each statement names their schema, so a pooler has no setting to lose. */
export interface TableNames {
  readonly version: string;
  readonly records: string;
  readonly locks: string;
}

export function tableNames(schema: string | undefined): TableNames {
  const prefix = schema === undefined ? 'decotool' : `${identifier(schema)}.decotool`;
  return { version: `${prefix}_schema`, records: `${prefix}_records`, locks: `${prefix}_locks` };
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** 'deco' in ASCII: the first key of our advisory locks. */
export const LOCK_CLASS = 1684366191;

/**
 * A prune by decotool 0.2.0 or earlier keeps writers out by taking this advisory lock alone. Today's
 * code only ever shares it, so it holds up nobody else.
 */
export const PASS_GATE = `pg_advisory_xact_lock_shared(${LOCK_CLASS}, 1953460076)`;

// Changes to locks don't wait for the disk. If a crash loses a lease, its holder is fenced off, and
// any commit that was made under it has flushed it too.
const NO_FLUSH = "set_config('synchronous_commit', 'off', true)";

export const NOW = 'clock_timestamp()';
export const IS_LIVE = `expires_at > ${NOW}`;
export const UNRESERVED = `reserved_until <= ${NOW}`;
const TOKENS = 'token = ANY ($1::text[])';

const ms = (amount: string | number): string => `${amount}::float8 * interval '1 millisecond'`;

const isId = (group: string, kind: string, key: string): string =>
  `group_id = ${group} AND kind = ${kind} AND key = ${key}`;

/** Locks the rows in one order, so that commits, renewals and releases can't deadlock. */
export const lockRows = (locks: string, condition: string): string =>
  `SELECT token FROM ${locks} WHERE ${condition} ORDER BY token FOR UPDATE`;

export function columns(ids: readonly RecordId[]): string[][] {
  return [ids.map((id) => id.group), ids.map((id) => id.kind), ids.map((id) => id.key)];
}

/** It looks first, so that asking for a held lock neither waits for its row nor locks it. */
export function take({ locks }: TableNames): (...values: string[]) => string {
  return (group, kind, key, token, lease, asker) => `
    INSERT INTO ${locks} AS held (group_id, kind, key, token, expires_at)
    SELECT ${group}::text, ${kind}::text, ${key}::text, ${token}::text, ${NOW} + ${lease}::interval
    WHERE (${PASS_GATE}, ${NO_FLUSH}) IS NOT NULL
      AND NOT EXISTS (SELECT FROM ${locks} WHERE ${isId(group, kind, key)} AND ${IS_LIVE})
    ON CONFLICT (group_id, kind, key) DO UPDATE
    SET token = excluded.token, expires_at = ${NOW} + ${lease}::interval,
        reserved_until = '-infinity'
    WHERE held.expires_at <= ${NOW} AND (held.${UNRESERVED} OR held.waiter = ${asker})
    RETURNING token`;
}

export function read({ records }: TableNames): (...id: string[]) => string {
  return (group, kind, key) => `SELECT value FROM ${records} WHERE ${isId(group, kind, key)}`;
}

/** Groups, kinds and keys. It gives a row for each, in order. */
export const readMany = ({ records }: TableNames): string => `
  SELECT (
    SELECT value FROM ${records} WHERE ${isId('wanted.group_id', 'wanted.kind', 'wanted.key')}
  ) AS value
  FROM unnest($1::text[], $2::text[], $3::text[])
    WITH ORDINALITY AS wanted (group_id, kind, key, position)
  ORDER BY position`;

/** Group, kind, key, asker, time waited. */
export const reserve = ({ locks }: TableNames): string => `
  UPDATE ${locks}
  SET waiter = $4, waiting_since = ${NOW} - ${ms('$5')},
      reserved_until = ${NOW} + ${ms(RESERVATION_MS)}
  WHERE ${isId('$1', '$2', '$3')}
    AND (${UNRESERVED} OR waiter = $4 OR waiting_since > ${NOW} - ${ms('$5')})
  RETURNING ${NO_FLUSH}`;

/** As an array, since with stale statistics a join would compare every row with every other. */
const lockedInOrder = (locks: string, condition: string): string =>
  `token = ANY (ARRAY(${lockRows(locks, condition)}))`;

/** Tokens, lease. */
export const renew = ({ locks }: TableNames): string => `
  UPDATE ${locks} SET expires_at = ${NOW} + ${ms('$2')}
  WHERE ${lockedInOrder(locks, `${TOKENS} AND ${IS_LIVE}`)} RETURNING token, ${NO_FLUSH}`;

/** Tokens, the new token. It waits for a commit that is under way, which has the row locked. */
export const replaceToken = ({ locks }: TableNames): string => `
  UPDATE ${locks} SET token = $2 WHERE ${TOKENS} RETURNING group_id, ${NO_FLUSH}`;

/** Tokens. */
export const dropLocks = ({ locks }: TableNames): string => `
  DELETE FROM ${locks} WHERE ${lockedInOrder(locks, TOKENS)} AND ${UNRESERVED}
  RETURNING ${NO_FLUSH}`;

/** Tokens. */
export const endLeases = ({ locks }: TableNames): string => `
  UPDATE ${locks} SET expires_at = '-infinity' WHERE ${lockedInOrder(locks, TOKENS)}
  RETURNING ${NO_FLUSH}`;

/** How long a prune waits for a lock, with the writers waiting behind it, before it lets them by. */
export const PRUNE_PATIENCE_MS = 250;

/** One step of a prune takes the groups of this many records. Even renewals wait while it runs. */
const PRUNE_RECORDS = 1000;

/** With stale statistics, the planner would read the whole table for every page. */
const WALK_THE_INDEX = `
  SET LOCAL enable_seqscan = off; SET LOCAL enable_hashagg = off; SET LOCAL enable_bitmapscan = off;
  SET LOCAL jit = off`;

/** Every writer uses the table of locks, so locking that table keeps out this schema's, and no others. */
export function prunePage(
  { locks, records }: TableNames,
  from: string,
  olderThanMs: number,
): string {
  return `
    ${SEE_EACH_COMMIT};
    SET LOCAL lock_timeout = ${PRUNE_PATIENCE_MS};
    LOCK TABLE ${locks} IN EXCLUSIVE MODE;
    DELETE FROM ${locks} WHERE expires_at <= ${NOW} AND ${UNRESERVED};
    ${WALK_THE_INDEX};
    WITH reach AS (
      SELECT max(group_id) AS last, count(*) = ${PRUNE_RECORDS} AS has_more FROM (
        SELECT group_id FROM ${records} WHERE group_id >= ${literal(from)}
        ORDER BY group_id LIMIT ${PRUNE_RECORDS}
      ) AS first
    ),
    page AS (
      SELECT group_id, max(written_at) AS written_at,
             bool_or(kind = 'claim') AS claim, bool_or(kind = 'receipt') AS receipt
      FROM ${records} WHERE group_id BETWEEN ${literal(from)} AND (SELECT last FROM reach)
      GROUP BY group_id
    ),
    idle AS (
      SELECT group_id, receipt FROM page
      WHERE extract(epoch FROM ${NOW} - written_at) * 1000 >= ${Number(olderThanMs)}
        AND NOT claim
        AND NOT EXISTS (SELECT FROM ${locks} WHERE group_id = page.group_id AND ${IS_LIVE})
    ),
    erased AS (
      DELETE FROM ${records} WHERE group_id = ANY (ARRAY(SELECT group_id FROM idle))
    )
    SELECT count(*) FILTER (WHERE NOT receipt) AS sessions,
           count(*) FILTER (WHERE receipt) AS receipts,
           (SELECT last || chr(1) FROM reach WHERE has_more) AS next
    FROM idle`;
}
