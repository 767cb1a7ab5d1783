import { defineTool, ToolManager } from 'decotool';
import { expect, test, vi } from 'vitest';

test('`askOnly` stores the approvals that calls need, and runs and uses up nothing', async () => {
  const run = vi.fn(() => 'paid');
  const pay = defineTool({
    name: 'pay',
    description: 'Pay.',
    parameters: { type: 'object', properties: { cents: { type: 'integer' } } },
    once: ({ cents }) => JSON.stringify(cents),
    approval: ({ cents }) => cents === 13,
    budget: { limit: 20, windowMs: 60_000, amount: ({ cents }) => Number(cents), over: 'approval' },
    run,
  });
  const tools = await ToolManager.create({ tools: [pay] });
  const codes = [];
  for (const cents of [20, 13, 21, 'many']) {
    const result = await tools.call('pay', { cents }, { askOnly: true });
    codes.push(!result.success && result.error.code);
  }
  expect(codes).toEqual([
    'CANCELLED',
    'APPROVAL_REQUIRED',
    'APPROVAL_REQUIRED',
    'VALIDATION_ERROR',
  ]);
  expect(await tools.pendingApprovals()).toHaveLength(2);
  expect(run).not.toHaveBeenCalled();
  expect(await tools.call('pay', { cents: 20 })).toMatchObject({ data: 'paid' });
});
