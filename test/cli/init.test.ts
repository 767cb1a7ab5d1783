import { existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ScratchProject } from './scratch-project.js';

test('what init writes runs at once, with its configuration or without', async () => {
  const project = new ScratchProject();
  expect((await project.run('init')).status).toBe(0);
  const added = await project.run('call', 'add_note', '{"text": "milk"}', '--state', 'notes.json');
  expect(added).toEqual({ status: 0, stdout: 'Saved note 1.\n', stderr: '' });

  rmSync(project.path('config'), { recursive: true });
  const listed = await project.run('call', 'list_notes', '--state', 'notes.json');
  expect(listed.stdout).toBe('["milk"]\n');
});

test('init neither overwrites nor shadows a file, and writes the ones that are missing', async () => {
  const project = new ScratchProject({
    'my app/tsconfig.json': 'mine',
    'my app/config/decotool.config.js': 'mine too',
  });
  const { status, stdout } = await project.run('init', 'my app');
  expect(status).toBe(0);
  expect(stdout).toMatch(/created .*notes\.ts\nkept .*config\.js\nkept .*tsconfig\.json\n/);
  expect(project.read('my app/tsconfig.json')).toBe('mine');
  expect(existsSync(project.path('my app/config/decotool.config.ts'))).toBe(false);
});

test('init says so when its folder is a file', async () => {
  const run = await new ScratchProject({ taken: '' }).run('init', 'taken');
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("can't be created") });
});
