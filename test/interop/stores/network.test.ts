// What a call costs on the wire, and what becomes of it when the wire fails.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineTool, ToolManager } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PostgresProxy } from './postgres-proxy.js';
import { query } from './postgres-server.js';
import { codeOf } from './replica.js';
import { useShops } from './shop.js';

const ID = { kind: 'state', group: 'alice', key: 'cart' } as const;
const TAKE = /INSERT INTO decotool_locks/;
const COMMIT = /WITH fence/;
const RENEW = /SET expires_at = clock_timestamp/;
const RELEASE = /DELETE FROM decotool_locks/;
/** No test outlasts this lease, so a lock that is freed was released. */
const LONG_LEASE_MS = 600_000;

const { postgres } = useShops();

function open(database: string | pg.Pool, leaseMs = LONG_LEASE_MS): PostgresStore {
  const store = new PostgresStore(database, { leaseMs });
  onTestFinished(() => store.close());
  return store;
}

async function behindProxy(): Promise<{ direct: string; proxy: PostgresProxy }> {
  const direct = await postgres().createDatabase();
  return { direct, proxy: await PostgresProxy.start(direct) };
}

function toolsOn(store: PostgresStore, midway = (): unknown => undefined): Promise<ToolManager> {
  const common = { description: 'Count.', parameters: { type: 'object' } };
  const counter = {
    ...common,
    state: { count: 0 },
    async run(_: unknown, { state }: { state: { count: number } }) {
      await midway();
      return ++state.count;
    },
  };
  const once = ({ order }: Record<string, unknown>): string => String(order);
  const tools = [
    defineTool({ ...counter, name: 'count' }),
    defineTool({ ...counter, name: 'pay_and_count', once, lock: once }),
    defineTool({ ...common, name: 'pay', once, run: () => 'Paid.' }),
  ];
  return ToolManager.create({ store, tools, onError() {} });
}

test.for([
  ['count', 2],
  ['pay', 3],
  ['pay_and_count', 3],
] as const)('a call of %s takes %i round trips', async ([tool, roundTrips]) => {
  const { proxy } = await behindProxy();
  const tools = await toolsOn(open(proxy.url));
  for (const order of ['A', 'B']) {
    proxy.sent.length = 0;
    expect(codeOf(await tools.call(tool, { order }))).toBe('OK');
    // Every two seconds, one statement clears away the rows of all the locks that were freed.
    const swept = proxy.sent.filter((text) => RELEASE.test(text)).length;
    expect(swept).toBeLessThanOrEqual(1);
    expect(proxy.sent).toHaveLength(roundTrips + swept);
  }
});

test('the rows of freed locks are cleared away', async () => {
  const url = await postgres().createDatabase();
  await (await toolsOn(open(url))).call('pay_and_count', { order: 'A' });
  await expect
    .poll(() => query(url, 'SELECT FROM decotool_locks'), { timeout: 30_000 })
    .toEqual([]);
});

test('reads that are made together take one round trip', async () => {
  const { proxy } = await behindProxy();
  const store = open(proxy.url);
  await store.write([{ ...ID, key: '7', value: 7 }], []);
  proxy.sent.length = 0;
  const keys = Array.from({ length: 300 }, (_, index) => `${index}`);
  const values = await Promise.all(keys.map((key) => store.read({ ...ID, key })));
  expect(values).toEqual(keys.map((key) => (key === '7' ? 7 : undefined)));
  expect(proxy.sent).toHaveLength(1);
});

test('an outage at commit time fails no call, and leaves no key unknown and no lock held', async () => {
  const { proxy } = await behindProxy();
  let started = 0;
  const { promise: outage, resolve: begin } = Promise.withResolvers<void>();
  const tools = await toolsOn(open(proxy.url), () => (started++, outage));
  const payAll = (round: number): Promise<string[]> =>
    Promise.all(
      Array.from({ length: 20 }, async (_, session) => {
        const args = { order: `${round}.${session}` };
        return (await tools.call('pay_and_count', args, { session: `${session}` })).content;
      }),
    );

  const first = payAll(1);
  await expect.poll(() => started, { timeout: 30_000 }).toBe(20);
  const comeBack = proxy.goDown();
  begin();
  await sleep(300);
  comeBack();
  expect(await first).toEqual(Array(20).fill('1'));
  expect(await payAll(2)).toEqual(Array(20).fill('2'));
  expect(await tools.unknownOutcomes()).toEqual([]);
});

test.for(['count', 'pay_and_count'])(
  'a commit of %s whose answer was lost succeeds once, though another replica has written since',
  async (tool) => {
    const { direct, proxy } = await behindProxy();
    const other = await toolsOn(open(direct));
    const { promise: lost, resolve } = Promise.withResolvers<() => void>();
    const tools = await toolsOn(open(proxy.url), () => resolve(proxy.loseAnswer(COMMIT)));
    const call = tools.call(tool, { order: 'A' });
    const breakConnection = await lost;
    expect((await other.call(tool, { order: 'B' })).content).toBe('2');
    breakConnection();
    expect(await call).toMatchObject({ success: true, data: 1 });
    expect((await other.call(tool, { order: 'C' })).content).toBe('3');
  },
);

test("a commit on a silent connection is made on another, and can't arrive late", async () => {
  const { proxy } = await behindProxy();
  const store = open(proxy.url);
  const leases = [(await store.tryLock(ID, () => {}))!];
  const silenced = proxy.silence(COMMIT);
  await store.write([{ ...ID, value: 'first' }], leases);
  expect(await store.read(ID)).toBe('first');
  await store.write([{ ...ID, value: 'second' }], leases);
  await (
    await silenced
  )();
  expect(await store.read(ID)).toBe('second');
});

test.for(['its own pools', 'a pool of one'])(
  'with %s, a silent renewal costs no lease',
  async (kind) => {
    const { proxy } = await behindProxy();
    const pool = new pg.Pool({ connectionString: proxy.url, max: 1 }).on('error', () => {});
    onTestFinished(() => pool.end());
    const leaseMs = 4000;
    const store = open(kind === 'a pool of one' ? pool : proxy.url, leaseMs);
    const onLost = vi.fn();
    const lease = await store.tryLock(ID, onLost);
    await proxy.silence(RENEW);
    await sleep(leaseMs * 1.2);
    await store.write([{ ...ID, value: 1 }], [lease!]);
    expect(onLost).not.toHaveBeenCalled();
  },
);

test.for(['an outage', 'a silent connection', 'a lost grant'])(
  'a lock is freed after %s',
  async (fault) => {
    const { direct, proxy } = await behindProxy();
    const store = open(proxy.url);
    if (fault === 'a lost grant') {
      void proxy.loseAnswer(TAKE).then((breakConnection) => breakConnection());
      await expect(store.tryLock(ID, () => {})).rejects.toThrow("couldn't take a lock");
    } else {
      const lease = await store.tryLock(ID, () => {});
      const comeBack = fault === 'an outage' ? proxy.goDown() : void proxy.silence(RELEASE);
      await lease!.release();
      await sleep(300);
      comeBack?.();
    }
    const other = open(direct);
    await expect.poll(() => other.tryLock(ID, () => {}), { timeout: 30_000 }).toBeDefined();
  },
);

test('a write whose lease was taken over tells that holder at once, and no other', async () => {
  const url = await postgres().createDatabase();
  const store = open(url);
  const [onLost, onOtherLost] = [vi.fn(), vi.fn()];
  const leases = [
    await store.tryLock(ID, onLost),
    await store.tryLock({ ...ID, key: '' }, onOtherLost),
  ];
  await query(url, "UPDATE decotool_locks SET token = 'rival' WHERE key = 'cart'");
  await expect(store.write([{ ...ID, value: 1 }], [leases[0]!, leases[1]!])).rejects.toMatchObject({
    code: 'LEASE_LOST',
  });
  expect([onLost.mock.calls.length, onOtherLost.mock.calls.length]).toEqual([1, 0]);
});

test('a commit goes before the new calls that are waiting for a connection', async () => {
  const store = open(await postgres().createDatabase());
  const lease = await store.tryLock(ID, () => {});
  let granted = 0;
  const flood = Array.from({ length: 3000 }, (_, index) =>
    store.tryLock({ ...ID, group: `${index}` }, () => {}).then(() => granted++),
  );
  await flood[0];
  await store.write([{ ...ID, value: 1 }], [lease!]);
  expect(granted).toBeLessThan(2000);
  await Promise.all(flood);
});
