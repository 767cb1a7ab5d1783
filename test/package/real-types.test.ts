import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { newProject, npm } from './packed.js';
import { run } from './run.js';

const VERSIONS = ['5.9', '6', '7'];
const PASSED = { status: 0, output: '10 tools\n' };

let project: string;
const npx = (...args: string[]) => run(project, 'npx', '--no', '--', ...args);
const check = (folder: string) => run(project, process.execPath, 'check.mjs', folder);

function useTypeScript(version: string | undefined): void {
  const link = join(project, 'node_modules/typescript');
  rmSync(link, { recursive: true, force: true });
  if (version) symlinkSync(`typescript-${version}`, link);
}

beforeAll(() => {
  // Generating Prisma's types needs neither its database engine nor its check for updates.
  vi.stubEnv('PRISMA_SCHEMA_ENGINE_BINARY', process.execPath);
  vi.stubEnv('CHECKPOINT_DISABLE', '1');
  project = newProject([
    '--ignore-scripts',
    ...VERSIONS.map((version) => `typescript-${version}@npm:typescript@${version}`),
    ...'stripe@23 @octokit/rest@22 drizzle-orm@0.45 prisma@7 @prisma/client@7'.split(' '),
    ...'@sinclair/typebox@0.34 zod@4 @types/node@20'.split(' '),
  ]);
  npm(project, 'pkg', 'set', 'type=module');
  cpSync(new URL('fixtures/real-types', import.meta.url), project, { recursive: true });
  expect(npx('prisma', 'generate').status).toBe(0);
});

test.each(VERSIONS)("real packages' types are parameters under TypeScript %s", (version) => {
  useTypeScript(version);
  expect(check('./toolsets')).toEqual(PASSED);
});

test('a build of them runs with no TypeScript', () => {
  useTypeScript('7');
  expect(npx('decotool', 'build', 'toolsets', '--out', 'out').status).toBe(0);
  useTypeScript(undefined);
  expect(check('./out')).toEqual(PASSED);
});
