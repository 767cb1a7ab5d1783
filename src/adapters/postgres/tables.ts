import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Commit,
  type LockRequest,
  nameOf,
  type PrunedPage,
  type Row,
  selectRecords,
  type Tables,
  type Text,
  TIMEOUT_MS,
} from '../../store/sql/tables.js';
import type { RecordId, RecordQuery } from '../../store/store.js';
import { GroupCommit } from './group-commit.js';
import { codeOf, LOCK_TIMEOUT, type Statements } from './pool.js';
import * as sql from './sql.js';
import type { Step } from './statement.js';

export class PostgresTables implements Tables {
  readonly #statements: Statements;
  readonly #renewals: Statements;
  readonly #names: sql.TableNames;
  readonly #commits: GroupCommit;

  constructor(statements: Statements, renewals: Statements, names: sql.TableNames) {
    this.#statements = statements;
    this.#renewals = renewals;
    this.#names = names;
    this.#commits = new GroupCommit(statements, names);
  }

  async take(requests: readonly LockRequest[]): Promise<(Text[] | undefined)[]> {
    // In one order, so that two messages can't deadlock. A read is a statement of its own, since
    // the one that takes the lock may not see the last holder's commit.
    const sorted = requests.toSorted((a, b) => (nameOf(a.id) < nameOf(b.id) ? -1 : 1));
    const [take, read] = [sql.take(this.#names), sql.read(this.#names)];
    const steps = sorted.flatMap(({ id, token, leaseMs, asker, reads }): Step[] => [
      { sql: take, values: [...valuesOf(id), token, `${leaseMs} ms`, asker] },
      ...reads.map((record) => ({ sql: read, values: valuesOf(record) })),
    ]);
    const results = await this.#statements.steps<{ value: string }>(steps);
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
    const values = [...valuesOf(id), asker, waitedMs];
    return (await this.#statements.rows({ text: sql.reserve(this.#names), values })).length > 0;
  }

  async renew(tokens: readonly string[], leaseMs: number, patienceMs: number): Promise<string[]> {
    const statement = { text: sql.renew(this.#names), values: [tokens, leaseMs] };
    const rows = await this.#renewals.rows<{ token: string }>(statement, { patienceMs });
    return rows.map((row) => row.token);
  }

  async replaceToken(
    tokens: readonly string[],
    token: string,
    patienceMs: number,
  ): Promise<string | undefined> {
    const text = sql.replaceToken(this.#names);
    const rows = await this.#urgently<{ group_id: string }>(text, [tokens, token], patienceMs);
    return rows[0]?.group_id;
  }

  async release(tokens: readonly string[], patienceMs: number): Promise<void> {
    const dropped = await this.#urgently(sql.dropLocks(this.#names), [tokens], patienceMs);
    // A row stays while it holds someone's reservation.
    if (dropped.length < tokens.length)
      await this.#urgently(sql.endLeases(this.#names), [tokens], patienceMs);
  }

  async read(ids: readonly RecordId[]): Promise<Text[]> {
    const statement =
      ids.length === 1
        ? {
            text: sql.read(this.#names)('$1', '$2', '$3'),
            values: valuesOf(ids[0]!),
            isFrequent: true,
          }
        : { text: sql.readMany(this.#names), values: sql.columns(ids) };
    const rows = await this.#statements.rows<{ value: string | null }>(statement);
    return ids.map((_, position) => rows[position]?.value ?? undefined);
  }

  select(query: RecordQuery): Promise<Row[]> {
    // A planner that sees the kind, and believes it rare, reads all of that kind to find one group's.
    const hidesKind = query.group !== undefined && query.key === undefined;
    const placeholder = (position: number): string =>
      hidesKind && position === 1 ? '(SELECT $1::text)' : `$${position}`;
    return this.#statements.rows<Row>(selectRecords(this.#names.records, query, placeholder));
  }

  commit(commit: Commit, patienceMs: number): Promise<string[] | undefined> {
    return this.#commits.add(commit, patienceMs);
  }

  async prunePage(from: string, olderThanMs: number): Promise<PrunedPage> {
    type Counts = { sessions: unknown; receipts: unknown; next: string | null };
    const text = sql.prunePage(this.#names, from, olderThanMs);
    const giveUpAt = performance.now() + TIMEOUT_MS;
    for (;;) {
      try {
        const [counts] = await this.#statements.rows<Counts>({ text });
        const { sessions, receipts, next } = counts!;
        return { sessions: Number(sessions), receipts: Number(receipts), next: next ?? undefined };
      } catch (error) {
        if (codeOf(error) !== LOCK_TIMEOUT || performance.now() > giveUpAt) throw error;
        await sleep(sql.PRUNE_PATIENCE_MS);
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#statements.close(), this.#renewals.close()]);
  }

  #urgently<Row>(text: string, values: unknown[], patienceMs: number): Promise<Row[]> {
    return this.#statements.rows<Row>({ text, values }, { urgent: true, patienceMs });
  }
}

function valuesOf({ group, kind, key }: RecordId): string[] {
  return [group, kind, key];
}
