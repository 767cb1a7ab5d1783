import { setImmediate } from 'node:timers/promises';
import { defineTool, ToolError, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { DRIVERS, type Call } from './drivers.js';

const BUY: Call = ['buy', { item: 'lamp' }];

async function shop(policy: object) {
  const prices: Record<string, number> = { lamp: 10 };
  const paid: unknown[] = [];
  const buy = defineTool({
    name: 'buy',
    description: 'Buy.',
    parameters: { type: 'object', properties: { item: { type: 'string' } } },
    check: ({ item }) => {
      if (!prices[String(item)]) throw new ToolError('NOT_FOUND', 'No such item.');
      return { cents: prices[String(item)] };
    },
    run: async (_, { preview, locals }) => {
      const before = paid.length;
      await setImmediate();
      paid[before] = { ...preview, ...locals };
      return 'Bought.';
    },
    ...policy,
  });
  return { prices, paid, tools: await ToolManager.create({ tools: [buy] }) };
}

describe.each(DRIVERS)('inside $name', (driver) => {
  test("a tool gets the caller's locals, and the model doesn't", async () => {
    const { tools, paid } = await shop({});
    const seen = await driver.run(tools, [BUY], { locals: { token: 'secret' } });
    expect([paid, seen[0]!.content]).toEqual([[{ cents: 10, token: 'secret' }], 'Bought.']);
  });

  test('a check refuses before anyone is asked, and a changed preview is approved again', async () => {
    const { tools, prices, paid } = await shop({ approval: true });
    const [refused, asked] = await driver.run(tools, [['buy', { item: 'moon' }], BUY]);
    expect(refused!.content).toContain('NOT_FOUND');
    expect(asked!.content).toMatch(/^(?!.*cents).*APPROVAL_REQUIRED/);

    prices.lamp = 9000;
    for (const cents of [10, 9000]) {
      const pending = await tools.pendingApprovals();
      expect([pending, paid]).toMatchObject([[{ preview: { cents } }], []]);
      await tools.decide(pending[0]!.id, { approve: true });
    }
    expect(paid).toEqual([{ cents: 9000 }]);
  });

  test('calls with one lock key take turns, and a budget stops the excess', async () => {
    const { tools, paid } = await shop({
      lock: () => 'till',
      budget: { limit: 3, windowMs: 3_600_000 },
    });
    const seen = await driver.run(tools, Array<Call>(5).fill(BUY));
    expect(paid).toHaveLength(3);
    expect(seen.filter(({ content }) => content.includes('BUDGET_EXCEEDED'))).toHaveLength(2);
  });
});
