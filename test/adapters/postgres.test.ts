import { EventEmitter, once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { inspect } from 'node:util';
import { type PostgresPool, PostgresStore } from 'decotool/postgres';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';

// The tests that need a server are in test/interop/stores.

const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;

test.for([
  ['an unset variable', undefined, 'is the environment variable set?'],
  ['a client', new pg.Client({ host: '127.0.0.1', password: 'hunter2' }), 'needs a pg Pool'],
  ["another database's URL", 'mysql://me:hunter2@127.0.0.1/db', 'needs a pg Pool'],
  ['a raw slash in the password', 'postgres://me:12/hunter2@127.0.0.1/db', 'encodeURIComponent'],
  ['a raw hash in the password', 'postgres://me:a#hunter2@127.0.0.1/db', 'encodeURIComponent'],
  ['a bad port', 'postgres://me:hunter2@127.0.0.1:port/db', 'the port'],
] as const)('%s is refused, and no password is shown', ([, database, advice]) => {
  const create = vi.fn(() => new PostgresStore(database as string));
  expect(create).toThrow(advice);
  expect(create.mock.results[0]!.value).toMatchObject({ name: 'ConfigError' });
  expect(inspect(create.mock.results[0]!.value)).not.toContain('hunter2');
});

test.for(['', 7, null, 'a\0b', 'pg_mine', 'é'.repeat(32)])('the schema %j is refused', (schema) => {
  const create = () => new PostgresStore('postgres://127.0.0.1/db', { schema } as object);
  expect(create).toThrow('`schema` must be a name');
});

test('a misspelt option is refused', () => {
  const create = () => new PostgresStore('postgres://127.0.0.1/db', { shema: 'shop' } as object);
  expect(create).toThrow('Did you mean `schema`?');
});

test('a server that hangs up fails the call, and no password is shown', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const store = new PostgresStore(`postgres://me:hunter2@127.0.0.1:${port}/db`);

  const error: unknown = await store.read(ID).catch((error: unknown) => error);
  expect(String(error)).toContain("PostgresStore couldn't read");
  expect(inspect([error, store], { depth: null })).not.toContain('hunter2');
  await store.close();
});

test('a pool that never connects, or never answers, fails the call in the end', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const never = (): Promise<never> => new Promise(() => {});
  const client = Object.assign(new EventEmitter(), { query: never, release: vi.fn() });
  const failures = [never, async () => client].map((connect) => {
    const pool: PostgresPool = Object.assign(new EventEmitter(), { totalCount: 0, connect });
    return new PostgresStore(pool).read(ID).catch(String);
  });

  await vi.runAllTimersAsync();
  expect(await Promise.all(failures)).toEqual([
    expect.stringContaining('no connection from the database within 15 s'),
    expect.stringContaining('no answer from the database within 15 s'),
  ]);
  expect(client.release).toHaveBeenCalledWith(true);
});
