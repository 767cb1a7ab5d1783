import { checkOptions } from '../../core/check-options.js';
import { ConfigError, isConfigError, messageOf } from '../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import type { Json } from '../../core/types.js';
import { AUDIT_PREFIX } from '../ids.js';
import { LeaseLost } from '../lease-lost.js';
import { ReadOnlyStore } from '../read-only-store.js';
import type {
  Lease,
  LockOptions,
  Pruned,
  RecordChange,
  RecordId,
  RecordQuery,
  Store,
  StoredRecord,
  WriteOptions,
} from '../store.js';
import { OpenStore } from './open-store.js';
import type { PrunedPage, Tables } from './tables.js';

const DEFAULT_LEASE_MS = 10_000;
/** The SQLSTATE of a write in a read-only transaction. */
const READ_ONLY = '25006';

/** The options of `SqliteStore` and `PostgresStore`. */
export interface SqlStoreOptions {
  /**
   * How long a lock outlives a process that has died or stalled. A live process renews its locks,
   * so this doesn't limit how long a tool runs. Default: 10,000.
   */
  leaseMs?: number | undefined;
}

/** What the SQL stores share: opening on first use, closing, and errors that name the store. */
export abstract class SqlStore implements Store {
  readonly #where: string;
  readonly #open: () => Promise<Tables>;
  readonly #leaseMs: number;
  readonly #running = new Set<Promise<unknown>>();
  #connection: Promise<OpenStore> | undefined;
  #closed: Promise<void> | undefined;

  protected constructor(where: string, open: () => Promise<Tables>, options: SqlStoreOptions) {
    this.#where = where;
    this.#open = open;
    this.#leaseMs = leaseMsOf(options, where);
  }

  tryLock(id: RecordId, onLost: () => void, options: LockOptions = {}): Promise<Lease | undefined> {
    return this.#use('take a lock', (store) => store.tryLock(id, onLost, options));
  }

  read(id: RecordId, lease?: Lease): Promise<Json | undefined> {
    return this.#use('read', (store) => store.read(id, lease));
  }

  list(query: RecordQuery): Promise<StoredRecord[]> {
    return this.#use('read', async ({ tables }) => {
      const rows = await tables.select(query);
      return rows.map(({ kind, group, key, text }) => {
        return { kind, group, key, value: JSON.parse(text) as Json };
      });
    });
  }

  write(
    changes: readonly RecordChange[],
    leases: readonly Lease[],
    options?: WriteOptions,
  ): Promise<void> {
    return this.#use('save', (store) => store.write(changes, leases, options?.release ?? []));
  }

  prune(olderThanMs: number): Promise<Pruned> {
    return this.#use('prune', async ({ tables }) => {
      const pruned: Pruned = { sessions: 0, receipts: 0 };
      const age = Math.min(Math.ceil(olderThanMs), Number.MAX_SAFE_INTEGER);
      for (let from: string | undefined = ''; from !== undefined;) {
        const page: PrunedPage = await tables.prunePage(from, age);
        pruned.sessions += page.sessions;
        pruned.receipts += page.receipts;
        from = page.next?.startsWith(AUDIT_PREFIX) ? `${AUDIT_PREFIX}~` : page.next;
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
    await (await this.#connection)?.close();
  }

  async #use<T>(action: string, work: (store: OpenStore) => Promise<T>): Promise<T> {
    if (this.#closed) {
      throw new Error(`${this.#where} is closed. Close a store after the managers that use it.`);
    }
    const running = (this.#connection ??= this.#connect()).then(work);
    this.#running.add(running);
    try {
      return await running;
    } catch (cause) {
      if (isConfigError(cause)) throw cause;
      const isReadOnly = (cause as { code?: unknown } | undefined)?.code === READ_ONLY;
      const Failure = cause instanceof LeaseLost ? LeaseLost : isReadOnly ? ReadOnlyStore : Error;
      throw new Failure(`${this.#where} couldn't ${action}: ${messageOf(cause)}`, { cause });
    } finally {
      this.#running.delete(running);
    }
  }

  #connect(): Promise<OpenStore> {
    return this.#open().then(
      (tables) => new OpenStore(tables, this.#leaseMs),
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
