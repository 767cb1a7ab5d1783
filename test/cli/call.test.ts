import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sampleProject, SAVED_AS } from './sample-project.js';
import { finish } from './scratch-project.js';

test('a failed call goes to stdout, with exit code 1', async () => {
  const { status, stdout } = await sampleProject().run('call', 'refuse');
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toEqual({ error: { code: 'NO', message: 'Not today.' } });
});

test("--json copes with awkward data, and leaves an exception's text to stderr", async () => {
  const project = sampleProject({ 'calls.json': '[{"name": "awkward"}, {"name": "crash"}]' });
  const { stdout, stderr } = await project.run('call', '--file', 'calls.json', '--json');
  expect(JSON.parse(stdout)).toMatchObject([
    { toolCallId: 'call_1', success: true, data: { big: '100000000000000000000' } },
    { toolCallId: 'call_2', success: false, error: { code: 'INTERNAL_ERROR' } },
  ]);
  expect(stdout).not.toContain('hunter2');
  expect(stderr).toContain('hunter2');
});

test("a tool's stray rejection is reported, and its result is not lost", async () => {
  expect(await sampleProject().run('call', 'stray')).toEqual({
    status: 1,
    stdout: 'done\n',
    stderr: expect.stringContaining('nobody awaited this'),
  });
});

test('the scope options reach the tool', async () => {
  const options = '--session s --user u --tenant t --role a,b --role c'.split(' ');
  const { stdout } = await sampleProject().run('call', 'whoami', ...options);
  expect(JSON.parse(stdout)).toEqual({
    session: 's',
    principal: { id: 'u', tenant: 't', roles: ['a', 'b', 'c'] },
  });
});

test("a result can't steer the terminal", async () => {
  const { stdout } = await sampleProject().run('call', 'say', '{"text": "\\u001b[2J日本語"}');
  expect(stdout).toBe('\\u001b[2J日本語\n');
});

test('Ctrl-C cancels the call and still prints its result', async () => {
  const child = sampleProject().start(['call', 'wait']);
  child.stderr.on('data', (text) => String(text).includes('wait: waiting') && child.kill('SIGINT'));
  expect(await finish(child)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('CANCELLED'),
  });
});

test.each(SAVED_AS)('a state file that was saved again %s is restored', async (_how, save) => {
  const project = sampleProject();
  await project.run('call', 'count', '--state', 'state.json');
  project.write('state.json', save(project.read('state.json')));
  expect((await project.run('call', 'count', '--state', 'state.json')).stdout).toBe('2\n');
});

test('a damaged state file is located and left as it is, and nothing runs', async () => {
  const damaged = '{\n  "version": 1,\n  oops';
  const project = sampleProject({ 'state.json': damaged });
  const run = await project.run('call', 'count', '--state', 'state.json');
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('state.json:3:3') });
  expect(project.read('state.json')).toBe(damaged);
  expect(existsSync(project.path('calls.log'))).toBe(false);
});

test("nothing runs if the state file can't be written", async () => {
  const project = sampleProject({ file: '' });
  const run = await project.run('call', 'count', '--state', 'file/state.json');
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('state.json') });
  expect(existsSync(project.path('calls.log'))).toBe(false);
});
