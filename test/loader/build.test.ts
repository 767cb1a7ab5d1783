import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { expect, test } from 'vitest';
import { CLI, discover, node, project, REGISTER, toolset } from './project.js';

const FILES = {
  'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./lib #1/*"] } } }',
  'lib #1/item.ts': `export class Item { /** How many. */ count = 1; unit?: 'kg' | 'g' }`,
  'lib #1/rates.json': '{ "rate": 3 }',
  'lib #1/legacy.js': `module.exports = require('./one') + 1;`,
  'lib #1/one.js': 'module.exports = 1;',
  'node_modules/old/deep.js': 'module.exports = 10',
  'toolsets/a.test.ts': 'not code',
  'toolsets/shop/a.ts': toolset(
    `/** Prices. */ @Tool() price(@Args() item: Item) { return item.count * rates.rate * two * ten }
     /** Fails. */ @Tool() fail() { throw new Error('no') }`,
    `import type { Item } from '@/item'; import rates from '@/rates.json'; import two from '@/legacy'; import ten from 'old/deep';`,
  ),
  'app.mjs': `import { ToolManager } from 'decotool';
    const tools = await ToolManager.create({ toolsets: ['./dist'], onError() {} });
    console.log(JSON.stringify({
      tools: tools.listTools(),
      price: (await tools.call('price', { count: 2 })).data,
      stack: (await tools.call('fail')).error.cause.stack,
      compilers: process.report.getReport().sharedObjects.filter((path) => path.includes('oxc')),
    }));`,
};
const build = (root: string, out = 'dist', dir = 'toolsets') =>
  node(root, CLI, 'build', dir, '--out', out);

test('the output gives the same tools as discovery, in another place and with no compiler', async () => {
  const root = project(FILES);
  expect(await build(root)).toMatchObject({ failed: false, stdout: 'Built 5 files into dist.\n' });
  const elsewhere = project({
    'app.mjs': FILES['app.mjs'],
    'node_modules/old/deep.js': 'module.exports = 10',
  });
  cpSync(join(root, 'dist'), join(elsewhere, 'dist'), { recursive: true });

  const { stdout, stderr } = await node(elsewhere, '--enable-source-maps', 'app.mjs');
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    tools: (await discover(FILES)).listTools(),
    price: 120,
    stack: expect.stringContaining('toolsets/shop/a.ts:3'),
    compilers: [],
  });
  for (const entry of readdirSync(join(root, 'dist'), { recursive: true, withFileTypes: true })) {
    if (entry.isFile())
      expect(readFileSync(join(entry.parentPath, entry.name), 'utf8')).not.toContain(root);
  }
});

test.each(['console.log(await 1)', 'console.log(import.meta.url && 1)'])(
  'JavaScript whose only sign of being a module is %s stays one',
  async (source) => {
    const root = project({ 'toolsets/a.js': source });
    await build(root);
    expect((await node(root, 'dist/a.js')).stdout).toBe('1\n');
    expect((await node(root, ...REGISTER, 'toolsets/a.js')).stdout).toBe('1\n');
  },
);

test("a deleted toolset leaves the output, and other people's files stay", async () => {
  const root = project({ 'toolsets/a.ts': '', 'toolsets/b.ts': '', 'dist/mine.mjs': '' });
  await build(root);
  rmSync(join(root, 'toolsets/b.ts'));
  await build(root);
  expect(readdirSync(join(root, 'dist')).sort()).toEqual([
    'a.js',
    'a.js.map',
    'mine.mjs',
    'package.json',
  ]);
});

test.each([
  ['a syntax error', { 'toolsets/b.ts': '\nlet = = 1' }, 'dist', /b\.ts:2/],
  ['a missing import', { 'toolsets/b.ts': `\nimport './gone'` }, 'dist', /b\.ts:2: can't find/],
  ['two files with one output', { 'toolsets/a.tsx': '' }, 'dist', /both become/],
  ['an output that is the source', {}, 'toolsets', /a folder of its own/],
  ['an output among CommonJS files', { 'dist/other.js': '' }, 'dist', /CommonJS folder/],
  ['an output that is a file', { dist: '' }, 'dist', /can't be built into dist/],
])('%s stops the build before it writes anything', async (_, files, out, message) => {
  const root = project({ 'toolsets/a.ts': '', ...files });
  expect(await build(root, out)).toMatchObject({
    failed: true,
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(join(root, out, 'a.js'))).toBe(false);
});

const FORMAT_1 = readFileSync(new URL('fixtures/signature-format-1.js', import.meta.url), 'utf8');

test('a file built with signature format 1 still loads', async () => {
  const file = join(project({ 'a.mjs': FORMAT_1 }), 'a.mjs');
  const tools = await ToolManager.create({ toolsets: [file] });
  await tools.addFileTools([file]);
  expect(tools.listTools().map((tool) => tool.function.description)).toEqual([
    'Plant a tree.',
    'Count the nodes.',
  ]);
  const plot = { at: [1, 2], kind: 'oak', on: '2026-01-01T00:00:00Z', notes: { a: null } };
  expect((await tools.call('plant', plot)).content).toBe('Plot 1');
  expect((await tools.call('count', { tree: { children: [{ children: [] }] } })).content).toBe('2');
});

test('a file built with a newer format says to upgrade', async () => {
  const newer = FORMAT_1.replaceAll('version: 1', 'version: 2');
  await expect(discover({ 'toolsets/a.mjs': newer })).rejects.toThrow(/newer decotool.*Upgrade/);
});

test("a package's source is built with its own dependencies, for import and for require", async () => {
  const dual = { version: '2.0.0', exports: { import: './a.mjs', require: './a.cjs' } };
  const root = project({
    'node_modules/prices/package.json': '{ "exports": "./index.ts" }',
    'node_modules/prices/index.ts': `import imported from 'dual'; import { Rate } from 'types-only';
      export const rate: Rate = imported + require('dual');`,
    'node_modules/prices/node_modules/dual/package.json': JSON.stringify(dual),
    'node_modules/prices/node_modules/dual/a.mjs': 'export default 40',
    'node_modules/prices/node_modules/dual/a.cjs': 'module.exports = 2',
    'node_modules/prices/node_modules/types-only/package.json': '{}',
    'node_modules/prices/node_modules/types-only/index.js': '',
    'src/main.ts': `import { rate } from 'prices'; console.log(rate);`,
  });
  const { stderr } = await build(root, 'dist', 'src');
  expect(new Set(stderr.match(/imports [\w-]+/g))).toEqual(new Set(['imports dual']));
  expect(await node(root, 'dist/main.js')).toEqual({ failed: false, stdout: '42\n', stderr: '' });
});

test("a build warns of a package that can't be found from its output", async () => {
  const root = project({
    'api/node_modules/rates/package.json': '{}',
    'api/node_modules/rates/index.js': '',
    'api/src/main.ts': `import 'rates';`,
  });
  expect((await build(root, 'api/dist', 'api/src')).stderr).toBe('');
  expect((await build(root, 'dist', 'api/src')).stderr).toContain("rates, which can't be found");
});
