import { setTimeout as sleep } from 'node:timers/promises';
import { NoAnswer, TIMEOUT_MS } from '../../store/sql/tables.js';
import { Turns } from './turns.js';

/** As in `pg`. */
export const DEFAULT_POOL_SIZE = 10;
const CONFLICT_ATTEMPTS = 20;
/** Serialisation failure and deadlock: the server has undone the statement, so it can run again. */
const CONFLICTS = new Set<unknown>(['40001', '40P01']);

export interface ErrorSource {
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

export interface PooledClient extends ErrorSource {
  query(statement: { text: string; values: unknown[] }): Promise<unknown>;
  release(destroy?: boolean): void;
}

/** What is used of a `pg` pool. */
export interface PostgresPool extends ErrorSource {
  readonly totalCount: number;
  connect(): Promise<PooledClient>;
}

export interface SendOptions {
  /** Whether it goes before the statements that are waiting for a connection. */
  readonly urgent?: boolean;
  /** How long to wait for the connection to open, and then for the answer. */
  readonly patienceMs?: number;
}

/**
 * Sends statements through a pool. Each is a whole transaction in one round trip, so a process
 * that stalls can't keep a row locked, and a pooler in transaction mode has nothing to break.
 */
export class Statements {
  readonly #pool: PostgresPool;
  readonly #size: number;
  readonly #turns: Turns;
  readonly #end: (() => Promise<void>) | undefined;

  constructor(pool: PostgresPool, end?: () => Promise<void>) {
    this.#pool = pool;
    this.#size = (pool as { options?: { max?: number } }).options?.max ?? DEFAULT_POOL_SIZE;
    // The pool's own queue has no priorities, so statements wait here and not there.
    this.#turns = new Turns(this.#size);
    this.#end = end;
    pool.on('error', ignore);
  }

  /** Gives the rows of the last statement in `text`. */
  async rows<Row>(text: string, values: unknown[] = [], options: SendOptions = {}): Promise<Row[]> {
    return (await this.results<Row>(text, values, options)).at(-1)!;
  }

  /** Gives the rows of each statement in `text`. */
  async results<Row>(
    text: string,
    values: unknown[] = [],
    options: SendOptions = {},
  ): Promise<Row[][]> {
    for (let attempt = 1; ; attempt++) {
      try {
        const results = [await this.#sendInTurn(text, values, options)].flat() as { rows: Row[] }[];
        return results.map((result) => result.rows);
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

  #sendInTurn(text: string, values: unknown[], options: SendOptions): Promise<unknown> {
    const { urgent = false, patienceMs = TIMEOUT_MS } = options;
    const queuedAt = performance.now();
    return this.#turns.run(urgent, () => {
      if (performance.now() - queuedAt < TIMEOUT_MS) return this.#send(text, values, patienceMs);
      throw new Error(`no connection from the database within ${TIMEOUT_MS / 1000} s.`);
    });
  }

  async #send(text: string, values: unknown[], patienceMs: number): Promise<unknown> {
    // In a pool that others have filled, asking again would only lose the place in its queue.
    const connectMs = this.#pool.totalCount >= this.#size ? TIMEOUT_MS : patienceMs;
    const connecting = this.#pool.connect();
    const client = await inTime(connecting, 'no connection', connectMs).catch((error: unknown) => {
      connecting.then((late) => late.release(), ignore);
      throw error instanceof AggregateError ? error.errors[0] : error;
    });
    let broken = false;
    client.on('error', ignore);
    try {
      return await inTime(client.query({ text, values }), 'no answer', patienceMs);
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
function inTime<T>(work: Promise<T>, missing: string, patienceMs: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const expire = (): void =>
      reject(new NoAnswer(`${missing} from the database within ${patienceMs / 1000} s.`));
    // After a stall the answer may be waiting in the socket, so let it be read first.
    const timer = setTimeout(() => setImmediate(expire), patienceMs);
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
