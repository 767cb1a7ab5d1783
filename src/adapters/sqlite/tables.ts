import { setImmediate } from 'node:timers/promises';
import {
  type Commit,
  type LockRequest,
  type PrunedPage,
  RESERVATION_MS,
  type Row,
  selectRecords,
  type Tables,
  type Text,
} from '../../store/sql/tables.js';
import type { RecordId, RecordQuery } from '../../store/store.js';
import type { Connection } from './connection.js';

/** How many groups one step of a prune looks at, which bounds how long it holds up writers. */
const PRUNE_PAGE = 500;

const NOW = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";
const THIS_ID = 'group_id = :group AND kind = :kind AND key = :key';
const TOKENS = 'token IN (SELECT value FROM json_each(:tokens))';
const UNRESERVED = `reserved_until <= ${NOW}`;
const LIVE_TOKENS = `${TOKENS} AND expires_at > ${NOW}`;

const TAKE = `
  INSERT INTO decotool_locks (group_id, kind, key, token, expires_at)
  VALUES (:group, :kind, :key, :token, ${NOW} + :leaseMs)
  ON CONFLICT (group_id, kind, key) DO UPDATE
  SET token = excluded.token, expires_at = excluded.expires_at, reserved_until = 0
  WHERE expires_at <= ${NOW} AND (reserved_until <= ${NOW} OR waiter = :asker)`;
const RESERVE = `
  UPDATE decotool_locks
  SET waiter = :asker, waiting_since = ${NOW} - :waitedMs,
      reserved_until = ${NOW} + ${RESERVATION_MS}
  WHERE ${THIS_ID}
    AND (reserved_until <= ${NOW} OR waiter = :asker OR waiting_since > ${NOW} - :waitedMs)`;
const RENEW = `UPDATE decotool_locks SET expires_at = ${NOW} + :leaseMs WHERE ${LIVE_TOKENS}`;
const LIVE = `SELECT token FROM decotool_locks WHERE ${LIVE_TOKENS}`;
const REPLACE_TOKEN = `UPDATE decotool_locks SET token = :token WHERE ${TOKENS} RETURNING group_id`;
const DROP_LOCKS = `DELETE FROM decotool_locks WHERE ${TOKENS} AND ${UNRESERVED}`;
const END_LEASES = `UPDATE decotool_locks SET expires_at = 0 WHERE ${TOKENS}`;
const IS_LIVE = `SELECT 1 FROM decotool_locks WHERE token = ? AND expires_at > ${NOW}`;
const MOVE_LOCK = `UPDATE decotool_locks SET group_id = token WHERE token = ? AND ${UNRESERVED}`;

const READ = `SELECT value FROM decotool_records WHERE ${THIS_ID}`;
const PUT = `
  INSERT INTO decotool_records (group_id, kind, key, written_at, value)
  VALUES (:group, :kind, :key, ${NOW}, :text)
  ON CONFLICT (group_id, kind, key) DO UPDATE
  SET written_at = excluded.written_at, value = excluded.value`;
const ERASE = `DELETE FROM decotool_records WHERE ${THIS_ID}`;

const DROP_DEAD_LOCKS = `
  DELETE FROM decotool_locks WHERE expires_at <= ${NOW} AND reserved_until <= ${NOW}`;
const GROUPS = `
  SELECT group_id AS id, max(kind = 'receipt') AS receipt,
         max(written_at) <= ${NOW} - :olderThanMs AND NOT max(kind = 'claim') AND NOT EXISTS (
           SELECT 1 FROM decotool_locks WHERE group_id = records.group_id AND expires_at > ${NOW}
         ) AS idle
  FROM decotool_records AS records WHERE group_id >= :from
  GROUP BY group_id ORDER BY group_id LIMIT ${PRUNE_PAGE}`;
const ERASE_GROUP = 'DELETE FROM decotool_records WHERE group_id = :id';

/** Only commits wait for the disk: a lock that a power cut loses has lost its holder too. */
export class SqliteTables implements Tables {
  readonly #db: Connection;

  constructor(connection: Connection) {
    this.#db = connection;
  }

  take(requests: readonly LockRequest[]): Promise<(Text[] | undefined)[]> {
    return this.#db.transaction({}, () =>
      requests.map(({ id, token, leaseMs, asker, reads }) => {
        const isTaken = this.#db.run(TAKE, { ...columnsOf(id), token, leaseMs, asker }) > 0;
        return isTaken ? this.#texts(reads) : undefined;
      }),
    );
  }

  reserve({ id, asker }: LockRequest, waitedMs: number): Promise<boolean> {
    const parameters = { ...columnsOf(id), asker, waitedMs };
    return this.#db.transaction({}, () => this.#db.run(RESERVE, parameters) > 0);
  }

  renew(tokens: readonly string[], leaseMs: number): Promise<string[]> {
    return this.#db.transaction({ immediate: true }, () => {
      const list = { tokens: JSON.stringify(tokens) };
      this.#db.run(RENEW, { ...list, leaseMs });
      return this.#db.all<{ token: string }>(LIVE, list).map((row) => row.token);
    });
  }

  replaceToken(tokens: readonly string[], token: string): Promise<string | undefined> {
    const parameters = { tokens: JSON.stringify(tokens), token };
    return this.#db.transaction(
      { urgent: true },
      () => this.#db.all<{ group_id: string }>(REPLACE_TOKEN, parameters)[0]?.group_id,
    );
  }

  async release(tokens: readonly string[]): Promise<void> {
    const parameters = { tokens: JSON.stringify(tokens) };
    await this.#db.transaction({ urgent: true }, () => {
      if (this.#db.run(DROP_LOCKS, parameters) < tokens.length)
        this.#db.run(END_LEASES, parameters);
    });
    // A lock that was asked for earlier may share that transaction, and must be handed over first.
    await setImmediate();
  }

  read(ids: readonly RecordId[]): Promise<Text[]> {
    return this.#db.retrying(() => this.#texts(ids));
  }

  select(query: RecordQuery): Promise<Row[]> {
    const { text, values } = selectRecords('decotool_records', query, () => '?');
    return this.#db.retrying(() => this.#db.all<Row>(text, values));
  }

  commit({ put, erase, tokens, release }: Commit): Promise<string[] | undefined> {
    return this.#db.transaction({ durable: true, urgent: true }, () => {
      if (!tokens.every((token) => this.#db.get(IS_LIVE, [token]))) return undefined;
      for (const id of erase) this.#db.run(ERASE, columnsOf(id));
      for (const row of put) this.#db.run(PUT, { ...columnsOf(row), text: row.text });
      return release.filter((token) => this.#db.run(MOVE_LOCK, [token]) > 0);
    });
  }

  prunePage(from: string, olderThanMs: number): Promise<PrunedPage> {
    return this.#db.transaction({ durable: true }, () => {
      this.#db.run(DROP_DEAD_LOCKS);
      type Group = { id: string; receipt: number; idle: number };
      const groups = this.#db.all<Group>(GROUPS, { from, olderThanMs });
      const idle = groups.filter((group) => group.idle);
      for (const { id } of idle) this.#db.run(ERASE_GROUP, { id });
      const receipts = idle.filter((group) => group.receipt).length;
      return { sessions: idle.length - receipts, receipts, next: groups[PRUNE_PAGE - 1]?.id };
    });
  }

  close(): Promise<void> {
    return this.#db.close();
  }

  #texts(ids: readonly RecordId[]): Text[] {
    return ids.map((id) => this.#db.get<{ value: string }>(READ, columnsOf(id))?.value);
  }
}

function columnsOf({ group, kind, key }: RecordId): Record<string, string> {
  return { group, kind, key };
}
