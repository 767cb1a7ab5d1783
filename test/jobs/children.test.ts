// A job's children, where a person has to step in.
import { Agent, MemoryStore } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { expect, test, vi } from 'vitest';
import { faultyStore, type Fault } from '../faults/faulty-store.js';
import { codeOf, managerOf, never, tool } from '../manager/kit.js';
import { jobIdOf, noCourier } from './shop.js';

const TASK = { task: 'Go.' };
const once = () => 'A';
const asking = tool('ask', () => 'Yes.', { approval: true });
const durable = (name: string, run: (context: any) => unknown, options = {}) =>
  tool(name, (_, context) => run(context), { durable: true, ...options });

async function subAgent(tools: object[], names: string[], options = {}) {
  const model = new ScriptedModel([{ toolCalls: names.map((name) => ({ name })) }, 'Done.']);
  const agent = new Agent({ tools: await managerOf(tools, options), model });
  return agent.asTool({ name: 'helper', description: 'Helps.', once });
}

async function partlyDoneChild() {
  const [ship, undo] = [vi.fn(), vi.fn()];
  const tools = await managerOf([
    durable('inner', ({ step }) => step('ship', ship).then(noCourier), { once }),
    durable('outer', ({ call }) => call('inner', 'inner', {}, { undo })),
  ]);
  return { tools, ship, undo, result: await tools.call('outer') };
}

test("a child job that is partly done isn't undone as a whole, and keeps its key", async () => {
  const { tools, ship, undo, result } = await partlyDoneChild();
  expect([codeOf(result), undo.mock.calls]).toEqual(['PARTLY_DONE', []]);
  await tools.prune({ olderThanMs: 0 });
  await tools.call('inner');
  expect(ship).toHaveBeenCalledTimes(1);
});

test('a person who has undone a job has undone its partly done child too', async () => {
  const { tools } = await partlyDoneChild();
  const outer = (await tools.unknownOutcomes()).find(({ tool: name }) => name === 'outer');
  await tools.resolveOutcome(outer!.id, { happened: false });
  expect(await tools.unknownOutcomes()).toEqual([]);
});

test('settling a job whose code has changed ends the child job that it waits for', async () => {
  const tools = await managerOf([
    asking,
    durable('inner', ({ call }) => call('ask', 'ask'), { once }),
    durable('outer', ({ call }) => call('inner', 'inner')),
  ]);
  const id = jobIdOf(await tools.call('outer'));
  tools.updateTools([durable('outer', () => 'Nothing.')]);
  await tools.resumeJob(id);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: false });
  expect(await tools.pendingApprovals()).toEqual([]);
  expect(codeOf(await tools.call('inner'))).toBe('APPROVAL_REQUIRED');
});

test('nothing is undone past a sub-agent that was stopped part of the way, however often the job is resumed', async () => {
  const [undo, store] = [vi.fn(), new MemoryStore()];
  const tools = await managerOf(
    [
      await subAgent([tool('ship', () => 'Shipped.'), asking], ['ship', 'ask']),
      durable('order', async ({ step, call }) => {
        await step('pay', () => 'Paid.', { undo });
        await call('helper', 'helper', TASK);
      }),
    ],
    { store },
  );
  const id = jobIdOf(await tools.call('order'));
  const results = [await tools.cancelJob(id), await tools.resumeJob(id)];
  expect(results.map(codeOf)).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN']);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
  expect([codeOf(await tools.resumeJob(id)), undo.mock.calls]).toEqual(['PARTLY_DONE', []]);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
  await tools.prune({ olderThanMs: 0 });
  expect(await store.list({ kind: 'claim' }), 'nothing is kept for good').toEqual([]);
});

test.each(['a person', 'reconciling'])(
  "a child that %s has found to have happened isn't run again after a prune",
  async (finder) => {
    const pay = vi.fn(() => Promise.reject(new Error('The line dropped.')));
    const tools = await managerOf([
      tool('pay', pay, { once, reconcile: () => ({ happened: true }) }),
      durable('order', ({ call }) => call('pay', 'pay')),
    ]);
    const id = jobIdOf(await tools.call('order'));
    if (finder === 'reconciling') await tools.reconcile();
    else await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
    await tools.prune({ olderThanMs: 0 });
    expect([codeOf(await tools.resumeJob(id)), pay.mock.calls.length]).toEqual(['ok', 1]);
  },
);

test('settling a sub-agent that lost its process withdraws its requests, and lets it be pruned', async () => {
  const real = new MemoryStore();
  const fault: Fault = { at: -1, kind: 'dies before it' };
  const first = faultyStore(real, fault);
  const die = async () => {
    await vi.waitUntil(async () => (await real.list({ kind: 'approval' })).length > 0);
    fault.at = first.operations.length;
    await first.store.list({ kind: 'state' });
  };
  const start = async (store: typeof first.store, ship: () => unknown) =>
    managerOf([await subAgent([asking, tool('ship', ship)], ['ask', 'ship'], { store })], {
      store,
    });
  void (await start(first.store, die)).call('helper', TASK);
  await first.died;

  const tools = await start(real, never);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: false });
  expect(await tools.pendingApprovals()).toEqual([]);
  await tools.prune({ olderThanMs: 0 });
  expect(await real.list({ kind: 'conversation' })).toEqual([]);
});

test("a child's approval shows the call at the root, however deep the child is", async () => {
  const tools = await managerOf([
    asking,
    durable('inner', ({ call }) => call('ask', 'ask')),
    durable('outer', ({ call }) => call('inner', 'inner')),
  ]);
  await tools.call('outer', { cart: 'A' });
  await tools.call('ask');
  const shown = (await tools.pendingApprovals()).map(({ rootCall }) => rootCall);
  expect(shown).toHaveLength(2);
  expect(shown.filter(Boolean)).toEqual([{ tool: 'outer', args: { cart: 'A' } }]);
});
