import {
  type Commit,
  type LockRequest,
  nameOf,
  type PrunedPage,
  type Row,
  selectRecords,
  type Tables,
  type Text,
} from '../../store/sql/tables.js';
import type { RecordId, RecordQuery } from '../../store/store.js';
import type { Statements } from './pool.js';
import {
  columns,
  commit,
  DROP_LOCKS,
  END_LEASES,
  prunePage,
  read,
  READ_MANY,
  RENEW,
  REPLACE_TOKEN,
  RESERVE,
  SEE_EACH_COMMIT,
  take,
} from './sql.js';

export class PostgresTables implements Tables {
  readonly sql: Statements;
  readonly #renewals: Statements;

  constructor(sql: Statements, renewals: Statements) {
    this.sql = sql;
    this.#renewals = renewals;
  }

  async take(requests: readonly LockRequest[]): Promise<(Text[] | undefined)[]> {
    // In one order, so that two messages can't deadlock. A read is a statement of its own, since
    // the one that takes the lock may not see the last holder's commit.
    const sorted = requests.toSorted((a, b) => (nameOf(a.id) < nameOf(b.id) ? -1 : 1));
    const statements = sorted.flatMap((request) => [take(request), ...request.reads.map(read)]);
    const [, ...results] = await this.sql.results<{ value: string }>(
      [SEE_EACH_COMMIT, ...statements].join(';'),
    );
    const granted = new Map<LockRequest, Text[]>();
    for (const request of sorted) {
      const [taken, ...found] = results.splice(0, 1 + request.reads.length);
      if (taken!.length > 0)
        granted.set(
          request,
          found.map(([row]) => row?.value),
        );
    }
    return requests.map((request) => granted.get(request));
  }

  async reserve({ id, asker }: LockRequest, waitedMs: number): Promise<boolean> {
    return (await this.sql.rows(RESERVE, [id.group, id.kind, id.key, asker, waitedMs])).length > 0;
  }

  async renew(tokens: readonly string[], leaseMs: number, patienceMs: number): Promise<string[]> {
    const rows = await this.#renewals.rows<{ token: string }>(RENEW, [tokens, leaseMs], {
      patienceMs,
    });
    return rows.map((row) => row.token);
  }

  async replaceToken(
    tokens: readonly string[],
    token: string,
    patienceMs: number,
  ): Promise<string | undefined> {
    const rows = await this.#urgently<{ group_id: string }>(
      REPLACE_TOKEN,
      [tokens, token],
      patienceMs,
    );
    return rows[0]?.group_id;
  }

  async release(tokens: readonly string[], patienceMs: number): Promise<void> {
    const dropped = await this.#urgently(DROP_LOCKS, [tokens], patienceMs);
    // A row stays while it holds someone's reservation.
    if (dropped.length < tokens.length) await this.#urgently(END_LEASES, [tokens], patienceMs);
  }

  async read(ids: readonly RecordId[]): Promise<Text[]> {
    if (ids.length === 1) return [(await this.select(ids[0]!))[0]?.text];
    const rows = await this.sql.rows<{ value: string | null }>(READ_MANY, columns(ids));
    return rows.map((row) => row.value ?? undefined);
  }

  select(query: RecordQuery): Promise<Row[]> {
    const { text, values } = selectRecords(query, (position) => `$${position}`);
    return this.sql.rows<Row>(text, values);
  }

  async commit(changes: Commit, patienceMs: number): Promise<string[] | undefined> {
    const { text, values } = commit(changes);
    const [row] = await this.#urgently<{ released: string | null }>(text, values, patienceMs);
    return row && (row.released?.split(' ') ?? []);
  }

  async prunePage(from: string, olderThanMs: number): Promise<PrunedPage> {
    type Counts = { sessions: unknown; receipts: unknown; next: string | null };
    const [counts] = await this.sql.rows<Counts>(prunePage(from, olderThanMs));
    const { sessions, receipts, next } = counts!;
    return { sessions: Number(sessions), receipts: Number(receipts), next: next ?? undefined };
  }

  async close(): Promise<void> {
    await Promise.all([this.sql.close(), this.#renewals.close()]);
  }

  #urgently<Row>(text: string, values: unknown[], patienceMs: number): Promise<Row[]> {
    return this.sql.rows<Row>(text, values, { urgent: true, patienceMs });
  }
}
