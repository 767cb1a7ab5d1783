import {
  type Commit,
  type LockRequest,
  type PrunedPage,
  type Row,
  selectRecords,
  type Tables,
} from '../../store/sql/tables.js';
import type { RecordId, RecordQuery } from '../../store/store.js';
import type { Statements } from './pool.js';
import { COMMIT, DROP_LOCK, END_LEASE, prunePage, RENEW, RESERVE, TAKE } from './sql.js';

export class PostgresTables implements Tables {
  readonly sql: Statements;
  readonly #renewals: Statements;

  constructor(sql: Statements, renewals: Statements) {
    this.sql = sql;
    this.#renewals = renewals;
  }

  async take({ id, token, leaseMs, asker }: LockRequest): Promise<boolean> {
    const rows = await this.sql.rows(TAKE, [id.group, id.kind, id.key, token, leaseMs, asker]);
    return rows.length > 0;
  }

  async reserve({ id, asker }: LockRequest, waitedMs: number): Promise<void> {
    await this.sql.rows(RESERVE, [id.group, id.kind, id.key, asker, waitedMs]);
  }

  async renew(tokens: readonly string[], leaseMs: number): Promise<string[]> {
    const rows = await this.#renewals.rows<{ token: string }>(RENEW, [tokens, leaseMs]);
    return rows.map((row) => row.token);
  }

  async release(token: string): Promise<void> {
    const dropped = await this.sql.rows(DROP_LOCK, [token]);
    // The row stays while it holds someone's reservation.
    if (dropped.length === 0) await this.sql.rows(END_LEASE, [token]);
  }

  select(query: RecordQuery): Promise<Row[]> {
    const { text, values } = selectRecords(query, (position) => `$${position}`);
    return this.sql.rows<Row>(text, values);
  }

  async commit({ put, erase, tokens }: Commit): Promise<boolean> {
    // JSON text has no line breaks, and as an array a large value would need slow escaping.
    const texts = put.map((row) => row.text).join('\n');
    const rows = await this.sql.rows(COMMIT, [tokens, ...columns(put), texts, ...columns(erase)]);
    return rows.length > 0;
  }

  async prunePage(from: string, olderThanMs: number): Promise<PrunedPage> {
    type Counts = { sessions: unknown; receipts: unknown; next: string | null };
    const [counts] = await this.sql.rows<Counts>(prunePage(from, olderThanMs));
    const { sessions, receipts, next } = counts!;
    return { sessions: Number(sessions), receipts: Number(receipts), next: next ?? undefined };
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([this.sql, this.#renewals])].map((sql) => sql.close()));
  }
}

function columns(ids: readonly RecordId[]): string[][] {
  return [ids.map((id) => id.group), ids.map((id) => id.kind), ids.map((id) => id.key)];
}
