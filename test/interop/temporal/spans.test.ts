import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import {
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkflowBundle,
} from '@temporalio/worker';
import { Agent, defineTool, ModelError, ToolManager } from 'decotool';
import { traceAgent, traceTools } from 'decotool/otel';
import { createActivities, wakeAgent } from 'decotool/temporal';
import { agentWorkflow, approvalsQuery } from 'decotool/temporal/workflow';
import { ScriptedModel } from 'decotool/testing';
import { beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { useTemporal } from './temporal-server.js';

const temporal = useTemporal();
const exporter = new InMemorySpanExporter();
let workflowBundle: WorkflowBundle;

beforeAll(async () => {
  const spanProcessors = [new SimpleSpanProcessor(exporter)];
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('fixtures/workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
});
beforeEach(() => exporter.reset());

const usage = (inputTokens: number) => ({ inputTokens, outputTokens: 1, totalTokens: 0 });
const calling = (name: string, args = {}) => ({ toolCalls: [{ name, arguments: args }] });
const named = (name: string) => exporter.getFinishedSpans().filter((span) => span.name === name);
const ofSteps = (key: string) =>
  named('invoke_agent support').map(({ attributes }) => attributes[key]);

async function start(script: ConstructorParameters<typeof ScriptedModel>[0]) {
  const tools = await ToolManager.create({
    middleware: [traceTools()],
    tools: [
      defineTool({ name: 'look', description: 'Looks.', run: () => 'seen' }),
      defineTool({ name: 'pay', description: 'Pays.', approval: true, run: () => 'paid' }),
    ],
  });
  const model = new ScriptedModel(script);
  tools.addTools([new Agent({ tools, model }).asTool({ name: 'clerk', description: 'Pays.' })]);
  const agent = traceAgent(new Agent({ tools, model }), { name: 'support' });
  const connection = await NativeConnection.connect({ address: temporal.address });
  const taskQueue = randomUUID();
  const activities = createActivities(agent);
  const worker = await Worker.create({ connection, taskQueue, workflowBundle, activities });
  const running = worker.run();
  onTestFinished(async () => {
    worker.shutdown();
    await running;
    await connection.close();
  });
  const run = await temporal.client.workflow.start(agentWorkflow, {
    taskQueue,
    workflowId: randomUUID(),
    args: [{ input: 'Pay.' }],
  });
  return { tools, run };
}

test("a run's steps are agent spans whose tokens add up, across a retry, a sub-agent and a pause", async () => {
  const { tools, run } = await start([
    { ...calling('look'), usage: usage(1) },
    new Error('The connection was reset.'),
    { ...calling('clerk', { task: 'Pay.' }), usage: usage(20) },
    { ...calling('pay'), usage: usage(300) },
    { text: 'Paid.', usage: usage(4000) },
    { text: 'Done.', usage: usage(50_000) },
  ]);
  await expect.poll(() => run.query(approvalsQuery), { timeout: 90_000 }).toHaveLength(1);
  await tools.decide((await run.query(approvalsQuery))[0]!, { approve: true });
  await wakeAgent(temporal.client, run.workflowId);

  expect((await run.result()).usage.inputTokens).toBe(54_321);
  expect(ofSteps('gen_ai.usage.input_tokens')).toEqual([1, 0, 320, 54_000]);
  expect(ofSteps('decotool.run.status')).toEqual(['running', undefined, 'paused', 'completed']);
  expect(ofSteps('error.type')).toEqual([undefined, 'Error', undefined, undefined]);
  expect([...new Set(ofSteps('decotool.run.id'))]).toEqual([expect.any(String)]);
  expect([...new Set(ofSteps('gen_ai.conversation.id'))]).toEqual([run.workflowId]);
  expect(named('execute_tool look')[0]!.parentSpanContext?.spanId).toBe(
    named('invoke_agent support')[0]!.spanContext().spanId,
  );
});

test('a workflow that fails still has the tokens that it spent', async () => {
  const { run } = await start([
    { ...calling('look'), usage: usage(7) },
    new ModelError('rejected', 'The key is wrong.'),
  ]);
  await expect(run.result()).rejects.toThrow();
  expect(ofSteps('gen_ai.usage.input_tokens')).toEqual([7, 0]);
  expect(ofSteps('error.type')).toEqual([undefined, 'ModelError']);
});
