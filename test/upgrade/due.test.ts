// The index of due work and runs' marks, as format 1.1 stores them, and runs that have no mark.
import { expect, test } from 'vitest';
import { statuses, work } from '../worker/kit.js';
import { HOUR, reopen, wait } from './reopen.js';

test('a worker finds a job whose child was decided', async () => {
  const { tools, effects } = await reopen('due-decided');
  await work(tools);
  expect(effects).toEqual(['hold A', 'charge A', 'wrap A', 'book A']);
});

test('a worker finds a job whose approval has expired', async () => {
  const { tools } = await reopen('due-waiting');
  await work(tools);
  expect(await statuses(tools)).toEqual(['waiting']);
  wait(25 * HOUR);
  await work(tools);
  expect((await tools.findJob((await tools.listJobs())[0]!.id))!.steps).toContainEqual({
    name: 'wrap',
    tool: 'wrap',
    status: 'failed',
  });
});

test('a worker finds a run whose process was killed', async () => {
  const { tools, agent, approve } = await reopen('due-killed-run');
  const [paused] = await work(tools, { agent });
  await approve(paused.approvals[0].id);
  expect(await work(tools, { agent })).toMatchObject([{ text: 'Did refund A.' }]);
});

test('a worker leaves a run that 0.2.0 started', async () => {
  const { tools, agent, approve, id } = await reopen('sub-agent-paused.one-store');
  await approve(id);
  expect(await work(tools, { agent })).toEqual([]);
});
