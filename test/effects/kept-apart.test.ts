// Budgets, checks, keys and requests that meet others on one store.
import { MemoryStore, Tool, ToolError, Toolset } from 'decotool';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { codeOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';

const DAY = 86_400_000;

function shiftableClock() {
  const now = Date.now;
  const clock = { ahead: 0 };
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + clock.ahead);
  onTestFinished(() => spy.mockRestore());
  return clock;
}

describe('a budget with no name', () => {
  const start = (store: MemoryStore, name: string, budget: object) =>
    managerOf([tool(name, () => 1)], { store, defaults: { budget } as never });

  test("in `defaults` is its own manager's, even beside one with the same terms", async () => {
    const store = new MemoryStore();
    const budget = { limit: 1, windowMs: DAY };
    const [pay, search, replica] = [
      await start(store, 'pay', budget),
      await start(store, 'search', budget),
      await start(store, 'pay', budget),
    ];
    const results = [await pay.call('pay'), await search.call('search'), await replica.call('pay')];
    expect(results.map(codeOf)).toEqual(['ok', 'ok', 'BUDGET_EXCEEDED']);
  });

  test("isn't wiped by another's short window, nor by prune", async () => {
    const [store, clock] = [new MemoryStore(), shiftableClock()];
    const pay = await start(store, 'pay', { limit: 1, windowMs: DAY });
    const search = await start(store, 'search', { limit: 9, windowMs: 100 });
    await pay.call('pay');
    clock.ahead += 1000;
    await search.call('search');
    clock.ahead += 1000;
    await search.prune({ olderThanMs: 0 });
    expect(codeOf(await pay.call('pay'))).toBe('BUDGET_EXCEEDED');
  });

  test('keeps what was spent when its limit changes', async () => {
    const store = new MemoryStore();
    await (await start(store, 'pay', { limit: 1, windowMs: DAY })).call('pay');
    const raised = await start(store, 'pay', { limit: 2, windowMs: DAY });
    expect([await raised.call('pay'), await raised.call('pay')].map(codeOf)).toEqual([
      'ok',
      'BUDGET_EXCEEDED',
    ]);
  });

  test('on a toolset holds beside that of a tool of the same name, and both are given back', async () => {
    const run = vi.fn().mockRejectedValueOnce(new ToolError('NO', 'No.'));
    @Toolset({ name: 'refund', budget: { limit: 250, windowMs: DAY, amount: () => 100 } })
    class Refunds {
      @Tool({ description: 'Refunds.', budget: { limit: 10, windowMs: 60_000 } })
      refund() {
        return run();
      }
    }
    const tools = await managerOf([Refunds]);
    const codes = [];
    for (let n = 0; n < 4; n++) codes.push(codeOf(await tools.call('refund')));
    expect(codes).toEqual(['NO', 'ok', 'ok', 'BUDGET_EXCEEDED']);
  });
});

test.each([
  [100, 'ok'],
  [10, 'NO_FUNDS'],
])(
  "a check that refuses while another call holds its lock sees that call's deposit of %i",
  async (amount, code) => {
    let balance = 0;
    const [started, refusedOnce, lock] = [gate(), gate(), () => 'account'];
    const tools = await managerOf([
      tool(
        'deposit',
        async () => (started.open(), await refusedOnce.opened, await sleep(), (balance += amount)),
        { lock },
      ),
      tool('withdraw', () => (balance -= 60), {
        lock,
        check: () => (balance < 60 ? (refusedOnce.open(), new ToolError('NO_FUNDS', 'No.')) : 1),
      }),
    ]);
    void tools.call('deposit');
    await started.opened;
    expect(codeOf(await tools.call('withdraw'))).toBe(code);
  },
);

test("a slow write before a `once` call doesn't shorten settleMs", async () => {
  const [store, clock] = [new MemoryStore(), shiftableClock()];
  const run = vi.fn(never);
  const pay = tool('pay', run, {
    once: () => 'A',
    timeoutMs: 20,
    reconcile: () => ({ happened: false }),
  });
  const tools = await managerOf([pay], { store, limits: { settleMs: 60_000 } });
  const write = store.write.bind(store);
  vi.spyOn(store, 'write').mockImplementationOnce(
    (...args) => ((clock.ahead += 50_000), write(...args)),
  );
  await tools.call('pay');
  clock.ahead += 30_000;
  expect(await tools.reconcile()).toMatchObject({ freed: 0 });
  clock.ahead += 31_000;
  expect(await tools.reconcile()).toMatchObject({ freed: 1 });
});

test("a session's expired requests aren't read for each new one", async () => {
  const [store, clock] = [new MemoryStore(), shiftableClock()];
  const tools = await managerOf([tool('pay', () => 1, { approval: true })], { store });
  for (let n = 0; n < 30; n++, clock.ahead += 2 * DAY) await tools.call('pay', { n });
  const list = vi.spyOn(store, 'list');
  await tools.call('pay');
  expect(list).not.toHaveBeenCalled();
});
