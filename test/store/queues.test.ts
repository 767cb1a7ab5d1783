import { MemoryStore, type Store } from 'decotool';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { codeOf, dataOf, gate, managerOf, sleep, tool } from '../manager/kit.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

async function finish<T>(work: Promise<T>): Promise<T> {
  let isDone = false;
  const done = work.finally(() => (isDone = true));
  while (!isDone) await vi.advanceTimersByTimeAsync(500);
  return done;
}

/** One process's view of a store that takes 5 ms to answer. */
function overNetwork(real: Store) {
  const count = { operations: 0 };
  const slow =
    (work: (...args: any[]) => any) =>
    async (...args: any[]) => {
      count.operations++;
      await sleep(5);
      return work(...args);
    };
  const store: Store = {
    tryLock: slow(async (id, onLost) => {
      const lease = await real.tryLock(id, onLost);
      return lease && Object.assign(lease, { release: slow(lease.release.bind(lease)) });
    }),
    read: slow(real.read.bind(real)),
    list: slow(real.list.bind(real)),
    write: slow(real.write.bind(real)),
    prune: slow(real.prune.bind(real)),
  };
  return { store, count };
}

async function replicasOf(size: number, tools: object[]) {
  const shared = new MemoryStore();
  const views = Array.from({ length: size }, () => overNetwork(shared));
  const defaults = { timeoutMs: Infinity };
  const replicas = await finish(
    Promise.all(views.map(({ store }) => managerOf(tools, { store, defaults }))),
  );
  const operations = () => views.reduce((sum, { count }) => sum + count.operations, 0);
  return { replicas, operations };
}

const times = <T>(length: number, make: (index: number) => T) =>
  Promise.all(Array.from({ length }, (_, index) => make(index)));

const STATE = { state: {} };
const LOCK = { lock: () => 'account' };

describe.for([1, 2])('on %i replicas', (size) => {
  test.for([
    ['state', 'lock', STATE, LOCK],
    ['lock', 'state', { lock: ({ n }: any) => `batch ${n}` }, STATE],
  ] as const)(
    'calls from a tool that holds a %s all get their turn at a %s',
    async ([, , outer, inner]) => {
      const post = tool('post', () => sleep(400), inner);
      const batch = tool(
        'batch',
        ({ n }) => times(8, async () => codeOf(await replicas[n]!.call('post'))),
        outer,
      );
      const { replicas } = await replicasOf(size, [post, batch]);
      const results = await finish(
        times(size, (n) => replicas[n]!.call('batch', { n }, { session: `own ${n}` })),
      );
      expect(results.flatMap(dataOf)).toEqual(Array(8 * size).fill('ok'));
    },
  );

  test.for([
    ['budget', { once: ({ n }: any) => `${n}`, budget: { limit: 1e6, windowMs: 1e9 } }],
    ['lock', { ...STATE, ...LOCK }],
  ] as const)('a long queue for one %s costs each call no more operations', async ([, policy]) => {
    async function operationsPerCall(calls: number) {
      const { replicas, operations } = await replicasOf(size, [tool('pay', () => 1, policy)]);
      const pay = (n: number) => replicas[n % size]!.call('pay', { n }, { session: `${n}` });
      expect((await finish(times(calls, pay))).map(codeOf)).toEqual(Array(calls).fill('ok'));
      return operations() / calls;
    }
    expect(await operationsPerCall(200)).toBeLessThan(1.3 * (await operationsPerCall(20)));
  });
});

test.for([
  ['state', 'lock', STATE, LOCK],
  ['lock', 'state', LOCK, STATE],
] as const)(
  'a deadlock between processes is found behind a long queue, with a %s against a %s',
  async ([, , ...policies]) => {
    const queued = gate();
    const crossing = policies.map((policy, n) =>
      tool(
        `side${n}`,
        async ({ inner }) => {
          if (inner) return 'ok';
          await queued.opened;
          return codeOf(await replicas[n]!.call(`side${1 - n}`, { inner: true }));
        },
        policy,
      ),
    );
    const bystander = tool(
      'bystander',
      async ({ n }) => codeOf(await replicas[n % 2]!.call(`side${1 - (n % 2)}`, { inner: true })),
      { lock: ({ n }: any) => `own ${n}` },
    );
    const { replicas } = await replicasOf(2, [...crossing, bystander]);

    const sides = times(2, (n) => replicas[n]!.call(`side${n}`));
    await vi.advanceTimersByTimeAsync(50);
    const bystanders = times(100, (n) => replicas[n % 2]!.call('bystander', { n }));
    await vi.advanceTimersByTimeAsync(50);
    queued.open();
    expect(((await finish(sides)).map(dataOf) as string[]).sort()).toEqual(['STATE_ERROR', 'ok']);
    expect((await finish(bystanders)).map(dataOf)).toEqual(Array(100).fill('ok'));
  },
);
