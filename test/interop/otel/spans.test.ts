import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { Agent, defineTool, ToolManager } from 'decotool';
import { traceAgent, traceTools, type TraceToolsOptions } from 'decotool/otel';
import { ScriptedModel } from 'decotool/testing';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { jobShop, ORDER } from '../frameworks/job-shop.js';
import { compileExamples } from '../providers/example-project.js';

const exporter = new InMemorySpanExporter();
const providerFor = (target: InMemorySpanExporter) =>
  new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(target)] });
trace.setGlobalTracerProvider(providerFor(exporter));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => exporter.reset());

const spans = () => exporter.getFinishedSpans();
const calling = (name: string) => ({ toolCalls: [{ name, arguments: {} }] });

/** Each span's name, with its parent's. */
const tree = () =>
  spans().map(({ name, parentSpanContext }) => [
    name,
    spans().find((each) => each.spanContext().spanId === parentSpanContext?.spanId)?.name,
  ]);

function manager(options?: TraceToolsOptions): Promise<ToolManager> {
  const description = 'A tool.';
  return ToolManager.create({
    middleware: [traceTools(options)],
    onError: () => {},
    tools: [
      defineTool({
        name: 'echo',
        description,
        parameters: { type: 'object' },
        run: (args) => args,
      }),
      defineTool({ name: 'crash', description, run: () => Promise.reject(new Error('secret')) }),
      defineTool({ name: 'pay', description, approval: true, run: () => 'paid' }),
      defineTool({
        name: 'query',
        description,
        run: () => trace.getTracer('db').startSpan('select').end(),
      }),
    ],
  });
}

test('a call gets a span by the conventions, with no arguments or result', async () => {
  const call = { id: 'c1', name: 'echo', arguments: '{"card":"4111"}' };
  await (await manager()).callTools([call], { session: 's1' });
  expect(spans().map(({ name, status, attributes }) => ({ name, status, attributes }))).toEqual([
    {
      name: 'execute_tool echo',
      status: { code: SpanStatusCode.UNSET },
      attributes: {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': 'echo',
        'gen_ai.tool.type': 'function',
        'gen_ai.tool.call.id': 'c1',
        'gen_ai.conversation.id': 's1',
      },
    },
  ]);
});

test('arguments and results are recorded only when each is asked for, within a bound', async () => {
  await (await manager({ recordArguments: true })).call('echo', { a: 1 });
  await (await manager({ recordResults: true })).call('echo', { a: 'x'.repeat(50_000) });
  const recorded = spans().map(({ attributes }) => [
    attributes['gen_ai.tool.call.arguments'],
    attributes['gen_ai.tool.call.result'],
  ]);
  expect(recorded).toEqual([
    ['{"a":1}', undefined],
    [undefined, `{"a":"${'x'.repeat(16_377)}…`],
  ]);
});

test("a failure is marked with its code, and the exception's text stays out", async () => {
  await (await manager({ recordResults: true })).call('crash');
  const { status, attributes, events } = spans()[0]!;
  expect([status.code, attributes['error.type']]).toEqual([SpanStatusCode.ERROR, 'INTERNAL_ERROR']);
  expect(JSON.stringify([status, attributes, events])).not.toContain('secret');
});

test("an invented tool name stays out of the span's name", async () => {
  await (await manager()).call('made_up');
  expect(spans()).toMatchObject([
    { name: 'execute_tool', attributes: { 'error.type': 'UNKNOWN_TOOL' } },
  ]);
});

test('spans go to the tracer that is given', async () => {
  const own = new InMemorySpanExporter();
  await (await manager({ tracer: providerFor(own).getTracer('own') })).call('echo');
  expect([own.getFinishedSpans().length, spans().length]).toEqual([1, 0]);
});

test("concurrent runs each parent their own calls, and a call parents the tool's spans", async () => {
  const tools = await manager();
  const agent = (name: string, tool: string) =>
    traceAgent(new Agent({ tools, model: new ScriptedModel([calling(tool), 'Done.']) }), { name });
  await Promise.all([agent('a', 'query').run('Go.'), agent('b', 'echo').run('Go.')]);
  expect(Object.fromEntries(tree())).toStrictEqual({
    'invoke_agent a': undefined,
    'invoke_agent b': undefined,
    'execute_tool query': 'invoke_agent a',
    'execute_tool echo': 'invoke_agent b',
    select: 'execute_tool query',
  });
});

test("a run's span has its model, session and usage", async () => {
  const usage = { inputTokens: 7, outputTokens: 3, totalTokens: 10 };
  const model = { name: 'small', provider: 'local', respond: async () => ({ text: 'Hi.', usage }) };
  const run = await traceAgent(new Agent({ tools: await manager(), model })).run('Go.');
  expect(spans()[0]?.attributes).toEqual({
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.provider.name': 'local',
    'gen_ai.request.model': 'small',
    'gen_ai.conversation.id': run.session,
    'gen_ai.usage.input_tokens': 7,
    'gen_ai.usage.output_tokens': 3,
    'decotool.run.status': 'completed',
  });
});

test('a pause is no error, and the resume gets a span of its own', async () => {
  const tools = await manager();
  const model = new ScriptedModel([calling('pay'), calling('echo'), 'Done.']);
  const agent = traceAgent(new Agent({ tools, model }));
  const { approvals, session } = await agent.run('Pay.');
  expect(spans()).toMatchObject([
    { status: { code: SpanStatusCode.UNSET }, attributes: { 'decotool.approval.required': true } },
    { status: { code: SpanStatusCode.UNSET }, attributes: { 'decotool.run.status': 'paused' } },
  ]);

  await tools.decide(approvals[0]!.id, { approve: true });
  expect(spans().at(-1)?.name).toBe('execute_tool pay');
  exporter.reset();
  await agent.resume({ session });
  expect(tree()).toEqual([
    ['execute_tool echo', 'invoke_agent'],
    ['invoke_agent', undefined],
  ]);
});

test("each span counts only its own requests, even if its run fails, and the caller's listener still hears them", async () => {
  const tools = await manager();
  const usage = (inputTokens: number) => ({
    inputTokens,
    outputTokens: 1,
    totalTokens: 0,
    cachedInputTokens: 2,
  });
  const model = new ScriptedModel([
    { ...calling('pay'), usage: usage(100) },
    { ...calling('echo'), usage: usage(20) },
    new Error('Down.'),
    { text: 'Done.', usage: usage(3) },
  ]);
  const agent = traceAgent(new Agent({ tools, model }));
  const heard: string[] = [];
  const { approvals, session } = await agent.run('Pay.', {
    onEvent: ({ type }) => heard.push(type),
  });
  await tools.decide(approvals[0]!.id, { approve: true });
  await expect(agent.resume({ session })).rejects.toThrow('Down.');
  await agent.resume({ session });
  await agent.resume({ session });
  const counted = (key: string) =>
    spans()
      .filter(({ name }) => name === 'invoke_agent')
      .map(({ attributes }) => attributes[`gen_ai.usage.${key}`]);
  expect(counted('input_tokens')).toEqual([100, 20, 3, 0]);
  expect(counted('cache_read.input_tokens')).toEqual([2, 2, 2, undefined]);
  expect(heard).toContain('usage');
});

test('a call without a session has no conversation id', async () => {
  await (await manager()).call('echo', {}, { principal: { id: 'ann' } });
  expect(spans()[0]?.attributes).not.toHaveProperty(['gen_ai.conversation.id']);
});

test('an escalated run and a rejected one are marked as errors', async () => {
  const model = new ScriptedModel([calling('echo')]);
  const agent = traceAgent(new Agent({ tools: await manager(), model, maxSteps: 1 }));
  await agent.run('Go.');
  await expect(agent.run('Go.', { signal: AbortSignal.abort() })).rejects.toThrow();
  expect(spans().filter(({ name }) => name === 'invoke_agent')).toMatchObject([
    { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'max_steps' } },
    { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'AbortError' } },
  ]);
});

test("the manual's example gives the spans that it describes", async () => {
  const examples = compileExamples('opentelemetry');
  onTestFinished(examples.remove);
  await examples.load('main');
  expect(tree()).toEqual([
    ['execute_tool opening_hours', 'invoke_agent support'],
    ['invoke_agent support', undefined],
  ]);
});

test("each pass over a job is a span, with its children's spans inside, and a wait is no error", async () => {
  const { tools, decide } = await jobShop({ asks: ['charge'], middleware: [traceTools()] });
  await tools.call('place', ORDER);
  const { id } = (await tools.listJobs())[0]!;
  expect(tree()).toEqual([
    ['execute_tool charge', 'execute_tool place'],
    ['execute_tool place', undefined],
  ]);
  expect(spans()[1]!.attributes).toMatchObject({ 'decotool.job.id': id });
  await decide('charge');
  await tools.resumeJob(id);
  expect(spans().map(({ status }) => status.code)).toEqual(Array(4).fill(SpanStatusCode.UNSET));
});

test.for([
  ['{"user":"ann","pin":"4711"}', '{"user":"ann","pin":"[masked]"}'],
  ['{"user":"ann","pinn":"4711"}', '{"user":"ann","pinn":"[masked]"}'],
  ["{user: 'ann', pin: '4711'}", '[masked]'],
])('no span holds a masked value of %s', async ([text, recorded]) => {
  const tools = await manager({ recordArguments: true, recordResults: true });
  const parameters = { type: 'object', properties: { user: {}, pin: {} } };
  const run = (args: object) => args;
  tools.addTools([
    defineTool({ name: 'set', description: 'Sets.', parameters, mask: ['pin'], run }),
  ]);
  await tools.callTools([{ id: 'c1', name: 'set', arguments: text! }]);
  expect(spans()[0]!.attributes['gen_ai.tool.call.arguments']).toBe(recorded);
  expect(JSON.stringify(spans()[0]!.attributes)).not.toContain('4711');
});
