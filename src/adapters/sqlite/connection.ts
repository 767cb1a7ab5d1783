import { setImmediate, setTimeout } from 'node:timers/promises';
import { TIMEOUT_MS } from '../../store/sql/tables.js';
import { Turns } from '../../store/sql/turns.js';

const SLOWEST_RETRY_MS = 16;
const WRITING_BEFORE_REST_MS = 20;
const REST_MS = 2;

type Bindings = Record<string, string | number> | string[];

interface Statement {
  all(parameters: unknown): unknown[];
  run(parameters: unknown): { changes: number };
}

/** What is used of a libsql database. */
interface Database {
  readonly inTransaction: boolean;
  prepare(sql: string): Statement;
  exec(sql: string): unknown;
  close(): unknown;
}

export class BusyError extends Error {}

/**
 * One connection. libsql is synchronous, so waiting for another process happens on timers here,
 * never inside SQLite, and the event loop gets a turn between transactions.
 */
export class Connection {
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();
  readonly #turns = new Turns(1);
  #committedAt = 0;
  #writingMs = 0;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  exec(sql: string): void {
    this.#database.exec(sql);
  }

  all<Row>(sql: string, parameters: Bindings = []): Row[] {
    return this.#prepared(sql).all(parameters) as Row[];
  }

  /** Gives the number of rows changed. */
  run(sql: string, parameters: Bindings = []): number {
    return this.#prepared(sql).run(parameters).changes;
  }

  /**
   * Runs `work` in a write transaction. A `durable` one is on the disk when it ends. An `urgent`
   * one goes before this connection's others, and an `immediate` one doesn't queue at all.
   */
  transaction<T>(
    options: { durable?: boolean; urgent?: boolean; immediate?: boolean },
    work: () => T,
  ): Promise<T> {
    const queuedAt = performance.now();
    const attempt = (): T => this.#transact(options.durable ?? false, work);
    if (options.immediate) return this.retrying(attempt);
    return this.#turns.run(options.urgent ?? false, async () => {
      await this.#giveWay();
      return this.retrying(attempt, Math.max(queuedAt, this.#committedAt));
    });
  }

  /** Repeats `work` while another process has the database locked. */
  async retrying<T>(work: () => T, since = performance.now()): Promise<T> {
    for (let delay = 1; ; delay = Math.min(delay * 2, SLOWEST_RETRY_MS)) {
      // libsql aborts the process on some uses of a closed database.
      if (this.#closed) throw new Error('the database is closed.');
      try {
        return work();
      } catch (cause) {
        if (!isBusy(cause)) throw cause;
        if (performance.now() - since > TIMEOUT_MS) {
          const seconds = TIMEOUT_MS / 1000;
          throw new BusyError(`another process has kept the file locked for ${seconds} s.`, {
            cause,
          });
        }
      }
      await setTimeout(delay * Math.random());
    }
  }

  async close(): Promise<void> {
    await this.#turns.run(false, async () => (this.#closed = true));
    try {
      // libsql keeps the file open until its statements are collected, so fold the log in now.
      this.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // The log is just as safe where it is.
    }
    this.#statements.clear();
    this.#database.close();
  }

  /** SQLite has no queue for writers, so another process can only get in during a gap. */
  #giveWay(): Promise<void> {
    if (this.#writingMs < WRITING_BEFORE_REST_MS) return setImmediate();
    this.#writingMs = 0;
    return setTimeout(REST_MS);
  }

  #transact<T>(durable: boolean, work: () => T): T {
    const startedAt = performance.now();
    this.exec(`PRAGMA synchronous = ${durable ? 'FULL' : 'NORMAL'}; BEGIN IMMEDIATE`);
    try {
      const result = work();
      this.exec('COMMIT');
      this.#committedAt = performance.now();
      this.#writingMs += this.#committedAt - startedAt;
      return result;
    } catch (error) {
      if (this.#database.inTransaction) this.exec('ROLLBACK');
      throw error;
    }
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }
}

function isBusy(error: unknown): boolean {
  const { code, message } = error as { code?: unknown; message?: unknown };
  return /^SQLITE_(BUSY|PROTOCOL)/.test(String(code)) || /database is locked/.test(String(message));
}
