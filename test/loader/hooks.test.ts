import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, node, project, REGISTER, toolset, write } from './project.js';

const MANAGER = `import { ToolManager } from 'decotool';`;

describe('decotool/register', () => {
  test('the host shares its classes with the toolsets, and its functions are tools', async () => {
    const root = project({
      'prices.ts': 'export class Prices { of() { return 1 } }',
      'toolsets/a.ts': toolset(
        `constructor(private prices: Prices) {} @Tool('Price.') price() { return this.prices.of() }`,
        `import { Prices } from '../prices';`,
      ),
      'half.js': '/** Halves. @param {number} n */ export const half = (n) => n / 2;',
      'app.ts': `${MANAGER} import { Prices } from './prices.js'; import { half } from './half.js';
        const tools = await ToolManager.create({
          toolsets: ['./toolsets'], tools: [double, half], providers: [{ token: Prices, useValue: { of: () => 2 } }],
        });
        for (const name of ['double', 'half']) console.log((await tools.call(name, { n: 8 })).content);
        console.log((await tools.call('price')).content);
        /** Doubles. */ function double(n: number) { return n * 2 }`,
    });
    expect(await node(root, ...REGISTER, 'app.ts')).toEqual({
      failed: false,
      stdout: '16\n4\n2\n',
      stderr: '',
    });
  });

  test('a stack trace gives the line and column in the TypeScript, cached or not', async () => {
    const line = `class A { fail(n: number): never { throw new Error('no') } }`;
    const root = project({ 'app.ts': `interface B {\n  b: 1;\n}\n\n${line}\nnew A().fail(1);` });
    const place = `app.ts:5:${line.indexOf('new Error') + 1}`;
    expect((await node(root, ...REGISTER, 'app.ts')).stderr).toContain(place);
    expect((await node(root, ...REGISTER, 'app.ts')).stderr).toContain(place);
  });

  test('CommonJS, packages and failed optional imports behave as they do without it', async () => {
    const root = project({
      'node_modules/lib/index.js': 'exports.same = require("./other") === require("./other.js")',
      'node_modules/lib/other.js': 'module.exports = {}',
      'legacy.js': 'with ({ a: 1 }) module.exports = [a, typeof require.cache]; return;',
      'app.mjs': `import { same } from 'lib'; import legacy from './legacy.js';
        console.log(same, legacy, await import('not-here').catch((error) => error.code));`,
    });
    const plain = await node(root, 'app.mjs');
    expect(plain.stdout).toContain('ERR_MODULE_NOT_FOUND');
    expect(await node(root, ...REGISTER, 'app.mjs')).toEqual(plain);
  });
});

describe('discovery from a host that Node runs by itself', () => {
  test("the host's other modules are left as they were", async () => {
    const root = project({
      'toolsets/a.ts': toolset(`@Tool('A.') a() {}`),
      'own.mjs': '/** Own. */ export function own( ) { }',
      'app.mjs': `${MANAGER} await ToolManager.create({ toolsets: ['./toolsets'] });
        const { own } = await import('./own.mjs');
        console.log(String(own), Object.getOwnPropertySymbols(own), await import('./own').catch((error) => error.code));`,
    });
    expect(await node(root, 'app.mjs')).toMatchObject({
      stdout: 'function own( ) { } [] ERR_MODULE_NOT_FOUND\n',
      stderr: '',
    });
  });

  test('a file that the host has already imported still gives its functions', async () => {
    const root = project({
      'count.mjs':
        'export let total = 0; /** Adds. @param {number} n */ export const add = (n) => (total += n);',
      'app.mjs': `${MANAGER} import { total } from './count.mjs';
        const tools = await ToolManager.create();
        await tools.addFileTools(['./count.mjs']);
        await tools.call('add', { n: 3 });
        console.log(total);`,
    });
    expect(await node(root, 'app.mjs')).toMatchObject({ stdout: '3\n', stderr: '' });
  });
});

describe('the cache', () => {
  const FILES = {
    'unit/index.ts': `export type Unit = 'first';`,
    'toolsets/a.ts': toolset(
      `@Tool('A.') a(unit: Unit) {}`,
      `import type { Unit } from '../unit';`,
    ),
  };
  const list = async (root: string) => (await node(root, CLI, 'list', '--json')).stdout;

  test('a second run loads no compiler', async () => {
    const root = project({
      'app.ts': `console.log(process.report.getReport().sharedObjects.some((path: string) => /oxc-(transform|parser)/.test(path)))`,
    });
    expect((await node(root, ...REGISTER, 'app.ts')).stdout).toBe('true\n');
    expect((await node(root, ...REGISTER, 'app.ts')).stdout).toBe('false\n');
  });

  test('it follows a type in another file that changes, or that a new file hides', async () => {
    const root = project(FILES);
    expect(await list(root)).toContain('first');
    write(root, { 'unit/index.ts': `export type Unit = 'other';` });
    expect(await list(root)).toContain('other');
    write(root, { 'unit.ts': `export type Unit = 'third';` });
    expect(await list(root)).toContain('third');
  });

  test('a damaged entry, or a place that cannot be written, costs only the cache', async () => {
    const root = project(FILES);
    const cache = join(root, 'node_modules/.cache/decotool');
    await list(root);
    for (const name of readdirSync(cache)) writeFileSync(join(cache, name), '{"code":');
    expect(await list(root)).toContain('first');
    // A file in the folder's place stops even root, which permissions don't.
    rmSync(cache, { recursive: true });
    writeFileSync(cache, '');
    expect(await list(root)).toContain('first');
  });
});
