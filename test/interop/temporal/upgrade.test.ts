// Workflows that decotool 0.2.0 ran, as `fixtures/record-history.js` froze them, and those of `record-waits.js`.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import {
  bundleWorkflowCode,
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkflowBundle,
} from '@temporalio/worker';
import * as decotool from 'decotool';
import { createActivities } from 'decotool/temporal';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { newWorld, openDesk } from '../../upgrade/fixtures/shop.js';
import { useTemporal } from './temporal-server.js';

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const frozen = JSON.parse(readFileSync(fixture('history-0.2.0.json'), 'utf8'));
const temporal = useTemporal();
let workflowBundle: WorkflowBundle;

beforeAll(async () => {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fixture('upgrade-workflows.js');
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
});

test.for(['finished', 'cancelled'])(
  'the history of a run that was %s after two approvals and a sub-agent replays',
  async (name) => {
    await expect(
      Worker.runReplayHistory({ workflowBundle }, frozen[name], name),
    ).resolves.toBeUndefined();
  },
);

test.for(['answered', 'background', 'failed', 'cancelled'])(
  'the history of a workflow that waited for a job replays: %s',
  async (name) => {
    const histories = JSON.parse(readFileSync(fixture('history-waits.json'), 'utf8'));
    await expect(
      Worker.runReplayHistory({ workflowBundle }, histories[name], name),
    ).resolves.toBeUndefined();
  },
);

/** Today's activities, on the store as it was while the workflow waited for the sub-agent's refund. */
async function takeOver() {
  const store = new decotool.MemoryStore();
  await store.write(frozen.whilePaused, []);
  const world = newWorld();
  const { agent, tools } = await openDesk(decotool, () => store, world, { policy: 'approval' });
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

  const lastWait = frozen.finished.events
    .map((event: any) => event.activityTaskScheduledEventAttributes)
    .findLast((activity: any) => activity?.activityType.name === 'decotoolAwaitDecision');
  const [run, ids] = lastWait.input.payloads.map(({ data }: any) =>
    JSON.parse(Buffer.from(data, 'base64').toString()),
  );
  const schedule = (activity: string, ...more: unknown[]) =>
    temporal.client.workflow.execute('schedule', {
      taskQueue,
      workflowId: randomUUID(),
      args: [activity, run, ...more],
    });
  return { tools, schedule, ids, effects: world.effects };
}

test("today's activities finish the run that a paused workflow names", async () => {
  const { tools, schedule, ids, effects } = await takeOver();
  expect(await schedule('decotoolStep')).toMatchObject({ status: 'paused', approvalIds: ids });
  await expect(schedule('decotoolAwaitDecision', ids)).rejects.toMatchObject({
    cause: { cause: { type: 'ApprovalPending' } },
  });
  await tools.decide(ids[0], { approve: true });
  await schedule('decotoolAwaitDecision', ids);
  let outcome;
  do outcome = await schedule('decotoolStep');
  while (outcome.status === 'running');
  expect(outcome).toMatchObject({
    status: 'completed',
    text: 'Did refund A.',
    calls: [{ name: 'support', success: true }],
  });
  expect(effects).toEqual(['refund A']);
});

test("today's activities withdraw the approval of a paused workflow that is cancelled", async () => {
  const { tools, schedule, ids, effects } = await takeOver();
  await schedule('decotoolAbandon');
  expect(await tools.decide(ids[0], { approve: true })).toMatchObject({
    error: { code: 'APPROVAL_DENIED' },
  });
  expect(effects).toEqual([]);
});
