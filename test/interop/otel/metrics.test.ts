import { metrics } from '@opentelemetry/api';
import { DataPointType, MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import {
  METRIC_GEN_AI_CLIENT_OPERATION_DURATION as REQUEST,
  METRIC_GEN_AI_CLIENT_TOKEN_USAGE as TOKENS,
} from '@opentelemetry/semantic-conventions/incubating';
import {
  Agent,
  defineTool,
  ModelError,
  ToolManager,
  type Middleware,
  type Model,
  type ToolDefinition,
} from 'decotool';
import { traceAgent, traceTools } from 'decotool/otel';
import { ScriptedModel } from 'decotool/testing';
import { afterEach, expect, test } from 'vitest';

const AGENT = 'gen_ai.invoke_agent.duration';
const TOOL = 'gen_ai.execute_tool.duration';
const usage = (inputTokens: number) => ({ inputTokens, outputTokens: 1, totalTokens: 0 });
const calling = (name: string, args = {}) => ({ toolCalls: [{ name, arguments: args }] });

afterEach(() => metrics.disable());

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

function newProvider() {
  const reader = new Reader();
  const all = async () =>
    (await reader.collect()).resourceMetrics.scopeMetrics
      .flatMap((scope) => scope.metrics)
      .filter((metric) => metric.dataPointType === DataPointType.HISTOGRAM);
  const points = async (name: string) =>
    (await all())
      .filter(({ descriptor }) => descriptor.name === name)
      .flatMap(({ dataPoints }) => dataPoints)
      .map(({ attributes, value }) => ({ attributes, count: value.count, sum: value.sum }));
  /** The input tokens of each model. */
  const spent = async () =>
    Object.fromEntries(
      (await points(TOKENS))
        .filter(({ attributes }) => attributes['gen_ai.token.type'] === 'input')
        .map(({ attributes, sum }) => [attributes['gen_ai.request.model'], sum]),
    );
  return { provider: new MeterProvider({ readers: [reader] }), all, points, spent };
}

function register() {
  const made = newProvider();
  metrics.setGlobalMeterProvider(made.provider);
  return made;
}

function scripted(name: string, script: ConstructorParameters<typeof ScriptedModel>[0]): Model {
  const model = new ScriptedModel(script);
  return { name, provider: 'local', respond: (request) => model.respond(request) };
}

function manager(more: ToolDefinition[] = [], middleware: Middleware[] = [traceTools()]) {
  const description = 'A tool.';
  return ToolManager.create({
    middleware,
    onError: () => {},
    tools: [
      defineTool({ name: 'echo', description, run: () => 'ok' }),
      defineTool({ name: 'crash', description, run: () => Promise.reject(new Error('secret')) }),
      defineTool({ name: 'pay', description, approval: true, run: () => 'paid' }),
      ...more,
    ],
  });
}

test('runs give the four histograms, with no attribute that tells sessions or users apart', async () => {
  const { all, points } = register();
  const turn = [
    { ...calling('echo'), usage: usage(100) },
    { text: 'Done.', usage: usage(20) },
  ];
  const model = scripted('small', [...turn, ...turn]);
  const agent = traceAgent(new Agent({ tools: await manager(), model }), { name: 'support' });
  for (const id of ['ann', 'bob']) await agent.run('Go.', { principal: { id } });

  const request = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'local',
    'gen_ai.request.model': 'small',
  };
  const sum = expect.any(Number);
  expect(await points(TOKENS)).toEqual([
    { attributes: { ...request, 'gen_ai.token.type': 'input' }, count: 4, sum: 240 },
    { attributes: { ...request, 'gen_ai.token.type': 'output' }, count: 4, sum: 4 },
  ]);
  expect(await points(REQUEST)).toEqual([{ attributes: request, count: 4, sum }]);
  const run = { 'gen_ai.agent.name': 'support', 'decotool.run.status': 'completed' };
  expect(await points(AGENT)).toEqual([{ attributes: run, count: 2, sum }]);
  const call = { 'gen_ai.tool.name': 'echo', 'gen_ai.tool.type': 'function' };
  expect(await points(TOOL)).toEqual([{ attributes: call, count: 2, sum }]);

  const shapes = (await all()).map(({ descriptor, dataPoints }) => [
    descriptor.name,
    [descriptor.unit, dataPoints[0]!.value.buckets.boundaries.join(' ')],
  ]);
  const short = '0.01 0.02 0.04 0.08 0.16 0.32 0.64 1.28 2.56 5.12 10.24 20.48 40.96 81.92';
  expect(Object.fromEntries(shapes)).toEqual({
    [TOKENS]: [
      '{token}',
      '1 4 16 64 256 1024 4096 16384 65536 262144 1048576 4194304 16777216 67108864',
    ],
    [REQUEST]: ['s', short],
    [TOOL]: ['s', short],
    [AGENT]: ['s', '0.1 0.2 0.4 0.8 1.6 3.2 6.4 12.8 25.6 51.2 102.4 204.8 409.6'],
  });
});

test('a provider that is registered after a first run gets the later ones', async () => {
  const model = scripted('small', ['One.', calling('echo'), { text: 'Two.', usage: usage(7) }]);
  const agent = traceAgent(new Agent({ tools: await manager(), model }));
  await agent.run('Go.');
  const { all, spent } = register();
  await agent.run('Go.');
  expect(await spent()).toEqual({ small: 7 });
  expect(await all()).toHaveLength(4);
});

test('metrics go to the meter that is given', async () => {
  const [global, own] = [register(), newProvider()];
  const meter = own.provider.getMeter('own');
  const tools = await manager([], [traceTools({ meter })]);
  const model = scripted('small', [calling('echo'), { text: 'Done.', usage: usage(1) }]);
  await traceAgent(new Agent({ tools, model }), { meter }).run('Go.');
  expect([(await own.all()).length, (await global.all()).length]).toEqual([4, 0]);
});

test.for([
  { traced: ['outer'], expected: { large: 300, small: 30 } },
  { traced: ['outer', 'outer', 'inner'], expected: { large: 300, small: 30 } },
  { traced: ['inner'], expected: { small: 30 } },
] as const)(
  "with $traced traced, a sub-agent's tokens count once, under its own model, across a pause",
  async ({ traced, expected }) => {
    const { spent } = register();
    const small = scripted('small', [
      { ...calling('pay'), usage: usage(10) },
      { text: 'Paid.', usage: usage(20) },
    ]);
    const large = scripted('large', [
      { ...calling('clerk', { task: 'Pay.' }), usage: usage(100) },
      { text: 'Done.', usage: usage(200) },
    ]);
    const tools = await manager();
    const inner = new Agent({ tools, model: small });
    tools.addTools([inner.asTool({ name: 'clerk', description: 'Pays.' })]);
    const outer = new Agent({ tools, model: large });
    for (const which of traced) traceAgent({ inner, outer }[which]);

    const { approvals, session } = await outer.run('Pay.');
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await outer.resume({ session })).usage.inputTokens).toBe(330);
    await outer.resume({ session });
    expect(await spent()).toEqual(expected);
  },
);

test("a summary counts once, and a step's tokens go to the model that prepareStep chose", async () => {
  const { spent } = register();
  const model = scripted('usual', [{ text: 'A summary.', usage: usage(5) }]);
  const chosen = scripted('chosen', [
    { text: 'One.', usage: usage(100) },
    { text: 'Two.', usage: usage(200) },
  ]);
  const agent = traceAgent(
    new Agent({
      tools: await manager(),
      model,
      historyChars: 10,
      summarise: true,
      prepareStep: () => ({ model: chosen }),
    }),
  );
  const { session } = await agent.run('The first message.');
  expect((await agent.run('The second.', { session })).usage.inputTokens).toBe(205);
  expect(await spent()).toEqual({ usual: 5, chosen: 300 });
});

test('a request that fails has a duration with the kind of its error, and no tokens', async () => {
  const { points } = register();
  const model = scripted('small', [
    new ModelError('unavailable', 'secret', { status: 503 }),
    new ModelError('interrupted', 'secret'),
    new TypeError('secret'),
  ]);
  const agent = traceAgent(new Agent({ tools: await manager(), model }));
  await agent.run('Go.');
  await expect(agent.run('Go.')).rejects.toThrow('secret');
  const errors = async (name: string) =>
    (await points(name)).map(({ attributes }) => attributes['error.type']);
  expect(await errors(REQUEST)).toEqual(['503', 'interrupted', 'TypeError']);
  expect(await errors(AGENT)).toEqual(['model_unavailable', 'TypeError']);
  expect(await points(TOKENS)).toEqual([]);
});

test('a wait is no error, and invented names make no series, whoever refuses them', async () => {
  const { points } = register();
  const refusing: Middleware = (call, next) =>
    call.name.startsWith('banned') ? Promise.reject(new Error('No.')) : next();
  const tools = await manager([], [traceTools(), refusing]);
  for (const name of ['pay', 'crash', 'made_up', 'made_up_too', 'banned_1', 'banned_2'])
    await tools.call(name);
  expect(
    (await points(TOOL)).map(({ attributes, count }) => [
      attributes['gen_ai.tool.name'],
      attributes['error.type'],
      count,
    ]),
  ).toEqual([
    ['pay', undefined, 1],
    ['crash', 'INTERNAL_ERROR', 1],
    [undefined, 'UNKNOWN_TOOL', 2],
    [undefined, 'INTERNAL_ERROR', 2],
  ]);
});
