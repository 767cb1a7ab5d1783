import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { beforeAll, expect, test } from 'vitest';
import { project, schemaOf } from './project.js';

const FILES = {
  'model/user.ts': `
    export interface User { /** Who it is. */ id: string; name?: string; age: number }
    export enum Colour { Red = 'red', Blue = 'blue' }
    export const UNITS = ['c', 'f'] as const;
    export default interface Page<T, N = number> { items: T[]; next?: N }`,
  'model/ambient.d.ts': 'export interface Ambient { a: boolean }',
  'model/index.ts': `export * from './user'; export { default as Page, User as Person } from './user.js';
    export * from './ambient';`,
  'node_modules/lib/package.json': '{ "types": "index.d.ts" }',
  'node_modules/lib/index.d.ts': 'export interface Foreign { a: 1 }',
};
const DECLARATIONS = `
  import { Ambient, Colour, Page, Person, UNITS, User } from './model';
  import type * as model from './model';
  import { Foreign } from 'lib';
  enum Level { Low, High = 1 << 2, Higher }
  const RATES = { usd: 1, eur: 2 } as const;
  const HANDLERS = { open() {}, 'shut-down': () => {} };
  interface Admin extends Omit<User, 'age'> { level: Level }
  interface Merged { a: 1 }
  interface Merged { b: 2 }
  interface Tree { value: number; children?: Tree[] }
  interface Folder { entries: Entry[] }
  interface Entry extends Partial<Folder> { name: string }
  type Json = string | number | Json[];
  type Shape = { kind: 'dot' } | { kind: 'box'; side: number };
  type Endless<T> = { next: Endless<T[]> };
  namespace Api { export type Id = string }
  class Point { x = 0; private secret = 1 }`;

const USER = { id: 'u', age: 3 };
const EXPRESSIBLE: [type: string, accepted: unknown, refused: unknown][] = [
  ['string | null', null, {}],
  [`'a' | 'b' | -1`, -1, 'c'],
  ['Date', '2026-01-02T03:04:05.000Z', 'soon'],
  ['readonly number[]', [1], ['x']],
  ['ReadonlyArray<Array<boolean>>', [[true]], [[{}]]],
  ['[x: number, label?: string]', [1], [1, 'a', 2]],
  ['[string, ...number[]]', ['a', 1, 2], []],
  ['Record<string, number>', { any: 1 }, { any: 'x' }],
  ['Record<Colour, number>', { red: 1, blue: 2 }, { red: 1 }],
  ['{ [key: string]: boolean }', { a: true }, { a: {} }],
  ['Record<string, unknown>', { a: [{}] }, 1],
  ['Record<string, any>', { a: [{}] }, 1],
  ['any[]', [1, { a: null }], undefined],
  ['Colour', 'red', 'green'],
  ['Colour.Blue', 'blue', 'red'],
  ['Level', 5, 1],
  ['User', USER, { ...USER, extra: 1 }],
  ['Person', USER, {}],
  ['model.User', USER, {}],
  [`import('./model').User`, USER, {}],
  ['Ambient', { a: true }, {}],
  ['Api.Id', 'a', {}],
  ['Page<User>', { items: [USER], next: 2 }, { items: [{}] }],
  ['Admin', { id: 'u', level: 0 }, { ...USER, level: 0 }],
  ['Merged', { a: 1, b: 2 }, { a: 1 }],
  ['User & { role: string }', { ...USER, role: 'r' }, USER],
  ['Shape & { id: string }', { kind: 'box', side: 1, id: 'a' }, { kind: 'box', id: 'a' }],
  [`string & { brand: 'Id' }`, 'a', {}],
  ['Partial<User>', {}, { other: 1 }],
  ['Required<Readonly<User>>', { ...USER, name: 'n' }, USER],
  [`Pick<User, 'id'>`, { id: 'u' }, USER],
  ['Partial<Point>', { x: 1 }, { secret: 1 }],
  [`Exclude<Colour, 'red'>`, 'blue', 'red'],
  [`Extract<Shape, { kind: 'dot' }>`, { kind: 'dot' }, { kind: 'box', side: 1 }],
  ['NonNullable<number | null>', 1, null],
  [`Page<User>['items'][number]`, USER, {}],
  ['keyof User', 'age', 'other'],
  ['(typeof UNITS)[number]', 'f', 'k'],
  ['keyof typeof Colour', 'Red', 'Green'],
  ['keyof typeof HANDLERS', 'shut-down', 'close'],
  ['(typeof RATES)[keyof typeof RATES]', 2, 3],
  ['Tree', { value: 1, children: [{ value: 2 }] }, { value: 1, children: [{}] }],
  [
    'Folder',
    { entries: [{ name: 'a', entries: [{ name: 'b' }] }] },
    { entries: [{ name: 'a', entries: [{}] }] },
  ],
  ['Json', ['a', [1]], ['a', [{}]]],
];
const INEXPRESSIBLE: [type: string, reason: RegExp][] = [
  ['bigint', /no bigint/],
  ['() => void', /function/],
  ['{ run(): void }', /function/],
  ['Map<string, number>', /Map<string, number>/],
  ['`id-${number}`', /type checker/],
  ['{ [K in keyof User]: 1 }', /type checker/],
  ['Foreign', /comes from 'lib'/],
  ['Endless<1>', /without end/],
  ['Undeclared', /Undeclared/],
];

const echoes = (prefix: string, cases: [string, ...unknown[]][]) =>
  cases.map(
    ([type], index) =>
      `/** Echoes. */ export const ${prefix}${index} = (value: ${type}) => [value];`,
  );

let file: string;
let tools: ToolManager;
beforeAll(async () => {
  const source = [DECLARATIONS, ...echoes('good', EXPRESSIBLE), ...echoes('bad', INEXPRESSIBLE)];
  file = join(project({ ...FILES, 'tools.ts': source.join('\n') }), 'tools.ts');
  tools = await ToolManager.create();
  await tools.addFileTools([file], { include: ['good*'] });
});

test.each(EXPRESSIBLE.map((row, index) => [row[0], `good${index}`, row[1], row[2]] as const))(
  'a parameter of type %s takes its own values and no others',
  async (_, name, accepted, refused) => {
    expect(JSON.parse((await tools.call(name, { value: accepted })).content)).toEqual([accepted]);
    expect(await tools.call(name, { value: refused })).toMatchObject({
      error: { code: 'VALIDATION_ERROR' },
    });
  },
);

test.each(INEXPRESSIBLE.map(([type, reason], index) => [type, `bad${index}`, reason] as const))(
  'a parameter of type %s is refused at start-up, by name',
  async (_, name, reason) => {
    const adding = tools.addFileTools([file], { include: [name] });
    await expect(adding).rejects.toThrow(new RegExp(`${name}.*value`, 's'));
    await expect(adding).rejects.toThrow(reason);
  },
);

test('the doc comment of a field in another file describes it', () => {
  const index = EXPRESSIBLE.findIndex(([type]) => type === 'Admin');
  expect(schemaOf(tools, `good${index}`).properties.value.properties.id.description).toBe(
    'Who it is.',
  );
});

test('a web of types that would be exponential written out does not slow the file that uses it', async () => {
  const levels = Array.from(
    { length: 40 },
    (_, n) => `interface T${n} { a?: T${n + 1}; b?: T${n + 1} }`,
  );
  const source = `${levels.join('\n')} type T40 = string; /** Deep. */ const deep = (t: T0) => 1;
    /** Calls it. */ export const shallow = () => deep({});`;
  await tools.addFileTools([join(project({ 'a.ts': source }), 'a.ts')]);
  expect((await tools.call('shallow')).content).toBe('1');
});

test("a numeric enum's description says what its values stand for", async () => {
  const folder = project({
    'shelf.ts': `enum Shelf { Top, Bottom }
      /** Stock a shelf. */ export function stock(shelf: Shelf, spare?: Shelf | null) { return [shelf, spare]; }`,
  });
  const manager = await ToolManager.create();
  await manager.addFileTools([join(folder, 'shelf.ts')]);
  expect(manager.listTools()[0]!.function.parameters.properties).toMatchObject({
    shelf: { enum: [0, 1], description: '0 is Top, 1 is Bottom.' },
    spare: { description: '0 is Top, 1 is Bottom.' },
  });
});
