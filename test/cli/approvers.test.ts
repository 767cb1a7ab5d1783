import { once } from 'node:events';
import { expect, test } from 'vitest';
import { finish, ScratchProject } from './scratch-project.js';

const CONFIG = `import { defineTool } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
const respond = async ({ messages }) => {
  const { role, content } = messages.findLast(({ role }) => role !== 'note');
  if (content === 'Hi.') return { text: 'Hello.' };
  return role === 'tool' ? { text: content } : { text: '', toolCalls: [{ id: 'one', name: 'pay', arguments: '{}' }] };
};
export default {
  store: new SqliteStore('store.db'),
  tools: [
    defineTool({
      name: 'pay',
      description: 'Pay.',
      approval: true,
      approvers: { roles: ['finance'], count: 2 },
      run: (_, { approval }) => 'Paid by ' + approval.by.join(' and '),
    }),
  ],
  agent: { model: { respond } },
};`;

test('staff decide from the terminal with --as, and nobody else does', async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const { stderr } = await project.run('call', 'pay', '--user', 'ada', '--tenant', 'acme');
  const id = /approve (\S+) --as <your id> --role finance/.exec(stderr)![1]!;
  const decide = (line: string) => project.run('approvals', ...line.replace('ID', id).split(' '));

  const [vote, ...refused] = await Promise.all(
    [
      'approve ID --as ann --role finance',
      'deny ID',
      'approve ID --as eve --role finance --tenant other',
      'approve ID --as ada --role finance --tenant acme',
    ].map(decide),
  );
  expect(vote).toMatchObject({ status: 0, stderr: expect.stringContaining('vote is stored') });
  for (const run of refused)
    expect(run).toMatchObject({ status: 1, stdout: expect.stringContaining('FORBIDDEN') });
  expect((await decide('--as bob --role finance')).stdout).toContain('1 of 2 votes ["ann"]');
  expect((await decide('approve ID --as bob --role finance')).stdout).toBe('Paid by ann and bob\n');
});

test('the terminal chat says that a call waits for staff, and takes the next message', async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const { stdout, stderr, status } = await finish(project.start(['chat']), 'Pay.\nHi.\n');
  expect([status, stdout]).toEqual([0, 'Hello.\n']);
  expect(stderr).toMatch(/pay waits for staff to approve it[^]*Still in progress: pay/);
  expect(stderr).not.toContain('Approve?');
});

test('a terminal chat that is paused goes on when staff decide', async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const chat = project.start(['chat']);
  chat.stdin.write('Pay.\n');
  const said = once(chat.stdout, 'data');
  await new Promise((paused) => chat.stderr.on('data', (text) => /staff/.test(text) && paused(0)));
  const [{ id }] = JSON.parse((await project.run('approvals', '--json')).stdout);
  await project.run('approvals', 'deny', id, '--as', 'ann', '--role', 'finance');
  expect(String(await said)).toContain('APPROVAL_DENIED');
  expect((await finish(chat)).status).toBe(0);
});

test("an eval's `approve` stands for all the approvers", async () => {
  const tasks = `import { defineEval } from 'decotool/testing';
    const task = (approve, said) =>
      defineEval({ name: said, messages: ['Pay.'], approve, check: ({ text, calls }) =>
        text.includes(said) && calls.length === 1 && calls[0].result.success === approve });
    export default [task(true, 'Paid by'), task(false, 'APPROVAL_DENIED')];`;
  const project = new ScratchProject({
    'config/decotool.config.mjs': CONFIG,
    'evals/tasks.mjs': tasks,
  });
  const { stdout, status } = await project.run('eval', '--json');
  expect(status, stdout).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ trials: 6, passed: 6 });
});
