import { expect, test } from 'vitest';
import { HOUR, reopen, SCOPE, wait } from './reopen.js';

test('a run that was stored as paused on a question goes on after the answer', async () => {
  const { agent, tools } = await reopen('run-asking');
  const { questions } = await agent.resume(SCOPE);
  await tools.answer(questions![0]!.id, { day: 'Friday' }, SCOPE);
  expect(await agent.resume(SCOPE)).toMatchObject({ pendingJobs: [{ tool: 'deliver' }] });
});

test('a job that a stored run left behind gives its late result', async () => {
  const { agent } = await reopen('run-left-job');
  wait(HOUR);
  expect((await agent.resume(SCOPE)).text).toBe('Slot: Friday');
});

test("a stored late result is in the history, and doesn't come again", async () => {
  const { agent } = await reopen('run-late-result');
  const history = await agent.history(SCOPE);
  expect(history.at(-2)).toMatchObject({ role: 'tool', late: true, success: false });
  await agent.resume(SCOPE);
  expect(await agent.history(SCOPE)).toEqual(history);
});
