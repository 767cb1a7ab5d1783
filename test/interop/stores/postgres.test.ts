import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { PostgresStore } from 'decotool/postgres';
import { storeContract } from 'decotool/testing';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { expectFixtureContents } from '../../adapters/sqlite-and-postgres-fixture.js';
import { PostgresServer, query } from './postgres-server.js';
import { Project } from './project.js';

const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;

let server: PostgresServer;
beforeAll(async () => {
  server = await PostgresServer.start();
});
afterAll(() => server.stop());

function open(...args: ConstructorParameters<typeof PostgresStore>): PostgresStore {
  const store = new PostgresStore(...args);
  onTestFinished(() => store.close());
  return store;
}

function configError(text: string): object {
  return { name: 'ConfigError', message: expect.stringContaining(text) };
}

describe.for(['read committed', 'serializable'])('with %s as the default isolation', (level) => {
  const leaseMs = 2000;
  let url: string;
  const connect = (): PostgresStore => new PostgresStore(url, { leaseMs });
  const create = async (): Promise<PostgresStore> => {
    url = await server.createDatabase();
    const name = new URL(url).pathname.slice(1);
    await query(url, `ALTER DATABASE ${name} SET default_transaction_isolation = '${level}'`);
    return connect();
  };
  for (const { name, run } of storeContract(create, { connect, leaseMs })) test(name, run);
});

test('stores that start together on an empty database all open it', async () => {
  const url = await server.createDatabase();
  await Promise.all(Array.from({ length: 12 }, () => open(url).read(ID)));
  expect(await query(url, 'SELECT * FROM decotool_schema')).toEqual([{ version: 1 }]);
});

test('tables of schema version 1 open, with all that they hold', async () => {
  const url = await server.createDatabase();
  await query(url, readFileSync(new URL('fixtures/postgres-v1.sql', import.meta.url), 'utf8'));
  await expectFixtureContents(open(url));
});

test("the manual's example runs", async () => {
  const project = new Project({ DATABASE_URL: await server.createDatabase() });
  project.addExamples('docs/deployment.md');
  expect(await project.run('postgres.ts')).toBe('{ sessions: 0, receipts: 0 }\n');
});

test('tables from a newer version are refused', async () => {
  const url = await server.createDatabase();
  await query(url, 'CREATE TABLE decotool_schema AS SELECT 2 AS version');
  await expect(open(url).read(ID)).rejects.toMatchObject(configError('newer decotool'));
  expect(await query(url, "SELECT to_regclass('decotool_locks') AS made")).toEqual([
    { made: null },
  ]);
});

test('a wrong database, user or encoding is a ConfigError that shows no password', async () => {
  const latin = await server.createDatabase("ENCODING 'LATIN1' TEMPLATE template0");
  const cases = {
    'Create the database': server.url('missing', 'test:hunter2'),
    'Check the user': server.url('postgres', 'nobody:hunter2'),
    "ENCODING 'UTF8'": latin,
  };
  for (const [fix, url] of Object.entries(cases)) {
    const error = (await open(url)
      .read(ID)
      .catch((error: unknown) => error)) as Error;
    expect(error).toMatchObject(configError(fix));
    expect(error.stack).not.toContain('hunter2');
  }
});

test("a role that can't create tables is told so, and can use ones that exist", async () => {
  const url = await server.createDatabase();
  await query(url, 'REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE app LOGIN');
  const limited = open(url.replace('test@', 'app@'));
  await expect(limited.read(ID)).rejects.toMatchObject(configError('CREATE on the schema'));

  await open(url).read(ID);
  await query(url, 'GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app');
  const lease = await limited.tryLock(ID, () => {});
  await limited.write([{ ...ID, value: 1 }], [lease!]);
  await lease!.release();
  expect(await limited.prune(0)).toEqual({ sessions: 1, receipts: 0 });
});

test('the search_path picks the schema, so two applications can share a database', async () => {
  const url = await server.createDatabase();
  await query(url, 'CREATE SCHEMA shop');
  await open(`${url}?options=-c%20search_path%3Dshop`).write([{ ...ID, value: 1 }], []);
  expect(await open(url).read(ID)).toBeUndefined();
  expect(await query(url, 'SELECT value FROM shop.decotool_records')).toEqual([{ value: '1' }]);
});

test('a pool of one connection is enough, and stays open after close', async () => {
  const pool = new pg.Pool({ connectionString: await server.createDatabase(), max: 1 });
  onTestFinished(() => pool.end());
  const store = new PostgresStore(pool);
  const lease = await store.tryLock(ID, () => {});
  await store.write([{ ...ID, value: 1 }], [lease!]);
  await store.close();

  expect((await pool.query('SELECT * FROM decotool_locks')).rows).toEqual([]);
  expect((await pool.query('SHOW synchronous_commit')).rows).toEqual([
    { synchronous_commit: 'on' },
  ]);
  expect(pool.listenerCount('error')).toBe(0);
});

test('a freed lock goes to the store that has waited for it longest', async () => {
  const url = await server.createDatabase();
  const [busy, first, second] = [open(url), open(url), open(url)];
  await Promise.all([first.read(ID), second.read(ID)]);
  const lease = await busy.tryLock(ID, () => {});
  for (let asked = 0; asked < 30; asked++) {
    await first.tryLock(ID, () => {});
    await sleep(10);
    if (asked >= 20) await second.tryLock(ID, () => {});
  }
  await lease!.release();
  expect(await busy.tryLock(ID, () => {})).toBeUndefined();
  expect(await second.tryLock(ID, () => {})).toBeUndefined();
  expect(await first.tryLock(ID, () => {})).toBeDefined();
});

test('no transaction is open while a lock is held', async () => {
  const url = await server.createDatabase();
  expect(await open(url).tryLock(ID, () => {})).toBeDefined();
  const states = "SELECT DISTINCT state FROM pg_stat_activity WHERE application_name = 'decotool'";
  expect(await query(url, states)).toEqual([{ state: 'idle' }]);
});

test('a commit that waits behind a takeover of its lock is fenced off', async () => {
  const url = await server.createDatabase();
  const store = open(url, { leaseMs: 600_000 });
  const lease = await store.tryLock(ID, () => {});
  const rival = new pg.Client(url);
  await rival.connect();
  onTestFinished(() => rival.end());
  await rival.query("BEGIN; UPDATE decotool_locks SET token = 'rival'");

  const outcome = store.write([{ ...ID, value: 1 }], [lease!]).catch((error: unknown) => error);
  const waiters = (): Promise<unknown[]> => query(url, 'SELECT FROM pg_locks WHERE NOT granted');
  await expect.poll(waiters, { timeout: 10_000 }).toHaveLength(1);
  await rival.query('COMMIT');
  expect(await outcome).toMatchObject({ message: expect.stringContaining('no longer held') });
  expect(await store.read(ID)).toBeUndefined();
});

test('a holder that is cut off from the database is told that its lease is lost', async () => {
  const store = open(await server.createDatabase(), { leaseMs: 1000 });
  const onLost = vi.fn();
  await store.tryLock(ID, onLost);
  await server.halt('fast');
  onTestFinished(() => server.boot());
  await vi.waitFor(() => expect(onLost).toHaveBeenCalledOnce(), 30_000);
});

test('a process that never closes its store still exits', async () => {
  const script = `
    import { PostgresStore } from 'decotool/postgres';
    await new PostgresStore(process.argv[1]).tryLock(${JSON.stringify(ID)}, () => {});
    console.log(process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)));`;
  const args = ['--input-type=module', '-e', script, await server.createDatabase()];
  expect((await promisify(execFile)(process.execPath, args)).stdout).toBe('[]\n');
});
