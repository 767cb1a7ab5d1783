import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { SqliteStore } from 'decotool/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';
import { setUp, tool } from './set-up.js';

test('another process resumes a run that was killed, and repeats no write', async () => {
  const folder = scratchFolder();
  const file = join(folder, 'sessions.db');
  const killed = spawnSync(process.execPath, ['test/agent/fixtures/dies-mid-step.js', file]);
  expect(killed.signal, killed.stderr.toString()).toBe('SIGKILL');

  const store = new SqliteStore(file);
  onTestFinished(() => store.close());
  const run = vi.fn();
  const { agent } = await setUp(['Please check.'], {
    store,
    tools: [tool('first', run), tool('second', run)],
  });
  expect(await agent.resume({ session: 's' })).toMatchObject({
    text: 'Please check.',
    results: [{ data: new Date(0) }, { error: { code: 'OUTCOME_UNKNOWN' } }],
  });
  expect(run).not.toHaveBeenCalled();
});
