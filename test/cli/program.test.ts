import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sampleProject } from './sample-project.js';
import { CHECKOUT, finish, ScratchProject } from './scratch-project.js';

const STACK_FRAME = /^\s+at /m;

test('--help names every command, and --version gives the version', async () => {
  const project = new ScratchProject();
  const help = await project.run('--help');
  expect(help.status).toBe(0);
  for (const name of 'init list call chat mcp approvals outcomes build lint dev'.split(' ')) {
    expect(help.stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
  }
  const { version } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
  expect(await project.run('--version')).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

test.each([
  [[], 'Usage: decotool'],
  [['lsit'], 'Did you mean list?'],
  [['list', '--format', 'xml'], 'anthropic'],
  [['list', '--user', ''], "can't be empty"],
  [['list', '--config', 'absent.ts'], 'absent.ts: there is no such file'],
  [['list'], 'decotool init'],
  [['call'], 'name a tool'],
  [['call', 'add', '--file', 'calls.json'], 'not both'],
  [['call', '--file', 'absent.json'], 'absent.json: there is no such file'],
  [['approvals', 'approve'], "argument 'id'"],
  [['outcomes', 'resolve', 'x'], '--happened or --not-happened'],
])('the mistake in %j is explained on stderr, with exit code 2', async (args, advice) => {
  const run = await new ScratchProject().run(...args);
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(advice) });
  expect(run.stderr).not.toMatch(STACK_FRAME);
});

test.each([
  ['export const config = {};', 'has no default export'],
  ['export default () => ({});', 'must be an object'],
  ['export default { toolset: [] };', 'Did you mean `toolsets`?'],
  ['export default { tools: [], agent: { maxStep: 1 } };', 'Did you mean `agent.maxSteps`?'],
  ['export default {\n  tools: [,\n};', 'decotool.config.ts:3'],
])('the configuration %j is refused', async (source, advice) => {
  const run = await new ScratchProject({ 'config/decotool.config.ts': source }).run('list');
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(advice) });
  expect(run.stderr).not.toMatch(STACK_FRAME);
});

test("what a user's code prints goes to stderr", async () => {
  expect(await sampleProject().run('call', 'noisy')).toEqual({
    status: 0,
    stdout: 'result\n',
    stderr: 'loading the configuration\nlogged\nwritten\n',
  });
});

test('a result far larger than a pipe arrives whole', async () => {
  const { stdout } = await sampleProject().run('call', 'large', '--json');
  expect(JSON.parse(stdout)[0].data).toHaveLength(2_000_000);
});

test('a reader that leaves early causes no error, and the state is still saved', async () => {
  const project = sampleProject({ 'calls.json': '[{"name": "large"}, {"name": "count"}]' });
  const child = project.start(['call', '--file', 'calls.json', '--json', '--state', 'state.json']);
  child.stdout.destroy();
  expect(await finish(child)).toMatchObject({ status: 0, stderr: 'loading the configuration\n' });
  expect((await project.run('call', 'count', '--state', 'state.json')).stdout).toBe('2\n');
});

test('the process ends although a timed-out tool has left a timer', async () => {
  const run = await sampleProject().run('call', 'stuck');
  expect(run).toMatchObject({ status: 1, stdout: expect.stringContaining('TIMEOUT') });
});
