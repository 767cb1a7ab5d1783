import { randomUUID } from 'node:crypto';
import { checkOptions } from '../../core/check-options.js';
import { ConfigError, isConfigError, messageOf } from '../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import type { Json } from '../../core/types.js';
import { LeaseLost } from '../lease-lost.js';
import type {
  Lease,
  Pruned,
  RecordChange,
  RecordId,
  RecordQuery,
  Store,
  StoredRecord,
} from '../store.js';
import { HeldLeases } from './held-leases.js';
import { LockWaits } from './lock-waits.js';
import type { PrunedPage, Row, Tables } from './tables.js';

const DEFAULT_LEASE_MS = 10_000;

/** The options of `SqliteStore` and `PostgresStore`. */
export interface SqlStoreOptions {
  /**
   * How long a lock outlives a process that has died or stalled. A live process renews its locks,
   * so this doesn't limit how long a tool runs. Default: 10,000.
   */
  leaseMs?: number | undefined;
}

interface Connection {
  readonly tables: Tables;
  readonly leases: HeldLeases;
}

/** What the SQL stores share: opening on first use, leases, and values as JSON text. */
export abstract class SqlStore implements Store {
  readonly #where: string;
  readonly #open: () => Promise<Tables>;
  readonly #leaseMs: number;
  readonly #asker = randomUUID();
  readonly #waits = new LockWaits();
  readonly #running = new Set<Promise<unknown>>();
  #connection: Promise<Connection> | undefined;
  #closed: Promise<void> | undefined;

  protected constructor(where: string, open: () => Promise<Tables>, options: SqlStoreOptions) {
    this.#where = where;
    this.#open = open;
    this.#leaseMs = leaseMsOf(options, where);
  }

  tryLock(id: RecordId, onLost: () => void): Promise<Lease | undefined> {
    return this.#use('take a lock', async ({ tables, leases }) => {
      const request = { id, token: randomUUID(), leaseMs: this.#leaseMs, asker: this.#asker };
      if (await tables.take(request)) {
        this.#waits.granted(id);
        return leases.add(request.token, onLost);
      }
      const waitedMs = this.#waits.refused(id);
      if (waitedMs !== undefined) await tables.reserve(request, waitedMs);
      return undefined;
    });
  }

  async read(id: RecordId): Promise<Json | undefined> {
    return (await this.list(id))[0]?.value;
  }

  list(query: RecordQuery): Promise<StoredRecord[]> {
    return this.#use('read', async ({ tables }) => {
      const rows = await tables.select(query);
      return rows.map(({ kind, group, key, text }) => {
        return { kind, group, key, value: JSON.parse(text) as Json };
      });
    });
  }

  write(changes: readonly RecordChange[], held: readonly Lease[]): Promise<void> {
    return this.#use('save', async ({ tables, leases }) => {
      const put: Row[] = [];
      const erase: RecordId[] = [];
      for (const { value, ...id } of changes) {
        // JSON text escapes NUL and lone surrogates and keeps key order. JSON columns don't.
        if (value === undefined) erase.push(id);
        else put.push({ ...id, text: JSON.stringify(value) });
      }
      const tokens = [...new Set(held)].map((lease) => leases.tokenOf(lease));
      const known = tokens.every((token) => token !== undefined);
      if (known && (await tables.commit({ put, erase, tokens }))) return;
      await leases.renew();
      throw new LeaseLost(
        'the lease is no longer held, so nothing was written. If the process stalled or lost ' +
          `the database for over ${this.#leaseMs} ms, a longer leaseMs would ride that out.`,
      );
    });
  }

  prune(olderThanMs: number): Promise<Pruned> {
    return this.#use('prune', async ({ tables }) => {
      const pruned: Pruned = { sessions: 0, receipts: 0 };
      const age = Math.min(Math.ceil(olderThanMs), Number.MAX_SAFE_INTEGER);
      for (let from: string | undefined = ''; from !== undefined;) {
        const page: PrunedPage = await tables.prunePage(from, age);
        pruned.sessions += page.sessions;
        pruned.receipts += page.receipts;
        from = page.next;
      }
      return pruned;
    });
  }

  /** Waits for the statements under way, frees its locks and disconnects. Close managers first. */
  close(): Promise<void> {
    return (this.#closed ??= this.#disconnect());
  }

  async #disconnect(): Promise<void> {
    await Promise.allSettled(this.#running);
    const connection = await this.#connection;
    await connection?.leases.surrender();
    await connection?.tables.close();
  }

  async #use<T>(action: string, work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#closed) {
      throw new Error(`${this.#where} is closed. Close a store after the managers that use it.`);
    }
    const running = (this.#connection ??= this.#connect()).then(work);
    this.#running.add(running);
    try {
      return await running;
    } catch (cause) {
      if (isConfigError(cause)) throw cause;
      const Failure = cause instanceof LeaseLost ? LeaseLost : Error;
      throw new Failure(`${this.#where} couldn't ${action}: ${messageOf(cause)}`, { cause });
    } finally {
      this.#running.delete(running);
    }
  }

  #connect(): Promise<Connection> {
    return this.#open().then(
      (tables) => ({ tables, leases: new HeldLeases(tables, this.#leaseMs) }),
      (error: unknown) => {
        // The next use tries again, since the database may be back by then.
        this.#connection = undefined;
        throw error;
      },
    );
  }
}

function leaseMsOf(options: SqlStoreOptions, where: string): number {
  checkOptions(options, ['leaseMs'], where);
  const { leaseMs = DEFAULT_LEASE_MS } = options;
  if (typeof leaseMs === 'number' && leaseMs >= 1 && leaseMs <= LONGEST_TIMER_MS) {
    return Math.ceil(leaseMs);
  }
  throw new ConfigError(
    `${where}: leaseMs must be a number of milliseconds from 1 to ${LONGEST_TIMER_MS}.`,
  );
}
