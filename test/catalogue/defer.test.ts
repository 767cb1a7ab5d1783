import { defineTool, MemoryStore, Tool, ToolManager, Toolset } from 'decotool';
import type { ToolManagerOptions, ToolResult } from 'decotool';
import { describe, expect, test } from 'vitest';
import { connect, http, REVISIONS, serve } from '../adapters/mcp/official-client.js';
import { calls, setUp } from '../agent/set-up.js';

const ORDER = {
  type: 'object',
  properties: { order: { type: 'integer' } },
  required: ['order'],
  additionalProperties: false,
};
const tool = (name: string, more: object = {}) =>
  defineTool({ name, description: `Does ${name}.`, defer: true, run: () => name, ...more });
const refund = (more: object = {}) =>
  tool('refund', { parameters: ORDER, run: ({ order }: any) => `Refunded ${order}.`, ...more });
const through = (name: string, args?: unknown) => ({ name, arguments: args });
const create = (options: ToolManagerOptions) => ToolManager.create(options);
const listed = (tools: ToolManager, options = {}) =>
  tools.listTools(options).map((entry) => entry.function.name);
const codeOf = (result: ToolResult) => (result.success ? 'ok' : result.error.code);

describe('the list', () => {
  test('of 1,000 deferred tools is under 2 KB in every format, and stays the same', async () => {
    const many = Array.from({ length: 1000 }, (_, at) => tool(`tool_${at}`, { defer: undefined }));
    const tools = await create({ tools: many, defaults: { defer: true } });
    const lists = () =>
      (['openai', 'anthropic', 'gemini', 'mcp'] as const).flatMap((format) =>
        [false, true].map((strict) => JSON.stringify(tools.listTools({ format, strict }))),
      );
    const before = lists();
    expect(Math.max(...before.map((text) => text.length))).toBeLessThan(2000);
    await tools.call('search_tools', { query: 'tool 7' });
    tools.addTools([refund()]);
    tools.deleteTools(['tool_0']);
    expect(lists()).toEqual(before);
  });

  test("keeps what isn't deferred, and has the two tools only for a caller who needs them", async () => {
    @Toolset({ defer: true, roles: ['admin'] })
    class Admin {
      @Tool('Purge.') purge() {}
      @Tool({ description: 'Help.', defer: false }) help() {}
    }
    const tools = await create({ toolsets: [Admin], tools: [tool('greet', { defer: false })] });
    const principal = { id: 'a', roles: ['admin'] };
    expect(listed(tools, { principal })).toEqual(['help', 'greet', 'search_tools', 'call_tool']);
    expect(listed(tools, { principal, only: ['pur*'] })).toEqual(['search_tools', 'call_tool']);
    expect(listed(tools)).toEqual(['greet']);
    expect(tools.findTools(['purge'], { principal })[0]!.function.name).toBe('purge');
  });

  test('reserves the two names only while a tool is deferred', async () => {
    const tools = await create({ tools: [tool('call_tool', { defer: false })] });
    expect((await tools.call('call_tool')).content).toBe('call_tool');
    expect(codeOf(await tools.call('search_tools', { query: 'a' }))).toBe('UNKNOWN_TOOL');
    expect(() => tools.addTools([refund()])).toThrow('`call_tool` is reserved');
    await expect(create({ tools: [refund(), tool('search_tools')] })).rejects.toThrow('reserved');
  });
});

describe('search_tools', () => {
  test('gives the schemas of the deferred tools that the caller may use, whatever the defaults', async () => {
    const tools = await create({
      tools: [refund(), tool('refund_all', { roles: ['admin'] }), tool('refund_later')],
      defaults: { approval: true },
    });
    const result = await tools.call(
      'search_tools',
      { query: 'refunds' },
      { only: ['refund', '*all'] },
    );
    expect(JSON.parse(result.content)).toEqual({
      tools: [{ name: 'refund', description: 'Does refund.', parameters: ORDER }],
    });
  });

  test('gives fewer tools rather than part of a schema', async () => {
    const many = ['a', 'b', 'c'].map((name) => refund({ name, description: 'Refund.' }));
    const tools = await create({ tools: many, limits: { resultChars: 400 } });
    const { content } = await tools.call('search_tools', { query: 'refund' });
    expect(JSON.parse(content).tools).toMatchObject([{ parameters: ORDER }, { parameters: ORDER }]);
  });

  test('is what the error for an unknown name points to, with no deferred name in it', async () => {
    const tools = await create({ tools: [refund(), tool('greet', { defer: false })] });
    for (const result of [
      await tools.call('refnd'),
      await tools.call('call_tool', through('refnd')),
    ]) {
      expect(result.content).toMatch(/UNKNOWN_TOOL.*refnd.*greet.*search_tools/);
      expect(result.content).not.toContain('refund');
    }
  });

  test("isn't needed for the nearest of thousands of listed names", async () => {
    const many = Array.from({ length: 3000 }, (_, at) => tool(`get_item_${at}`, { defer: false }));
    const tools = await create({ tools: [...many, tool('cancel_order', { defer: false })] });
    expect((await tools.call('cancelOrdr')).content).toContain('nearest are: cancel_order,');
    expect((await tools.call('getitem2999')).content).toContain('nearest are: get_item_2999,');
  });
});

describe('call_tool', () => {
  test('is a call of the named tool for middleware, and keeps its own id and name', async () => {
    const seen: unknown[] = [];
    const tools = await create({
      tools: [refund()],
      middleware: [
        (call, next) => (seen.push([call.name, call.tool?.name, call.arguments]), next()),
      ],
    });
    const call = {
      id: 'c1',
      name: 'call_tool',
      arguments: JSON.stringify(through('refund', { order: 7 })),
    };
    expect(await tools.callTools([call])).toMatchObject([
      { toolCallId: 'c1', name: 'call_tool', data: 'Refunded 7.' },
    ]);
    expect(seen).toEqual([['refund', 'refund', { order: 7 }]]);
  });

  test.each([
    ['arguments as text', through('refund', '{"order": 7}'), 'ok'],
    ['a decorated name and a number as text', through('functions.refund', { order: '7' }), 'ok'],
    ['no arguments for a tool that has none', through('ping'), 'ok'],
    ['wrong arguments', through('refund', { order: 'x' }), 'VALIDATION_ERROR'],
    ['arguments beside the name', { name: 'refund', order: 7 }, 'VALIDATION_ERROR'],
    [
      'a number that would be rounded',
      '{"name":"refund","arguments":{"order":9007199254740993}}',
      'VALIDATION_ERROR',
    ],
    ['no name', {}, 'VALIDATION_ERROR'],
    ['itself', through('call_tool', through('ping')), 'VALIDATION_ERROR'],
    ['itself, decorated', through('functions.call_tool', through('ping')), 'VALIDATION_ERROR'],
    ['a tool that needs a role', through('purge'), 'FORBIDDEN'],
    ['a tool outside `only`', through('other'), 'UNKNOWN_TOOL'],
  ])('given %s', async (_, args, code) => {
    const tools = await create({
      tools: [refund(), tool('ping'), tool('purge', { roles: ['admin'] }), tool('other')],
    });
    const call = { name: 'call_tool', arguments: args };
    const [result] = await tools.callTools([call], { only: ['refund', 'p*'] });
    expect([codeOf(result!), result!.name]).toEqual([code, 'call_tool']);
  });

  test("keeps the order of a state's calls, and a `once` key, with direct calls", async () => {
    const add = tool('add', {
      parameters: ORDER,
      state: { orders: [] },
      once: ({ order }: any) => String(order),
      run: ({ order }: any, { state }: any) => (state.orders.push(order), state.orders.join()),
    });
    const tools = await create({ tools: [add] });
    const wrapped = (order: number) => through('call_tool', through('add', { order }));
    const results = await tools.callTools([
      wrapped(1),
      through('add', { order: 2 }),
      wrapped(3),
      wrapped(2),
    ]);
    expect(results.slice(0, 3).map(({ content }) => content)).toEqual(['1', '1,2', '1,2,3']);
    expect((await tools.call('add', { order: 4 })).content).toBe('1,2,3,4');
  });
});

describe('a found tool', () => {
  const session = { session: 's' };
  const script = [
    calls(['search_tools', { query: 'refund' }]),
    calls(['call_tool', through('refund', { order: 7 })]),
    'Done.',
  ];

  test('runs through the agent, after an approval under its own name', async () => {
    const { agent, tools, model, lastMessages } = await setUp(script, {
      tools: [refund({ approval: true })],
    });
    await agent.run('Refund order 7.', session);
    const [approval] = await tools.pendingApprovals();
    expect(approval).toMatchObject({ tool: 'refund', args: { order: 7 } });
    await tools.decide(approval!.id, { approve: true });
    expect(await agent.resume(session)).toMatchObject({ status: 'completed' });
    expect(lastMessages().at(-1)).toMatchObject({ name: 'call_tool', content: 'Refunded 7.' });
    expect(new Set(model.requests.map((request) => JSON.stringify(request.tools))).size).toBe(1);
  });

  test.each([
    ['read', 'Refunded 7.'],
    ['write', 'OUTCOME_UNKNOWN'],
  ])('is replayed after a crash as the %s that it is', async (effect, content) => {
    const [store, survivor] = [new MemoryStore(), new MemoryStore()];
    // What another process would find if this one died inside the tool.
    const run = async () =>
      survivor.write((await store.list({ kind: 'conversation' })).toReversed(), []);
    await (
      await setUp(script, { store, tools: [refund({ effect, run })] })
    ).agent.run('Refund.', session);

    const { agent } = await setUp(['Done.'], { store: survivor, tools: [refund({ effect })] });
    expect((await agent.resume(session)).results.at(-1)).toMatchObject({
      name: 'call_tool',
      content: expect.stringContaining(content),
    });
  });

  test.each(REVISIONS)('runs through MCP %s', async (revision) => {
    const { url } = await serve({ tools: [refund()] });
    const client = await connect(http(url), revision);
    const textOf = async (name: string, args: Record<string, unknown>) =>
      JSON.stringify((await client.callTool({ name, arguments: args })).content);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(['search_tools', 'call_tool']);
    expect(await textOf('search_tools', { query: 'refund' })).toContain('Does refund.');
    expect(await textOf('call_tool', through('refund', { order: 7 }))).toContain('Refunded 7.');
    expect(await textOf('call_tool', through('refnd'))).toContain('search_tools');
  });
});
