import { randomUUID } from 'node:crypto';
import type { Json } from '../../core/types.js';
import { LeaseLost } from '../lease-lost.js';
import type { Lease, LockOptions, RecordChange, RecordId } from '../store.js';
import { batched } from './batched.js';
import { commitFenced } from './fenced-write.js';
import { HeldLeases } from './held-leases.js';
import { LockWaits } from './lock-waits.js';
import { Releases } from './releases.js';
import {
  type LockRequest,
  nameOf,
  patienceFor,
  type Row,
  type Tables,
  type Text,
  TIMEOUT_MS,
} from './tables.js';

const LOCKS_AT_ONCE = 16;
const READS_AT_ONCE = 500;

/** The locks, reads and writes of a store whose tables are open. Values are kept as JSON text. */
export class OpenStore {
  readonly tables: Tables;
  readonly #leaseMs: number;
  readonly #asker = randomUUID();
  readonly #waits: LockWaits;
  readonly #releases: Releases;
  readonly #leases: HeldLeases;
  readonly #take: (request: LockRequest) => Promise<Text[] | undefined>;
  readonly #read: (id: RecordId) => Promise<Text>;

  constructor(tables: Tables, leaseMs: number) {
    this.tables = tables;
    this.#leaseMs = leaseMs;
    this.#waits = new LockWaits(tables);
    this.#releases = new Releases(tables, leaseMs);
    this.#leases = new HeldLeases(tables, this.#releases, leaseMs);
    this.#take = batched(LOCKS_AT_ONCE, (requests) => tables.take(requests));
    this.#read = batched(READS_AT_ONCE, (ids) => tables.read(ids));
  }

  async tryLock(
    id: RecordId,
    onLost: () => void,
    options: LockOptions,
  ): Promise<Lease | undefined> {
    // A poll is likely to be refused, and a record may be large.
    const reads = this.#waits.isWaitingFor(id) ? [] : (options.reads ?? []);
    const request = { id, reads, token: randomUUID(), leaseMs: this.#leaseMs, asker: this.#asker };
    const texts = await this.#take(request).catch((error: unknown) => {
      // The lock may have been granted, and only the answer lost.
      this.#releases.soon([request.token]);
      throw error;
    });
    if (!texts) {
      if (await this.#waits.refused(request)) options.onNext?.();
      return undefined;
    }
    this.#waits.granted(id);
    const records = new Map(reads.map((read, index) => [nameOf(read), texts[index]]));
    return this.#leases.add(id, request.token, onLost, records);
  }

  async read(id: RecordId, lease: Lease | undefined): Promise<Json | undefined> {
    const records = lease && this.#leases.find(lease)?.records;
    const name = nameOf(id);
    const text = records?.has(name) ? records.get(name) : await this.#read(id);
    return text === undefined ? undefined : (JSON.parse(text) as Json);
  }

  async write(
    changes: readonly RecordChange[],
    leases: readonly Lease[],
    release: readonly Lease[],
  ): Promise<void> {
    const put: Row[] = [];
    const erase: RecordId[] = [];
    for (const { value, ...id } of changes) {
      // JSON text escapes NUL and lone surrogates and keeps key order. JSON columns don't.
      if (value === undefined) erase.push(id);
      else put.push({ ...id, text: JSON.stringify(value) });
    }
    const under = [...new Set(leases)].map((lease) => this.#leases.find(lease));
    if (under.every((held) => held !== undefined)) {
      // Without a lease, nothing could stop the first try from arriving after a second.
      const patienceMs = under.length > 0 ? patienceFor(this.#leaseMs) : TIMEOUT_MS;
      const ending = under.filter((held) =>
        release.some((lease) => this.#leases.find(lease) === held),
      );
      const write = { changes: { put, erase }, under, ending };
      if (await commitFenced(this.tables, this.#leases, write, patienceMs)) return;
    }
    throw new LeaseLost(
      'the lease is no longer held, so nothing was written. If the process stalled or lost ' +
        `the database for over ${this.#leaseMs} ms, a longer leaseMs would ride that out.`,
    );
  }

  async close(): Promise<void> {
    await this.#leases.surrender();
    await this.#releases.close();
    await this.tables.close();
  }
}
