import { PRUNE_PAGE, RESERVATION_MS } from '../../store/sql/tables.js';

/** 'deco' and 'tool' in ASCII: the advisory lock that writers share and a prune takes alone. */
const GATE = '1684366191, 1953460076';
const PASS_GATE = `pg_advisory_xact_lock_shared(${GATE})`;

/** The statements that follow this, in the same message, see every write and race with none. */
export const LOCK_OUT_WRITERS = `
  SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SELECT pg_advisory_xact_lock(${GATE})`;

// Changes to locks don't wait for the disk. If a crash loses a lease, its holder is fenced off, and
// any commit that was made under it has flushed it too.
const NO_FLUSH = "set_config('synchronous_commit', 'off', true)";
const FLUSH = `CASE current_setting('synchronous_commit')
  WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`;

const NOW = 'clock_timestamp()';
const ms = (amount: string | number): string => `${amount}::float8 * interval '1 millisecond'`;

/** Locks the rows in one order, so that commits and renewals can't deadlock. */
const liveLocks = (strength: 'SHARE' | 'UPDATE'): string => `
  SELECT token FROM decotool_locks WHERE token = ANY ($1::text[]) AND expires_at > ${NOW}
  ORDER BY token FOR ${strength}`;

/** Group, kind, key, token, lease, asker. */
export const TAKE = `
  INSERT INTO decotool_locks AS held (group_id, kind, key, token, expires_at)
  SELECT $1, $2, $3, $4, ${NOW} + ${ms('$5')} FROM (SELECT ${PASS_GATE}, ${NO_FLUSH}) AS gate
  ON CONFLICT (group_id, kind, key) DO UPDATE
  SET token = excluded.token, expires_at = ${NOW} + ${ms('$5')}, reserved_until = '-infinity'
  WHERE held.expires_at <= ${NOW} AND (held.reserved_until <= ${NOW} OR held.waiter = $6)
  RETURNING token`;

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
  WHERE token IN (${liveLocks('UPDATE')}) RETURNING token, ${NO_FLUSH}`;

/** Token. */
export const DROP_LOCK = `
  DELETE FROM decotool_locks WHERE token = $1 AND reserved_until <= ${NOW} RETURNING ${NO_FLUSH}`;

/** Token. */
export const END_LEASE = `
  UPDATE decotool_locks SET expires_at = '-infinity' WHERE token = $1 RETURNING ${NO_FLUSH}`;

/**
 * Tokens; the groups, kinds, keys and values to put; the groups, kinds and keys to erase. The
 * lock rows stay locked until the commit, so nobody can take over between the check and the write.
 */
export const COMMIT = `
  WITH gate AS MATERIALIZED (SELECT ${PASS_GATE}, ${FLUSH}),
  fence AS MATERIALIZED (
    SELECT FROM gate WHERE cardinality($1::text[]) = (
      SELECT count(*) FROM (${liveLocks('SHARE')}) AS live WHERE EXISTS (SELECT FROM gate)
    )
  ),
  put AS (
    INSERT INTO decotool_records (group_id, kind, key, value, written_at)
    SELECT put.*, ${NOW}
    FROM fence, unnest($2::text[], $3::text[], $4::text[], string_to_array($5, chr(10)))
      AS put (group_id, kind, key, value)
    ORDER BY put.group_id, put.kind, put.key
    ON CONFLICT (group_id, kind, key) DO UPDATE
    SET value = excluded.value, written_at = excluded.written_at
  ),
  erased AS (
    DELETE FROM decotool_records
    WHERE EXISTS (SELECT FROM fence)
      AND (group_id, kind, key) IN (SELECT * FROM unnest($6::text[], $7::text[], $8::text[]))
  )
  SELECT 1 AS committed FROM fence`;

/** With stale statistics, the planner would read the whole table for every page. */
const WALK_THE_INDEX = `
  SET LOCAL enable_seqscan = off; SET LOCAL enable_hashagg = off; SET LOCAL enable_bitmapscan = off;
  SET LOCAL jit = off`;

/** A message of several statements takes no parameters, so the group goes in as hex digits. */
export function prunePage(from: string, olderThanMs: number): string {
  const start = `convert_from(decode('${Buffer.from(from).toString('hex')}', 'hex'), 'UTF8')`;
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
      FROM decotool_records WHERE group_id >= ${start}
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
