import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { project, schemaOf, type Files } from './project.js';

async function load(files: Files): Promise<ToolManager> {
  const tools = await ToolManager.create();
  await tools.addFileTools([join(project(files), Object.keys(files)[0]!)]);
  return tools;
}

const descriptionsOf = (tools: ToolManager) =>
  Object.fromEntries(
    tools.listTools().map(({ function: { name, description } }) => [name, description]),
  );

test('every way of writing a function makes a tool', async () => {
  const tools = await load({
    'a.ts': `
      /** Declared. */ export function declared(this: void, n: number) { return n }
      /** Async. */ export async function later<T extends number>(n: T) { return n }
      /** Arrow. */ export const arrow = async (n: number) => n
      /** Expression. */ export const expression = function (n: number) { return n } satisfies unknown
      type Op = (n: number) => number
      /** Typed. */ export const typed: Op = (n) => n
      /** Renamed. */ const local = (n: number) => n
      export { local as renamed }
      /** Overloaded. */ export function overloaded(n: 1): 1
      export function overloaded(n: number) { return n }
      /** Default. */ export default function fallback(n: number) { return n }`,
  });
  const names = [
    'arrow',
    'declared',
    'expression',
    'fallback',
    'later',
    'overloaded',
    'renamed',
    'typed',
  ];
  expect(Object.keys(descriptionsOf(tools)).sort()).toEqual(names);
  for (const name of names) {
    expect(schemaOf(tools, name).properties).toEqual({ n: { type: 'number' } });
    expect((await tools.call(name, { n: 7 })).content).toBe('7');
  }
});

describe('defaults', () => {
  test('a literal, a constant and an enum member give the type and the default', async () => {
    const tools = await load({
      'a.ts': `import { LIMIT, Sort } from './b';
        /** Finds. */ export const find = (limit = LIMIT, sort = Sort.New, tags = ['a'], q?: string) => [limit, sort, tags, q];`,
      'b.ts': `export const LIMIT = 4 * 5; export enum Sort { New = 'new', Old = 'old' }`,
    });
    expect(schemaOf(tools, 'find').properties).toMatchObject({
      limit: { type: 'number', default: 20 },
      sort: { enum: ['new', 'old'], default: 'new' },
      tags: { type: 'array', items: { type: 'string' }, default: ['a'] },
    });
    expect((await tools.call('find', {})).content).toBe('[20,"new",["a"],null]');
  });

  test('one that only running the code can tell is left to the function', async () => {
    const tools = await load({
      'a.ts': `const from = 1; const settings = { size: 1 }; settings.size = 2; let step = 1; step = 3;
        /** Spans. */ export const span = (from: number, to: number = from, size = settings.size, by: number = step) => [to, size, by];`,
    });
    expect((await tools.call('span', { from: 9 })).content).toBe('[9,2,3]');
  });

  test('a destructured parameter is the whole argument object', async () => {
    const tools = await load({
      'a.ts': `/** Finds.
        * @param options.query What to look for.
        */ export const find = ({ query, limit = 5 }: { query: string; limit?: number }) => query + limit;`,
    });
    expect(schemaOf(tools, 'find')).toMatchObject({
      properties: { query: { description: 'What to look for.' }, limit: { default: 5 } },
      required: ['query'],
    });
    expect((await tools.call('find', { query: 'a' })).content).toBe('a5');
  });
});

describe('doc comments', () => {
  test.each([
    ['wrapped lines are joined', '/**\n * One\n * two.\n *\n * Three.\n */', 'One two.\n\nThree.'],
    ['a list keeps its lines', '/** Pick:\n * - one\n * - two */', 'Pick:\n- one\n- two'],
    ['tags are left out', '/** One. @returns two\n * @example\n * f() */', 'One.'],
    [
      'an address is no tag',
      '/** Mail help@example.com or @support. */',
      'Mail help@example.com or @support.',
    ],
    [
      'a link gives its text',
      '/** See {@link other} or {@link a.b | that}. */',
      'See other or that.',
    ],
    ['bold text keeps its stars', '/**\n * **Never** twice.\n */', '**Never** twice.'],
    [
      'code is kept as it is',
      '/** Use:\n * ```\n * @a b\n * c\n * ```\n */',
      'Use:\n```\n@a b\nc\n```',
    ],
    ['a line comment may come between', '/** One. */\n// lint-ignore', 'One.'],
    ['the nearest of two is read', '/** File. */\n/** One. */', 'One.'],
    ['quotes and separators survive', '/** "a" \\ `${b}` \u2028 $& */', '"a" \\ `${b}` \u2028 $&'],
  ])('%s', async (_, comment, description) => {
    expect(descriptionsOf(await load({ 'a.ts': `${comment}\nexport function f() {}` }))).toEqual({
      f: description,
    });
  });

  test.each(['// Plain.', '/* Plain. */', '/** @license MIT */', '/** Other. */ const other = 1;'])(
    '%s is not the description of the function below it',
    async (comment) => {
      await expect(load({ 'a.ts': `${comment}\nexport function f() {}` })).rejects.toThrow(
        /a\.ts:2.*doc comment/,
      );
    },
  );

  test('a parameter is described by its tag or by its own comment', async () => {
    const tools = await load({
      'a.ts': `/** Adds.
        * @param a - The first,
        *   wrapped.
        * @param {string} 量: 二つ目
        */ export function add(a: number, 量: number, /** The third. */ c: number) {}`,
    });
    expect(schemaOf(tools, 'add').properties).toEqual({
      a: { type: 'number', description: 'The first, wrapped.' },
      量: { type: 'number', description: '二つ目' },
      c: { type: 'number', description: 'The third.' },
    });
  });
});

describe('JavaScript', () => {
  test('JSDoc gives the same schema as TypeScript', async () => {
    const shared = { 'b.ts': `export type Unit = 'c' | 'f'; export interface At { x: number }` };
    const javascript = await load({
      'a.js': `/** @import { At } from './b.js' */
        /**
         * @typedef {Object} Place
         * @property {string} city The city.
         * @property {?number} [floor]
         */
        /**
         * Plans.
         * @param {Array.<Place>} places Where.
         * @param {import('./b.js').Unit} unit
         * @param {Object} options
         * @param {At} options.at The start.
         * @param {Object.<string, number>} [options.costs]
         * @param {boolean=} quiet
         * @param {number} [days=2]
         */
        export function plan(places, unit, options, quiet, days = 2) {}`,
      ...shared,
    });
    const typescript = await load({
      'a.ts': `import { At, Unit } from './b';
        interface Place { /** The city. */ city: string; floor?: number | null }
        /** Plans. @param places Where. */
        export function plan(places: Place[], unit: Unit,
          options: { /** The start. */ at: At; costs?: Record<string, number> }, quiet?: boolean, days = 2) {}`,
      ...shared,
    });
    expect(javascript.listTools()).toEqual(typescript.listTools());
    expect(schemaOf(javascript, 'plan').required).toEqual(['places', 'unit', 'options']);
  });

  const DOC = '/** Doubles.\r\n * @param {number} n */';
  test.each([
    `${DOC} function double(n) {\r\n return n * 2 }\nmodule.exports = { double };`,
    `${DOC} exports.double = (n) => n * 2;`,
    `module.exports = { ${DOC} double(n) { return n * 2 } };`,
    `${DOC} module.exports = function double(n) { return n * 2 };`,
  ])('a CommonJS export is a tool: %j', async (source) => {
    const tools = await load({ 'a.js': source });
    expect((await tools.call('double', { n: 4 })).content).toBe('8');
  });

  test.each(['', '@param {not a type} n'])('a parameter with "%s" is refused', async (tag) => {
    await expect(
      load({ 'a.js': `/** Doubles. ${tag} */ export const double = (n) => n;` }),
    ).rejects.toThrow(/double.*`n`/s);
  });
});

test('a rest parameter is refused, with what to write instead', async () => {
  await expect(
    load({ 'a.ts': '/** Sums. */ export const sum = (...all: number[]) => 0;' }),
  ).rejects.toThrow(/all.*array/s);
});
