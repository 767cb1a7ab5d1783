import { describe, expect, test } from 'vitest';
import { discover, schemaOf, toolset } from './project.js';

describe('what breaks a one-file compiler', () => {
  test('an interface that a decorated signature uses is imported plainly', async () => {
    const tools = await discover({
      'types.ts':
        'export interface Query { text: string } export default interface Clock { now(): number }',
      'toolsets/a.ts': toolset(
        `@Tool('Finds.') find(@Args() query: Query, @Context() context: ToolContext): Query { return query }
         @Tool('Ticks.') tick(): Clock | void {}`,
        `import Clock, { Query } from '../types'; import { ToolContext } from 'decotool';`,
      ),
    });
    expect((await tools.call('find', { text: 'a' })).content).toBe('{"text":"a"}');
  });

  test('a barrel re-exports types as if they were values', async () => {
    const tools = await discover({
      'lib/types.ts':
        'export interface A { a: 1 } export type B = 2; export const c = 3; export type c = 3;',
      'lib/typed.ts': 'class E {} export type { E };',
      'lib/default.ts': `import { A } from './types'; export default A;`,
      'lib/index.ts': `import { B } from './types'; export { B }; export { A, c } from './types';
        export { default as D } from './default'; export { ToolContext, Tool } from 'decotool';
        export { E } from './typed'; export { IncomingHttpHeaders, METHODS } from 'node:http';`,
      'toolsets/a.ts': toolset(
        `@Tool('Lists.') list(d: lib.D) { return Object.keys(lib) }`,
        `import * as lib from '../lib';`,
      ),
    });
    expect((await tools.call('list', { d: { a: 1 } })).content).toBe('["METHODS","Tool","c"]');
  });

  test('a package that holds only types is not imported', async () => {
    const tools = await discover({
      'node_modules/@types/shapes/index.d.ts': 'export interface Shape {}',
      'toolsets/a.ts': toolset(
        `@Tool('Draws.') draw(): Shape { return 1 }`,
        `import { Shape } from 'shapes';`,
      ),
    });
    expect((await tools.call('draw')).content).toBe('1');
  });

  const RULES = `import { IsOptional, IsString } from 'class-validator';`;
  const AUTHOR = 'export class Author { @IsString() name!: string; @IsOptional() best?: Book }';
  const BOOK = 'export class Book { @IsString() title!: string; @IsOptional() by?: Author }';
  const ADD = `@Tool('Adds.') add(@Args() author: Author) { return author.best!.by!.constructor.name }`;
  test.each([
    ['one file', { 'toolsets/a.ts': toolset(ADD, RULES + AUTHOR + BOOK) }],
    [
      'two files',
      {
        'author.ts': `${RULES} import { Book } from './book'; ${AUTHOR}`,
        'book.ts': `${RULES} import { Author } from './author'; ${BOOK}`,
        'toolsets/a.ts': toolset(ADD, `import { Author } from '../author';`),
      },
    ],
  ])('two classes refer to each other, in %s', async (_, files) => {
    const tools = await discover(files);
    const best = { title: 't', by: { name: 'b' } };
    expect((await tools.call('add', { name: 'a', best })).content).toBe('Author');
  });

  test('a dependency is declared below the toolset that takes it', async () => {
    const tools = await discover({
      'toolsets/a.ts': `${toolset(`constructor(private clock: Clock) {} @Tool('Now.') now() { return this.clock.hour }`)}
        class Clock { hour = 12 }`,
    });
    expect((await tools.call('now')).content).toBe('12');
  });

  test('an imported enum reflects as tsc reflects it', async () => {
    const tools = await discover({
      'enums.ts': `export enum Word { A = 'a' } export const enum Count { One = 1 } export type Ids = string[]`,
      'toolsets/a.ts': toolset(
        `@Tool('Reflects.') reflect(a: Word, b: Count, c: Ids, d: Date, e: string | null) {
          return Reflect.getMetadata('design:paramtypes', this, 'reflect').map((type) => type.name).join() + Count.One;
        }`,
        `import { Count, Ids, Word } from '../enums';`,
      ),
    });
    const args = { a: 'a', b: 1, c: [], d: '2026-01-01T00:00:00Z', e: null };
    expect((await tools.call('reflect', args)).content).toBe('String,Number,Array,Date,Object1');
  });

  test.each([
    ['{}', '["bare"]'],
    ['{ "useDefineForClassFields": false }', '[]'],
    ['{ "target": "ES2020" }', '[]'],
  ])('fields follow the compiler options %s', async (options, keys) => {
    const tools = await discover({
      'tsconfig.json': `{ "compilerOptions": ${options} }`,
      'toolsets/a.ts': toolset(
        `@Tool('Keys.') keys(@Args() item: Item) { return [Object.keys(new Bare()), item.size] }`,
        `${RULES} class Bare { bare!: string; #own = 1; static #all = 2; #get() { return this.#own } }
         class Item { @IsString() size: string = 'M'; @IsString() sku!: string }`,
      ),
    });
    expect((await tools.call('keys', { sku: 'a' })).content).toBe(`[${keys},"M"]`);
  });
});

describe('classes imported for their types', () => {
  test('arguments, state and nested fields are still instances', async () => {
    const tools = await discover({
      'address.ts': 'export default class Address { /** The city. */ city!: string }',
      'order.ts': `import type Address from './address'; export class Order { to!: Address[] }`,
      'cart.ts': 'export class Cart { count = 1 }',
      'toolsets/a.ts': toolset(
        `@Tool('Sends.') send(@Args() order: Order, @State() cart: Cart) { return order.to[0].constructor.name + cart.count }`,
        `import type { Order } from '../order'; import { type Cart } from '../cart';`,
      ),
    });
    expect(JSON.stringify(schemaOf(tools, 'send'))).toContain('The city.');
    expect((await tools.call('send', { to: [{ city: 'Oslo' }] })).content).toBe('Address1');
  });

  test('a cycle that `import type` breaks stays broken, and an unneeded file stays unloaded', async () => {
    const tools = await discover({
      'base.ts': `import type { Child } from './child'; import type { Db } from './db';
        export class Base { child?: Child; db?: Db } export function open(db: Db) {}`,
      'child.ts': `import { Base } from './base'; export class Child extends Base {}`,
      'db.ts': `throw new Error('loaded'); export class Db {}`,
      'toolsets/a.ts': toolset(
        `@Tool('Names.') name() { return Base.name }`,
        `import { Base } from '../base';`,
      ),
    });
    expect((await tools.call('name')).content).toBe('Base');
  });
});

test('a doc comment is read above, between or below the decorators, and a decorator wins', async () => {
  const tools = await discover({
    'toolsets/a.ts': toolset(
      `/** Above. */ @Tool() above() {}
       @Tool() /** Between. */ @Noted between() {}
       @Tool() /** Below. */ static below() {}
       /** Comment. @param n Comment. */ @Tool('Decorator.') both(@Param({ name: 'm', description: 'Decorator.' }) n: number) {}`,
      'const Noted = () => {};',
    ),
  });
  const descriptions = tools.listTools().map((tool) => tool.function.description);
  expect(descriptions.sort()).toEqual(['Above.', 'Below.', 'Between.', 'Decorator.']);
  expect(schemaOf(tools, 'both').properties).toEqual({
    m: { type: 'number', description: 'Decorator.' },
  });
});

test.each([
  ['a class', 'cart: Cart', 'class Cart {}', /`cart`.*@State\(\)/],
  [
    'ToolContext under an alias',
    'call: Call',
    `import type { ToolContext as Call } from 'decotool';`,
    /`call`.*@Context\(\)/,
  ],
  [
    'ToolContext through a namespace',
    'call: d.ToolContext',
    `import * as d from 'decotool';`,
    /@Context\(\)/,
  ],
  [
    'part of ToolContext',
    `call: Pick<ToolContext, 'principal'>`,
    `import { ToolContext } from 'decotool';`,
    /@Context\(\)/,
  ],
])(
  'an undecorated parameter typed as %s never reaches the model',
  async (_, parameter, above, message) => {
    await expect(
      discover({ 'toolsets/a.ts': toolset(`@Tool('A.') a(${parameter}) {}`, above) }),
    ).rejects.toThrow(message);
  },
);

test('an abstract dependency with no provider fails at start-up', async () => {
  const source = toolset(
    `constructor(prices: Prices) {} @Tool('A.') a() {}`,
    'abstract class Prices {}',
  );
  await expect(discover({ 'toolsets/a.ts': source })).rejects.toThrow(/Tools.*Prices/s);
});
