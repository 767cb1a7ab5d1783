import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import {
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkflowBundle,
} from '@temporalio/worker';
import { Agent, defineTool, ToolManager } from 'decotool';
import { createActivities, wakeAgent } from 'decotool/temporal';
import { agentWorkflow, approvalsQuery } from 'decotool/temporal/workflow';
import { ScriptedModel } from 'decotool/testing';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { gate } from '../../manager/kit.js';
import {
  jobShop,
  noCourier,
  ORDER,
  PLACED,
  TASK,
  type JobShopOptions,
} from '../frameworks/job-shop.js';
import { staffShop } from '../frameworks/staff-shop.js';
import { useTemporal } from './temporal-server.js';

const PATIENTLY = { timeout: 90_000 };
const temporal = useTemporal();
let workflowBundle: WorkflowBundle;

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('fixtures/workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
});

/** Starts a workflow whose model makes one call. */
async function start(options: JobShopOptions, name = 'place', args: object = ORDER) {
  const shop = await jobShop(options);
  const model = {
    respond: async ({ messages }: { messages: readonly { role: string; content: string }[] }) => {
      const result = messages.find(({ role }) => role === 'tool');
      const toolCalls = result ? [] : [{ id: 'c0', name, arguments: JSON.stringify(args) }];
      return { text: result?.content ?? '', toolCalls };
    },
  };
  const taskQueue = randomUUID();
  const startWorker = async () => {
    const connection = await NativeConnection.connect({ address: temporal.address });
    const activities = createActivities(new Agent({ tools: shop.tools, model }));
    const worker = await Worker.create({
      connection,
      taskQueue,
      workflowBundle,
      activities,
      maxCachedWorkflows: 0,
    });
    const stopped = worker.run().then(() => connection.close());
    const stop = () => (worker.getState() === 'RUNNING' && worker.shutdown(), stopped);
    onTestFinished(stop);
    return stop;
  };
  const stopWorker = await startWorker();
  const run = await temporal.client.workflow.start(agentWorkflow, {
    taskQueue,
    workflowId: randomUUID(),
    args: [{ input: 'Go.' }],
  });
  const waitsFor = (tool: string) =>
    expect
      .poll(async () => {
        const [id = 'none'] = await run.query(approvalsQuery);
        return shop.tools.findApproval(id);
      }, PATIENTLY)
      .toMatchObject({ tool, status: 'pending' });
  const decide = async (tool: string, approve = true) => {
    await waitsFor(tool);
    await shop.decide(tool, approve);
    await wakeAgent(temporal.client, run.workflowId);
  };
  return { ...shop, run, waitsFor, decide, startWorker, stopWorker };
}

test.for([[], ['place'], ['place', 'charge']])(
  'a job runs to its end after its approvals (%#)',
  async (asks: string[]) => {
    const { run, decide, effects } = await start({ asks });
    for (const tool of asks) await decide(tool);
    expect([(await run.result()).text, effects]).toEqual(['Booked.', PLACED]);
  },
);

test.for([
  [false, 'APPROVAL_DENIED', ['hold', 'release']],
  [true, 'NO_COURIER', ['hold', 'charge', 'refund', 'release']],
] as const)('a job that fails is undone (approved: %s)', async ([approve, code, ran]) => {
  const { run, decide, effects } = await start({ asks: ['charge'], courier: noCourier });
  await decide('charge', approve);
  expect([(await run.result()).calls, effects]).toMatchObject([[{ code }], ran]);
});

test('a sub-agent may need approval itself, and then pause', async () => {
  const { run, decide, effects } = await start({ asks: ['clerk', 'charge'] }, 'clerk', TASK);
  await decide('clerk');
  await decide('charge');
  expect([(await run.result()).text, effects]).toEqual(['The clerk is done.', ['charge']]);
});

test('cancelling a workflow undoes the job that it waits for', async () => {
  const { run, waitsFor, effects, tools } = await start({ asks: ['charge'] });
  await waitsFor('charge');
  await run.cancel();
  await expect(run.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect([effects, await tools.pendingApprovals()]).toEqual([['hold', 'release'], []]);
});

test("a worker that shuts down during a job's step leaves the job to another, and undoes nothing", async () => {
  const [reached, ends] = [gate(), gate()];
  const { run, effects, startWorker, stopWorker } = await start({
    courier: () => (reached.open(), ends.opened),
  });
  await reached.opened;
  const stopping = stopWorker();
  // With no grace time, the activity is cancelled as soon as the worker has begun to stop.
  setTimeout(ends.open, 500);
  await stopping;
  await startWorker();
  expect([(await run.result()).text, effects]).toEqual(['Booked.', PLACED]);
});

/** Starts a workflow whose call waits for staff, and waits until it has paused. */
async function askStaff(name: string, options: Parameters<typeof staffShop>[0] = {}) {
  const shop = await staffShop(options);
  const model = {
    respond: async ({ messages }: { messages: readonly { role: string; content: string }[] }) => {
      const result = messages.findLast(({ role }) => role === 'tool');
      return {
        text: result?.content ?? '',
        toolCalls: result ? [] : [{ id: 'c0', name, arguments: '{}' }],
      };
    },
  };
  const taskQueue = randomUUID();
  const connection = await NativeConnection.connect({ address: temporal.address });
  const activities = createActivities(new Agent({ tools: shop.tools, model }));
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowBundle,
    activities,
    maxCachedWorkflows: 0,
  });
  const stopped = worker.run().then(() => connection.close());
  onTestFinished(() => (worker.shutdown(), stopped));
  const send = (input: string) =>
    temporal.client.workflow.start(agentWorkflow, {
      taskQueue,
      workflowId: randomUUID(),
      args: [{ input, session: 'chat', principal: { id: 'ann' } }],
    });
  const run = await send('Go.');
  await expect.poll(() => run.query(approvalsQuery), PATIENTLY).toHaveLength(1);
  return { ...shop, run, send };
}

test('a workflow waits for staff as for any approval', async () => {
  const { run, approve, paid } = await askStaff('pay');
  await approve();
  expect(await run.result()).toMatchObject({ text: 'Paid.', calls: [{ success: true }] });
  expect(paid).toHaveLength(1);
});

test.for(['pay', 'order'])(
  'a new message leaves %s to staff, and the first workflow brings its result',
  async (name) => {
    const { run, send, approve, paid } = await askStaff(name);
    expect(await (await send('Hi.')).result()).toMatchObject({ status: 'completed', calls: [] });
    await approve();
    expect(await run.result()).toMatchObject({
      text: 'Paid.',
      earlier: [{ calls: [{ code: 'APPROVAL_REQUIRED' }] }],
    });
    expect(paid).toHaveLength(1);
  },
);

test.for(['pay', 'order'])('cancelling a workflow leaves %s to staff', async (name) => {
  const { run, send, approve } = await askStaff(name);
  await run.cancel();
  await expect(run.result()).rejects.toThrow(/cancel/i);
  await approve();
  expect(await (await send('Well?')).result()).toMatchObject({ text: 'Paid.' });
});

test('the workflow of a user who is gone fails, and their call never runs', async () => {
  let isGone = false;
  const { run, approve, paid } = await askStaff('pay', {
    refreshPrincipal: (user) => (isGone ? undefined : user),
  });
  isGone = true;
  await approve();
  await expect(run.result()).rejects.toThrow(/failed/);
  expect(paid).toEqual([]);
});

test("untrusted text guards a workflow's later replies, and so does an input that is marked", async () => {
  const common = { description: 'A tool.', run: () => 'Done.' };
  const tools = await ToolManager.create({
    tools: [
      defineTool({ ...common, name: 'read', source: 'untrusted' }),
      defineTool({ ...common, name: 'wipe', afterUntrusted: 'refuse' }),
    ],
  });
  const using = (...names: string[]) => ({ toolCalls: names.map((name) => ({ name })) });
  const script = [using('read', 'wipe'), using('wipe'), 'No.', using('wipe'), 'No.'];
  const agent = new Agent({ tools, model: new ScriptedModel(script) });
  const connection = await NativeConnection.connect({ address: temporal.address });
  onTestFinished(() => connection.close());
  const taskQueue = randomUUID();
  const activities = createActivities(agent);
  const worker = await Worker.create({ connection, taskQueue, workflowBundle, activities });
  const codesFor = async (source?: 'untrusted') => {
    const options = { taskQueue, workflowId: randomUUID() };
    const { calls } = await temporal.client.workflow.execute(agentWorkflow, {
      ...options,
      args: [{ input: 'Go.', source }],
    });
    return calls.map(({ code }) => code ?? 'OK');
  };
  expect(
    await worker.runUntil(async () => [await codesFor(), await codesFor('untrusted')]),
  ).toEqual([['OK', 'OK', 'FORBIDDEN'], ['FORBIDDEN']]);
});
