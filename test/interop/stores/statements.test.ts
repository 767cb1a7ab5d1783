// How commits share a statement, and how statements are prepared and planned.
import type { Lease, RecordId } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { expectFailuresToBeTheirOwn } from '../../adapters/shared-transaction.js';
import { PostgresProxy } from './postgres-proxy.js';
import { query } from './postgres-server.js';
import { useShops } from './shop.js';

const { postgres } = useShops();

const idOf = (group: string | number): RecordId => ({ kind: 'state', group: `${group}`, key: '' });

function open(database: string | pg.Pool): PostgresStore {
  const store = new PostgresStore(database, { leaseMs: 600_000 });
  onTestFinished(() => store.close());
  return store;
}

async function poolOfOne(): Promise<pg.Pool> {
  const connectionString = await postgres().createDatabase();
  const pool = new pg.Pool({ connectionString, max: 1, idleTimeoutMillis: 0 });
  onTestFinished(() => pool.end());
  return pool;
}

function lockAll(store: PostgresStore, length: number): Promise<Lease[]> {
  return Promise.all(
    Array.from({ length }, async (_, index) => (await store.tryLock(idOf(index), () => {}))!),
  );
}

function saveAll(store: PostgresStore, leases: Lease[], value: number): Promise<void>[] {
  return leases.map((lease, index) =>
    store.write([{ ...idOf(index), value }], [lease], { release: [lease] }),
  );
}

test('writes that are ready together share a transaction', async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  await Promise.all(saveAll(store, await lockAll(store, 50), 1));
  const transactions = 'SELECT count(*)::int FROM decotool_records GROUP BY xmin::text';
  expect(await query(url, transactions)).toEqual([{ count: 50 }]);
});

test.for([
  ['is fenced off', ['before', 'fenced', 'after']],
  ['fails', ['before', 'refused', 'fenced', 'after']],
] as const)(
  'among writes that share a transaction, one that %s does so alone',
  async ([, groups]) => {
    const url = await postgres().createDatabase();
    const store = open(url);
    await store.read(idOf(0));
    await query(
      url,
      `ALTER TABLE decotool_records ADD CONSTRAINT "No." CHECK ((group_id, key) <> ('refused', 'second'))`,
    );
    await expectFailuresToBeTheirOwn(store, (sql) => query(url, sql), [...groups]);
  },
);

test("a write that waits for a row doesn't keep those beside it waiting", async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  await store.write([{ ...idOf(0), value: 0 }], []);
  const leases = await lockAll(store, 3);
  const rival = new pg.Client(url);
  await rival.connect();
  onTestFinished(() => rival.end());
  await rival.query('BEGIN; SELECT FROM decotool_records FOR UPDATE');

  const [blocked, ...others] = saveAll(store, leases, 1);
  await Promise.all(others);
  await rival.query('COMMIT');
  await blocked;
  expect(await store.list({ kind: 'state' })).toMatchObject(Array(3).fill({ value: 1 }));
});

test('writes of the same records that are ready together are each made whole', async () => {
  const store = open(await postgres().createDatabase());
  const leases = await lockAll(store, 1);
  const moveTo = (to: string, from: string): Promise<void> =>
    store.write(
      [
        { ...idOf(to), value: 1 },
        { ...idOf(from), value: undefined },
      ],
      leases,
    );
  await moveTo('a', 'b');
  await Promise.all([moveTo('a', 'b'), moveTo('b', 'a')]);
  expect(await store.list({ kind: 'state' })).toHaveLength(1);
});

test("a shared commit whose answer was lost isn't made again over later writes", async () => {
  const direct = await postgres().createDatabase();
  const proxy = await PostgresProxy.start(direct);
  const [store, other] = [open(proxy.url), open(direct)];
  const leases = await lockAll(store, 3);
  const lost = proxy.loseAnswer(/fence AS/);
  const firstTries = Promise.allSettled(saveAll(store, leases, 1));
  const breakConnection = await lost;
  await Promise.all(saveAll(other, await lockAll(other, 3), 2));
  breakConnection();
  expect(await firstTries).toMatchObject(Array(3).fill({ status: 'rejected' }));
  await Promise.all(saveAll(store, leases, 1));
  expect(await store.list({ kind: 'state' })).toMatchObject(Array(3).fill({ value: 2 }));
});

test('a prune takes or spares whole groups that are larger than one of its steps', async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  await store.write([{ ...idOf(1), kind: 'claim', value: 1 }], []);
  await query(
    url,
    `INSERT INTO decotool_records
     SELECT n % 3, 'state', n, now(), '1' FROM generate_series(1, 4500) n`,
  );
  expect(await store.prune(0)).toEqual({ sessions: 2, receipts: 0 });
  const left = 'SELECT group_id, count(*)::int FROM decotool_records GROUP BY 1';
  expect(await query(url, left)).toEqual([{ group_id: '1', count: 1501 }]);
});

test('a small write under a held lock is one round trip, of a statement that is prepared', async () => {
  const proxy = await PostgresProxy.start(await postgres().createDatabase());
  const store = open(proxy.url);
  const leases = await lockAll(store, 1);
  const save = (value: number): Promise<void> =>
    store.write(
      ['a', 'b'].map((group) => ({ ...idOf(group), value })),
      leases,
    );
  await save(1);
  proxy.sent.length = 0;
  await save(2);
  expect(proxy.sent).toEqual([expect.not.stringContaining('INSERT')]);
});

test('a read by itself and a read with a lock are both prepared, on one connection', async () => {
  const pool = await poolOfOne();
  const store = open(pool);
  await store.read(idOf(0));
  await store.tryLock(idOf(0), () => {}, { reads: [idOf(0)] });
  const reads = "SELECT FROM pg_prepared_statements WHERE statement LIKE '%SELECT value FROM%'";
  expect((await pool.query(`${reads} AND from_sql`)).rowCount).toBeGreaterThan(0);
  expect((await pool.query(`${reads} AND NOT from_sql`)).rowCount).toBe(1);
});

test("a store carries on when the app discards its connection's prepared statements", async () => {
  const pool = await poolOfOne();
  const store = open(pool);
  for (const value of [1, 2, 3]) {
    const leases = await lockAll(store, 1);
    await pool.query('DISCARD ALL');
    await Promise.all(saveAll(store, leases, value));
    expect(await store.read(idOf(0))).toBe(value);
  }
});

test('a plan that was made for an empty table is dropped once the table has grown', async () => {
  const pool = await poolOfOne();
  const store = open(pool);
  await store.read(idOf(0));
  await pool.query('ALTER TABLE decotool_records SET (autovacuum_enabled = off)');
  await pool.query('VACUUM ANALYZE decotool_records');
  let locks = 0;
  async function fullScansInTenReads(): Promise<number> {
    const scans = async (): Promise<number> => {
      await pool.query('SELECT pg_stat_force_next_flush()');
      const counts = "SELECT seq_scan::int FROM pg_stat_user_tables WHERE relname LIKE '%records'";
      return (await pool.query(counts)).rows[0].seq_scan;
    };
    const before = await scans();
    for (let read = 0; read < 10; read++)
      await store.tryLock(idOf(++locks), () => {}, { reads: [idOf(locks)] });
    return (await scans()) - before;
  }

  expect(await fullScansInTenReads()).toBe(10);
  await pool.query(
    "INSERT INTO decotool_records SELECT n, 'state', '', now(), '1' FROM generate_series(1, 5000) n",
  );
  await expect.poll(fullScansInTenReads, { timeout: 30_000 }).toBe(0);
});

test.for([
  ['with no statistics', false],
  ['with statistics from before there were any claims', true],
] as const)(
  'a list by kind and group, or kind and key, reads few pages %s',
  async ([, isStale]) => {
    const pool = await poolOfOne();
    const store = open(pool);
    await store.read(idOf(0));
    await pool.query('ALTER TABLE decotool_records SET (autovacuum_enabled = off)');
    const fill = (kind: string): Promise<unknown> =>
      pool.query(
        `INSERT INTO decotool_records
       SELECT md5((n / 4)::text), $1, md5(n::text), now(), '1' FROM generate_series(1, 20000) n`,
        [kind],
      );
    await fill('state');
    if (isStale) await pool.query('ANALYZE decotool_records');
    await fill('claim');

    const client = await pool.connect();
    const sent = vi.spyOn(client, 'query');
    client.release();
    for (const narrowed of [{ group: 'c' }, { key: 'c' }]) {
      await store.list({ kind: 'claim', ...narrowed });
      const { text, values } = sent.mock.lastCall![0] as unknown as pg.QueryConfig;
      const { rows } = await pool.query(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`, values);
      const { Plan: plan } = rows[0]['QUERY PLAN'][0];
      expect(plan['Shared Hit Blocks'] + plan['Shared Read Blocks']).toBeLessThan(10);
    }
  },
);
