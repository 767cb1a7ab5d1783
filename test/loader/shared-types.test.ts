// Written out at each use, the types here would take gigabytes.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineTool, ToolManager, type ToolFormat } from 'decotool';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { checkedProject, typesPackage } from './checked-project.js';
import { CLI, discover, node, toolset } from './project.js';

const LEVELS = 8;
const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];
const WORD = 'The text to show, of at most 3000 characters.';

/** Types from `name0` up, each of which uses the one before it six times. */
function tower(keyword: string, name: string): string {
  const levels = Array.from({ length: LEVELS }, (_, at) => {
    const fields = KEYS.map((key) => `/** Part ${key}. */ ${key}?: ${name}${at};`);
    return `export ${keyword} ${name}${at + 1} { ${fields.join('\n')} }`;
  });
  return [`export ${keyword} ${name}0 { /** ${WORD} */ text?: string }`, ...levels].join('\n');
}

function towerOf<Level>(
  word: Level,
  around: (fields: Record<string, Level>) => Level,
  levels = LEVELS,
) {
  let level = word;
  for (let at = 0; at < levels; at++)
    level = around(Object.fromEntries(KEYS.map((key) => [key, level])));
  return level;
}

const text = { type: 'string', description: WORD };
const object = (properties: object, more = {}) => ({
  type: 'object',
  properties,
  additionalProperties: false,
  ...more,
});
const define = (name: string, parameters: object) =>
  defineTool({ name, description: 'Posts.', parameters: parameters as never, run: () => 'posted' });
const nested = (leaf: unknown, levels = LEVELS + 1): object =>
  levels === 0 ? { text: leaf } : { [KEYS[levels % 6]!]: nested(leaf, levels - 1) };

const METHODS = Object.entries({ own: 'Own', classes: 'Dto', checked: 'sdk.Sdk' }).map(
  ([name, type]) =>
    `@Tool('Posts.') ${name}(${KEYS.map((key) => `@Param() ${key}?: ${type}${LEVELS}`).join()}) { return 'posted'; }`,
);
const FILES = {
  ...typesPackage('sdk', tower('interface', 'Sdk')),
  'package.json': '{ "type": "module" }',
  'toolsets/posts.ts': toolset(
    METHODS.join('\n'),
    `import type * as sdk from 'sdk'; ${tower('interface', 'Own')} ${tower('class', 'Dto')}`,
  ),
};

let root: string;
let tools: ToolManager;
beforeAll(async () => {
  root = checkedProject(FILES);
  const zod = towerOf<z.ZodType>(
    z.strictObject({ text: z.string().describe(WORD).optional() }),
    (fields) => z.strictObject(fields).partial(),
    LEVELS + 1,
  );
  tools = await ToolManager.create({
    toolsets: [join(root, 'toolsets')],
    tools: [define('zod', zod)],
  });
});

function listed(manager: ToolManager, name: string, format: ToolFormat, strict = false) {
  const [entry]: any[] = manager.findTools([name], { format, strict });
  const tool = entry.function ?? entry;
  const schema =
    tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema ?? tool.inputSchema;
  return { schema, strict: tool.strict };
}

const WAYS = ['own', 'classes', 'checked', 'zod'];
const FORMATS = ['openai', 'openai-responses', 'anthropic', 'gemini', 'mcp'] as const;

test.each(WAYS)('a shared type is listed once in every format: %s', (name) => {
  for (const format of FORMATS) {
    for (const strict of [false, true])
      expect(JSON.stringify(listed(tools, name, format, strict)).length).toBeLessThan(10_000);
    const validate = new Ajv2020().compile(listed(tools, name, format).schema);
    expect([validate(nested('hi')), validate(nested([]))]).toEqual([true, false]);
  }
});

test.each(WAYS)('the deepest field of a shared type is still checked: %s', async (name) => {
  expect((await tools.call(name, nested('hi'))).content).toBe('posted');
  expect((await tools.call(name, nested([]))).content).toMatch(/\.b\.text: expected a string/);
});

test('definitions are named after their types, and each use keeps its description', () => {
  const { $defs } = listed(tools, 'own', 'mcp').schema;
  expect($defs.Own3.properties.b).toEqual({ $ref: '#/$defs/Own2', description: 'Part b.' });
});

test('a build, a declaration file and a comparison follow the number of types too', async () => {
  const run = async (...args: string[]) => {
    const { failed, stdout, stderr } = await node(root, CLI, ...args);
    expect(failed, stderr).toBe(false);
    return stdout;
  };
  await run('types');
  expect(readFileSync(join(root, 'decotool-tools.d.ts')).length).toBeLessThan(30_000);
  writeFileSync(join(root, 'tools.json'), await run('list', '--json'));
  await run('lint', '--against', 'tools.json');
  await run('build', 'toolsets', '--out', 'built');
  expect(readFileSync(join(root, 'built/posts.js')).length).toBeLessThan(150_000);
  const built = await ToolManager.create({ toolsets: [join(root, 'built')] });
  expect(built.listTools()).toEqual(tools.findTools(['own', 'classes', 'checked']));
});

test('a small recursive schema has only its recursive type in $defs', async () => {
  const types = `interface Tree { left?: Branch; right?: Branch }
    interface Branch { /** ${WORD.repeat(10)} */ tree: Tree }`;
  const method = `@Tool('Plants.') plant(tree: Tree, spare?: Branch) {}`;
  const manager = await discover({ 'toolsets/trees.ts': toolset(method, types) });
  expect(Object.keys(listed(manager, 'plant', 'mcp').schema.$defs)).toEqual(['Tree']);
});

const managerOf = (parameters: object) =>
  ToolManager.create({ tools: [define('post', parameters)] });
const required = (fields: object) => object(fields, { required: Object.keys(fields) });

test('a schema whose copies are small has no references', async () => {
  const small = towerOf(object({ text }), object, 2);
  expect(listed(await managerOf(small), 'post', 'gemini').schema).toEqual(small);
});

test("a written schema's copies are shared, and it stays strict for both providers", async () => {
  const manager = await managerOf(towerOf(required({ text }), required, 4));
  for (const format of ['openai', 'anthropic'] as const) {
    const { schema, strict } = listed(manager, 'post', format, true);
    expect(strict).toBe(true);
    expect(JSON.stringify(schema).length).toBeLessThan(3000);
  }
  const { schema } = listed(manager, 'post', 'openai', true);
  expect(toStrictJsonSchema(structuredClone(schema))).toEqual(schema);
});

test("strict mode's limits count a shared type wherever it is used", async () => {
  const optional = await managerOf(towerOf(object({ text }), required, 4));
  expect(listed(optional, 'post', 'anthropic', true).strict).toBe(false);

  let deep: object = required({ text });
  for (let level = 0; level < 10; level++) deep = required({ a: deep, b: deep });
  expect(listed(await managerOf(deep), 'post', 'openai', true).strict).toBe(false);
});

test("strict mode isn't used where a shared type may be absent or null", async () => {
  const maybe = { anyOf: [required({ text }), required({ other: text }), { type: 'null' }] };
  const fields = Object.fromEntries(Array.from({ length: 80 }, (_, at) => [`key${at}`, maybe]));
  const { schema, strict } = listed(await managerOf(object(fields)), 'post', 'openai', true);
  expect(schema.properties.key1).toHaveProperty('$ref');
  expect(strict).toBe(false);
});

test('a union at the root still shows its properties when they are shared', async () => {
  const body = towerOf(object({ text }), object, 3);
  const manager = await managerOf({ anyOf: [object({ id: text, body }), object({ body })] });
  const { schema } = listed(manager, 'post', 'openai');
  expect(Object.keys(schema.properties)).toEqual(['id', 'body']);
  expect(JSON.stringify(schema).length).toBeLessThan(3000);
});
