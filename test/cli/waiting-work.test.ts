import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { sampleProject } from './sample-project.js';
import type { ScratchProject } from './scratch-project.js';

// Each test starts many processes, which takes a while on a busy machine.
vi.setConfig({ testTimeout: 300_000 });

const ORDER = '{"order":"A-1"}';

function durableProject(): ScratchProject {
  return sampleProject({ '.env': 'SAMPLE_STORE=store.db' });
}

async function askForRefund(project: ScratchProject): Promise<string> {
  const { stderr } = await project.run('call', 'refund', ORDER, '--user', 'u1');
  return /decotool approvals approve (\S+)/.exec(stderr)![1]!;
}

test('an approval is listed, and runs once as the user who asked', async () => {
  const project = durableProject();
  const id = await askForRefund(project);
  expect((await project.run('approvals')).stdout).toMatch(
    new RegExp(`${id} +u1 .* refund ${ORDER}`),
  );
  expect((await project.run('approvals', '--user', 'u2', '--json')).stdout).toBe('[]\n');

  const approvals = await Promise.all([1, 2].map(() => project.run('approvals', 'approve', id)));
  for (const run of approvals)
    expect(run).toMatchObject({ status: 0, stdout: 'refunded for u1\n' });
  expect(project.read('effects.log')).toBe('A-1\n');
  expect((await project.run('approvals', 'deny', id)).status).toBe(1);
});

test("a denial carries its reason, and can't be overturned", async () => {
  const project = durableProject();
  const id = await askForRefund(project);
  const denial = await project.run('approvals', 'deny', id, '--reason', 'Too late', '--json');
  expect(denial.status).toBe(0);
  expect(JSON.parse(denial.stdout)[0].content).toContain('Too late');
  expect((await project.run('approvals', 'approve', id)).status).toBe(1);
  expect(existsSync(project.path('effects.log'))).toBe(false);
});

test('an unknown outcome blocks its key until it is settled, either way', async () => {
  const project = durableProject();
  const charge = async () => (await project.run('call', 'charge', ORDER)).stdout;
  const settle = async (option: string) => {
    const [outcome] = JSON.parse((await project.run('outcomes', '--json')).stdout);
    expect(outcome).toMatchObject({ tool: 'charge', key: 'A-1' });
    expect((await project.run('outcomes', 'resolve', outcome.id, option)).status).toBe(0);
  };
  await charge();
  expect(await charge()).toContain('OUTCOME_UNKNOWN');
  expect((await project.run('outcomes')).stdout).toContain(`charge ${ORDER}`);
  await settle('--not-happened');
  await charge();
  await settle('--happened');
  expect(await charge()).toContain('ALREADY_DONE');
  expect(project.read('effects.log')).toBe('A-1\nA-1\n');
});

test.each([
  ['approvals', 'approve', 'mistyped'],
  ['outcomes', 'resolve', 'mistyped', '--happened'],
])('%s refuses an id that it does not know', async (...args) => {
  const run = await durableProject().run(...args);
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining('mistyped') });
  expect(run.stderr).toContain(`\`decotool ${args[0]}\` lists the ids`);
});

test('with the memory store, it says why nothing is waiting', async () => {
  expect((await sampleProject().run('approvals')).stderr).toContain('SqliteStore');
});

test('a tool that is disabled in one process is refused in the next, until it is enabled', async () => {
  const project = durableProject();
  const disabled = await project.run('disable', 'refund', '--by', 'dana', '--reason', 'Pays twice');
  expect(disabled.stdout).toMatch(/refund +\S+ +dana +Pays twice/);
  expect((await project.run('call', 'refund', ORDER)).stdout).toContain('TOOL_DISABLED');
  expect((await project.run('disable', 'refnd')).status).toBe(2);
  expect((await project.run('enable', 'refund', '--json')).stdout).toBe('[]\n');
});
