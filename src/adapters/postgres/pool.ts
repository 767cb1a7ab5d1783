import { setTimeout as sleep } from 'node:timers/promises';

export const TIMEOUT_MS = 15_000;
const CONFLICT_ATTEMPTS = 20;
/** Serialisation failure and deadlock: the server has undone the statement, so it can run again. */
const CONFLICTS = new Set<unknown>(['40001', '40P01']);

interface ErrorSource {
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

interface PooledClient extends ErrorSource {
  query(statement: { text: string; values: unknown[] }): Promise<unknown>;
  release(destroy?: boolean): void;
}

/** What is used of a `pg` pool. */
export interface PostgresPool extends ErrorSource {
  readonly totalCount: number;
  connect(): Promise<PooledClient>;
}

/**
 * Sends statements through a pool. Each is a whole transaction in one round trip, so a process
 * that stalls can't keep a row locked, and a pooler in transaction mode has nothing to break.
 */
export class Statements {
  readonly #pool: PostgresPool;
  readonly #end: (() => Promise<void>) | undefined;

  constructor(pool: PostgresPool, end?: () => Promise<void>) {
    this.#pool = pool;
    this.#end = end;
    pool.on('error', ignore);
  }

  /** Gives the rows of the last statement in `text`. */
  async rows<Row>(text: string, values: unknown[] = []): Promise<Row[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        const results = [await this.#send(text, values)].flat() as { rows: Row[] }[];
        return results.at(-1)!.rows;
      } catch (error) {
        if (attempt === CONFLICT_ATTEMPTS || !CONFLICTS.has(codeOf(error))) throw error;
        await sleep(attempt * 5 * Math.random());
      }
    }
  }

  async close(): Promise<void> {
    if (this.#end) await this.#end();
    else this.#pool.off('error', ignore);
  }

  async #send(text: string, values: unknown[]): Promise<unknown> {
    const connecting = this.#pool.connect();
    const client = await inTime(connecting, 'no connection').catch((error: unknown) => {
      connecting.then((late) => late.release(), ignore);
      throw error instanceof AggregateError ? error.errors[0] : error;
    });
    let broken = false;
    client.on('error', ignore);
    try {
      return await inTime(client.query({ text, values }), 'no answer');
    } catch (error) {
      broken = !CONFLICTS.has(codeOf(error));
      throw error;
    } finally {
      client.off('error', ignore);
      client.release(broken);
    }
  }
}

/** The SQLSTATE of a server's error, or the code of a socket's. */
export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** An unheard 'error' event would end the process. The statement that it breaks rejects anyway. */
function ignore(): void {}

/** A pool that was passed in may have no timeouts of its own. */
function inTime<T>(work: Promise<T>, missing: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const expire = (): void =>
      reject(new Error(`${missing} from the database within ${TIMEOUT_MS / 1000} s.`));
    // After a stall the answer may be waiting in the socket, so let it be read first.
    const timer = setTimeout(() => setImmediate(expire), TIMEOUT_MS);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
