import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ConfigError, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { discover, project, schemaOf, toolset, type Files } from './project.js';

const named = (name: string) => toolset(`@Tool('A tool.') ${name}() { return 1 }`, '', `T_${name}`);
const namesOf = (tools: ToolManager) => tools.listTools().map((tool) => tool.function.name);
const BROKEN = 'throw new Error("this file must not be loaded")';

describe('finding files', () => {
  test('tests, declarations, packages, compiled twins and names with _ or . are skipped', async () => {
    const skipped = [
      'a.test.ts',
      'a.spec.js',
      'a.e2e-spec.ts',
      'a.d.ts',
      '_a.ts',
      '.a.ts',
      '_x/a.ts',
      'b.js',
      'node_modules/a.ts',
      'notes.md',
    ];
    const tools = await discover({
      'toolsets/deep/er/a.ts': named('a'),
      'toolsets/b.ts': named('b'),
      ...Object.fromEntries(skipped.map((name) => [`toolsets/${name}`, BROKEN])),
    });
    expect(namesOf(tools).sort()).toEqual(['a', 'b']);
  });

  test('include and exclude match paths relative to the folder', async () => {
    const root = project({ 'shop/a.ts': named('a'), 'shop/old.ts': BROKEN, 'c.ts': BROKEN });
    const tools = await ToolManager.create();
    await tools.discover(pathToFileURL(root), { include: ['shop/**'], exclude: ['**/old.ts'] });
    expect(namesOf(tools)).toEqual(['a']);
  });

  test('links are followed, and a loop of them ends', async () => {
    const root = project({ 'toolsets/a.ts': named('a'), 'other/b.ts': named('b') });
    symlinkSync(join(root, 'other'), join(root, 'toolsets/linked'), 'junction');
    symlinkSync(join(root, 'toolsets'), join(root, 'other/loop'), 'junction');
    const tools = await ToolManager.create({ toolsets: [join(root, 'toolsets')] });
    expect(namesOf(tools)).toEqual(['a', 'b']);
  });

  test('a missing folder is named', async () => {
    await expect(discover({})).rejects.toThrow(/no file or folder at .*toolsets/);
  });
});

describe('the files that people have', () => {
  const GREET = `import { Tool, Toolset } from 'decotool';
// Привет 😀 مرحبا
@Toolset()
export class Greeter {
  /**
   * 挨拶を
   * 返します。
   * @param name 相手の名前 😀
   */
  @Tool() greet(name: string) { return \`hello
\${name}\` }
}
`;
  const JSDOC = GREET.replace('name: string', 'name').replace('@param', '@param {string}');
  const utf16 = Buffer.from(`\ufeff${GREET}`, 'utf16le');

  test.each<[string, Files]>([
    ['CRLF and a byte order mark', { 'toolsets/a.ts': `\ufeff${GREET.replaceAll('\n', '\r\n')}` }],
    ['UTF-16', { 'toolsets/a.ts': utf16 }],
    ['big-endian UTF-16', { 'toolsets/a.ts': Buffer.from(utf16).swap16() }],
    ['a #! line', { 'toolsets/a.ts': `#!/usr/bin/env node\n${GREET}` }],
    ['spaces, # and % in a path', { 'toolsets/my #tools 100%/a b.ts': GREET }],
    ['.mts', { 'toolsets/a.mts': GREET }],
    ['.cts', { 'toolsets/a.cts': GREET }],
    ['.tsx', { 'toolsets/a.tsx': GREET }],
    ['"type": "commonjs"', { 'package.json': '{"type":"commonjs"}', 'toolsets/a.ts': GREET }],
    ['JavaScript with decorators and JSDoc', { 'toolsets/a.js': JSDOC }],
    [
      'JavaScript with parameter decorators',
      {
        'toolsets/a.mjs': JSDOC.replace('{ Tool,', '{ Param, Tool,').replace(
          '(name)',
          '(@Param() name)',
        ),
      },
    ],
    [
      'CommonJS with decorators',
      {
        'toolsets/a.js': `${JSDOC.replace(/import (.*) from (.*);/, 'const $1 = require($2);').replace('export ', '')}
          module.exports = { Greeter };`,
      },
    ],
    ['a default export', { 'toolsets/a.ts': GREET.replace('export', 'export default') }],
    [
      'a barrel beside the file',
      { 'toolsets/a.ts': GREET, 'toolsets/index.ts': `export * from './a'` },
    ],
    [
      'JavaScript that imports TypeScript',
      { 'lib/a.ts': GREET, 'toolsets/a.js': `export * from '../lib/a.ts'` },
    ],
    [
      'a tsconfig with comments, whose base is not installed',
      {
        'toolsets/a.ts': GREET,
        'tsconfig.json': '\ufeff{ // base\n "extends": "@tsconfig/node20/tsconfig.json", }',
      },
    ],
  ])('%s', async (_, files) => {
    const tools = await discover(files);
    expect(tools.listTools()[0]!.function.description).toBe('挨拶を返します。');
    expect(schemaOf(tools, 'greet').properties).toEqual({
      name: { type: 'string', description: '相手の名前 😀' },
    });
    expect((await tools.call('greet', { name: 'Ann' })).content).toBe('hello\nAnn');
  });

  test('plain CommonJS applies the decorators by hand', async () => {
    const tools = await discover({
      'toolsets/a.js': `const { Tool, Toolset } = require('decotool');
        class Clock { now() { return 'noon' } }
        Tool('The time.')(Clock.prototype, 'now');
        Toolset()(Clock);
        module.exports = Object.assign({}, { Clock });`,
    });
    expect((await tools.call('now')).content).toBe('noon');
  });

  test('imports resolve as TypeScript resolves them', async () => {
    const specifiers = [
      '../lib/a',
      '../lib/a.js',
      '../lib/a.ts',
      '../%6Cib/a.ts',
      '../lib',
      '@/a',
      'lib/a',
      '#lib/a.js',
    ];
    const imports = specifiers.map((from, index) => `import { a as a${index} } from '${from}';`);
    const tools = await discover({
      'package.json': '{ "imports": { "#lib/*": "./lib/*" } }',
      'tsconfig.json': '{ "extends": "./base.json" }',
      'base.json': '{ "compilerOptions": { "baseUrl": ".", "paths": { "@/*": ["lib/*"] } } }',
      'lib/a.ts': 'export const a: object = {};',
      'lib/index.ts': `export * from './a';`,
      'lib/data.json': '{ "size": 3 }',
      'node_modules/old/package.json': '{}',
      'node_modules/old/deep.js': 'module.exports = "deep"',
      'toolsets/a.ts': toolset(
        `@Tool('Counts.') async count() {
          const late = await import('../lib/a');
          return [new Set([late.a, ${specifiers.map((_, index) => `a${index}`).join()}]).size, data.size, deep];
        }`,
        `${imports.join('')} import data from '../lib/data.json'; import deep from 'old/deep';`,
      ),
    });
    expect((await tools.call('count')).content).toBe('[1,3,"deep"]');
  });

  test('TypeScript written for CommonJS has its require and __dirname', async () => {
    const tools = await discover({
      'toolsets/a.ts': toolset(
        `@Tool('Where.') where() { return path.basename(__dirname) + require('node:path').extname(__filename) }`,
        `import path = require('node:path');`,
      ),
    });
    expect((await tools.call('where')).content).toBe('toolsets.ts');
  });

  test('using declarations dispose in reverse, even after a throw', async () => {
    const tools = await discover({
      'toolsets/a.ts': toolset(`@Tool('Uses.') async use() {
        const log: string[] = [];
        try {
          using a = { [Symbol.dispose]: () => { log.push('a') } };
          await using b = { [Symbol.asyncDispose]: async () => { await null; log.push('b') } };
          using c = null;
          throw new Error('body');
        } catch (error) { log.push((error as Error).message) }
        return log.join();
      }`),
    });
    expect((await tools.call('use')).content).toBe('b,a,body');
  });
});

describe('a file that fails to load', () => {
  const TYPES = 'interface A {\n  a: 1;\n}\n';
  test.each<[string, Files, RegExp]>([
    [
      'a syntax error',
      { 'toolsets/a.ts': `// 日本語\n${TYPES}let a = ;` },
      /a\.ts:5: Unexpected token/,
    ],
    [
      'a syntax error in JavaScript',
      { 'toolsets/a.js': '\nlet a = ;' },
      /a\.js:2: Unexpected token/,
    ],
    [
      'an exception',
      { 'toolsets/a.ts': `${TYPES}throw new RangeError('no')` },
      /a\.ts:4: RangeError: no/,
    ],
    ['an exception in CommonJS', { 'toolsets/a.cjs': `\nthrow new Error('no')` }, /a\.cjs:2: no/],
    [
      'a missing file',
      { 'toolsets/a.ts': `${TYPES}import './gone'` },
      /a\.ts:4: can't find '\.\/gone'/,
    ],
    [
      'a missing file that a comment names too',
      { 'toolsets/a.ts': `// import './gone'\nimport './gone'\n// "./gone"` },
      /a\.ts:2: can't find/,
    ],
    [
      'a path that a package hides',
      { 'toolsets/a.ts': `${TYPES}import 'decotool/nope'` },
      /a\.ts:4: .*'\.\/nope'/,
    ],
    [
      'a name declared twice',
      { 'toolsets/a.ts': `const a = 1;\n${TYPES}const a = 2;` },
      /a\.ts:5: .*already been declared/,
    ],
    [
      'a value from a declaration file',
      { 'toolsets/a.ts': `import { E } from '../e'; E.A;`, 'e.d.ts': 'export const enum E { A }' },
      /a\.ts:1: .*declaration file.*to a \.ts file/,
    ],
    [
      'a bad regular expression',
      { 'toolsets/a.ts': `${TYPES}export const a = /(/;` },
      /a\.ts:4: Invalid regular expression/,
    ],
    [
      'a require of TypeScript',
      { 'toolsets/a.ts': `${TYPES}require('../b');`, 'b.ts': '' },
      /a\.ts:4: .*require can't load TypeScript.*import/,
    ],
    [
      'a require of a missing file',
      { 'toolsets/a.cjs': `\nrequire('./gone');` },
      /a\.cjs:2: can't find '\.\/gone'/,
    ],
    [
      'a missing package',
      { 'toolsets/a.ts': `${TYPES}import 'not-here'` },
      /a\.ts:4: .*Install the package/,
    ],
    [
      'a missing export',
      { 'toolsets/a.ts': `${TYPES}import { b } from './_b'; b();`, 'toolsets/_b.ts': 'export {}' },
      /a\.ts:4: .*export named 'b'/,
    ],
    [
      'an error in a file that it imports',
      { 'toolsets/a.ts': `import '../b'`, 'b.ts': `${TYPES}null!.x` },
      /b\.ts:4: TypeError.*\n.*imported by .*a\.ts/,
    ],
    [
      'Latin-1 text',
      { 'toolsets/a.ts': Buffer.from('\n// caf\xe9', 'latin1') },
      /a\.ts:2: .*Save the file as UTF-8/,
    ],
    [
      'a broken tsconfig',
      { 'toolsets/a.ts': '', 'tsconfig.json': '{ "a": ' },
      /tsconfig\.json can't be read/,
    ],
  ])('is named with its line, for %s', async (_, files, message) => {
    const error: unknown = await discover(files).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(ConfigError);
    expect((error as Error).message).toMatch(message);
  });
});

test('a type from a file that is missing says so', async () => {
  const source = toolset('/** Does. */ @Tool() go(a: A) {}', `import { A } from './gone';`);
  await expect(discover({ 'toolsets/a.ts': source })).rejects.toThrow(
    /'\.\/gone', which can't be found/,
  );
});
