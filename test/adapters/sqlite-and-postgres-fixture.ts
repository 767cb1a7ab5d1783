import { Agent, defineTool, type Store, ToolManager } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { expect } from 'vitest';

/**
 * Checks a store that was opened on a version 1 fixture. Both fixtures hold a record of every kind,
 * all Alice's: a cart, a refund that was paid (ORD-1), one whose outcome is unknown (ORD-2), a
 * denied request to close account A-1, and a conversation that waits for approval to close A-2.
 */
export async function expectFixtureContents(store: Store): Promise<void> {
  const scope = { session: 'chat', principal: { id: 'alice', tenant: 'acme' } };
  const parameters = { type: 'object', properties: { id: { type: 'string' } } } as const;
  const tool = { description: 'A tool of the fixture.', parameters };
  const tools = await ToolManager.create({
    store,
    tools: [
      defineTool({ ...tool, name: 'cart', state: {}, run: (_, { state }) => state }),
      defineTool({
        ...tool,
        name: 'refund',
        once: ({ id }) => String(id),
        run: () => 'Paid again.',
      }),
      defineTool({ ...tool, name: 'close_account', approval: true, run: () => 'Closed.' }),
    ],
  });

  expect(await tools.call('cart', {}, scope)).toMatchObject({
    data: { items: new Map([['tea \0 \ud800 語', 2n]]), since: new Date(0) },
  });
  expect((await tools.call('refund', { id: 'ORD-1' }, scope)).content).toBe('Paid.');
  expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'refund', key: 'ORD-2' }]);

  const [denial] = await store.list({ kind: 'decision' });
  expect((await tools.decide(denial!.key, { approve: true })).content).toContain('Not this one.');
  const pending = await tools.pendingApprovals();
  expect(pending).toMatchObject([{ ...scope, tool: 'close_account', args: { id: 'A-2' } }]);
  await tools.decide(pending[0]!.id, { approve: true });

  const model = new ScriptedModel([
    ({ messages }) => messages.map(({ content }) => content).join('|'),
  ]);
  expect((await new Agent({ tools, model }).resume(scope)).text).toBe(
    'Close A-2.|I will ask.|Closed.',
  );
  await tools.close();
}
