// Behind a pooler in transaction mode, each statement may reach the server on another connection.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PostgresStore } from 'decotool/postgres';
import { storeContract } from 'decotool/testing';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from './free-port.js';
import { query } from './postgres-server.js';
import { codeOf, Replica } from './replica.js';
import { paidOrders, useShops } from './shop.js';
import { hearWarnings } from './warnings.js';

const { postgres, newShop } = useShops();
let port: number;
let lenientPort: number;

function pooled(database: string, at = port): string {
  return Object.assign(new URL(database), { port: `${at}` }).href;
}

/** Gives the function that stops it. */
async function startPooler(port: number, more = ''): Promise<() => Promise<void>> {
  const folder = mkdtempSync(join(tmpdir(), 'decotool-pgbouncer-'));
  chmodSync(folder, 0o755);
  const server = new URL(postgres().url('postgres'));
  const settings = [
    '[databases]',
    `* = host=127.0.0.1 port=${server.port} user=test`,
    '[pgbouncer]',
    `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any`,
    'pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1',
    more,
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'));
  const pooler = spawn('pgbouncer', [join(folder, 'pgbouncer.ini')], {
    stdio: 'ignore',
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    ...postgres().user,
  });
  const exited = once(pooler, 'exit');
  await vi.waitFor(() => query(pooled(server.href, port), 'SELECT 1'), 30_000);
  return async () => {
    pooler.kill();
    await exited;
    rmSync(folder, { recursive: true });
  };
}

beforeAll(async () => startPooler((port = await freePort())));
beforeAll(async () =>
  startPooler((lenientPort = await freePort()), 'ignore_startup_parameters = options'),
);

const leaseMs = 2000;
let url: string;
const connect = (): PostgresStore => new PostgresStore(url, { leaseMs });
const create = async (): Promise<PostgresStore> => {
  url = pooled(await postgres().createDatabase());
  return connect();
};
for (const { name, run } of storeContract(create, { connect, leaseMs })) test(name, run);

test('replicas count and refund exactly, and leave nothing on the pooled connections', async () => {
  const direct = await newShop('Postgres');
  const shop = { ...direct, database: pooled(direct.database) };
  const replicas = await Replica.startTogether(3, shop);
  const orders = Array.from({ length: 10 }, (_, index) => `ORD-${index}`);
  const results = await Promise.all(
    replicas.flatMap((replica, index) =>
      orders.flatMap((order) => [
        replica.call('count', { label: order }),
        replica.call('refund', { order }, { session: `${index}` }),
      ]),
    ),
  );
  expect(results.map(codeOf)).toEqual(Array(60).fill('OK'));
  expect((await replicas[0]!.counted()).count).toBe(30);
  expect(paidOrders(shop)).toEqual(orders);

  await Promise.all(replicas.map((replica) => replica.ask('closeStore')));
  const leftovers = `
    SELECT name FROM pg_prepared_statements
    UNION SELECT name FROM pg_settings 
      WHERE source = 'session' AND setting <> reset_val AND name <> 'application_name'
    UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory'`;
  for (let connection = 0; connection < 2; connection++)
    expect(await query(shop.database, leftovers)).toEqual([]);
});

describe('choosing a schema', () => {
  const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;
  const SHOP_FIRST = '?options=-c%20search_path%3Dshop';
  function open(url: string, schema?: string): PostgresStore {
    const store = new PostgresStore(url, { schema });
    onTestFinished(() => store.close());
    return store;
  }

  test('with the option keeps apps apart, though they share the pooled connections', async () => {
    const url = pooled(await postgres().createDatabase());
    const schemas = ['shop', 'blog', undefined];
    await Promise.all(
      schemas.map(async (schema) => {
        const store = open(url, schema);
        const lease = await store.tryLock(ID, () => {});
        for (let round = 0; round < 10; round++)
          await store.write([{ ...ID, value: `${schema} ${round}` }], [lease!]);
      }),
    );
    for (const schema of schemas) {
      expect(await query(url, `SELECT value FROM ${schema ?? 'public'}.decotool_records`)).toEqual([
        { value: `"${schema} 9"` },
      ]);
    }
  });

  test('in the URL is refused, with advice', async () => {
    const url = pooled(await postgres().createDatabase());
    await expect(open(url + SHOP_FIRST).read(ID)).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringContaining('pass the `schema` option'),
    });
  });

  test('in the URL gives a warning where the pooler drops the setting', async () => {
    const url = pooled(await postgres().createDatabase(), lenientPort);
    await query(url, 'CREATE SCHEMA shop');
    const warnings = hearWarnings();
    await open(url + SHOP_FIRST).read(ID);
    expect(warnings).toEqual([expect.stringMatching(/schema "public".*starts with "shop"/)]);
  });
});
