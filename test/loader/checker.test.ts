import { readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { checkedProject, typesPackage } from './checked-project.js';
import { CLI, node, project, REGISTER, schemaOf, toolset, write, type Files } from './project.js';

const POST = typesPackage('post', 'export interface Parcel { weight: number; note?: string }');
const IMPORT = "import type { Parcel } from 'post';";
const SEND = toolset(
  '/** Sends. */ @Tool() send(@Args() parcel: Parcel) { return parcel; }',
  IMPORT,
);
// Every version of TypeScript is reached through require.
const HOST = `import { createRequire } from 'node:module'; import { ToolManager } from 'decotool';
  const tools = await ToolManager.create({ toolsets: [process.argv[2] ?? './toolsets'] });
  const loaded = Object.keys(createRequire(import.meta.url).cache);
  console.log(JSON.stringify({
    names: Object.keys(tools.listTools()[0].function.parameters.properties),
    checker: loaded.some((file) => /(api\\/sync\\/api|lib\\/typescript)\\.js$/.test(file)),
  }));`;

async function host(root: string, ...args: string[]): Promise<unknown> {
  const { stdout, stderr } = await node(root, ...args);
  return stdout ? JSON.parse(stdout) : stderr;
}

const discover = (files: Files) =>
  ToolManager.create({ toolsets: [join(checkedProject({ ...POST, ...files }), 'toolsets')] });

describe('the checker', () => {
  test('starts for a cold load, and again only when something that it read has changed', async () => {
    const root = checkedProject({ ...POST, 'toolsets/a.ts': SEND, 'host.mjs': HOST });
    const names = ['weight', 'note'];
    expect(await host(root, 'host.mjs')).toEqual({ names, checker: true });
    write(root, { 'toolsets/a.ts': SEND, 'unrelated.ts': '' });
    expect(await host(root, 'host.mjs')).toEqual({ names, checker: false });
    write(root, typesPackage('post', 'export interface Parcel { height: number; note?: string }'));
    expect(await host(root, 'host.mjs')).toEqual({ names: ['height', 'note'], checker: true });
  });

  test("isn't loaded for the types of what is no tool, or for what decorators describe", async () => {
    const root = checkedProject({
      ...POST,
      'toolsets/a.ts': toolset(
        `last?: Parcel; /** Sends. */ @Tool() send(@Args() order: Order, @State() box: Box) {}`,
        `${IMPORT} import { IsNumber } from 'class-validator';
        /** A helper. */ export function weigh(parcel: Parcel) {}
        class Order { @IsNumber() weight!: Parcel['weight'] }
        class Box { parcels: Parcel[] = [] }`,
      ),
      'host.mjs': HOST,
    });
    expect(await host(root, ...REGISTER, 'host.mjs')).toEqual({
      names: ['weight'],
      checker: false,
    });
  });

  test('is named in the error of a project without TypeScript', async () => {
    const toolsets = [join(project({ ...POST, 'toolsets/a.ts': SEND }), 'toolsets')];
    await expect(ToolManager.create({ toolsets })).rejects.toThrow(
      /`Parcel`.*npm install --save-dev typescript.*a\.ts:2/s,
    );
  });

  test("leaves its answers in a build, which runs without it or the types' package", async () => {
    const root = checkedProject({ ...POST, 'toolsets/a.ts': SEND, 'host.mjs': HOST });
    expect(await node(root, CLI, 'build', 'toolsets', '--out', 'out')).toMatchObject({
      failed: false,
    });
    for (const name of ['typescript', 'post', '.cache'])
      rmSync(join(root, 'node_modules', name), { recursive: true });
    expect(readFileSync(join(root, 'out/a.js'), 'utf8')).not.toContain(root);
    expect(await host(root, 'host.mjs', './out')).toEqual({
      names: ['weight', 'note'],
      checker: false,
    });
  });

  test('finds a package that was installed after it had missed it', async () => {
    const root = checkedProject({
      ...typesPackage('later', 'export interface Parcel { a: 1 }'),
      'toolsets/a.ts': SEND,
    });
    const create = () => ToolManager.create({ toolsets: [join(root, 'toolsets')] });
    await expect(create()).rejects.toThrow(/install the package/);
    renameSync(join(root, 'node_modules/later'), join(root, 'node_modules/post'));
    expect(schemaOf(await create(), 'send').required).toEqual(['a']);
  });

  const spaced = `// é😀\n\n${SEND.replace('send(', 'send( /* 😀 */')}`;
  test.each([
    ['Windows line ends and a byte order mark', `\ufeff${spaced.replaceAll('\n', '\r\n')}`],
    ['an empty first line', `\n${SEND}`],
    ['old Mac line ends', spaced.replaceAll('\n', '\r')],
    ['UTF-16', Buffer.from(`\ufeff${spaced}`, 'utf16le')],
    ['one line after a byte order mark', `\ufeff${SEND.replaceAll('\n', ' ')}`],
  ])('finds a parameter in a file with %s', async (_, text) => {
    const tools = await discover({ 'toolsets/My #tools/a.ts': text });
    expect(schemaOf(tools, 'send').required).toEqual(['weight']);
  });
});

test('a file built with signature format 1.1 still loads', async () => {
  const built = readFileSync(new URL('fixtures/signature-format-1.1.js', import.meta.url));
  const tools = await discover({ 'toolsets/post.mjs': built });
  const args = { parcel: { weight: 1 }, id: 'P-1', link: 'https://example.com', note: 'ab' };
  expect((await tools.call('send', args)).content).toBe('{"weight":1}');
  for (const name of Object.keys(args))
    expect((await tools.call('send', { ...args, [name]: 'x' })).success, name).toBe(false);
});

describe('a type that the checker reads', () => {
  test("takes a pattern's defaults and the descriptions in tags", async () => {
    const tools = await discover({
      'toolsets/a.ts': toolset(
        `/** Sends.
          * @param parcel.note For the driver. */
         @Tool() send({ weight = 5 }: Parcel) { return weight; }`,
        IMPORT,
      ),
    });
    expect(schemaOf(tools, 'send').properties).toEqual({
      weight: { type: 'number', default: 5 },
      note: { type: 'string', description: 'For the driver.' },
    });
    expect((await tools.call('send')).content).toBe('5');
  });

  test("may be a class's field, and may hold a class, whose rules apply", async () => {
    const tools = await discover({
      'item.ts': `import { Min } from 'class-validator'; export class Item { @Min(1) count = 1 }`,
      'order.ts': `${IMPORT} import type { Item } from './item';
        export class Order { parcel?: Parcel & { item: Item } }`,
      'toolsets/a.ts': toolset(
        `/** Sends. */ @Tool() send(@Args() { parcel }: Order) { return parcel!.item.constructor.name; }`,
        "import type { Order } from '../order';",
      ),
    });
    const send = (count: number) => tools.call('send', { parcel: { weight: 1, item: { count } } });
    expect((await send(1)).content).toBe('Item');
    expect((await send(0)).content).toContain('parcel.item.count');
  });

  test('may be in a JSDoc comment', async () => {
    const root = checkedProject({
      ...POST,
      'a.js': `/** Sends.
         * @param {import('post').Parcel} parcel */
        export function send(parcel) {}
        /** Loses.
         * @param {Pick<Nowhere, 'a'>} parcel */
        export const lose = (parcel) => {};`,
    });
    const tools = await ToolManager.create();
    await tools.addFileTools(join(root, 'a.js'), { include: ['send'] });
    expect(schemaOf(tools, 'send').properties.parcel.required).toEqual(['weight']);
    await expect(tools.addFileTools(join(root, 'a.js'), { include: ['lose'] })).rejects.toThrow(
      /`Nowhere`/,
    );
  });

  test('may be a result', async () => {
    const tools = await discover({
      'options.ts': 'export const CHECKED = { returns: true };',
      'toolsets/a.ts': toolset(
        `/** Finds. */ @Tool(CHECKED)
         async find(): Promise<Parcel> { return { weight: 1, secret: 2 } as Parcel; }`,
        `${IMPORT} import { CHECKED } from '../options';`,
      ),
    });
    expect((await tools.call('find')).content).toBe('{"weight":1}');
  });
});

describe('a type inferred from a schema', () => {
  const SCHEMAS = `import { z } from 'zod';
    const Order = z.object({ id: z.string().min(3).toUpperCase() });
    export type Order = z.infer<typeof Order>;`;

  test.each([
    ['the whole arguments', '@Args() order: Order', (order: object) => order],
    ['one parameter', 'order: Order', (order: object) => ({ order })],
    ['an item', 'order: Order[]', (order: object) => ({ order: [order] })],
  ])('is validated by the schema as %s, with no TypeScript', async (_, parameter, wrap) => {
    const root = checkedProject({
      'schemas.ts': SCHEMAS,
      'toolsets/a.ts': toolset(
        `/** Places. */ @Tool() place(${parameter}) { return [order].flat()[0].id; }`,
        "import type { Order } from '../schemas';",
      ),
    });
    rmSync(join(root, 'node_modules/typescript'));
    const tools = await ToolManager.create({ toolsets: [join(root, 'toolsets')] });
    expect((await tools.call('place', wrap({ id: 'abc' }))).content).toBe('ABC');
    expect(await tools.call('place', wrap({ id: 'a' }))).toMatchObject({
      error: { code: 'VALIDATION_ERROR' },
    });
  });

  test('is refused with the fix where the schema is imported as a type', async () => {
    const creating = discover({
      'schemas.ts': "import { z } from 'zod'; export const Order = z.object({ id: z.uuid() });",
      'toolsets/a.ts': toolset(
        '/** Places. */ @Tool() place(@Args() order: z.infer<typeof Order>) {}',
        "import type { z } from 'zod'; import type { Order } from '../schemas';",
      ),
    });
    await expect(creating).rejects.toThrow(/@Args\(Order\).*a\.ts:2/s);
  });
});
