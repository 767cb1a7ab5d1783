// Where the tables go, and what an operator is told at start-up.
import { PostgresStore } from 'decotool/postgres';
import { storeContract } from 'decotool/testing';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { query } from './postgres-server.js';
import { useShops } from './shop.js';
import { hearWarnings } from './warnings.js';

const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;
const PATIENTLY = { timeout: 30_000, interval: 10 };

const { postgres } = useShops();

function open(url: string, schema?: string): PostgresStore {
  const store = new PostgresStore(url, { schema });
  onTestFinished(() => store.close());
  return store;
}

const withSetting = (url: string, setting: string): string =>
  `${url}?options=${encodeURIComponent(`-c ${setting}`)}`;

async function inTransaction(url: string, sql: string): Promise<() => Promise<unknown>> {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; ${sql}`);
  return () => client.query('COMMIT');
}

async function someoneWaits(url: string): Promise<void> {
  const waiters = (): Promise<unknown[]> => query(url, 'SELECT FROM pg_locks WHERE NOT granted');
  await expect.poll(waiters, PATIENTLY).not.toEqual([]);
}

async function save(store: PostgresStore, value: number): Promise<void> {
  const lease = await store.tryLock(ID, () => {});
  await store.write([{ ...ID, value }], [lease!], { release: [lease!] });
}

describe('in a schema with an odd name', () => {
  let [url, schemas] = ['', 0];
  const connect = (): PostgresStore =>
    new PostgresStore(url, { leaseMs: 1500, schema: `My "shop"; '$1' \\ 語.${schemas}` });
  const create = async (): Promise<PostgresStore> => {
    url ||= await postgres().createDatabase();
    schemas++;
    return connect();
  };
  for (const { name, run } of storeContract(create, { connect, leaseMs: 1500 })) test(name, run);
});

test('stores that start together make the schema, and use no tables outside it', async () => {
  const url = await postgres().createDatabase();
  const warnings = hearWarnings();
  await save(open(url), 1);
  const reads = Array.from({ length: 6 }, () => open(url, 'Shop').read(ID));
  expect(await Promise.all(reads)).toEqual(Array(6).fill(undefined));
  expect(await query(url, 'SELECT * FROM "Shop".decotool_schema')).toEqual([{ version: 1 }]);
  expect(warnings).toEqual([]);
});

test("a role that can't create schemas is told so, and can use one that was made for it", async () => {
  const url = await postgres().createDatabase();
  await query(url, 'CREATE ROLE tenant LOGIN');
  const store = open(url.replace('test@', 'tenant@'), 'shop');
  await expect(store.read(ID)).rejects.toThrow('on the database, if the schema is missing');
  await query(url, 'CREATE SCHEMA shop AUTHORIZATION tenant');
  await save(store, 1);
  expect(await store.read(ID)).toBe(1);
});

test("a blocked prune holds up no other schema, and lets its own schema's calls by", async () => {
  const url = await postgres().createDatabase();
  const [shop, blog] = [open(url, 'shop'), open(url, 'blog')];
  await shop.write([{ ...ID, group: 'idle', value: 1 }], []);
  const commit = await inTransaction(url, 'SELECT FROM shop.decotool_records FOR UPDATE');
  const pruning = shop.prune(0);
  await someoneWaits(url);

  await save(blog, 1);
  expect(await blog.prune(0)).toEqual({ sessions: 1, receipts: 0 });
  await save(open(url, 'new'), 1);
  expect(await shop.tryLock(ID, () => {})).toBeDefined();
  await commit();
  expect(await pruning).toEqual({ sessions: 1, receipts: 0 });
});

test('a prune waits for a lock that is being taken, and spares its group', async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  await save(store, 1);
  const commit = await inTransaction(
    url,
    "INSERT INTO decotool_locks VALUES ('alice', 'state', 'other', 'rival', 'infinity')",
  );
  const pruning = store.prune(0);
  await someoneWaits(url);
  await commit();
  expect(await pruning).toEqual({ sessions: 0, receipts: 0 });
});

test("writers wait for an earlier release's prune", async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  await store.read(ID);
  const commit = await inTransaction(url, 'SELECT pg_advisory_xact_lock(1684366191, 1953460076)');
  const saving = save(store, 1);
  await someoneWaits(url);
  await commit();
  await saving;
});

test.for(['shop,public', 'missing,public', '"$user",public'])(
  'with the search_path %s, tables in public stay in use, with a warning',
  async (path) => {
    const url = await postgres().createDatabase();
    await save(open(url), 1);
    await query(url, 'CREATE SCHEMA shop; CREATE SCHEMA test');
    const warnings = hearWarnings();
    expect(await open(withSetting(url, `search_path=${path}`)).read(ID)).toBe(1);
    expect(warnings).toEqual([expect.stringContaining("Pass { schema: 'public' } to keep them")]);
  },
);

test.for(['SHOP,public', '"Shop"', '$user,public'])(
  'with the search_path %s, tables in the first schema give no warning',
  async (path) => {
    const url = await postgres().createDatabase();
    await query(url, 'CREATE SCHEMA shop; CREATE SCHEMA "Shop"');
    const warnings = hearWarnings();
    for (const value of [1, 2]) await save(open(withSetting(url, `search_path=${path}`)), value);
    expect(warnings).toEqual([]);
  },
);

test('a read-only database is named at start-up, and can still be read', async () => {
  const url = await postgres().createDatabase();
  const readOnly = withSetting(url, 'default_transaction_read_only=on');
  await expect(open(readOnly, 'shop').read(ID)).rejects.toThrow(/read-only.*the primary/);

  await save(open(url, 'shop'), 1);
  const warnings = hearWarnings();
  const store = open(readOnly, 'shop');
  expect(await store.read(ID)).toBe(1);
  expect(warnings).toEqual([expect.stringContaining('the database is read-only')]);
  await expect(save(store, 2)).rejects.toThrow('read-only');
});
