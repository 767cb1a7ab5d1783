// Each store operation of a worker, or of the calls that make work for it, goes wrong in turn.
import { Agent, createWorker, MemoryStore, type Store } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { FAULTS, faultyStore, type Fault } from './faulty-store.js';
import { decideAll, job, replying } from '../jobs/kit.js';
import { managerOf, never, tool } from '../manager/kit.js';
import { entries, HOUR, later, statuses, work } from '../worker/kit.js';

afterEach(() => void vi.useRealTimers());

const scope = { session: 's' };

async function start(store: Store, paid: Set<string>, isDead = () => false) {
  const pay = tool(
    'pay',
    (_args, { idempotencyKey: key }) => (isDead() ? never() : void paid.add(key)),
    {
      approval: true,
      once: () => 'A',
      reconcile: (_args: object, { idempotencyKey: key }: any) => ({ happened: paid.has(key) }),
    },
  );
  const order = job('order', async (_args, { call, step }) => {
    await call('pay', 'pay', {});
    await step('ship', () => {}, { effect: 'idempotent' });
  });
  const tools = await managerOf([order, pay], { store });
  return { tools, agent: new Agent({ tools, model: replying([['order']]) }) };
}

/** Gives how many operations the faulty process made. */
async function tryWith(fault?: Fault): Promise<number> {
  const store = new MemoryStore();
  const paid = new Set<string>();
  const first = faultyStore(store, fault);
  const living = async () => {
    const { tools, agent } = await start(first.store, paid, () => first.dead);
    await agent.run('Order.', scope);
    await decideAll(tools);
    await createWorker({ tools, agent }).runDue();
  };
  const threw = await Promise.race([living(), first.died]).then(
    () => false,
    () => true,
  );

  // From here on, nobody calls `resume`: there are only people who decide, and workers.
  const { tools, agent } = await start(store, paid);
  for (let round = 0; round < 4; round++, later(HOUR)) {
    await decideAll(tools);
    await work(tools, { agent });
  }
  const where = JSON.stringify([fault, first.operations[fault?.at ?? 0]]);
  const jobs = await statuses(tools);
  expect(
    jobs.filter((status) => status !== 'finished'),
    where,
  ).toEqual([]);
  expect(paid.size, where).toBeLessThanOrEqual(jobs.length);
  const history = await agent.history(scope);
  if (history.length > 0 && !threw)
    expect(history.at(-1), where).toMatchObject({ content: 'Done.' });
  expect(await entries(store), where).toEqual([]);
  return first.operations.length;
}

test.each(FAULTS)(
  'workers alone finish an order and its run, whichever operation %s',
  async (kind) => {
    const count = await tryWith();
    expect(count).toBeGreaterThan(50);
    for (let at = 1; at < count; at++) await tryWith({ at, kind });
  },
);
