import { setTimeout as sleep } from 'node:timers/promises';
import { NoAnswer, TIMEOUT_MS } from '../../store/sql/tables.js';
import { joinSteps, preparedName, type Statement, type Step } from './statement.js';
import { Turns } from './turns.js';

/** As in `pg`. */
export const DEFAULT_POOL_SIZE = 10;
/** The SQLSTATE of a statement that gave up waiting for a lock. */
export const LOCK_TIMEOUT = '55P03';
const CONFLICT_ATTEMPTS = 20;
/** Serialisation failure and deadlock: the server has undone the statement, so it can run again. */
const CONFLICTS = new Set<unknown>(['40001', '40P01']);
/** A prepared statement is missing, or is there twice: something else manages the connection. */
const NOT_AS_PREPARED = new Set<unknown>(['26000', '42P05']);
/**
 * A plan that was made for a small table reads all of it, and the server keeps the plan while the
 * table grows. So a connection plans anew once it has been used this often, and for this long.
 */
const REPLAN_AFTER = { uses: 100, ms: 1000 };

/** What a connection has prepared by `PREPARE`, and how old its plans are. */
interface Plans {
  readonly prepared: Set<string>;
  uses: number;
  since: number;
}

const plansByClient = new WeakMap<PooledClient, Plans>();

export interface ErrorSource {
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

export interface PooledClient extends ErrorSource {
  query(statement: { text: string; values: unknown[]; name?: string }): Promise<unknown>;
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

type Send = (client: PooledClient) => Promise<unknown>;

/**
 * Sends statements through a pool. Each is a whole transaction in one round trip, so a process
 * that stalls can't keep a row locked, and a pooler in transaction mode has nothing to break.
 */
export class Statements {
  readonly #pool: PostgresPool;
  readonly #size: number;
  readonly #turns: Turns;
  readonly #end: (() => Promise<void>) | undefined;
  #mayPrepare = false;

  constructor(pool: PostgresPool, end?: () => Promise<void>) {
    this.#pool = pool;
    this.#size = (pool as { options?: { max?: number } }).options?.max ?? DEFAULT_POOL_SIZE;
    // The pool's own queue has no priorities, so statements wait here and not there.
    this.#turns = new Turns(this.#size);
    this.#end = end;
    pool.on('error', ignore);
  }

  /**
   * Prepares frequent statements from now on, unless there is a pooler in the way, where they would
   * be left on other clients' connections. A pooler greets its clients with a made-up process id.
   */
  async prepareIfDirect(): Promise<void> {
    await this.#results<{ pid: unknown }>({}, async (client) => {
      const result = await client.query({ text: 'SELECT pg_backend_pid() AS pid', values: [] });
      const { pid } = (result as { rows: { pid: unknown }[] }).rows[0]!;
      this.#mayPrepare = Number(pid) === (client as { processID?: unknown }).processID;
      return result;
    });
  }

  /** Gives the rows of the last statement in the text. */
  async rows<Row>(statement: Statement, options: SendOptions = {}): Promise<Row[]> {
    const { text, values = [], isFrequent } = statement;
    const results = await this.#results<Row>(options, async (client) => {
      const isPrepared = isFrequent && this.#mayPrepare && (await freshPlans(client));
      return client.query(
        isPrepared ? { text, values, name: preparedName(text) } : { text, values },
      );
    });
    return results.at(-1)!;
  }

  /** Gives the rows of each step. Each sees what was committed before it began. */
  async steps<Row>(steps: readonly Step[]): Promise<Row[][]> {
    const results = await this.#results<Row>({}, async (client) => {
      const plans = this.#mayPrepare ? await freshPlans(client) : undefined;
      return client.query({ text: joinSteps(steps, plans?.prepared), values: [] });
    });
    return results.slice(-steps.length);
  }

  async close(): Promise<void> {
    if (this.#end) await this.#end();
    else this.#pool.off('error', ignore);
  }

  async #results<Row>(options: SendOptions, send: Send): Promise<Row[][]> {
    for (let attempt = 1; ; attempt++) {
      try {
        const results = [await this.#sendInTurn(send, options)].flat() as { rows: Row[] }[];
        return results.map((result) => result.rows);
      } catch (error) {
        if (attempt === CONFLICT_ATTEMPTS) throw error;
        if (NOT_AS_PREPARED.has(codeOf(error))) this.#mayPrepare = false;
        else if (CONFLICTS.has(codeOf(error))) await sleep(attempt * 5 * Math.random());
        else throw error;
      }
    }
  }

  #sendInTurn(send: Send, options: SendOptions): Promise<unknown> {
    const { urgent = false, patienceMs = TIMEOUT_MS } = options;
    const queuedAt = performance.now();
    return this.#turns.run(urgent, () => {
      if (performance.now() - queuedAt < TIMEOUT_MS) return this.#send(send, patienceMs);
      throw new Error(`no connection from the database within ${TIMEOUT_MS / 1000} s.`);
    });
  }

  async #send(send: Send, patienceMs: number): Promise<unknown> {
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
      return await inTime(send(client), 'no answer', patienceMs);
    } catch (error) {
      broken = !CONFLICTS.has(codeOf(error)) && codeOf(error) !== LOCK_TIMEOUT;
      throw error;
    } finally {
      client.off('error', ignore);
      client.release(broken);
    }
  }
}

async function freshPlans(client: PooledClient): Promise<Plans> {
  const now = performance.now();
  let plans = plansByClient.get(client);
  if (!plans) plansByClient.set(client, (plans = { prepared: new Set(), uses: 0, since: now }));
  if (++plans.uses > REPLAN_AFTER.uses && now - plans.since > REPLAN_AFTER.ms) {
    Object.assign(plans, { uses: 0, since: now });
    await client.query({ text: 'DISCARD PLANS', values: [] });
  }
  return plans;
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
