import { Ajv2020 } from 'ajv/dist/2020.js';
import { IsOptional, IsString } from 'class-validator';
import { defineTool, ToolManager } from 'decotool';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { listed, managerFor, object, type Schema } from './listed.js';
import { EXPRESSIBLE, INEXPRESSIBLE } from './strict-cases.js';

const text = { type: 'string' };
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const tree = {
  ...object({ root: { $ref: '#/$defs/Node' } }),
  $defs: {
    Node: object({ name: text, next: { $ref: '#/$defs/Node', description: 'The next.' } }, [
      'name',
    ]),
  },
};

describe.each(EXPRESSIBLE)('%s', (_name, property, value) => {
  const parameters = object({ needed: property, optional: property }, ['needed']);

  test("passes OpenAI's own conversion unchanged", async () => {
    const { schema, strict } = await listed(parameters, 'openai', true);
    expect(strict).toBe(true);
    expect(toStrictJsonSchema(schema as Schema)).toEqual(schema);
  });

  test('lets a strict model make a call that the tool accepts', async () => {
    const sent = { needed: value, optional: null };
    const { schema } = await listed(parameters, 'openai-responses', true);
    expect(ajv.validate(schema, sent), ajv.errorsText()).toBe(true);
    expect(ajv.validate(schema, { ...sent, needed: null })).toBe(false);
    const result = await (await managerFor(parameters)).call('echo', sent);
    expect(result).toMatchObject({ success: true, data: { needed: value } });
  });

  test('stays optional, and not nullable, for Anthropic', async () => {
    const { schema, strict } = await listed(parameters, 'anthropic', true);
    expect(strict).toBe(true);
    expect(ajv.validate(schema, { needed: value }), ajv.errorsText()).toBe(true);
    expect(ajv.validate(schema, { needed: value, optional: null })).toBe(false);
  });
});

test.each(INEXPRESSIBLE)(
  'a tool that takes %s is listed as not strict',
  async (_name, property) => {
    for (const format of ['openai', 'openai-responses', 'anthropic'] as const) {
      const plain = await listed(object({ property }), format);
      expect(await listed(object({ property }), format, true)).toEqual({ ...plain, strict: false });
    }
  },
);

test('rules that strict mode lacks move into the description and are still enforced', async () => {
  const parameters = object({
    tags: { type: 'array', items: text, uniqueItems: true, maxItems: 3, description: 'Labels' },
  });
  expect((await listed(parameters, 'openai', true)).schema.properties?.tags).toEqual({
    type: 'array',
    items: text,
    maxItems: 3,
    description: 'Labels. Items must be unique.',
  });
  expect((await listed(parameters, 'anthropic', true)).schema.properties?.tags).toEqual({
    type: 'array',
    items: text,
    description: 'Labels. Items must be unique. Maximum items: 3.',
  });
  const result = await (await managerFor(parameters)).call('echo', { tags: ['a', 'a'] });
  expect(result).toMatchObject({ error: { code: 'VALIDATION_ERROR' } });
});

test('a null that stands for an absent key is dropped inside unions and recursion', async () => {
  const branch = (kind: string) => object({ kind: { const: kind }, note: text }, ['kind']);
  const union = await managerFor(object({ by: { oneOf: [branch('a'), branch('b')] } }));
  const chosen = await union.call('echo', { by: { kind: 'b', note: null } });
  expect(chosen.content).toBe('{"by":{"kind":"b"}}');
  const nested = await (
    await managerFor(tree)
  ).call('echo', {
    root: { name: 'a', next: { name: 'b', next: null } },
  });
  expect(nested.content).toBe('{"root":{"name":"a","next":{"name":"b"}}}');
});

test('recursion is strict for OpenAI and not for Anthropic', async () => {
  const { schema, strict } = await listed(tree, 'openai', true);
  expect(strict).toBe(true);
  expect(toStrictJsonSchema(schema as Schema)).toEqual(schema);
  expect(ajv.validate(schema, { root: { name: 'a', next: { name: 'b', next: null } } })).toBe(true);
  expect((await listed(tree, 'anthropic', true)).strict).toBe(false);
});

test('a key for which null and absence differ is not forced to be null', async () => {
  const note = { type: ['string', 'null'] };
  expect((await listed(object({ note }, []), 'openai', true)).strict).toBe(false);
  expect((await listed(object({ note }, []), 'anthropic', true)).strict).toBe(true);
  const defaulted = object({ note: { ...note, default: null } }, []);
  expect((await listed(defaulted, 'openai', true)).strict).toBe(true);
});

const range = (length: number): string[] => Array.from({ length }, (_, index) => `v${index}`);

test.each<[string, number, (size: number) => Schema]>([
  ['levels', 10, (size) => range(size).reduce<Schema>((inner) => object({ inner }), text)],
  ['enum values', 1000, (size) => object({ choice: { enum: range(size) } })],
])("a schema is strict up to OpenAI's limit on %s, and not past it", async (_name, most, make) => {
  expect((await listed(make(most), 'openai', true)).strict).toBe(true);
  expect((await listed(make(most + 1), 'openai', true)).strict).toBe(false);
});

test('a tool with no arguments is strict', async () => {
  expect(await listed({ type: 'object', properties: {} }, 'openai', true)).toEqual({
    strict: true,
    schema: { type: 'object', properties: {}, required: [], additionalProperties: false },
  });
});

test('an optional class field or Zod key is strict, and its null arrives as absent', async () => {
  class Note {
    note?: string;
  }
  IsOptional()(Note.prototype, 'note');
  IsString()(Note.prototype, 'note');
  const tools = await ToolManager.create({
    tools: [
      defineTool({ name: 'a', description: 'A.', parameters: Note, run: (args) => args }),
      defineTool({
        name: 'b',
        description: 'B.',
        parameters: z.object({ note: z.string().optional() }),
        run: (args) => args,
      }),
    ],
  });
  for (const { name, strict } of tools.listTools({ format: 'openai-responses', strict: true })) {
    expect([strict, (await tools.call(name, { note: null })).content]).toEqual([true, '{}']);
  }
});
