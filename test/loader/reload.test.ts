import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importFile, loadedFiles, reloadFiles } from '../../dist/loader/load.js';
import { project, write } from './project.js';

test("a reload evaluates the project's files again, but not its packages", async () => {
  const root = project({
    'node_modules/lib/index.js': 'module.exports = {}',
    'one.ts': 'export const one = 1;',
    'two.cjs': `module.exports = 0 + require('./three.cjs');`,
    'three.cjs': 'module.exports = 2;',
    'a.ts': `export { one } from './one'; export { default as two } from './two.cjs'; export { default as lib } from 'lib';`,
  });
  const before = await importFile(join(root, 'a.ts'));
  write(root, { 'one.ts': 'export const one = 10;', 'three.cjs': 'module.exports = 20;' });
  await reloadFiles();
  const after = await importFile(join(root, 'a.ts'));
  expect([before.one, before.two, after.one, after.two]).toEqual([1, 2, 10, 20]);
  expect(after.lib).toBe(before.lib);
});

test('a watcher hears of type files and of the file that broke a load, and a fix then loads', async () => {
  const root = project({
    'types.ts': 'export type Id = string;',
    'broken.ts': 'let = = 1',
    'a.ts': `import type { Id } from './types'; import './broken'; /** Gets. */ export const get = (id: Id) => id;`,
  });
  await expect(importFile(join(root, 'a.ts'))).rejects.toThrow(/broken\.ts:1/);
  const files = (await loadedFiles()).filter((file) => file.startsWith(root));
  expect(files).toEqual(['a.ts', 'broken.ts', 'types.ts'].map((name) => join(root, name)));
  write(root, { 'broken.ts': '' });
  await reloadFiles();
  expect(await importFile(join(root, 'a.ts'))).toHaveProperty('get');
});
