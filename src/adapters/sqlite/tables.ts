import {
  type Commit,
  type LockRequest,
  PRUNE_PAGE,
  type PrunedPage,
  RESERVATION_MS,
  type Row,
  selectRecords,
  type Tables,
} from '../../store/sql/tables.js';
import type { RecordId, RecordQuery } from '../../store/store.js';
import type { Connection } from './connection.js';

const NOW = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";
const THIS_ID = 'group_id = :group AND kind = :kind AND key = :key';
const LIVE_TOKENS = `token IN (SELECT value FROM json_each(:tokens)) AND expires_at > ${NOW}`;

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
const DROP_LOCK = `DELETE FROM decotool_locks WHERE token = :token AND reserved_until <= ${NOW}`;
const END_LEASE = 'UPDATE decotool_locks SET expires_at = 0 WHERE token = :token';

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

  take({ id, token, leaseMs, asker }: LockRequest): Promise<boolean> {
    const parameters = { ...columnsOf(id), token, leaseMs, asker };
    return this.#db.transaction({}, () => this.#db.run(TAKE, parameters) > 0);
  }

  async reserve({ id, asker }: LockRequest, waitedMs: number): Promise<void> {
    const parameters = { ...columnsOf(id), asker, waitedMs };
    await this.#db.transaction({}, () => this.#db.run(RESERVE, parameters));
  }

  renew(tokens: readonly string[], leaseMs: number): Promise<string[]> {
    return this.#db.transaction({ urgent: true }, () => {
      this.#db.run(RENEW, { tokens: JSON.stringify(tokens), leaseMs });
      return this.#live(tokens);
    });
  }

  release(token: string): Promise<void> {
    return this.#db.transaction({}, () => {
      if (this.#db.run(DROP_LOCK, { token }) === 0) this.#db.run(END_LEASE, { token });
    });
  }

  select(query: RecordQuery): Promise<Row[]> {
    const { text, values } = selectRecords(query, () => '?');
    return this.#db.retrying(() => this.#db.all<Row>(text, values));
  }

  commit({ put, erase, tokens }: Commit): Promise<boolean> {
    return this.#db.transaction({ durable: true }, () => {
      if (this.#live(tokens).length < tokens.length) return false;
      for (const id of erase) this.#db.run(ERASE, columnsOf(id));
      for (const row of put) this.#db.run(PUT, { ...columnsOf(row), text: row.text });
      return true;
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

  #live(tokens: readonly string[]): string[] {
    const rows = this.#db.all<{ token: string }>(LIVE, { tokens: JSON.stringify(tokens) });
    return rows.map((row) => row.token);
  }
}

function columnsOf({ group, kind, key }: RecordId): Record<string, string> {
  return { group, kind, key };
}
