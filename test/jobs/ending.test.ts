// What runs, and what is undone, when a job's method ends or is stopped.
import { AsyncLocalStorage } from 'node:async_hooks';
import { MemoryStore } from 'decotool';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, gate, managerOf, sleep, tool } from '../manager/kit.js';
import { calling, decideAll, job, once, pay } from './kit.js';
import { jobIdOf, noCourier, ORDER, SCOPE } from './shop.js';

test.each(['resumeJob', 'cancelJob'] as const)(
  'an undo may use a variable that its own step set, after %s',
  async (goOn) => {
    const refund = vi.fn();
    const tools = await managerOf([
      job('order', async (_, { call }) => {
        const paid = await call('pay', 'pay', {}, { undo: () => refund(paid) });
        noCourier();
      }),
      pay,
    ]);
    const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
    await decideAll(tools);
    await tools[goOn](id);
    expect(refund.mock.calls).toEqual([['Paid.']]);
  },
);

test('a partly done child stops the undoing, and keeps its key', async () => {
  const [undo, ship] = [vi.fn(), vi.fn()];
  const tools = await managerOf([
    job('order', async (args, { call, step }) => {
      await step('pay', () => 'Paid.', { undo });
      await call('fulfil', 'fulfil', args, { undo });
    }),
    job('fulfil', (_, { step }) => step('ship', ship).then(noCourier), { once }),
  ]);
  expect(codeOf(await tools.call('order', ORDER, SCOPE))).toBe('PARTLY_DONE');
  await tools.call('fulfil', ORDER, SCOPE);
  expect(undo).not.toHaveBeenCalled();
  expect(ship).toHaveBeenCalledOnce();
});

test("a step that isn't awaited still runs, and so does such a call in an undo", async () => {
  const effects: string[] = [];
  const tools = await managerOf([
    job('notify', (_, { step }) => {
      for (const name of ['ann', 'bob']) step(name, () => effects.push(name));
    }),
    job('order', (_, { step, call }) =>
      step('charge', () => 1, { undo: () => void call('refund', 'refund', {}) }).then(noCourier),
    ),
    tool('refund', () => effects.push('refund')),
  ]);
  expect(codeOf(await tools.call('notify', {}))).toBe('ok');
  expect(codeOf(await tools.call('order', {}))).toBe('NO_COURIER');
  expect(effects).toEqual(['ann', 'bob', 'refund']);
});

test('a job that is cancelled between two steps starts no more', async () => {
  const ship = vi.fn();
  const store = new MemoryStore();
  const [between, goOn] = [gate(), gate()];
  const order = job('order', async (_, { step }) => {
    between.open();
    await goOn.opened;
    await step('ship', ship);
  });
  const tools = await managerOf([order], { store });
  const ordered = tools.call('order', ORDER, SCOPE);
  await between.opened;
  const cancelled = tools.cancelJob((await tools.listJobs())[0]!.id);
  // cancelJob returns only when the pass has ended, so nothing signals that it has begun.
  await sleep(20);
  goOn.open();
  expect([codeOf(await ordered), codeOf(await cancelled)]).toEqual(['CANCELLED', 'CANCELLED']);
  expect(ship).not.toHaveBeenCalled();
});

test('an abort refuses a child that is queued on a lock', async () => {
  const ship = vi.fn();
  const [free, queued] = [gate(), gate()];
  const tools = await managerOf([
    calling('order', 'ship'),
    tool('ship', ship, { lock: () => (queued.open(), 'dock') }),
    tool('unload', () => free.opened, { lock: () => 'dock' }),
  ]);
  const unloaded = tools.call('unload', {});
  const caller = new AbortController();
  const ordered = tools.call('order', ORDER, { signal: caller.signal });
  await queued.opened;
  caller.abort();
  expect(codeOf(await ordered)).toBe('CANCELLED');
  free.open();
  await unloaded;
  expect(ship).not.toHaveBeenCalled();
});

test('a durable child starts no more steps once its job has thrown', async () => {
  const [ship, unpack] = [vi.fn(), vi.fn()];
  const [packing, thrown] = [gate(), gate()];
  const tools = await managerOf([
    job('order', (_, { call, step }) =>
      Promise.all([
        call('fulfil', 'fulfil', {}),
        step('book', () => packing.opened.then(noCourier)),
      ]).finally(thrown.open),
    ),
    job('fulfil', async (_, { step }) => {
      await step('pack', () => (packing.open(), thrown.opened), { undo: unpack });
      await step('ship', ship);
    }),
  ]);
  expect(codeOf(await tools.call('order', ORDER))).toBe('NO_COURIER');
  expect(unpack).toHaveBeenCalledOnce();
  expect(ship).not.toHaveBeenCalled();
});

test('settling a job whose code has changed cancels its durable child', async () => {
  const store = new MemoryStore();
  const fulfil = calling('fulfil', 'pay', { once });
  const old = await managerOf([calling('order', 'fulfil'), fulfil, pay], { store });
  const id = jobIdOf(await old.call('order', ORDER, SCOPE));
  const tools = await managerOf([fulfil, pay], { store });
  await tools.resumeJob(id);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: false });
  expect(await tools.pendingApprovals()).toEqual([]);
  expect(codeOf(await tools.call('fulfil', ORDER, { session: 'other' }))).toBe('APPROVAL_REQUIRED');
});

test("a branch that is slower than last time isn't taken for changed code", async () => {
  let warmUp = async (): Promise<unknown> => undefined;
  const tools = await managerOf([
    job('order', (_, { call, step }) =>
      Promise.all([call('pay', 'pay', {}), warmUp().then(() => step('pack', () => 'Packed.'))]),
    ),
    pay,
  ]);
  const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
  await decideAll(tools);
  warmUp = () => sleep(600);
  expect(dataOf(await tools.resumeJob(id))).toEqual(['Paid.', 'Packed.']);
});

test('a step runs in the async context of the code that asked for it', async () => {
  const tenant = new AsyncLocalStorage();
  const tools = await managerOf([
    job('order', (_, { step }) => tenant.run('acme', () => step('who', () => tenant.getStore()))),
  ]);
  expect(dataOf(await tools.call('order', ORDER))).toBe('acme');
});

test('a later pass keeps its dates, where the schema would now refuse the arguments', async () => {
  let isPast = false;
  class Order {
    constructor(readonly due: Date) {}
  }
  const parameters = {
    '~standard': {
      version: 1,
      vendor: 'shop',
      validate: ({ due }: any) =>
        isPast ? { issues: [{ message: 'Too late.' }] } : { value: new Order(new Date(due)) },
      jsonSchema: { input: () => ({ type: 'object', properties: { due: { type: 'string' } } }) },
    },
  };
  const tools = await managerOf([
    job('order', ({ due }, { call }) => call('pay', 'pay', {}).then(() => due.getUTCFullYear()), {
      parameters,
    }),
    pay,
  ]);
  const id = jobIdOf(await tools.call('order', { due: '2030-06-01' }, SCOPE));
  await decideAll(tools);
  isPast = true;
  expect(dataOf(await tools.resumeJob(id))).toBe(2030);
});

/** An order that fails, and whose undo doesn't await what it begins. */
const careless = (undo: (call: any) => unknown) =>
  job('order', (_, { step, call }) =>
    step('charge', () => 1, { undo: () => void undo(call) }).then(noCourier),
  );

test("an undo waits for the approval of a call that it doesn't await", async () => {
  const tools = await managerOf([careless((call) => call('refund', 'pay', {})), pay]);
  const id = jobIdOf(await tools.call('order', ORDER, SCOPE));
  expect(await tools.pendingApprovals()).toHaveLength(1);
  await decideAll(tools);
  expect(codeOf(await tools.resumeJob(id))).toBe('NO_COURIER');
});

test.each([
  ['fails', (call: any) => call('a', 'refuse', {})],
  ['comes too late to run', (call: any) => call('a', 'ok', {}).then(() => call('b', 'ok', {}))],
])("an undo has failed if a call that it doesn't await %s", async (_, undo) => {
  const tools = await managerOf([careless(undo), tool('refuse', noCourier), tool('ok', () => 1)]);
  expect(codeOf(await tools.call('order', ORDER, SCOPE))).toBe('PARTLY_DONE');
});

test("onError hears of a call that the method doesn't await, and that is withdrawn", async () => {
  const tools = await managerOf([job('order', (_, { call }) => void call('pay', 'pay', {})), pay]);
  expect(codeOf(await tools.call('order', ORDER, SCOPE))).toBe('ok');
  expect(String(tools.errors)).toMatch(/"pay" failed with APPROVAL_DENIED.*Await it/);
});
