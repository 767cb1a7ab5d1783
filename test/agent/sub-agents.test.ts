import { Agent, MemoryStore, ToolError, type AgentEvent, type Model, type Store } from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { managerOf, never } from '../manager/kit.js';
import { codesOf, gate, tool } from './set-up.js';

const scope = { session: 's', principal: { id: 'ann' } };
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };

/** A stand-in that makes these calls for a user's message, and then repeats their results. */
function caller(...calls: [name: string, args: object][]): Model {
  return {
    async respond({ messages }) {
      const last = messages.at(-1)!;
      if (last.content === 'Stop') return { text: messages.at(-2)!.content };
      if (last.role === 'user') {
        const toolCalls = calls.map(([name, args], n) => ({
          id: `c${n}`,
          name,
          arguments: JSON.stringify(args),
        }));
        return { text: '', toolCalls, usage };
      }
      const results = messages.slice(
        messages.findLastIndex(({ role }) => role === 'assistant') + 1,
      );
      return { text: results.map(({ content }) => content).join(' '), usage };
    },
  };
}

const LAYOUTS = ['one manager', 'one store', 'two stores'] as const;

async function desk(
  layout: (typeof LAYOUTS)[number],
  {
    policy = {},
    orders = [1],
    pay = {} as object,
    store = new MemoryStore() as Store,
    middleware = [] as never[],
  } = {},
) {
  const refund = vi.fn((args: any, _context: any): unknown => `Refunded ${args.order}.`);
  const innerStore = layout === 'two stores' ? new MemoryStore() : store;
  const innerTools = await managerOf([tool('refund', refund, { approval: true, ...pay })], {
    store: innerStore,
  });
  const inner = new Agent({
    tools: innerTools,
    model: caller(...orders.map((order): [string, object] => ['refund', { order }])),
  });
  const billing = inner.asTool({ name: 'billing', description: 'Handles refunds.', ...policy });
  const tools = layout === 'one manager' ? innerTools : await managerOf([], { store, middleware });
  tools.addTools([billing]);
  const agent = new Agent({ tools, model: caller(['billing', { task: 'Refund it' }]) });
  const stored = async () =>
    (
      await Promise.all(
        [store, innerStore].flatMap((one) =>
          (['conversation', 'approval', 'decision'] as const).map((kind) => one.list({ kind })),
        ),
      )
    ).flat();
  return { agent, tools, inner, innerTools, refund, stored };
}

describe.each(LAYOUTS)('with %s, a sub-agent', (layout) => {
  test('pauses the outer run on all its approvals, and resumes with it', async () => {
    const { agent, tools, refund } = await desk(layout, { orders: [1, 2] });
    const run = await agent.run('Go', scope);
    expect(run).toMatchObject({
      status: 'paused',
      approvals: [{ tool: 'refund' }, { tool: 'refund' }],
      usage: { totalTokens: 4 },
    });
    expect(await tools.pendingApprovals(scope)).toEqual(run.approvals);
    expect(await tools.pendingApprovals()).toEqual(run.approvals);
    expect(await tools.pendingApprovals({ ...scope, principal: { id: 'bob' } })).toEqual([]);
    expect((await agent.history(scope)).at(-1)!.approvalIds).toEqual(
      run.approvals.map(({ id }) => id),
    );
    expect(await agent.resume(scope)).toEqual(run);

    await tools.decide(run.approvals[1]!.id, { approve: true, args: { order: 3 } });
    expect((await tools.findApproval(run.approvals[1]!.id))?.status).toBe('approved');
    expect((await agent.resume(scope)).approvals).toEqual([run.approvals[0]]);
    await tools.decide(run.approvals[0]!.id, { approve: true });
    const events: AgentEvent[] = [];
    const done = await agent.resume({ ...scope, onEvent: (event) => events.push(event) });
    expect(done).toMatchObject({
      status: 'completed',
      text: expect.stringContaining('Refunded 1. Refunded 3.'),
      usage: { totalTokens: 8 },
    });
    expect(events.filter(({ type }) => type === 'usage')).toEqual([
      { type: 'usage', usage, subAgent: 'billing' },
      { type: 'usage', usage },
    ]);
    expect(refund).toHaveBeenCalledTimes(2);
    expect(await agent.resume(scope)).toEqual(done);
  });

  test('loses its approvals to a new message, and the model is told what did run', async () => {
    const { agent, tools, refund } = await desk(layout, { orders: [1, 2] });
    const { approvals } = await agent.run('Go', scope);
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await agent.run('Stop', scope)).text).toContain(
      'refund (succeeded), refund (APPROVAL_DENIED)',
    );
    expect(await tools.pendingApprovals()).toEqual([]);
    expect((await tools.decide(approvals[1]!.id, { approve: true })).success).toBe(false);
    expect(refund).toHaveBeenCalledOnce();
  });

  test('is erased with the outer session', async () => {
    const { agent, tools, stored } = await desk(layout);
    await agent.run('Go', scope);
    await tools.deleteSession(scope);
    expect(await stored()).toEqual([]);
  });

  test('that needs approval itself is approved once, and may then pause', async () => {
    const { agent, tools, refund } = await desk(layout, { policy: { approval: true } });
    let run = await agent.run('Go', scope);
    const asked = [];
    while (run.status === 'paused') {
      asked.push(run.approvals[0]!.tool);
      await tools.decide(run.approvals[0]!.id, { approve: true });
      run = await agent.resume(scope);
    }
    expect(asked).toEqual(['billing', 'refund']);
    expect(run).toMatchObject({ text: 'Refunded 1.', usage: { totalTokens: 8 } });
    expect(refund).toHaveBeenCalledOnce();
  });

  test('outside an agent gives APPROVAL_REQUIRED, and goes on when it is called again', async () => {
    const { tools, refund, stored } = await desk(layout);
    const ask = () => tools.call('billing', { task: 'Refund it' }, scope);
    const paused = await ask();
    expect(paused).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
    await tools.decide((paused as any).error.approvalId, { approve: true });
    expect(await ask()).toMatchObject({ data: 'Refunded 1.' });
    expect(await ask()).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
    expect(refund).toHaveBeenCalledOnce();
    await tools.deleteSession(scope);
    expect(await stored()).toEqual([]);
  });
});

test("a sub-agent gets the caller's principal and locals, a session for each call, and no timeout", async () => {
  const { agent, tools, refund, stored } = await desk('one store', { pay: { approval: false } });
  for (const input of ['Go', 'Again'])
    await agent.run(input, { ...scope, locals: { token: 'secret' } });
  const [first, second] = refund.mock.calls.map(([, context]) => context);
  expect(first).toMatchObject({
    principal: scope.principal,
    locals: { token: 'secret' },
    session: expect.stringMatching(/^s\/billing@/),
  });
  expect(second.session).not.toBe(first.session);
  expect(JSON.stringify(await stored())).not.toContain('secret');
  expect(tools.describeTools()[0]!.policy.timeoutMs).toBe(Infinity);
});

test("a sub-agent's answer goes through the outer middleware after a pause, with `once` and a budget", async () => {
  const redact = async (_call: unknown, next: () => Promise<{ content: string }>) => {
    const result = await next();
    return { ...result, content: result.content.replace('1', '*') };
  };
  const policy = { once: () => 'job', budget: { limit: 1, windowMs: 60_000 } };
  const { agent, tools } = await desk('one store', { middleware: [redact as never], policy });
  await tools.decide((await agent.run('Go', scope)).approvals[0]!.id, { approve: true });
  expect((await agent.resume(scope)).text).toBe('Refunded *.');
});

test('cancelling the outer run cancels the inner one, and resume goes on with it', async () => {
  const { agent, refund } = await desk('two stores', { pay: { approval: false } });
  const started = gate();
  refund.mockImplementation(() => (started.open(), never()));
  const controller = new AbortController();
  const running = agent.run('Go', { ...scope, signal: controller.signal });
  await started.opened;
  controller.abort();
  await expect(running).rejects.toThrow('aborted');
  expect(refund.mock.calls[0]![1].signal.aborted).toBe(true);
  expect(await agent.resume(scope)).toMatchObject({
    text: expect.stringContaining('OUTCOME_UNKNOWN'),
    results: [{ success: true }],
  });
  expect(refund).toHaveBeenCalledOnce();
});

test('approvals reach the top through two levels', async () => {
  const { agent: middle, refund, stored } = await desk('two stores');
  const tools = await managerOf([middle.asTool({ name: 'support', description: 'Helps.' })]);
  const agent = new Agent({ tools, model: caller(['support', { task: 'Help' }]) });
  const run = await agent.run('Go', scope);
  expect(await tools.pendingApprovals(scope)).toEqual(run.approvals);
  await tools.decide(run.approvals[0]!.id, { approve: true });
  expect(await agent.resume(scope)).toMatchObject({
    text: 'Refunded 1.',
    usage: { totalTokens: 12 },
  });
  expect(refund).toHaveBeenCalledOnce();
  await tools.deleteSession(scope);
  expect(await stored()).toEqual([]);
});

test("a sub-agent's escalation is a failure, and its output is data", async () => {
  const answerOf = async (options: object) => {
    const broken = tool('broken', () => Promise.reject(new ToolError('NOPE', 'No.')));
    const inner = new Agent({
      tools: await managerOf([broken]),
      model: caller(['broken', {}]),
      ...options,
    });
    const tools = await managerOf([inner.asTool({ name: 'help', description: 'Helps.' })]);
    return new Agent({ tools, model: caller(['help', { task: 'Help' }]) }).run('Go');
  };
  expect(codesOf(await answerOf({ maxSteps: 1 }))).toEqual(['ESCALATED']);
  const typed = await answerOf({
    output: { type: 'object' },
    model: caller(['final_answer', { n: 1 }]),
  });
  expect(typed.results).toMatchObject([{ data: { n: 1 } }]);
});

test("an inner model's exception is hidden from the outer model, and isn't retried", async () => {
  const respond = vi.fn(() => Promise.reject(new Error('The key sk-1 is wrong.')));
  const inner = new Agent({ tools: await managerOf([]), model: { respond } });
  const tools = await managerOf([inner.asTool({ name: 'help', description: 'Helps.' })]);
  const run = await new Agent({ tools, model: caller(['help', { task: 'Help' }]) }).run('Go');
  expect(codesOf(run)).toEqual(['INTERNAL_ERROR']);
  expect(run.text).not.toContain('sk-1');
  expect(respond).toHaveBeenCalledOnce();
});

test("a sub-agent that shares its manager can't call itself", async () => {
  const tools = await managerOf([]);
  const agent = new Agent({ tools, model: caller(['help', { task: 'Help' }]) });
  tools.addTools([agent.asTool({ name: 'help', description: 'Helps.' })]);
  expect(await agent.run('Go')).toMatchObject({
    text: expect.stringContaining('UNKNOWN_TOOL'),
    usage: { totalTokens: 8 },
  });
});

test("a sub-agent's calls show in the outer run as progress", async () => {
  const { agent } = await desk('two stores', { pay: { approval: false } });
  const events: AgentEvent[] = [];
  await agent.run('Go', { onEvent: (event) => events.push(event) });
  expect(events.filter(({ type }) => type === 'progress')).toEqual([
    {
      type: 'progress',
      progress: { toolCallId: 'c0', name: 'billing', message: 'Calling refund' },
    },
  ]);
});
