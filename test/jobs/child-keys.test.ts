// A job's child is judged by the key that it claimed.
import { Agent, MemoryStore } from 'decotool';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, gate, managerOf, sleep, tool } from '../manager/kit.js';
import { calling, decideAll, dropped, job, once, pay, replying } from './kit.js';
import { jobIdOf, noCourier, ORDER, SCOPE, shop } from './shop.js';

/** An order whose charge loses its first answer. */
async function lostCharge(policy = {}, manager = {}) {
  const charge = vi.fn(() => 'Paid.').mockImplementationOnce(dropped);
  const tools = await managerOf(
    [calling('order', 'charge'), tool('charge', charge, policy)],
    manager,
  );
  const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
  const settle = async (verdict: { happened: boolean; result?: unknown }) =>
    tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, verdict);
  return { tools, charge, id, settle };
}

test("cancelling doesn't run a child that is found not to have happened", async () => {
  const { tools, charge, id } = await lostCharge(
    { once, reconcile: () => ({ happened: false }) },
    { limits: { settleMs: 1 } },
  );
  await sleep(5);
  expect(codeOf(await tools.cancelJob(id))).toBe('CANCELLED');
  expect(charge).toHaveBeenCalledOnce();
});

test.each([{ once }, {}])('prune keeps what a person said of a child: %o', async (policy) => {
  const { tools, charge, id, settle } = await lostCharge(policy);
  await settle({ happened: true, result: 'Found.' });
  await sleep(5);
  await tools.prune({ olderThanMs: 0 });
  expect(dataOf(await tools.resumeJob(id))).toBe('Found.');
  expect(charge).toHaveBeenCalledOnce();
});

test('a job waits to be resumed once its child is reconciled', async () => {
  const { tools, id } = await lostCharge({ once, reconcile: () => ({ happened: true }) });
  await tools.reconcile();
  expect(await tools.listJobs({ status: 'waiting' })).toMatchObject([{ id, status: 'waiting' }]);
});

test('an unknown child keeps the key that an edit gave it', async () => {
  const { tools, charge, id, settle } = await lostCharge({ once, approval: true });
  await decideAll(tools, { approve: true, args: { cart: 'B' } });
  await settle({ happened: true, result: 'Found.' });
  expect(dataOf(await tools.resumeJob(id))).toBe('Found.');
  expect(charge).toHaveBeenCalledOnce();
});

test("an unknown child isn't run again where its key would now be another", async () => {
  let day = 0;
  const { tools, charge, id } = await lostCharge({ once: () => `day ${++day}` });
  expect(codeOf(await tools.resumeJob(id))).toBe('OUTCOME_UNKNOWN');
  expect(charge).toHaveBeenCalledOnce();
});

test("a child with no once key gets its budget back if it didn't happen", async () => {
  const { tools, id, settle } = await lostCharge({ budget: { limit: 1, windowMs: 60_000 } });
  await settle({ happened: false });
  expect(dataOf(await tools.resumeJob(id))).toBe('Paid.');
});

test('an approved child with no once key is listed as soon as its outcome is lost', async () => {
  const { tools, id } = await lostCharge({ approval: true });
  await decideAll(tools);
  expect(await tools.unknownOutcomes()).toMatchObject([{ jobId: id, step: 'charge' }]);
});

test('a refunded charge has a new idempotency key next time, even after prune', async () => {
  const { tools, keys, courier, place } = await shop();
  courier.book = noCourier;
  await place();
  await sleep(5);
  await tools.prune({ olderThanMs: 0 });
  await place();
  expect(new Set(keys).size).toBe(2);
});

test("a job doesn't ship on a charge that its sibling may refund", async () => {
  const effects: string[] = [];
  const [charged, asked] = [gate(), gate()];
  const tools = await managerOf(
    [
      job('both', (_, { call }) =>
        Promise.allSettled([
          call('first', 'order', { fails: true }),
          charged.opened.then(() => call('second', 'order', {})),
        ]).then(() => 'Done.'),
      ),
      job('order', async ({ fails }, { call, step }) => {
        await call('charge', 'charge', ORDER, { undo: () => effects.push('refund') });
        if (!fails) return step('ship', () => effects.push('ship'));
        await step('pack', () => (charged.open(), asked.opened.then(noCourier)));
      }),
      tool('charge', () => effects.push('charge'), { once }),
    ],
    {
      middleware: [
        async (call, next) => {
          const result = await next();
          if (call.id.includes('second')) asked.open();
          return result;
        },
      ],
    },
  );
  expect(dataOf(await tools.call('both', {}, SCOPE))).toBe('Done.');
  expect(effects).toEqual(['charge', 'refund', 'charge', 'ship']);
});

test('a child that waits for a key goes on when its sibling lets go of it', async () => {
  const tools = await managerOf([
    job('both', (_, { call }) => Promise.all(['a', 'b'].map((name) => call(name, 'order', ORDER)))),
    calling('order', 'pay', { once }),
    pay,
  ]);
  const id = jobIdOf(await tools.call('both', {}, SCOPE));
  await decideAll(tools);
  expect(dataOf(await tools.resumeJob(id))).toEqual(['Paid.', 'Paid.']);
});

test('a job that waits for a key goes on when another job of its reply lets go of it', async () => {
  const tools = await managerOf([
    job('order', async ({ pays }, { call }) => {
      await call('hold', 'hold', ORDER, { undo() {} });
      if (pays) await call('pay', 'pay', {});
    }),
    tool('hold', () => 'Held.', { once }),
    pay,
  ]);
  const agent = new Agent({ tools, model: replying([['order', { pays: true }], ['order']]) });
  await agent.run('Order.', SCOPE);
  await decideAll(tools);
  await agent.resume(SCOPE);
  expect(await tools.listJobs({ status: 'finished' })).toHaveLength(2);
});

test('a child may have the lock key that its job holds', async () => {
  const { place } = await shop({ order: { lock: once }, charge: { lock: once } });
  expect(dataOf(await place())).toBe('Booked.');
});

test.each([{ once }, {}])(
  'a lost child that middleware tries again is listed once: %o',
  async (policy) => {
    const again = async (call: any, next: any) => (
      call.name === 'charge' && (await next()),
      next()
    );
    const { tools, charge, id, settle } = await lostCharge(policy, { middleware: [again] });
    await settle({ happened: true, result: 'Found.' });
    expect(await tools.unknownOutcomes()).toEqual([]);
    expect(dataOf(await tools.resumeJob(id))).toBe('Found.');
    expect(charge).toHaveBeenCalledOnce();
  },
);

test('deleteSession erases what a person said of a child with no once key', async () => {
  const store = new MemoryStore();
  const { tools, id, settle } = await lostCharge({}, { store });
  await settle({ happened: true, result: 'Found.' });
  await tools.resumeJob(id);
  await tools.deleteSession(SCOPE);
  expect(await store.list({ kind: 'receipt' })).toEqual([]);
});

test("nested jobs with one lock key can be cancelled, and the child's request is withdrawn", async () => {
  const lock = { lock: once };
  const tools = await managerOf([
    calling('order', 'fulfil', lock),
    calling('fulfil', 'pay', lock),
    pay,
  ]);
  const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
  expect(codeOf(await tools.cancelJob(id))).toBe('CANCELLED');
  expect(await tools.pendingApprovals()).toEqual([]);
});

test("a child with its job's lock key can be approved during a pass", async () => {
  let beforeCall = async (): Promise<unknown> => undefined;
  const tools = await managerOf([
    job('order', (args, { call }) => beforeCall().then(() => call('pay', 'pay', args)), {
      lock: once,
    }),
    tool('pay', () => 'Paid.', { approval: true, lock: once }),
  ]);
  const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
  const passing = gate();
  beforeCall = () => (passing.open(), sleep(20));
  const resumed = tools.resumeJob(id);
  await passing.opened;
  await decideAll(tools);
  await resumed;
  expect(dataOf(await tools.resumeJob(id))).toBe('Paid.');
  expect(tools.errors).toEqual([]);
});

test.each([{ once }, {}])(
  'a key that is settled after its job has ended is pruned: %o',
  async (policy) => {
    const store = new MemoryStore();
    const tools = await managerOf(
      [
        job('order', (args, { call }) => call('charge', 'charge', args).catch(() => 'Went on.')),
        tool('charge', (_, { state }) => void (state.unstorable = () => {}), {
          state: {},
          ...policy,
        }),
      ],
      { store },
    );
    expect(dataOf(await tools.call('order', ORDER, SCOPE))).toBe('Went on.');
    await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
    await sleep(5);
    await tools.prune({ olderThanMs: 0 });
    expect([await store.list({ kind: 'claim' }), await store.list({ kind: 'receipt' })]).toEqual([
      [],
      [],
    ]);
  },
);
