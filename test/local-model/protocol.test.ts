// A real model writes every reply that is checked here. It is too small to think of calling a tool,
// so it is first shown worked examples. Nothing depends on its answers being wise.
import {
  Agent,
  defineTool,
  ToolManager,
  type AgentEvent,
  type AgentRun,
  type Model,
  type ModelMessage,
} from 'decotool';
import { OpenAIModel, type OpenAIModelOptions } from 'decotool/openai';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openShop } from '../agent/support-example.js';
import { MemoryOrderRepository } from '../../toolsets/orders/memory-order-repository.js';
import { CONTEXT_TOKENS, MODEL, startServer } from './server.js';

let server: Awaited<ReturnType<typeof startServer>>;
beforeAll(async () => void (server = await startServer()));
afterAll(() => server?.stop());

type Example = [asked: string, tool: string, args: object];

/** The served model, which sees the examples before each conversation. `failures` are its errors. */
function taught(examples: Example[], options: Partial<OpenAIModelOptions> = {}) {
  const shown = examples.flatMap(([content, name, args], place): ModelMessage[] => [
    { role: 'user', content },
    {
      role: 'assistant',
      content: '',
      toolCalls: [{ id: `shown${place}`, name, arguments: JSON.stringify(args) }],
    },
    { role: 'tool', toolCallId: `shown${place}`, name, success: true, content: 'Done.' },
    { role: 'assistant', content: 'It is done.', toolCalls: [] },
  ]);
  const settings = { parallel_tool_calls: false, max_tokens: 64 };
  const served = new OpenAIModel({
    model: MODEL,
    baseURL: server.baseURL,
    apiKey: 'none',
    settings,
    ...options,
  });
  const failures: unknown[] = [];
  const model: Model = {
    respond: (request) =>
      served
        .respond({ ...request, messages: [...shown, ...request.messages] })
        .catch((error: unknown) => {
          failures.push(error);
          throw error;
        }),
  };
  return { model, failures };
}

const codesOf = ({ results }: AgentRun) =>
  results.map((result) => (result.success ? 'ok' : result.error.code));

describe.each([false, true])('the example, with stream: %s', (stream) => {
  const scope = { session: 's', principal: { id: 'CUST-001' }, only: ['return_order'] };
  const returning = (id: string): Example => [
    `Return ${id}.`,
    'return_order',
    { order_id: id, reason: 'Broken' },
  ];

  async function openAgent() {
    const orders = new MemoryOrderRepository();
    const tools = await ToolManager.create({
      toolsets: ['./toolsets/orders'],
      providers: [
        { token: 'OrderRepository', useValue: orders },
        { token: 'Clock', useValue: () => new Date() },
      ],
    });
    const { model, failures } = taught([returning('ORD-11111'), returning('ORD-22222')], {
      stream,
    });
    const refunds = async (id: string) => (await orders.find(id))!.refunds;
    return { tools, failures, refunds, agent: new Agent({ tools, model, maxSteps: 2 }) };
  }

  test('a return waits for approval, and refunds once however often it is asked for', async () => {
    const { agent, tools, refunds, failures } = await openAgent();
    const paused = await agent.run('Return ORD-12346.', scope);
    expect(paused).toMatchObject({
      status: 'paused',
      approvals: [{ args: { order_id: 'ORD-12346' } }],
    });
    expect(await refunds('ORD-12346')).toEqual([]);

    await tools.decide(paused.approvals[0]!.id, { approve: true });
    const events: AgentEvent[] = [];
    const resumed = await agent.resume({ ...scope, onEvent: (event) => events.push(event) });
    expect(codesOf(resumed)[0]).toBe('ok');
    expect(resumed.usage.cachedInputTokens).toBeGreaterThan(0);
    expect(resumed.usage.outputTokens).toBeGreaterThan(paused.usage.outputTokens);
    const pieces = events.filter((event) => event.type === 'text');
    expect(pieces.length > 1).toBe(stream);

    const again = await agent.run('Return ORD-12346.', { ...scope, session: 'another' });
    expect(again.results).not.toEqual([]);
    expect(again.approvals).toEqual([]);
    expect(await refunds('ORD-12346')).toHaveLength(1);
    expect(failures).toEqual([]);
  });

  test("another customer's order is refused, and nobody is asked", async () => {
    const { agent, tools } = await openAgent();
    expect(codesOf(await agent.run('Return ORD-12354.', scope))[0]).toBe('NOT_FOUND');
    expect(await tools.pendingApprovals()).toEqual([]);
  });
});

test("`decotool chat` needs no key, and the server makes a grammar of all the example's schemas", async () => {
  const from = server.log().length;
  const shop = openShop({
    OPENAI_BASE_URL: server.baseURL,
    OPENAI_MODEL: MODEL,
    OPENAI_API_KEY: '',
  });
  const { stdout, stderr } = await shop.chat('Say hello.');
  expect(stdout.trim(), stderr).not.toBe('');
  expect(server.log().slice(from)).toContain('eval time');
  expect(server.log().slice(from)).not.toMatch(/failed to parse grammar|exception/);
});

describe('with one small tool', () => {
  async function openAgent(
    text: object,
    options: Partial<OpenAIModelOptions> = {},
    result = 'Done.',
  ) {
    const saved: unknown[] = [];
    const note = defineTool({
      name: 'note',
      description: 'Save a note.',
      parameters: { type: 'object', properties: { text }, required: ['text'] },
      run: (args) => saved.push(args.text) && result,
    });
    const examples = ['eggs', 'tea'].map((word): Example => [
      `Save ${word}.`,
      'note',
      { text: word },
    ]);
    const { model, failures } = taught(examples, options);
    const tools = await ToolManager.create({ tools: [note] });
    return { saved, failures, agent: new Agent({ tools, model, maxSteps: 2 }) };
  }

  test('its schema binds what the model writes', async () => {
    const { agent, saved } = await openAgent({ type: 'string', pattern: '^N-\\d{3}$' });
    await agent.run('Save milk.');
    expect(saved[0]).toMatch(/^N-\d{3}$/);
  });

  test('an unanchored pattern, which the server refuses, is still enforced', async () => {
    const from = server.log().length;
    const { agent, saved } = await openAgent({ type: 'string', pattern: 'zq7' });
    const run = await agent.run('Save milk.');
    expect(server.log().slice(from)).toContain('Pattern must start with');
    expect(run.results).not.toEqual([]);
    expect(saved.filter((text) => !String(text).includes('zq7'))).toEqual([]);
  });

  test.each([false, true])(
    "a call that is cut off doesn't run, with stream: %s",
    async (stream) => {
      const { agent, saved } = await openAgent(
        { type: 'string' },
        { stream, settings: { max_tokens: 20 } },
      );
      const events: AgentEvent[] = [];
      await agent.run('Save milk.', { onEvent: (event) => events.push(event) });
      expect(events.find(({ type }) => type === 'discarded' || type === 'call')?.type).toBe(
        'discarded',
      );
      expect(saved).toEqual([]);
    },
  );

  test.each([false, true])(
    'a conversation goes on past the context, with stream: %s',
    async (stream) => {
      const tooLong = 'word '.repeat(CONTEXT_TOKENS);
      const { agent, saved, failures } = await openAgent({ type: 'string' }, { stream }, tooLong);
      const first = await agent.run('Save milk.', { session: 's' });
      expect(saved).not.toEqual([]);
      await expect(agent.run(tooLong, { session: 's' })).rejects.toMatchObject({
        contextFull: true,
      });
      const later = await agent.run('Save jam.', { session: 's' });
      for (const run of [first, later]) expect(run.reason).not.toBe('model_unavailable');
      expect(later.usage.outputTokens).toBeGreaterThan(0);
      expect(failures).toEqual(failures.map(() => expect.objectContaining({ contextFull: true })));
    },
  );

  test("a photo is refused by this text-only model, and doesn't spoil the session", async () => {
    const { agent } = await openAgent({ type: 'string' });
    const photo = { type: 'image', data: 'iVBORw0K', mimeType: 'image/png' } as const;
    await expect(agent.run(['Look.', photo], { session: 's' })).rejects.toThrow(
      'image input is not supported',
    );
    expect((await agent.run('Save milk.', { session: 's' })).usage.outputTokens).toBeGreaterThan(0);
  });
});
