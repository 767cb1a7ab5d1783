import { readFileSync } from 'node:fs';
import { MemoryStore } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { codeOf, managerOf, tool } from '../manager/kit.js';

afterEach(() => void vi.useRealTimers());

// The fixture has a payment of 60 whose outcome is unknown, and a request for 50 that exceeds the budget.
test('version 1 of ledgers, charged claims and previewed requests opens', async () => {
  vi.setSystemTime('2026-01-01T00:10:00Z');
  const store = new MemoryStore();
  await store.write(
    JSON.parse(readFileSync(new URL('fixtures/effects-v1.json', import.meta.url), 'utf8')),
    [],
  );
  const reconcile = vi.fn((_args: unknown, _context: any) => ({ happened: false }));
  const pay = tool('pay', () => 'Paid.', {
    once: ({ order }: any) => order,
    check: ({ cents }: any) => ({ cents }),
    budget: { limit: 100, windowMs: 3600_000, amount: ({ cents }: any) => cents, over: 'approval' },
    reconcile,
  });
  const tools = await managerOf([pay], { store });
  const call = async (order: string, cents: number) =>
    codeOf(await tools.call('pay', { order, cents }));

  const [request] = await tools.pendingApprovals();
  expect(request).toMatchObject({ args: { order: 'B' }, preview: { cents: 50 }, overBudget: true });
  expect(codeOf(await tools.decide(request!.id, { approve: true }))).toBe('ok');
  expect(await call('C', 50)).toBe('APPROVAL_REQUIRED');
  expect(await tools.reconcile()).toEqual({ happened: 0, freed: 1, unknown: 0 });
  expect(reconcile.mock.calls[0]![1].preview).toEqual({ cents: 60 });
  expect(await call('D', 50)).toBe('ok');
});
