import { expect, test, vi } from 'vitest';
import { finish, ScratchProject, startNode } from './scratch-project.js';

vi.setConfig({ testTimeout: 300_000 });

const CONFIG = `import { appendFileSync } from 'node:fs';
import { defineTool } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
const note = (text) => appendFileSync('effects.log', text + ' ');
const schema = { type: 'object', properties: { slot: { type: 'string' } }, required: ['slot'] };
const respond = async ({ messages }) =>
  messages.some(({ role }) => role === 'tool')
    ? { text: 'It is paid.' }
    : { text: '', toolCalls: [{ id: '1', name: 'pay', arguments: '{}' }] };
export default {
  store: new SqliteStore('store.db', { leaseMs: 2000 }),
  tools: [
    defineTool({ name: 'pay', description: 'Pay.', approval: true, run: () => 'Paid.' }),
    defineTool({ name: 'nap', description: 'Nap.', durable: true, run: (_, { sleep }) => sleep('a day', 864e5) }),
    defineTool({
      name: 'place',
      description: 'Place an order.',
      durable: true,
      async run(_, { step, ask }) {
        await step('hold', () => note('hold'), { undo: () => note('release') });
        const { slot } = await ask('slot', { question: 'When?\\u001b[2J', schema });
        const book = () => (process.env.DIE ? process.kill(process.pid, 'SIGKILL') : note(slot));
        await step('book', book, { effect: 'idempotent' });
        return new Map([['slot', slot]]);
      },
    }),
  ],
  agent: { model: { respond } },
};`;

async function ordered() {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const { stdout } = await project.run('call', 'place', '--user', 'ada', '--json');
  const { jobId, questionIds } = JSON.parse(stdout)[0].error;
  return { project, id: jobId as string, question: questionIds[0] as string };
}

test('a question is answered, and a worker ends the job after another was killed in it', async () => {
  const { project, id, question } = await ordered();
  const listed = (await project.run('jobs')).stdout;
  expect(listed).toMatch(new RegExp(`${id} +waiting +ada .*\n +question ${question}: When`));
  expect(listed).not.toContain('\u001b');
  const answer = (...args: string[]) => project.run('jobs', 'answer', question, ...args);
  const refused = await Promise.all([
    answer('{"slot":"noon"}'),
    answer('{}', '--user', 'ada'),
    answer('noon'),
    answer('{"slot":"noon"}', '--user', 'ada', '--session', 'other'),
  ]);
  expect(refused).toMatchObject([
    { status: 1, stderr: expect.stringContaining('Give the --user') },
    { status: 1, stdout: expect.stringContaining('VALIDATION_ERROR') },
    { status: 2, stderr: expect.stringContaining("isn't JSON") },
    { status: 1, stdout: expect.stringContaining('another conversation') },
  ]);
  expect((await answer('{"slot":"noon"}', '--user', 'ada')).status).toBe(0);

  expect((await finish(project.start(['worker'], { DIE: '1' }))).status).toBe(null);
  const worker = project.start(['worker']);
  const ended = finish(worker);
  await vi.waitUntil(() => project.read('effects.log') === 'hold noon ', { timeout: 200_000 });
  worker.kill('SIGTERM');
  expect((await ended).status).toBe(0);
  expect(JSON.parse((await project.run('jobs', 'show', id, '--json')).stdout)).toMatchObject({
    status: 'finished',
    result: { data: { slot: 'noon' } },
  });
});

test('a job is shown, resumed and cancelled', async () => {
  const { project, id, question } = await ordered();
  const [shown, others, missing, resumed] = await Promise.all([
    project.run('jobs', 'show', id),
    project.run('jobs', 'list', '--user', 'bob', '--json'),
    project.run('jobs', 'resume', 'mistyped'),
    project.run('jobs', 'resume', id),
  ]);
  expect(shown.stdout).toMatch(new RegExp(`hold: succeeded.*${question} When.*schema`, 's'));
  expect(others.stdout).toBe('[]\n');
  expect(missing).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('`decotool jobs` lists'),
  });
  expect(resumed).toMatchObject({ status: 1, stdout: expect.stringContaining('INPUT_REQUIRED') });
  const cancelled = await project.run('jobs', 'cancel', id, '--reason', 'A mistake');
  expect(cancelled).toMatchObject({ status: 0, stdout: expect.stringContaining('A mistake') });
  expect(project.read('effects.log')).toBe('hold release ');
});

test("`worker --once` resumes a run of the configuration's agent, unless told not to", async () => {
  const project = new ScratchProject({
    'config/decotool.config.mjs': CONFIG,
    'start.mjs': `import { Agent, ToolManager } from 'decotool';
import config from './config/decotool.config.mjs';
const tools = await ToolManager.create(config);
const { approvals } = await new Agent({ tools, ...config.agent }).run('Pay.', { session: 's' });
await tools.decide(approvals[0].id, { approve: true });`,
  });
  await finish(startNode(['start.mjs'], project.folder));
  expect(await project.run('worker', '--once', '--no-agent')).toMatchObject({
    status: 0,
    stdout: '',
  });
  expect((await project.run('worker', '--once')).stdout).toBe(
    'completed  (anonymous)  s  It is paid.\n',
  );
});

test('resuming a job that sleeps says when it is due', async () => {
  const project = new ScratchProject({ 'config/decotool.config.mjs': CONFIG });
  const { jobId, wakeAt } = JSON.parse((await project.run('call', 'nap', '--json')).stdout)[0]
    .error;
  expect((await project.run('jobs', 'resume', jobId)).stderr).toContain(
    new Date(wakeAt).toISOString(),
  );
});
