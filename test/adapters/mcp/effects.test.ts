import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/client';
import { Agent, defineTool, ToolError } from 'decotool';
import type { McpHandlerOptions } from 'decotool/mcp';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { connect, http, PATIENT, REVISIONS, serve, type Revision } from './official-client.js';

const failure = (code: string) => ({ isError: true, structuredContent: { error: { code } } });
const buy = (client: Client, item = 'lamp') =>
  client.callTool({ name: 'buy', arguments: { item } });

async function shop(revision: Revision, policy: object, options: McpHandlerOptions = {}) {
  const prices: Record<string, number> = { lamp: 10 };
  const paid: unknown[] = [];
  const tool = defineTool({
    name: 'buy',
    description: 'Buy.',
    parameters: { type: 'object', properties: { item: { type: 'string' } } },
    check: ({ item }) => {
      if (!prices[String(item)]) throw new ToolError('NOT_FOUND', 'No such item.');
      return { cents: prices[String(item)] };
    },
    run: async (_, { preview, locals }) => {
      const before = paid.length;
      await delay(1);
      paid[before] = { ...preview, ...locals };
      return { order: paid.length };
    },
    ...policy,
  });
  const { url, tools } = await serve({ tools: [tool] }, options);
  const client = await connect(http(url, { 'x-token': 't1' }), revision, {
    capabilities: { elicitation: {} },
  });
  return { prices, paid, tools, client };
}

describe.each(REVISIONS)('on %s', (revision) => {
  test('a check refuses before anyone is asked, and the client never sees a preview', async () => {
    const { tools, client } = await shop(revision, { approval: true });
    expect(await buy(client, 'moon')).toMatchObject(failure('NOT_FOUND'));
    expect(JSON.stringify(await buy(client))).not.toContain('cents');
    expect(await tools.pendingApprovals()).toMatchObject([{ preview: { cents: 10 } }]);
  });

  test.each([true, false])(
    'a repeat follows a changed preview to its outcome (asking in between: %s)',
    async (asksBetween) => {
      const { prices, paid, tools, client } = await shop(revision, { approval: true });
      const approveNext = async () =>
        tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
      await buy(client);
      prices.lamp = 9000;
      await approveNext();
      if (asksBetween) {
        const [{ id } = { id: 'none' }] = await tools.pendingApprovals();
        expect(await buy(client)).toMatchObject({
          structuredContent: { error: { approvalId: id } },
        });
      }
      expect(paid).toEqual([]);
      await approveNext();
      expect(await buy(client)).toMatchObject({ structuredContent: { order: 1 } });
      expect([paid, await tools.pendingApprovals()]).toEqual([[{ cents: 9000 }], []]);
    },
  );

  test('calls with one lock key take turns, and a budget stops the excess', async () => {
    const budget = { limit: 3, windowMs: 3_600_000 };
    const { paid, client } = await shop(revision, { lock: () => 'till', budget });
    const results = await Promise.all(Array.from({ length: 5 }, () => buy(client)));
    expect(paid).toHaveLength(3);
    expect(results.filter(({ isError }) => isError)).toMatchObject(
      Array(2).fill(failure('BUDGET_EXCEEDED')),
    );
  });

  test("a tool gets the request's locals", async () => {
    const locals = ({ headers }: Request) => ({ token: headers.get('x-token') });
    const { paid, client } = await shop(revision, {}, { locals });
    await buy(client);
    expect(paid).toEqual([{ cents: 10, token: 't1' }]);
  });
});

test('`askUser` shows the preview and the budget, and asks again when the preview changes', async () => {
  const budget = { limit: 0, windowMs: 3_600_000, over: 'approval' };
  const options = { askUser: true, locals: { token: 'fixed' } };
  const { prices, paid, client } = await shop('2026-07-28', { budget }, options);
  const prompts: string[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    prompts.push(params.message);
    prices.lamp = 9000;
    return { action: 'accept', content: { approve: true } };
  });
  expect(await buy(client)).toMatchObject({ structuredContent: { order: 1 } });
  expect(prompts).toEqual([
    expect.stringMatching(/"cents": 10\b.*over its budget/s),
    expect.stringContaining('"cents": 9000'),
  ]);
  expect(paid).toEqual([{ cents: 9000, token: 'fixed' }]);
});

test.each([true, false])(
  "a sub-agent's pause ends in its own answer (askUser: %s)",
  async (askUser) => {
    const { tools, paid, client } = await shop('2026-07-28', { approval: true }, { askUser });
    const model = new ScriptedModel([
      { toolCalls: [{ name: 'buy', arguments: { item: 'lamp' } }] },
      'Bought.',
    ]);
    tools.addTools([
      new Agent({ tools, model }).asTool({ name: 'clerk', description: 'Delegate.' }),
    ]);
    client.setRequestHandler('elicitation/create', () => ({
      action: 'accept',
      content: { approve: true },
    }));
    const delegate = () => client.callTool({ name: 'clerk', arguments: { task: 'Buy a lamp.' } });
    if (!askUser) {
      expect(await delegate()).toMatchObject(failure('APPROVAL_REQUIRED'));
      await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
    }
    expect((await delegate()).content).toEqual([{ type: 'text', text: 'Bought.' }]);
    expect(paid).toHaveLength(1);
  },
);

test('a deferred tool is approved through call_tool', async () => {
  const { tools, paid, client } = await shop('2025-11-25', { approval: true, defer: true });
  const call = () =>
    client.callTool({ name: 'call_tool', arguments: { name: 'buy', arguments: { item: 'lamp' } } });
  await call();
  await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
  expect(await call()).toMatchObject({ structuredContent: { order: 1 } });
  expect(paid).toHaveLength(1);
});

test('on 2025-11-25 a dropped connection stops a read, and a write runs to its end', async () => {
  const signals: Record<string, AbortSignal> = {};
  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const slow = (name: string, policy: object) =>
    defineTool({
      name,
      description: 'Take a while.',
      ...policy,
      run: (_, { signal }) => ((signals[name] = signal), finished.then(() => 'done')),
    });
  const { url, server, tools } = await serve({
    tools: [slow('pay', { once: () => 'k' }), slow('look', { effect: 'read' })],
  });
  const client = await connect(http(url), '2025-11-25');
  for (const name of ['pay', 'look']) client.callTool({ name }).catch(() => {});
  await vi.waitFor(() => expect(Object.keys(signals)).toHaveLength(2), PATIENT);

  server.closeAllConnections();
  await vi.waitFor(() => expect(signals.look!.aborted).toBe(true), PATIENT);
  finish();
  expect(await tools.call('pay')).toMatchObject({ data: 'done' });
  expect(signals.pay!.aborted).toBe(false);
});
