import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { CHECKOUT, install, newFolder, packTarball } from './packed.js';
import { run } from './run.js';

/** A repository with the working tree's files, so that changes not yet committed are tested too. */
function gitUrl(): string {
  const repository = newFolder();
  const git = (cwd: string, ...args: string[]) =>
    execFileSync('git', args, { cwd, encoding: 'utf8' });
  const files = git(CHECKOUT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((name) => name && existsSync(join(CHECKOUT, name)))) {
    cpSync(join(CHECKOUT, file), join(repository, file));
  }
  git(repository, 'init', '--quiet');
  git(repository, 'add', '--all');
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  git(repository, ...settings.flatMap((one) => ['-c', one]), 'commit', '--quiet', '-m', 'Snapshot');
  return `git+${pathToFileURL(repository).href}`;
}

test.each([
  ['the tarball', packTarball],
  ['a git URL', gitUrl],
])('installed from %s, init, list and call work, and the new project compiles', (_from, source) => {
  const project = install([source(), 'typescript@7']);
  const npx = (...args: string[]) => run(project, 'npx', '--no', '--', ...args);

  expect(npx('decotool', 'init')).toMatchObject({ status: 0 });
  expect(npx('decotool', 'list')).toEqual({
    status: 0,
    output: expect.stringContaining('add_note'),
  });
  expect(npx('decotool', 'call', 'add_note', '{"text": "milk"}')).toEqual({
    status: 0,
    output: 'Saved note 1.\n',
  });
  expect(npx('tsc')).toEqual({ status: 0, output: '' });

  const shipped = readdirSync(join(project, 'node_modules/decotool'));
  expect(shipped).toEqual(expect.arrayContaining(['LICENSE', 'dist', 'docs']));
  expect(shipped).not.toContain('toolsets');
});
