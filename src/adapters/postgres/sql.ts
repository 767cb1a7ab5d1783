import {
  type Commit,
  type LockRequest,
  PRUNE_PAGE,
  RESERVATION_MS,
} from '../../store/sql/tables.js';
import type { RecordId } from '../../store/store.js';

/** 'deco' and 'tool' in ASCII: the advisory lock that writers share and a prune takes alone. */
const GATE = '1684366191, 1953460076';
const PASS_GATE = `pg_advisory_xact_lock_shared(${GATE})`;

/** Each statement that follows this, in the same message, sees what was committed before it began. */
export const SEE_EACH_COMMIT = 'SET TRANSACTION ISOLATION LEVEL READ COMMITTED';

/** The statements that follow this, in the same message, see every write and race with none. */
export const LOCK_OUT_WRITERS = `${SEE_EACH_COMMIT}; SELECT pg_advisory_xact_lock(${GATE})`;

// Changes to locks don't wait for the disk. If a crash loses a lease, its holder is fenced off, and
// any commit that was made under it has flushed it too.
const NO_FLUSH = "set_config('synchronous_commit', 'off', true)";
const FLUSH = `CASE current_setting('synchronous_commit')
  WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`;

const NOW = 'clock_timestamp()';
const ms = (amount: string | number): string => `${amount}::float8 * interval '1 millisecond'`;

const TOKENS = 'token = ANY ($1::text[])';
const LIVE_TOKENS = `${TOKENS} AND expires_at > ${NOW}`;
const UNRESERVED = `reserved_until <= ${NOW}`;

/** Locks the rows in one order, so that commits, renewals and releases can't deadlock. */
const lockRows = (condition: string): string =>
  `SELECT token FROM decotool_locks WHERE ${condition} ORDER BY token FOR UPDATE`;

/** As an array, since with stale statistics a join would compare every row with every other. */
const lockedInOrder = (condition: string): string => `token = ANY (ARRAY(${lockRows(condition)}))`;

/**
 * A message of several statements takes no parameters, so text goes into it as a literal. Every
 * byte of a character that could mean something there is escaped.
 */
function literal(text: string): string {
  const escape = (run: string): string => Buffer.from(run).toString('hex').replace(/../g, '\\x$&');
  return `E'${text.replace(/[^\w ,.:"[\]-]+/g, escape)}'`;
}

function isId({ group, kind, key }: RecordId): string {
  return `group_id = ${literal(group)} AND kind = ${literal(kind)} AND key = ${literal(key)}`;
}

/** It looks first, so that asking for a held lock neither waits for its row nor locks it. */
export function take({ id, token, leaseMs, asker }: LockRequest): string {
  const expiry = `${NOW} + '${Number(leaseMs)} ms'`;
  return `
    INSERT INTO decotool_locks AS held (group_id, kind, key, token, expires_at)
    SELECT ${[id.group, id.kind, id.key, token].map(literal).join(', ')}, ${expiry}
    WHERE (${PASS_GATE}, ${NO_FLUSH}) IS NOT NULL
      AND NOT EXISTS (SELECT FROM decotool_locks WHERE ${isId(id)} AND expires_at > ${NOW})
    ON CONFLICT (group_id, kind, key) DO UPDATE
    SET token = excluded.token, expires_at = ${expiry}, reserved_until = '-infinity'
    WHERE held.expires_at <= ${NOW} AND (held.${UNRESERVED} OR held.waiter = ${literal(asker)})
    RETURNING token`;
}

export function read(id: RecordId): string {
  return `SELECT value FROM decotool_records WHERE ${isId(id)}`;
}

/** Groups, kinds and keys. It gives a row for each, in order. */
export const READ_MANY = `
  SELECT (
    SELECT value FROM decotool_records
    WHERE group_id = wanted.group_id AND kind = wanted.kind AND key = wanted.key
  ) AS value
  FROM unnest($1::text[], $2::text[], $3::text[])
    WITH ORDINALITY AS wanted (group_id, kind, key, position)
  ORDER BY position`;

/** Group, kind, key, asker, time waited. */
export const RESERVE = `
  UPDATE decotool_locks
  SET waiter = $4, waiting_since = ${NOW} - ${ms('$5')},
      reserved_until = ${NOW} + ${ms(RESERVATION_MS)}
  WHERE group_id = $1 AND kind = $2 AND key = $3
    AND (reserved_until <= ${NOW} OR waiter = $4 OR waiting_since > ${NOW} - ${ms('$5')})
  RETURNING ${NO_FLUSH}`;

/** Tokens, lease. */
export const RENEW = `
  UPDATE decotool_locks SET expires_at = ${NOW} + ${ms('$2')}
  WHERE ${lockedInOrder(LIVE_TOKENS)} RETURNING token, ${NO_FLUSH}`;

/** Tokens, the new token. It waits for a commit that is under way, which has the row locked. */
export const REPLACE_TOKEN = `
  UPDATE decotool_locks SET token = $2 WHERE ${TOKENS} RETURNING group_id, ${NO_FLUSH}`;

/** Tokens. */
export const DROP_LOCKS = `
  DELETE FROM decotool_locks WHERE ${lockedInOrder(TOKENS)} AND ${UNRESERVED}
  RETURNING ${NO_FLUSH}`;

/** Tokens. */
export const END_LEASES = `
  UPDATE decotool_locks SET expires_at = '-infinity' WHERE ${lockedInOrder(TOKENS)}
  RETURNING ${NO_FLUSH}`;

/**
 * One statement, with a row if it commits, which lists the tokens that it released. The lock rows
 * stay locked until the end, so nobody can take over between the check and the write. Planning is
 * most of its cost, so it has only the parts that this commit needs.
 */
export function commit({ put, erase, tokens, release }: Commit): {
  text: string;
  values: unknown[];
} {
  const values: unknown[] = tokens.length > 0 ? [tokens] : [];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const bindColumns = (ids: readonly RecordId[]): string =>
    columns(ids)
      .map((column) => `${bind(column)}::text[]`)
      .join(', ');

  const parts = [`fence AS MATERIALIZED (${fence(tokens.length, release.length > 0)})`];
  if (put.length > 0) {
    const { group, kind, key, text } = put[0]!;
    // JSON text has no line breaks, and as an array a large value would need slow escaping.
    const rows =
      put.length === 1
        ? `SELECT ${[group, kind, key, text].map(bind).join(', ')}, ${NOW} FROM fence`
        : `SELECT put.*, ${NOW} FROM fence, unnest(
             ${bindColumns(put)}, string_to_array(${bind(put.map((row) => row.text).join('\n'))}, chr(10))
           ) AS put ORDER BY 1, 2, 3`;
    parts.push(`put AS (
      INSERT INTO decotool_records (group_id, kind, key, value, written_at) ${rows}
      ON CONFLICT (group_id, kind, key) DO UPDATE
      SET value = excluded.value, written_at = excluded.written_at)`);
  }
  if (erase.length > 0) {
    parts.push(`erased AS (
      DELETE FROM decotool_records WHERE EXISTS (SELECT FROM fence)
        AND (group_id, kind, key) IN (SELECT * FROM unnest(${bindColumns(erase)})))`);
  }
  let released = release.length > 0 && tokens.length === 1 ? 'released' : 'NULL';
  if (release.length > 0 && tokens.length > 1) {
    parts.push(`moved AS (
      UPDATE decotool_locks SET group_id = token
      WHERE token = ANY (${bind(release)}::text[]) AND ${UNRESERVED} AND EXISTS (SELECT FROM fence)
      RETURNING token)`);
    released = "(SELECT string_agg(token, ' ') FROM moved)";
  }
  return { text: `WITH ${parts.join(', ')} SELECT ${released} AS released FROM fence`, values };
}

/** Gives one row if all the leases are live. A single lease is released by the same step. */
function fence(leases: number, release: boolean): string {
  if (leases === 0) return `SELECT ${PASS_GATE}, ${FLUSH}`;
  const live = `${LIVE_TOKENS} AND (SELECT ${PASS_GATE}) IS NOT NULL`;
  if (leases === 1 && release) {
    return `
      UPDATE decotool_locks SET group_id = CASE WHEN ${UNRESERVED} THEN token ELSE group_id END
      WHERE ${live} RETURNING CASE group_id WHEN token THEN token END AS released, ${FLUSH}`;
  }
  return `SELECT ${FLUSH} FROM (${lockRows(live)}) AS live HAVING count(*) = ${leases}`;
}

export function columns(ids: readonly RecordId[]): string[][] {
  return [ids.map((id) => id.group), ids.map((id) => id.kind), ids.map((id) => id.key)];
}

/** With stale statistics, the planner would read the whole table for every page. */
const WALK_THE_INDEX = `
  SET LOCAL enable_seqscan = off; SET LOCAL enable_hashagg = off; SET LOCAL enable_bitmapscan = off;
  SET LOCAL jit = off`;

export function prunePage(from: string, olderThanMs: number): string {
  return `
    ${LOCK_OUT_WRITERS};
    ${WALK_THE_INDEX};
    DELETE FROM decotool_locks WHERE token IN (
      SELECT token FROM decotool_locks WHERE expires_at <= ${NOW} AND reserved_until <= ${NOW}
      FOR UPDATE SKIP LOCKED
    );
    WITH page AS (
      SELECT group_id, max(written_at) AS written_at,
             bool_or(kind = 'claim') AS claim, bool_or(kind = 'receipt') AS receipt
      FROM decotool_records WHERE group_id >= ${literal(from)}
      GROUP BY group_id ORDER BY group_id LIMIT ${PRUNE_PAGE}
    ),
    idle AS (
      SELECT group_id, receipt FROM page
      WHERE extract(epoch FROM ${NOW} - written_at) * 1000 >= ${Number(olderThanMs)}
        AND NOT claim AND NOT EXISTS (
          SELECT FROM decotool_locks WHERE group_id = page.group_id AND expires_at > ${NOW}
        )
    ),
    erased AS (
      DELETE FROM decotool_records WHERE group_id = ANY (ARRAY(SELECT group_id FROM idle))
    )
    SELECT count(*) FILTER (WHERE NOT receipt) AS sessions,
           count(*) FILTER (WHERE receipt) AS receipts,
           (SELECT max(group_id) FROM page HAVING count(*) = ${PRUNE_PAGE}) AS next
    FROM idle`;
}
