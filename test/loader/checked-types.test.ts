import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { beforeAll, expect, test } from 'vitest';
import { checkedProject, echoes, typesPackage } from './checked-project.js';
import { schemaOf } from './project.js';

const FILES = {
  ...typesPackage(
    'post',
    `export interface Parcel { /** In grams. */ weight: number;
       /**
        * @description Where it
        * goes.
        */
       to?: { street: string; floor: number | null } }
     export interface Options { retries: number; signal?: AbortSignal; body?: string | Uint8Array }
     export declare enum Speed { Slow = 0, Fast = 1 }
     export declare class Label { static parse(): Label; text: string }
     export declare class Money { add(other: Money): Money }
     export declare function send(parcel: Parcel, express: boolean): void;
     export type Json = string | Json[] | { [key: string]: Json };`,
  ),
  ...typesPackage(
    'contracts',
    `import { z } from 'zod'; export declare const Code: z.ZodString;
     export type Code = z.infer<typeof Code>;`,
  ),
  'tsconfig.json': '{ "compilerOptions": { "strict": false, "paths": { "@/*": ["./*"] } } }',
  'ambient.d.ts': 'interface Everywhere { here: boolean }',
  'model.ts': 'export interface User { /** Who it is. */ id: string; age: number | null }',
};
const DECLARATIONS = `import type * as post from 'post'; import type { Code } from 'contracts';
  import type { User } from '@/model'; import type { Gone } from 'not-installed';
  import { z } from 'zod'; import { Min } from 'class-validator';
  type Optional<T> = { [K in keyof T]?: T[K] };
  type Deep<T> = T extends object ? { [K in keyof T]?: Deep<T[K]> } : T;
  type Item<T> = T extends (infer U)[] ? U : never;
  type Endless<T> = { [K in 'next']: Endless<T[]> };
  interface Tree { value: number; children?: Tree[] }
  class Ruled { @Min(1) count = 1 }
  const Order = z.object({ id: z.string().min(3) });
  const load = async () => ({ page: 1 });`;

const EXPRESSIBLE: [type: string, accepted: unknown, refused: unknown][] = [
  ['post.Parcel', { weight: 1, to: { street: 'a', floor: null } }, { weight: 1, to: {} }],
  [`Pick<post.Parcel, 'weight'>[]`, [{ weight: 1 }], [{ weight: 1, to: {} }]],
  ['post.Options', { retries: 1, body: 'a' }, { retries: 1, signal: {} }],
  ['post.Speed', 1, 2],
  ['post.Label', { text: 'a' }, {}],
  ['post.Json', { a: ['b', { c: 'd' }] }, { a: [null] }],
  ['Parameters<typeof post.send>', [{ weight: 1 }, true], [{ weight: 1 }]],
  ['Awaited<ReturnType<typeof load>>', { page: 2 }, { page: 'a' }],
  ['Everywhere', { here: true }, {}],
  ['Optional<User>', { age: null }, { id: {} }],
  ['Deep<Tree>', { children: [{ children: [{}] }] }, { children: [{ children: [{ a: 1 }] }] }],
  ['Item<boolean[]>', false, {}],
  ['`id.${number}`', 'id.12', 'id-12'],
  ["`${'a' | 'b'}-${1 | 2}`", 'b-2', 'c-1'],
  ['Uppercase<string>', 'AB', 'Ab'],
  ['Record<number, string>', { 1: 'a' }, { one: 'a' }],
  ['Record<`x-${string}`, number>', { 'x-a': 1 }, { a: 1 }],
  ['Record<string, never>', {}, { a: 1 }],
  ['{ [K in keyof User as `old_${K}`]: User[K] }', { old_id: 'a', old_age: 1 }, { id: 'a' }],
  ['Optional<{ at: Date; link: URL }>', { link: 'https://example.com/' }, { at: 'soon' }],
  ['Optional<{ a: any }>', { a: [{}] }, { b: 1 }],
  ['keyof z.infer<typeof Order>', 'id', 'other'],
];
const INEXPRESSIBLE: [type: string, reason: RegExp][] = [
  ['post.Money', /Money.*has methods/],
  ['Set<string>', /Set<string>/],
  ['Optional<{ size: bigint }>', /value\.size.*no bigint/],
  ['Optional<{ done: () => void }>', /value\.done.*function/],
  ['Optional<Ruled>', /lose its decorators/],
  ['Endless<1>', /without end/],
  ['Gone', /`Gone`: TypeScript can't find it \(.*tools\.ts:\d+\)/],
  [`Omit<Nowhere, 'id'>`, /`Nowhere`: TypeScript can't find it.*Import it/],
  ['Partial<z.infer<typeof Order>>', /lose its rules.*@Args\(Order\)/],
  ['Optional<z.infer<typeof Order>>', /lose its rules.*@Args\(Order\)/],
  ['z.input<typeof Order>', /lose its rules/],
  ['Code', /lose its rules.*@Args\(Code\)/],
];

const typesOf = (rows: [string, ...unknown[]][]) => rows.map(([type]) => type);
const nameOf = (type: string) => `good${typesOf(EXPRESSIBLE).indexOf(type)}`;

let file: string;
let tools: ToolManager;
beforeAll(async () => {
  const functions = [echoes('good', typesOf(EXPRESSIBLE)), echoes('bad', typesOf(INEXPRESSIBLE))];
  const source = [DECLARATIONS, ...functions].join('\n');
  file = join(checkedProject({ ...FILES, 'tools.ts': source }), 'tools.ts');
  tools = await ToolManager.create();
  await tools.addFileTools([file], { include: ['good*'] });
});

test.each(EXPRESSIBLE)(
  'a parameter of type %s takes its own values and no others',
  async (type, accepted, refused) => {
    const result = await tools.call(nameOf(type), { value: accepted });
    expect(JSON.parse(result.content)).toEqual([accepted]);
    expect(await tools.call(nameOf(type), { value: refused })).toMatchObject({
      error: { code: 'VALIDATION_ERROR' },
    });
  },
);

test.each(INEXPRESSIBLE.map(([type, reason], at) => [type, `bad${at}`, reason] as const))(
  'a parameter of type %s is refused at start-up, with its place',
  async (_, name, reason) => {
    const adding = tools.addFileTools([file], { include: [name] });
    await expect(adding).rejects.toThrow(new RegExp(`${name} \\(.*tools\\.ts:\\d+\\)`));
    await expect(adding).rejects.toThrow(reason);
  },
);

test("doc comments come through a package's types and through mapped types", () => {
  expect(schemaOf(tools, nameOf('post.Parcel')).properties.value.properties).toMatchObject({
    weight: { description: 'In grams.' },
    to: { description: 'Where it goes.' },
  });
  expect(schemaOf(tools, nameOf('Optional<User>')).properties.value.properties.id).toEqual({
    type: 'string',
    description: 'Who it is.',
  });
  expect(schemaOf(tools, nameOf('post.Speed')).properties.value.description).toBe(
    '0 is Slow, 1 is Fast.',
  );
});
