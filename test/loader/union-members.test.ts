import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { beforeAll, expect, test } from 'vitest';
import { checkedProject, echoes, typesPackage } from './checked-project.js';
import { CLI, node, project, schemaOf, toolset } from './project.js';

const FILES = {
  ...typesPackage(
    'money',
    `export declare class Decimal { plus(other: Decimal): Decimal }
     export type Amount = number | Decimal;
     export interface Product { price: Decimal; variants: Variant[] }
     export interface Variant { sku: string; product?: Product }`,
  ),
  ...typesPackage('models', 'export declare class Model { id: string; save(): void }'),
  'node_modules/models/package.json': JSON.stringify({
    name: 'models',
    types: 'index.d.ts',
    dependencies: { 'class-validator': '*' },
  }),
};
const DECLARATIONS = `import type { Amount, Decimal, Product, Variant } from 'money';
  import type { Model } from 'models'; import type { Gone } from 'not-installed';
  import { Min } from 'class-validator';
  interface Big { plus(other: Big): Big }
  interface Folder { size: bigint; files: File[] }
  interface File { folder: Folder | string }
  class Ruled { @Min(1) count = 1 }
  interface Category { name: string; parent?: Category; peer: Category | null; children: Category[]; at: Date }
  type Link = { next: Link } | undefined;
  interface Ping { a: Pong; b?: Ping } interface Pong { a: Ping[] }
  type Simple<T> = { [K in keyof T]?: Simple<T[K]> };
  type Frozen<T> = { readonly [K in keyof T]: Frozen<T[K]> };
  type Orm<T> = T | (T extends (infer U)[] ? Orm<U>[] : T extends object ? { [K in keyof T]?: Orm<T[K]> } : T);`;

const tree = { parent: { children: [{ parent: { name: 'Tea' } }], peer: null } };
const LOADED: [type: string, accepted: unknown, refused: unknown, leftOut: string[]][] = [
  ['string | RegExp', 'a', {}, ['RegExp in value']],
  ['number | Big', 1, {}, ['Big in value']],
  ['number | bigint | null', null, {}, ['bigint in value']],
  ['Amount', 1, {}, ['Decimal in value']],
  ['string | Model', 'a', { id: 'a' }, ['Model in value']],
  ['string | RegExp[]', 'a', [], ['RegExp[] in value']],
  ['{ all: (number | Decimal)[] }', { all: [1] }, { all: [{}] }, ['Decimal in value.all[]']],
  ['(Ruled | Set<1>)[]', [{ count: 2 }], [{ count: 0 }], ['Set<1> in value[]']],
  ['{ url: string } | { run: () => void }', { url: 'a' }, {}, ['{ run: () => void; } in value']],
  ['Folder | File', { folder: 'a' }, { files: [] }, ['Folder in value', 'Folder in value.folder']],
  ['Product | Variant', { sku: 'a' }, { sku: 'a', product: {} }, ['Product in value']],
  ['Simple<Category>', tree, { parent: { parent: { name: [] } } }, []],
  ['Simple<Category>[]', [{ at: '2026-01-01T00:00:00.000Z' }], [{ at: {} }], []],
  ['Orm<Category>', tree, { parent: { children: [{ other: 1 }] } }, []],
  [`Frozen<Pick<Simple<Category>, 'parent'>>`, tree, { parent: [] }, []],
  ['{ [K in 1 | 2]?: Pong }', { 1: { a: [] } }, { 2: { a: [{}] } }, []],
  ['Link', { next: { next: {} } }, { next: 1 }, []],
];
const REFUSED: [type: string, reason: RegExp][] = [
  ['RegExp | null', /RegExp.*has methods/],
  ['bigint | Big', /can't be given to a model/],
  ['string | Gone', /can't find it/],
  ['string | Partial<Ruled>', /lose its decorators/],
  ['string | { done?: () => void }', /value\.done.*function/],
];

const typesOf = (rows: [string, ...unknown[]][]) => rows.map(([type]) => type);
let file: string;
let tools: ToolManager;
beforeAll(async () => {
  const source = [DECLARATIONS, echoes('good', typesOf(LOADED)), echoes('bad', typesOf(REFUSED))];
  file = join(checkedProject({ ...FILES, 'tools.ts': source.join('\n') }), 'tools.ts');
  tools = await ToolManager.create();
  await tools.addFileTools([file], { include: ['good*'] });
});

test.each(LOADED)('%s takes the values that JSON can carry', async (type, good, bad, leftOut) => {
  const name = `good${typesOf(LOADED).indexOf(type)}`;
  expect(JSON.parse((await tools.call(name, { value: good })).content)).toEqual([good]);
  expect((await tools.call(name, { value: bad })).error?.code).toBe('VALIDATION_ERROR');
  const { leftOutMembers = [] } = tools.describeTools({ only: [name] })[0]!;
  expect(leftOutMembers.map((member) => `${member.type} in ${member.path}`)).toEqual(leftOut);
});

test.each(REFUSED)('%s is still refused at start-up', async (type, reason) => {
  const include = [`bad${typesOf(REFUSED).indexOf(type)}`];
  await expect(tools.addFileTools([file], { include })).rejects.toThrow(reason);
});

test('a member that is left out leaves no trace in the schema', () => {
  expect(schemaOf(tools, 'good0').properties.value).toEqual({ type: 'string' });
});

test('lint names what is left out of the arguments and of the result', async () => {
  const method = `@Tool({ description: 'Count the notes that match.', returns: true })
    count(match: string | RegExp): number | bigint { return 1; }`;
  const root = checkedProject({ 'toolsets/notes.ts': toolset(method) });
  const { failed, stdout } = await node(root, CLI, 'lint');
  expect(stdout).toMatch(
    /warning: count \[left-out-member]\n.*RegExp in `match`, bigint in `result`/,
  );
  expect(failed).toBe(false);
});

test('a file built with signature format 1.2 still loads', async () => {
  const built = readFileSync(new URL('fixtures/signature-format-1.2.js', import.meta.url));
  const manager = await ToolManager.create();
  await manager.addFileTools([join(project({ 'ship.mjs': built }), 'ship.mjs')]);
  const from = { street: 'Quay 1', city: 'Oslo' };
  const args = { route: { from, to: from }, price: 5 };
  expect((await manager.call('ship', args)).content).toBe('Oslo for 5');
  expect((await manager.call('ship', { ...args, route: { from, to: {} } })).success).toBe(false);
  expect(manager.describeTools()[0]!.leftOutMembers).toEqual([{ path: 'price', type: 'bigint' }]);
});
