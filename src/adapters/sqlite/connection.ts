import { setTimeout } from 'node:timers/promises';
import { TIMEOUT_MS } from '../../store/sql/tables.js';
import { type WriteOptions, WriteQueue } from './write-queue.js';

const SLOWEST_RETRY_MS = 16;

type Bindings = Record<string, string | number> | string[];

interface Statement {
  all(parameters: unknown): unknown[];
  get(parameters: unknown): unknown;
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
 * never inside SQLite.
 */
export class Connection {
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();
  readonly #writes = new WriteQueue((durable, work, since) =>
    this.retrying(() => this.#transact(durable, work), since),
  );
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

  /** Gives the first row, at a fraction of the cost of `all`. */
  get<Row>(sql: string, parameters: Bindings): Row | undefined {
    try {
      return this.#prepared(sql).get(parameters) as Row | undefined;
    } catch (error) {
      // libsql leaves a failed statement as it was, with its old parameters.
      this.#statements.delete(sql);
      throw error;
    }
  }

  /** Gives the number of rows changed. */
  run(sql: string, parameters: Bindings = []): number {
    return this.#prepared(sql).run(parameters).changes;
  }

  /** Runs `work` in a write transaction, which it may share. An `immediate` one doesn't queue. */
  transaction<T>(options: WriteOptions & { immediate?: boolean }, work: () => T): Promise<T> {
    return options.immediate
      ? this.retrying(() => this.#transact(options.durable ?? false, work))
      : this.#writes.add(options, work);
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
    await this.#writes.drained();
    this.#closed = true;
    try {
      // libsql keeps the file open until its statements are collected, so fold the log in now.
      this.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // The log is just as safe where it is.
    }
    this.#statements.clear();
    this.#database.close();
  }

  #transact<T>(durable: boolean, work: () => T): T {
    this.exec(`PRAGMA synchronous = ${durable ? 'FULL' : 'NORMAL'}; BEGIN IMMEDIATE`);
    try {
      const result = work();
      this.exec('COMMIT');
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
