import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WorkflowHandle } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { type AgentWorkflowInput, wakeAgent } from 'decotool/temporal';
import { agentWorkflow, approvalsQuery } from 'decotool/temporal/workflow';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { Replica } from '../stores/replica.js';
import { ENGINES, paidOrders, type ShopSettings, useShops } from '../stores/shop.js';
import { useTemporal } from './temporal-server.js';

type Run = WorkflowHandle<typeof agentWorkflow>;
type WorkerSettings = ShopSettings & { hangIn?: 'model' | 'tool' | 'poll' };

const PATIENTLY = { timeout: 90_000 };
const HEARTBEAT_TIMEOUT_MS = 4000;
const REFUND = 'refund {"order":"ORD-1"}';
const BIG_REFUND = 'big_refund {"order":"ORD-1"}';
/** The stand-in model answers with the roles of the messages that it was sent. */
const ONE_TURN = 'user assistant tool';

const { newShop } = useShops();
const temporal = useTemporal();
const folder = mkdtempSync(join(tmpdir(), 'decotool-temporal-'));
const bundle = join(folder, 'workflows.js');
let taskQueue: string;

beforeAll(async () => {
  const logger = new DefaultLogger('WARN');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('fixtures/workflows.js', import.meta.url));
  const { code } = await bundleWorkflowCode({ workflowsPath, logger });
  writeFileSync(bundle, code);
});
afterAll(() => rmSync(folder, { recursive: true }));
beforeEach(() => void (taskQueue = randomUUID()));

async function startWorker(given: WorkerSettings): Promise<ChildProcess & { said: unknown[] }> {
  const settings = { leaseMs: 3000, ...given, address: temporal.address, taskQueue, bundle };
  const script = new URL('fixtures/worker.js', import.meta.url);
  const child = fork(script, [JSON.stringify(settings)], { execArgv: [] });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const said: unknown[] = [];
  child.on('message', (message) => said.push(message));
  await expect.poll(() => said, PATIENTLY).toContain('ready');
  return Object.assign(child, { said });
}

function start(request: AgentWorkflowInput): Promise<Run> {
  return temporal.client.workflow.start(agentWorkflow, {
    taskQueue,
    workflowId: randomUUID(),
    args: [request, { heartbeatTimeout: HEARTBEAT_TIMEOUT_MS }],
  });
}

async function awaitedApproval(run: Run): Promise<string> {
  await expect.poll(() => run.query(approvalsQuery), PATIENTLY).toHaveLength(1);
  return (await run.query(approvalsQuery))[0]!;
}

/** Starts a run, and stops its worker once that hangs. Another worker takes over. */
async function interrupt(
  doomed: WorkerSettings,
  input: string,
  signal: NodeJS.Signals,
): Promise<Run> {
  const worker = await startWorker(doomed);
  const run = await start({ input });
  await expect.poll(() => worker.said, PATIENTLY).toContain('hanging');
  worker.kill(signal);
  await startWorker({ ...doomed, hangIn: undefined });
  return run;
}

describe.for(ENGINES)('on %s', (engine) => {
  test('when a worker is killed in the middle of a refund, another finishes the run, with one refund', async () => {
    const shop = await newShop(engine);
    const run = await interrupt({ ...shop, hangIn: 'tool' }, REFUND, 'SIGKILL');
    expect(await run.result()).toMatchObject({
      status: 'completed',
      text: ONE_TURN,
      calls: [{ name: 'refund', success: false, code: 'OUTCOME_UNKNOWN' }],
    });
    expect(paidOrders(shop)).toEqual(['ORD-1']);
    expect(await (await Replica.start(shop)).ask('unknownOutcomes')).toMatchObject([
      { key: 'ORD-1' },
    ]);
  });

  test('a decision made in another process wakes the workflow, even if its worker has died', async () => {
    const shop = await newShop(engine);
    const worker = await startWorker(shop);
    const run = await start({ input: BIG_REFUND, session: 'chat', principal: { id: 'alice' } });
    const approvalId = await awaitedApproval(run);
    worker.kill('SIGKILL');
    await startWorker(shop);
    expect(paidOrders(shop)).toEqual([]);

    await (await Replica.start(shop)).ask('decide', approvalId, { approve: true });
    expect(await run.result()).toMatchObject({ session: 'chat', calls: [{ success: true }] });
    expect(paidOrders(shop)).toEqual(['ORD-1']);
    // Recovery depends on a history replaying to the same commands.
    await Worker.runReplayHistory(
      { workflowBundle: { codePath: bundle } },
      await run.fetchHistory(),
    );
  });
});

test.for(['SIGKILL', 'SIGTERM'] as const)(
  "a first step that is retried after %s doesn't add the user's message twice",
  async (signal) => {
    const shop = await newShop('SQLite');
    const run = await interrupt({ ...shop, hangIn: 'model' }, REFUND, signal);
    expect(await run.result()).toMatchObject({ text: ONE_TURN, calls: [{ success: true }] });
    expect(paidOrders(shop)).toEqual(['ORD-1']);
  },
);

test('heartbeats keep a slow step on its worker, which hears its events', async () => {
  const worker = await startWorker({
    ...(await newShop('SQLite')),
    workMs: HEARTBEAT_TIMEOUT_MS * 2,
  });
  const run = await start({ input: REFUND, session: 'chat' });
  expect((await run.result()).calls).toEqual([{ name: 'refund', success: true }]);
  const events = ['step', 'call', 'result', 'step', 'text'].map((type) => `chat ${type}`);
  expect(worker.said).toEqual(['ready', ...events]);
});

test('wakeAgent wakes a workflow without its polling, and a needless wake is harmless', async () => {
  const shop = await newShop('SQLite');
  await startWorker({ ...shop, hangIn: 'poll' });
  const run = await start({ input: BIG_REFUND });
  const approvalId = await awaitedApproval(run);
  expect(await wakeAgent(temporal.client, run.workflowId)).toBe(true);

  await (await Replica.start(shop)).ask('decide', approvalId, { approve: false });
  await wakeAgent(temporal.client, run.workflowId);
  expect(await run.result()).toMatchObject({
    text: ONE_TURN,
    calls: [{ code: 'APPROVAL_DENIED' }],
  });
  expect(await wakeAgent(temporal.client, run.workflowId)).toBe(false);
  expect(paidOrders(shop)).toEqual([]);
});

test('an approval that expires wakes the workflow, as a denial', async () => {
  await startWorker({ ...(await newShop('SQLite')), limits: { approvalMs: 3000 } });
  const run = await start({ input: BIG_REFUND });
  expect(await run.result()).toMatchObject({ calls: [{ code: 'APPROVAL_DENIED' }] });
});

test.for([BIG_REFUND, `delegate ${JSON.stringify({ task: BIG_REFUND })}`])(
  'a workflow that waits for %s can be cancelled, which withdraws the approval',
  async (input) => {
    const shop = await newShop('SQLite');
    await startWorker(shop);
    const run = await start({ input });
    const approvalId = await awaitedApproval(run);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
    const late = await (await Replica.start(shop)).ask('decide', approvalId, { approve: true });
    expect(late).toMatchObject({ error: { code: 'APPROVAL_DENIED' } });
    expect(paidOrders(shop)).toEqual([]);
  },
);

test('a workflow gives an output, ends by a tool with locals, and follows an edit and a changed preview', async () => {
  const worker = await startWorker(await newShop('SQLite'));
  const output = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
  const typed = await start({ input: [{ type: 'text', text: 'final_answer {"n":"7"}' }], output });
  expect(await typed.result()).toMatchObject({ status: 'completed', output: { n: 7 } });

  const handed = await start({ input: 'hand_over {}', principal: { id: 'alice' } });
  expect(await handed.result()).toMatchObject({
    status: 'escalated',
    reason: 'tool',
    text: 'Ticket for alice.',
  });

  const buying = await start({ input: 'buy {"count":5}' });
  const first = await awaitedApproval(buying);
  worker.send([first, { approve: true }]);
  await expect.poll(() => awaitedApproval(buying), PATIENTLY).not.toBe(first);
  worker.send([await awaitedApproval(buying), { approve: true, args: { count: 1 } }]);
  expect((await buying.result()).text).toContain('Bought 1 at 2.');
});

test("a sub-agent's approval makes the workflow wait, and another worker resumes its run", async () => {
  const shop = await newShop('SQLite');
  const worker = await startWorker(shop);
  const run = await start({ input: `delegate ${JSON.stringify({ task: BIG_REFUND })}` });
  const approvalId = await awaitedApproval(run);
  worker.kill('SIGKILL');
  (await startWorker(shop)).send([approvalId, { approve: true }]);
  expect((await run.result()).calls).toEqual([{ name: 'delegate', success: true }]);
  expect(paidOrders(shop)).toEqual(['ORD-1']);
});

test('a workflow of your own can hold a conversation', async () => {
  const shop = await newShop('SQLite');
  await startWorker(shop);
  const runs = await temporal.client.workflow.execute('twoMessages', {
    taskQueue,
    workflowId: 'conversation',
    args: [REFUND, REFUND],
  });
  expect(runs).toMatchObject([
    { session: 'conversation', text: ONE_TURN },
    { session: 'conversation', text: `${ONE_TURN} assistant ${ONE_TURN}` },
  ]);
  expect(paidOrders(shop)).toEqual(['ORD-1']);
});

test('replies that are empty or cut off escalate the run, and never complete it', async () => {
  await startWorker(await newShop('SQLite'));
  expect(await (await start({ input: 'mumble' })).result()).toMatchObject({
    status: 'escalated',
    reason: 'model_unavailable',
    detail: expect.stringContaining('OTHER'),
  });
});

test('bad input and a rejected request fail the workflow, and are not retried', async () => {
  await startWorker(await newShop('SQLite'));
  const failureOf = async (request: unknown): Promise<unknown> => {
    const run = await start(request as AgentWorkflowInput);
    let error = (await run.result().catch((error: unknown) => error)) as Error;
    while (error.cause) error = error.cause as Error;
    return error;
  };
  const mistake = { nonRetryable: true, type: 'ConfigError' };
  for (const request of [
    'Hello',
    { input: ' ' },
    { input: REFUND, only: 7 },
    { input: REFUND, principal: 'alice' },
  ]) {
    expect(await failureOf(request)).toMatchObject(mistake);
  }
  expect(await failureOf({ input: 'reject' })).toMatchObject({
    nonRetryable: true,
    message: 'The key is wrong.',
  });
});
