import { IsInt } from 'class-validator';
import { Agent, MemoryStore, type AgentEvent, type Middleware, type StepInfo } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, expectTypeOf, test, vi } from 'vitest';
import { z } from 'zod';
import { calls, codesOf, echo, gate, setUp, tool } from './set-up.js';

const scope = { session: 's', principal: { id: 'ann' } };
const usage = { inputTokens: 10, outputTokens: 2, totalTokens: 12 };
const refund = tool('refund', () => 'Refunded.', { approval: true });
const answer = (args: unknown): [string, unknown] => ['final_answer', args];

class Count {
  @IsInt() n!: number;
}

describe('output', () => {
  test('is asked for again, repaired, validated and typed, after a restart too', async () => {
    const { tools, model } = await setUp([
      'Seven.',
      calls(answer({ n: 'many' })),
      calls(['functions.final_answer', '{"n":"7",}']),
    ]);
    const agent = new Agent({ tools, model, output: Count });
    const run = await agent.run('How many?', scope);
    expectTypeOf(run.output).toEqualTypeOf<Count | undefined>();
    expect(run).toMatchObject({ status: 'completed', text: '{"n":7}', output: { n: 7 } });
    expect(codesOf(run)).toEqual(['VALIDATION_ERROR', 'ok']);
    expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual([
      undefined,
      { name: 'final_answer' },
      undefined,
    ]);
    expect(model.requests[1]!.messages.at(-1)).toMatchObject({ role: 'note' });
    expect((await agent.resume(scope)).output).toBeInstanceOf(Count);
  });

  test('of one run is offered whatever `only` says, must be given to resume, and ends with that run', async () => {
    const { agent, tools, model } = await setUp(
      [calls('refund'), calls(answer({ done: true })), 'Plain.'],
      { tools: [refund] },
    );
    const options = { ...scope, only: ['refund'], output: z.object({ done: z.boolean() }) };
    await tools.decide((await agent.run('Go', options)).approvals[0]!.id, { approve: true });
    await expect(agent.resume(scope)).rejects.toThrow('Pass the same one');
    const { output } = await agent.resume(options);
    expectTypeOf(output).toEqualTypeOf<{ done: boolean } | undefined>();
    expect(output).toEqual({ done: true });
    expect(await agent.run('More', scope)).not.toHaveProperty('output');
    expect(model.requests.map((request) => request.tools.length)).toEqual([2, 2, 1]);
  });

  test.each([true, false])(
    'beside a call that is approved: %s, stands only if that succeeds',
    async (approve) => {
      const { agent, tools } = await setUp(
        [calls(answer({ n: 1 }), 'refund'), calls(answer({ n: 0 }))],
        { tools: [refund] },
        { output: Count },
      );
      const run = await agent.run('Go', scope);
      expect(run.status).toBe('paused');
      await tools.decide(run.approvals[0]!.id, { approve });
      expect((await agent.resume(scope)).output).toEqual({ n: approve ? 1 : 0 });
    },
  );

  test('that never comes escalates', async () => {
    const { agent } = await setUp(['No.', 'No.'], {}, { output: Count, maxSteps: 2 });
    expect(await agent.run('Go')).toMatchObject({ status: 'escalated', reason: 'max_steps' });
  });

  test('reserves its name only where it is on, and must be an object', async () => {
    const own = { tools: [tool('final_answer', () => 'Mine.')] };
    const { agent } = await setUp([calls('final_answer'), 'Done.'], own);
    expect((await agent.run('Go')).results).toMatchObject([{ data: 'Mine.' }]);
    await expect(setUp([], own, { output: Count })).rejects.toThrow('Rename that tool');
    await expect(setUp([], {}, { output: z.string() })).rejects.toThrow(/`output`.*object/);
  });
});

describe('a tool that ends the run', () => {
  const ending = (ends: string, options = {}) =>
    tool('end', ({ fail }) => (fail ? JSON.parse('{') : 'Ticket 7.'), { ends, ...options });

  test('does so only by succeeding, after the rest of its step', async () => {
    const { agent, lastMessages } = await setUp(
      [calls(['end', { fail: true }]), calls('end', 'echo'), 'Hello.'],
      { tools: [echo, ending('completed')] },
    );
    const run = await agent.run('Go', scope);
    expect(run).toMatchObject({ status: 'completed', text: 'Ticket 7.' });
    expect(codesOf(run)).toEqual(['INTERNAL_ERROR', 'ok', 'ok']);
    expect(await agent.resume(scope)).toMatchObject({ status: 'completed', text: 'Ticket 7.' });
    await agent.run('Hi', scope);
    expect(lastMessages().at(-2)).toMatchObject({ role: 'assistant', content: 'Ticket 7.' });
  });

  test('does so once it is approved', async () => {
    const { agent, tools } = await setUp([calls('end')], {
      tools: [ending('escalated', { approval: true })],
    });
    await tools.decide((await agent.run('Go', scope)).approvals[0]!.id, { approve: true });
    expect(await agent.resume(scope)).toMatchObject({
      status: 'escalated',
      reason: 'tool',
      text: 'Ticket 7.',
    });
  });

  test('by escalating leaves no approval pending', async () => {
    const { agent, tools } = await setUp([calls('refund', 'end')], {
      tools: [refund, ending('escalated')],
    });
    expect(codesOf(await agent.run('Go'))).toEqual(['APPROVAL_DENIED', 'ok']);
    expect(await tools.pendingApprovals()).toEqual([]);
  });

  test('is refused with an unknown ending', async () => {
    await expect(setUp([], { tools: [ending('done')] })).rejects.toThrow('`ends` must be');
  });
});

describe('prepareStep', () => {
  const tools = ['a', 'b', 'c'].map((name) => tool(name, () => name, { effect: 'read' }));

  test("sees the run, and changes one step's tools, instructions, model and tool choice", async () => {
    const other = new ScriptedModel([{ ...calls('a', 'b', 'c'), usage }]);
    const seen: StepInfo[] = [];
    const prepareStep = (info: StepInfo) =>
      seen.push(info) === 1
        ? {
            only: ['b', 'c'],
            instructions: 'First.',
            model: other,
            toolChoice: 'required' as const,
          }
        : undefined;
    const { agent, model } = await setUp(
      ['Done.'],
      { tools },
      { instructions: 'Usual.', prepareStep },
    );
    const run = await agent.run('Go', { ...scope, only: ['a', 'b'], locals: { token: 't' } });
    expect(codesOf(run)).toEqual(['UNKNOWN_TOOL', 'ok', 'UNKNOWN_TOOL']);
    expect(other.requests[0]).toMatchObject({
      instructions: 'First.',
      toolChoice: 'required',
      tools: [{ name: 'b' }],
    });
    expect(model.requests[0]).toMatchObject({
      instructions: 'Usual.',
      tools: [{ name: 'a' }, { name: 'b' }],
    });
    expect(seen[1]).toMatchObject({
      step: 2,
      ...scope,
      usage,
      locals: { token: 't' },
      results: run.results,
      messages: { length: 5 },
    });
  });

  test("binds the step's calls after a crash too", async () => {
    const store = new MemoryStore();
    const { agent } = await setUp(
      [calls('a'), new Error('Died.')],
      { store, tools },
      { prepareStep: () => ({ only: ['b'] }) },
    );
    await expect(agent.run('Go', scope)).rejects.toThrow('Died.');
    const [result] = await store.list({ kind: 'conversation', key: '0.0.0' });
    await store.write([{ ...result!, value: undefined }], []);
    const next = await setUp(['Done.'], { store, tools });
    expect((await next.agent.resume(scope)).results[0]!.success).toBe(false);
  });

  test.each([
    { tools: [] },
    { only: 'a' },
    { model: 'gpt' },
    { toolChoice: { name: 'z' } },
    { toolChoice: 'any' },
  ])('may not give %j', async (given) => {
    const { agent } = await setUp([], { tools }, { prepareStep: () => given as object });
    await expect(agent.run('Go')).rejects.toMatchObject({ name: 'ConfigError' });
  });
});

describe('usage', () => {
  test('is reported for each request, with cached and reasoning tokens, and can end a run', async () => {
    const detailed = { ...usage, cachedInputTokens: 8, reasoningTokens: 1 };
    const script = [usage, detailed, detailed].map((used, n) => ({
      ...calls(['echo', { n }]),
      usage: used,
    }));
    const { agent } = await setUp(script, {}, { maxRunTokens: 30 });
    const events: AgentEvent[] = [];
    const run = await agent.run('Go', {
      onEvent: (event) => event.type === 'usage' && events.push(event),
    });
    expect(run).toMatchObject({
      reason: 'max_tokens',
      usage: { totalTokens: 36, cachedInputTokens: 16, reasoningTokens: 2 },
    });
    expect(events).toEqual(
      [usage, detailed, detailed].map((used) => ({ type: 'usage', usage: used })),
    );
  });
});

test('maxRepeats lets a tool poll for longer', async () => {
  const { agent } = await setUp(
    [...Array.from({ length: 5 }, () => calls('echo')), 'Ready.'],
    {},
    { maxRepeats: 6 },
  );
  expect((await agent.run('Go')).text).toBe('Ready.');
});

test('a model gets the released dialect as `parameters`, and the neutral `schema` beside it', async () => {
  const parameters = {
    type: 'object',
    properties: { code: { type: 'string', pattern: '^\\d+$' } },
  };
  const { agent, tools, model } = await setUp(['Done.'], {
    tools: [tool('find', () => 1, { parameters })],
  });
  await agent.run('Go');
  const [offered] = model.requests[0]!.tools;
  expect({ ...offered }).toEqual(tools.listTools()[0]!.function);
  expect(offered!.schema).toEqual(parameters);
  expect(offered!.parameters).not.toEqual(parameters);
});

describe('a call printed as text', () => {
  test.each([
    '{"name":"pay","parameters":{}}',
    '```json\n{"name":"pay","arguments":{}}\n```',
    '<tool_call>\n{"name":"pay","arguments":{}}\n</tool_call>',
    '[{"type":"function","function":{"name":"pay","arguments":"{}"}}]',
  ])('is never run, and the model is told once: %s', async (text) => {
    const pay = vi.fn();
    const { agent, lastMessages } = await setUp([text, text], { tools: [tool('pay', pay)] });
    expect(await agent.run('Go')).toMatchObject({ status: 'completed', text });
    expect(lastMessages().at(-1)).toMatchObject({ role: 'note' });
    expect(pay).not.toHaveBeenCalled();
  });

  test.each(['{"name":"Ann"}', '{"name":"echo","age":3}', 'Send {"name":"echo"}.'])(
    'is not seen in %s',
    async (text) => {
      expect((await (await setUp([text])).agent.run('Go')).text).toBe(text);
    },
  );
});

describe('no approval outlives its run', () => {
  const asService: Middleware = (call, next) => next({ ...call, principal: { id: 'service' } });

  test('when the run is cancelled', async () => {
    const controller = new AbortController();
    const { agent, tools } = await setUp([calls('refund', 'hang')], {
      tools: [refund, tool('hang', () => new Promise(() => {}))],
    });
    const onEvent = ({ type }: AgentEvent) => type === 'result' && controller.abort();
    await expect(agent.run('Go', { ...scope, signal: controller.signal, onEvent })).rejects.toThrow(
      'aborted',
    );
    expect(await tools.pendingApprovals()).toEqual([]);
  });

  test.each(['a new message', 'an erased session'])(
    'after %s, even if middleware changed the principal',
    async (cause) => {
      const { agent, tools } = await setUp([calls('refund'), 'Fine.'], {
        tools: [refund],
        middleware: [asService],
      });
      expect((await agent.run('Go', scope)).approvals).toMatchObject([
        { principal: { id: 'service' } },
      ]);
      await (cause === 'a new message' ? agent.run('Stop', scope) : tools.deleteSession(scope));
      expect(await tools.pendingApprovals()).toEqual([]);
    },
  );
});

test('a run follows a changed preview to its new approval', async () => {
  let price = 1;
  const { agent, tools } = await setUp([calls('buy'), 'Done.'], {
    tools: [tool('buy', () => price, { approval: true, check: () => ({ price }) })],
  });
  const { approvals } = await agent.run('Go', scope);
  price = 2;
  await tools.decide(approvals[0]!.id, { approve: true });
  const again = await agent.resume(scope);
  expect(again.approvals).toMatchObject([{ preview: { price: 2 } }]);
  await tools.decide(again.approvals[0]!.id, { approve: true });
  expect((await agent.resume(scope)).results).toMatchObject([{ data: 2 }]);
});

test('close waits for a run, and a later run is refused', async () => {
  const [asked, reply] = [gate(), gate()];
  const { agent, tools } = await setUp([
    () => (asked.open(), reply.opened.then(() => calls('echo'))),
    'Done.',
  ]);
  const running = agent.run('Go');
  await asked.opened;
  const closing = tools.close();
  setImmediate(reply.open);
  await closing;
  expect(codesOf(await running)).toEqual(['ok']);
  await expect(agent.run('Go')).rejects.toThrow('closed');
});
