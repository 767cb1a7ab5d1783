import { RunStoppedError } from 'decotool';
import { expect, test } from 'vitest';
import { reopen, SCOPE, TASK } from './reopen.js';

test('a run that was stored as stopped stays so, and its stop spares the next run', async () => {
  const { agent, tools } = await reopen('stopped');
  expect((await agent.history(SCOPE)).at(-1)).toMatchObject({ stopped: true });
  expect(await tools.pendingApprovals()).toEqual([]);
  await expect(agent.resume(SCOPE)).rejects.toThrow(RunStoppedError);
  await expect(agent.run(TASK.task, SCOPE)).resolves.toHaveProperty('status');
});
