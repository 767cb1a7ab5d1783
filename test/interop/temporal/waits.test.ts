import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WorkflowHandle } from '@temporalio/client';
import {
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkflowBundle,
} from '@temporalio/worker';
import { createWorker, type Agent, type Store, type ToolManager } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { createActivities, wakeAgent, type WorkflowAnswer } from 'decotool/temporal';
import {
  agentWorkflow,
  answerSignal,
  answerUpdate,
  questionsQuery,
  repliesQuery,
} from 'decotool/temporal/workflow';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { gate } from '../../manager/kit.js';
import { openDeliveries } from './fixtures/deliveries.js';
import { useTemporal } from './temporal-server.js';

type Run = WorkflowHandle<typeof agentWorkflow>;

const PATIENTLY = { timeout: 60_000, interval: 200 };
const DAY = 86_400_000;
const principal = { id: 'alice' };
const FRIDAY = { value: { day: 'Friday' }, principal };
const CANCELLED = { cause: { name: 'CancelledFailure' } };

const temporal = useTemporal();
let workflowBundle: WorkflowBundle;

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('fixtures/workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
});

async function serve(
  taskQueue: string,
  work: { workflowBundle?: WorkflowBundle; activities?: object },
) {
  const connection = await NativeConnection.connect({ address: temporal.address });
  const worker = await Worker.create({ connection, taskQueue, ...work });
  const stopped = worker.run().then(() => connection.close());
  onTestFinished(() => (worker.shutdown(), stopped));
}

async function open(
  given: { store?: Store; limits?: object; during?: Promise<void>; isServed?: boolean } = {},
) {
  const { store, limits, during, isServed = true } = given;
  const effects: string[] = [];
  const did = async (effect: string) => (effects.push(effect), during);
  const desk: { tools: ToolManager; agent: Agent } = await openDeliveries({ store, limits, did });
  const taskQueue = randomUUID();
  const activities = createActivities(desk.agent, {
    locals: (scope) => ({ user: scope.principal?.id }),
  });
  await serve(taskQueue, { workflowBundle, ...(isServed && { activities }) });
  const scope = { session: 'chat', principal };
  const start = (input: string, session = 'chat'): Promise<Run> =>
    temporal.client.workflow.start(agentWorkflow, {
      taskQueue,
      workflowId: randomUUID(),
      args: [{ input, session, principal }, { heartbeatTimeout: '5 seconds' }],
    });
  const lateResults = async () =>
    (await desk.agent.history(scope)).filter((one) => one.role === 'tool' && one.late);
  return { ...desk, effects, taskQueue, activities, scope, start, lateResults };
}

const deliver = (args: object) => `deliver ${JSON.stringify(args)}`;
const answer = (run: Run, given: unknown) =>
  run.executeUpdate(answerUpdate, { args: [given as WorkflowAnswer] });
const replied = (run: Run) =>
  expect.poll(() => run.query(repliesQuery), PATIENTLY).toMatchObject([{ text: 'Under way.' }]);
const questionOf = (run: Run) =>
  vi.waitFor(async () => {
    const questions = await run.query(questionsQuery);
    expect(questions).toHaveLength(1);
    return questions[0]!;
  }, PATIENTLY);

async function eventsOf(run: Run) {
  const events = (await run.fetchHistory()).events!;
  return {
    timers: events.filter((event) => event.timerFiredEventAttributes).length,
    activities: events.flatMap(
      (event) => event.activityTaskScheduledEventAttributes?.activityType?.name ?? [],
    ),
  };
}

test('a query shows the question, and an update says why an answer changes nothing', async () => {
  const { start, effects, tools } = await open();
  const run = await start(deliver({ asks: 'first', packMs: DAY }));
  const other = await start(deliver({ asks: 'first' }), 'other chat');
  const [question, foreign] = [await questionOf(run), await questionOf(other)];
  expect(question).toMatchObject({
    tool: 'deliver',
    question: 'When?',
    schema: { required: ['day'] },
    data: { map: 'x' },
    expiresAt: expect.any(Number),
  });

  const { id } = question;
  for (const [given, code, message] of [
    [{ id, principal, value: { day: 'Sunday' } }, 'VALIDATION_ERROR', 'We are closed'],
    [{ id, ...FRIDAY, principal: { id: 'bob' } }, 'FORBIDDEN', 'Only the user'],
    [{ id, ...FRIDAY, principal: null }, 'FORBIDDEN', 'Only the user'],
    [{ id: foreign.id, ...FRIDAY }, 'NOT_FOUND', 'this workflow'],
    [{ id: 'nonsense', ...FRIDAY }, 'NOT_FOUND', 'this workflow'],
    [null, 'VALIDATION_ERROR', "question's id"],
  ] as const) {
    const refusal = { success: false, code, message: expect.stringContaining(message) };
    expect(await answer(run, given)).toEqual(refusal);
  }
  await expect(answer(run, { id, ...FRIDAY, principal: 'alice' })).rejects.toMatchObject({
    cause: { cause: { type: 'ConfigError' } },
  });
  expect(await tools.pendingQuestions()).toHaveLength(2);
  expect(await run.query(questionsQuery)).toEqual([question]);

  expect(await answer(run, { id, ...FRIDAY })).toEqual({ success: true });
  expect(await answer(run, { id, ...FRIDAY })).toMatchObject({ code: 'ALREADY_DONE' });
  await replied(run);
  expect(await run.query(questionsQuery)).toEqual([]);
  expect(effects).toEqual(['hold', 'hold']);
});

test("a signal answers a sub-agent's question, and bad signals before it do no harm", async () => {
  const { start, effects } = await open();
  const run = await start(`delegate ${JSON.stringify({ task: deliver({ asks: 'first' }) })}`);
  const { id } = await questionOf(run);
  for (const given of [7, { id, principal: 'alice' }, { id, principal }, { id, ...FRIDAY }])
    await run.signal(answerSignal, given as WorkflowAnswer);
  expect((await run.result()).text).toBe('It comes on Friday.');
  expect(effects).toEqual(['hold', 'book Friday']);
});

test('a question with large data is shown without it, and tools.answer answers it too', async () => {
  const { start, tools } = await open();
  const run = await start(deliver({ asks: 'first', mapBytes: 3_000_000 }));
  const question = await questionOf(run);
  expect([question.data, question.isDataOmitted]).toEqual([undefined, true]);
  await tools.answer(question.id, FRIDAY.value, { principal });
  expect((await run.result()).text).toBe('It comes on Friday.');
});

test('a question that expires ends its job, and a late answer is refused', async () => {
  const { activities, taskQueue, start, effects } = await open({
    limits: { approvalMs: 8000 },
    isServed: false,
  });
  // With no look at the store, only the timer can end the wait.
  const decotoolAwaitChange = () => Promise.reject(new Error('Not looking.'));
  await serve(taskQueue, { activities: { ...activities, decotoolAwaitChange } });
  const run = await start(deliver({ asks: 'first' }));
  const { id } = await questionOf(run);
  expect((await run.result()).calls).toMatchObject([{ code: 'CANCELLED' }]);
  expect(effects).toEqual(['hold', 'release for alice']);

  const next = await start(deliver({ packMs: DAY }));
  expect(await answer(next, { id, ...FRIDAY })).toMatchObject({
    code: 'CANCELLED',
    message: expect.stringContaining('expired'),
  });
});

test('a sleep is a timer with no polling, and the model then gets the late result', async () => {
  const { start, lateResults } = await open();
  const run = await start(deliver({ packMs: 5000 }));
  expect(await run.result()).toMatchObject({
    text: 'It comes on any day.',
    earlier: [{ text: 'Under way.', calls: [{ code: 'IN_PROGRESS' }] }],
  });
  const { timers, activities } = await eventsOf(run);
  expect(timers).toBeGreaterThan(0);
  expect(activities).not.toContain('decotoolAwaitChange');
  expect(await lateResults()).toHaveLength(1);
});

test("a job that waits for another job's key beside a long sleep goes on once the key is free", async () => {
  const { start, tools } = await open();
  await tools.call('drive', { keeps: true });
  const [holder] = await tools.listJobs();
  const run = await start('drive {"keeps":false}');
  await replied(run);
  await tools.cancelJob(holder!.id);
  expect((await run.result()).text).toBe('Van taken.');
});

test('a job that was left behind may ask later, and its result still follows', async () => {
  const { start, lateResults } = await open();
  const run = await start(deliver({ asks: 'last', packMs: 2000 }));
  await answer(run, { id: (await questionOf(run)).id, ...FRIDAY });
  expect((await run.result()).text).toBe('It comes on Friday.');
  expect(await lateResults()).toHaveLength(2);
});

test.for(['export', 'mail'])(
  'the late result of %s reaches the conversation when its worker is killed',
  async (name) => {
    const folder = mkdtempSync(join(tmpdir(), 'decotool-temporal-'));
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const database = join(folder, 'desk.db');
    const desk = await open({ store: new SqliteStore(database), isServed: false });
    const { taskQueue, activities, tools, effects } = desk;
    const settings = JSON.stringify({ address: temporal.address, taskQueue, database });
    const doomed = fork(new URL('fixtures/doomed-worker.js', import.meta.url), [settings], {
      execArgv: [],
    });
    onTestFinished(() => void doomed.kill('SIGKILL'));
    const working = once(doomed, 'message');
    const run = await desk.start(`${name} {}`);
    await working;
    await replied(run);
    doomed.kill('SIGKILL');
    await serve(taskQueue, { activities });

    // A write doesn't run again. The model hears that it is unknown, and a person settles it.
    if (name === 'mail') {
      await expect.poll(() => run.query(repliesQuery), PATIENTLY).toHaveLength(2);
      const [unknown] = await tools.unknownOutcomes();
      await tools.resolveOutcome(unknown!.id, { happened: true, result: 'Done: mail.' });
    }
    expect((await run.result()).text).toBe(`Done: ${name}.`);
    expect(effects).toEqual(name === 'mail' ? [] : ['export']);
    expect(await desk.lateResults()).toHaveLength(name === 'mail' ? 2 : 1);
  },
);

test.for([
  ['is paused on a question', { asks: 'first' }, questionOf],
  ['sleeps', { packMs: DAY }, replied],
  ['has asked after a sleep', { asks: 'last', packMs: 1000 }, questionOf],
] as const)('cancelling a workflow undoes a job that %s', async ([, args, reached]) => {
  const { start, effects, tools } = await open();
  const run = await start(deliver(args));
  await reached(run);
  await run.cancel();
  await expect(run.result()).rejects.toMatchObject(CANCELLED);
  expect(effects).toEqual(['hold', 'release for alice']);
  expect(await tools.pendingQuestions()).toEqual([]);
  expect(await tools.listJobs()).toMatchObject([{ status: 'finished' }]);
});

test('a cancelled workflow lets background work finish, and the next message brings its result', async () => {
  const ends = gate();
  const { start, effects, lateResults } = await open({ during: ends.opened });
  const run = await start('mail {}');
  await replied(run);
  await run.cancel();
  await expect
    .poll(async () => (await eventsOf(run)).activities, PATIENTLY)
    .toContain('decotoolAbandon');
  ends.open();
  await expect(run.result()).rejects.toMatchObject(CANCELLED);
  await (await start('Hi')).result();
  expect([effects, (await lateResults()).length]).toEqual([['mail'], 1]);
});

test("a later message's workflow neither waits for an earlier one's job nor cancels it", async () => {
  const { start, tools, effects } = await open();
  const run = await start(deliver({ packMs: DAY }));
  await replied(run);
  expect((await (await start('Hi')).result()).text).toBe('Hello.');
  const joining = await start(deliver({ packMs: DAY }));
  await replied(joining);
  await joining.cancel();
  await expect(joining.result()).rejects.toMatchObject(CANCELLED);
  expect(effects).toEqual(['hold']);

  const [job] = await tools.listJobs();
  await tools.cancelJob(job!.id);
  await wakeAgent(temporal.client, run.workflowId);
  expect((await run.result()).calls).toMatchObject([{ code: 'CANCELLED' }]);
});

test('a workflow whose run fails sees its job through, and then fails', async () => {
  const { start, effects } = await open();
  const run = await start(`${deliver({ packMs: 3000 })} reject`);
  await expect(run.result()).rejects.toMatchObject({
    cause: { cause: { message: 'The key is wrong.' } },
  });
  expect(effects).toEqual(['hold', 'book any day']);
});

test('a createWorker on the same store leaves the run to Temporal, and no step runs twice', async () => {
  const { agent, tools, scope, start, effects, lateResults } = await open();
  await agent.run('Hi', scope);
  const onRun = vi.fn();
  const worker = createWorker({ tools, agent, onRun });
  onTestFinished(() => worker.close());
  const run = await start(deliver({ asks: 'first', packMs: 4000 }));
  await tools.answer((await questionOf(run)).id, FRIDAY.value, { principal });
  await worker.runDue();
  worker.start();
  expect((await run.result()).text).toBe('It comes on Friday.');
  await worker.runDue();
  expect(onRun).not.toHaveBeenCalled();
  expect([effects, (await lateResults()).length]).toEqual([['hold', 'book Friday'], 1]);
});
