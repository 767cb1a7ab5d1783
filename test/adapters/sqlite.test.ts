import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { type Lease, ToolManager } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import Database from 'libsql';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';
import { expectFailuresToBeTheirOwn } from './shared-transaction.js';
import { expectFixtureContents } from './sqlite-and-postgres-fixture.js';

const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;

let folder: string;
let file: string;
beforeEach(() => {
  folder = scratchFolder();
  file = join(folder, 'tools.db');
});

function open(path: string | URL = file): SqliteStore {
  const store = new SqliteStore(path);
  onTestFinished(() => store.close());
  return store;
}

function openDirectly(): Database.Database {
  const database = new Database(file);
  onTestFinished(() => void database.close());
  return database;
}

function configError(text: string): object {
  return { name: 'ConfigError', message: expect.stringContaining(text) };
}

test('the file and its folders are made on first use, whatever their names', async () => {
  const path = join(folder, 'my #1 dätä?', '%20', 'tools.db');
  const store = open(pathToFileURL(path));
  expect(existsSync(path)).toBe(false);
  await store.write([{ ...ID, value: 1 }], []);
  expect(await open(path).read(ID)).toBe(1);
});

test(':memory: is a database of its own, with no file', async () => {
  const store = open(':memory:');
  await store.write([{ ...ID, value: 1 }], []);
  expect([await store.read(ID), await open(':memory:').read(ID)]).toEqual([1, undefined]);
  expect(existsSync(':memory:')).toBe(false);
});

test.for([undefined, '', ' ', 7, 'a\0b', 'libsql://127.0.0.1/db', new URL('http://127.0.0.1/')])(
  'the path %j is refused',
  (path) => expect(() => new SqliteStore(path as string)).toThrow('the path of a local file'),
);

test.for([{ leaseMs: 0 }, { leaseMs: NaN }, { leaseMs: '10' }, { leaseMs: 1e12 }, { lease: 1 }, 5])(
  'the options %j are refused',
  (options) => expect(() => new SqliteStore(file, options as object)).toThrow('leaseMs'),
);

test("a file that isn't a database is refused and left as it was", async () => {
  const text = '{"saved": "by hand"}\n'.repeat(50);
  writeFileSync(file, text);
  await expect(open().read(ID)).rejects.toMatchObject(configError('not a database'));
  await expect(open(folder).read(ID)).rejects.toMatchObject(configError("isn't a file"));
  await expect(open(join(file, 'below.db')).read(ID)).rejects.toMatchObject(configError(file));
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test('a store that failed to open tries again on its next use', async () => {
  writeFileSync(file, 'text'.repeat(100));
  const store = open();
  await expect(store.read(ID)).rejects.toThrow("can't be opened");
  rmSync(file);
  expect(await store.read(ID)).toBeUndefined();
});

test('a file of schema version 1 opens, with all that it holds', async () => {
  copyFileSync(new URL('fixtures/sqlite-v1.db', import.meta.url), file);
  await expectFixtureContents(open());
});

test('tables from a newer version are refused and left as they were', async () => {
  openDirectly().exec('CREATE TABLE decotool_schema AS SELECT 2 AS version');
  const before = readFileSync(file);
  const starting = ToolManager.create({ store: open() });
  await expect(starting).rejects.toMatchObject(configError('newer decotool'));
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("an application's own tables can share the file", async () => {
  const database = openDirectly();
  database.exec('CREATE TABLE orders AS SELECT 1 AS id; PRAGMA user_version = 9');
  await open().write([{ ...ID, value: 1 }], []);
  expect(database.prepare('SELECT * FROM orders, pragma_user_version').all()).toEqual([
    { id: 1, user_version: 9 },
  ]);
});

test('while another writer has the file, timers and reads go on, and a write waits', async () => {
  const store = open();
  await store.write([{ ...ID, value: 'before' }], []);
  const database = openDirectly();
  database.exec('BEGIN IMMEDIATE');
  const writing = store.write([{ ...ID, value: 'after' }], []);
  await sleep(50);
  expect(await store.read(ID)).toBe('before');
  database.exec('COMMIT');
  await writing;
  expect(await store.read(ID)).toBe('after');
});

test('a write that fails halfway changes nothing, and the store carries on', async () => {
  const store = open();
  await store.write([{ ...ID, value: 'before' }], []);
  openDirectly().exec(`
    CREATE TRIGGER refuse BEFORE INSERT ON decotool_records WHEN new.key = 'bad'
    BEGIN SELECT raise(ABORT, 'refused'); END`);
  const changes = ['cart', 'bad'].map((key) => ({ ...ID, key, value: 'after' }));
  await expect(store.write(changes, [])).rejects.toThrow("couldn't save: refused");
  expect(await store.read(ID)).toBe('before');
  await store.write([changes[0]!], []);
  expect(await store.read(ID)).toBe('after');
});

test('writes that are ready together share a transaction', async () => {
  const store = open();
  await store.read(ID);
  const database = openDirectly();
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  const keys = Array.from({ length: 50 }, (_, index) => `${index}`);
  await Promise.all(keys.map((key) => store.write([{ ...ID, key, value: 1 }], [])));
  // Each transaction adds at least one page to the log.
  const [checkpoint] = database.prepare('PRAGMA wal_checkpoint').all() as { log: number }[];
  expect(checkpoint!.log).toBeLessThan(keys.length);
  expect(await store.list({ kind: 'state' })).toHaveLength(keys.length);
});

test.for(['ABORT', 'ROLLBACK'])(
  'among writes that share a transaction, one that is fenced off or fails with %s does so alone',
  async (how) => {
    const store = open();
    await store.read(ID);
    const database = openDirectly();
    database.exec(`
      CREATE TRIGGER refuse BEFORE INSERT ON decotool_records
      WHEN new.group_id = 'refused' AND new.key = 'second' BEGIN SELECT raise(${how}, 'No.'); END`);
    await expectFailuresToBeTheirOwn(store, async (sql) => database.exec(sql));
  },
);

test.for([{ group: 'alice' }, { key: 'cart' }])(
  'a list by kind and %j is served by an index',
  async (query) => {
    const store = open();
    const prepare = vi.spyOn(Database.prototype, 'prepare');
    onTestFinished(() => prepare.mockRestore());
    await store.list({ kind: 'claim', ...query });
    const [sql] = prepare.mock.lastCall!;
    const plan = openDirectly().prepare(`EXPLAIN QUERY PLAN ${sql}`).all(['claim', 'x']);
    const columns = query.group ? '(group_id=? AND kind=?)' : '(kind=? AND key=?)';
    expect(plan).toMatchObject([{ detail: expect.stringContaining(columns) }]);
  },
);

test('a store that has waited for a lock gets it before the last holder can have it again', async () => {
  const [busy, waiter] = [open(), open()];
  const lease = await busy.tryLock(ID, () => {});
  for (let asked = 0; asked < 10; asked++) await waiter.tryLock(ID, () => {});
  await lease!.release();
  expect(await busy.tryLock(ID, () => {})).toBeUndefined();

  // The reservation lapses if the waiter doesn't come back.
  const retaken = (): Promise<Lease | undefined> => busy.tryLock(ID, () => {});
  await expect.poll(retaken, { timeout: 30_000 }).toBeDefined();
});

test('close finishes writes, frees locks and leaves everything in the one file', async () => {
  const store = open();
  const onLost = vi.fn();
  const lease = await store.tryLock(ID, onLost);
  const writing = store.write([{ ...ID, value: 1 }], [lease!]);
  await Promise.all([store.close(), store.close(), writing]);
  await lease!.release();
  expect(onLost).toHaveBeenCalledOnce();
  await expect(store.read(ID)).rejects.toThrow('is closed');

  copyFileSync(file, join(folder, 'copy.db'));
  const copy = open(join(folder, 'copy.db'));
  expect(await copy.read(ID)).toBe(1);
  expect(await copy.tryLock(ID, () => {})).toBeDefined();
});

test('a process that never closes its store still exits', async () => {
  const script = `
    import { SqliteStore } from 'decotool/sqlite';
    console.log(!!(await new SqliteStore(process.argv[1]).tryLock(${JSON.stringify(ID)}, () => {})));`;
  const args = ['--input-type=module', '-e', script, file];
  expect((await promisify(execFile)(process.execPath, args)).stdout).toBe('true\n');
});
