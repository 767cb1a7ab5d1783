import { Args, Tool, ToolManager, Toolset } from 'decotool';
import { inject } from 'tsyringe';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { probe } from './probe.js';

const holding = (value: unknown, rest: object = {}): object => ({
  type: 'object',
  properties: { value },
  ...rest,
});
const DRAFT_7 = { $schema: 'http://json-schema.org/draft-07/schema#' };

describe('a JSON Schema', () => {
  test.each<[string, object, unknown, unknown, string]>([
    ['oneOf', holding({ oneOf: [{ minimum: 1 }, { maximum: 5 }] }), 9, 3, 'exactly one'],
    ['not', holding({ not: { const: 1 } }), 2, 1, 'must not fit'],
    [
      'if and then',
      holding(JSON.parse('{"if":{"required":["a"]},"then":{"required":["b"]}}')),
      { b: 1 },
      { a: 1 },
      'value.b',
    ],
    [
      'dependentRequired',
      holding({ dependentRequired: { a: ['b'] } }),
      { b: 1 },
      { a: 1 },
      'value.b: required when "a"',
    ],
    [
      'dependencies',
      holding({ dependencies: { a: ['b'] } }, DRAFT_7),
      { b: 1 },
      { a: 1 },
      'value.b',
    ],
    [
      'patternProperties',
      holding({ patternProperties: { '^x': { type: 'integer' } }, additionalProperties: false }),
      { x1: 1 },
      { y: 1 },
      'value.y',
    ],
    ['propertyNames', holding({ propertyNames: { maxLength: 1 } }), { a: 1 }, { ab: 1 }, '"ab"'],
    [
      'unevaluatedProperties',
      holding({ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }),
      { a: 1 },
      { b: 1 },
      'value.b',
    ],
    ['contains', holding({ contains: { const: 1 } }), [2, 1], [2], 'contain'],
    [
      'prefixItems',
      holding({ prefixItems: [{ type: 'boolean' }], items: false }),
      [true],
      [true, 1],
      'value[1]',
    ],
    [
      "draft 7's tuples",
      holding({ items: [{ type: 'boolean' }], additionalItems: false, contains: {} }, DRAFT_7),
      [true],
      [[]],
      'value[0]',
    ],
    ['an enum of objects', holding({ enum: [{ a: 1 }] }), { a: 1 }, { a: 2 }, '{"a":1}'],
    [
      'uniqueItems',
      holding({ uniqueItems: true }),
      [1, '1'],
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
      'repeated',
    ],
    ['a decimal multipleOf', holding({ multipleOf: 0.01 }), 19.99, 19.995, '0.01'],
    [
      "draft 4's exclusiveMinimum",
      holding({ minimum: 0, exclusiveMinimum: true }),
      1,
      0,
      'more than 0',
    ],
    [
      'a pattern that Unicode mode refuses',
      holding({ pattern: '^a\\-b$' }),
      'a-b',
      'ab',
      'matching',
    ],
    [
      'definitions',
      holding({ $ref: '#/definitions/a~1b' }, { definitions: { 'a/b': { type: 'boolean' } } }),
      true,
      1,
      'true or false',
    ],
    ['a reference to the root', holding({ $ref: '#' }), { value: {} }, { value: 1 }, 'value.value'],
    [
      'a reference by $id',
      holding({ $ref: 'urn:flag' }, { $defs: { a: { $id: 'urn:flag', type: 'boolean' } } }),
      true,
      1,
      'boolean',
    ],
    [
      'unknown formats and keywords',
      holding({ type: 'string', format: 'colour', 'x-ui': 1, not: { const: '' } }),
      'red',
      [],
      'a string',
    ],
  ])('%s is followed', async (_name, schema, good, bad, mention) => {
    const tool = await probe(schema);

    expect(await tool.send({ value: good })).toMatchObject({ received: { value: good } });
    expect(await tool.refuse({ value: bad })).toContain(mention);
  });

  test('it is listed as written', async () => {
    const schema = holding(
      { type: 'string', format: 'colour', 'x-ui': 1, not: { const: '' } },
      DRAFT_7,
    );
    expect((await probe(schema)).schema).toEqual(schema);
  });

  test('undeclared keys pass unless it forbids them, and __proto__ stays a key', async () => {
    const received = await (
      await probe(holding({}))
    ).accept('{"extra":1,"__proto__":{"admin":true}}');
    expect(Object.keys(received)).toEqual(['extra', '__proto__']);
    expect(received.admin).toBeUndefined();
  });

  test('defaults are filled in after validation, fresh for each call', async () => {
    const tool = await probe({
      type: 'object',
      properties: {
        a: { type: 'integer', default: 'none' },
        b: { default: [] },
        c: { default: 1 },
      },
      required: ['c'],
      maxProperties: 1,
      not: { required: ['a'] },
    });
    (await tool.accept({ c: 2 })).b.push(1);
    expect(await tool.accept({ c: 2 })).toEqual({ a: 'none', b: [], c: 2 });
    expect(await tool.refuse({})).toContain('c: required');
  });

  test('null means absent inside unions, arrays and references, unless null is allowed', async () => {
    const option = (key: string): object => ({
      type: 'object',
      properties: {
        [key]: { type: 'integer' },
        size: { type: 'integer', default: 1 },
        note: { type: ['string', 'null'] },
      },
      required: [key],
    });
    const tool = await probe(
      holding(
        { type: 'array', items: { $ref: '#/$defs/either' } },
        { $defs: { either: { oneOf: [option('a'), option('b')] } } },
      ),
    );
    expect(await tool.accept({ value: [{ b: 1, size: null, note: null }] })).toEqual({
      value: [{ b: 1, size: 1, note: null }],
    });
  });

  test('a union repairs only what no option takes, and only if one meaning fits', async () => {
    const either = await probe(holding({ type: ['integer', 'string'] }));
    expect(await either.accept({ value: '3' })).toEqual({ value: '3' });
    const nullable = await probe(holding({ anyOf: [{ type: 'integer' }, { type: 'null' }] }));
    expect(await nullable.accept({ value: '3' })).toEqual({ value: 3 });
    const bounded = await probe(holding({ type: ['integer', 'string'], minimum: 1 }));
    expect(await bounded.refuse({ value: 0 })).toContain('at least 1');
    const ambiguous = await probe(holding({ anyOf: [{ type: 'boolean' }, { enum: ['TRUE'] }] }));
    expect(await ambiguous.refuse({ value: 'true' })).toContain('true or false or "TRUE"');
  });

  test('a declared field named like a wrapper is not unwrapped', async () => {
    const tool = await probe({
      properties: { arguments: { type: 'object' }, a: {} },
      required: ['a'],
    });
    expect(await tool.refuse({ arguments: { a: 1 } })).toContain('a: required');
  });

  test.each<[object, string]>([
    [{ type: 'string' }, 'type "object"'],
    [holding({ type: 'dict' }), '#/properties/value/type is "dict"'],
    [holding('string'), '#/properties/value must be a schema'],
    [holding({ pattern: '(' }), '#/properties/value/pattern'],
    [holding({ minimum: '1' }), 'minimum must be a number'],
    [holding({ $ref: '#/$defs/gone' }), '#/$defs/gone'],
    [holding({ $ref: 'gone.json' }), 'gone.json'],
    [
      holding({ type: 'string', $ref: '#/$defs/a' }, { $defs: { a: { $ref: '#/$defs/a' } } }),
      'only refers to itself',
    ],
    [holding({ not: {} }, { $id: 'urn:example:a*/b' }), 'an $id may not'],
    [holding({ $ref: '#/properties/value' }), 'only refers to itself'],
  ])('%j is refused at start-up', async (schema, mention) => {
    await expect(probe(schema)).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringContaining(mention),
    });
  });
});

describe('a Zod schema', () => {
  test('the tool gets its output, and the model sees its input', async () => {
    const tool = await probe(
      z.object({
        value: z.string().transform((text) => text.length),
        n: z.coerce.number().optional(),
      }),
    );
    expect(tool.schema['properties'].value).toEqual({ type: 'string' });
    expect(await tool.accept({ value: 'abc', n: null, extra: 1 })).toEqual({ value: 3 });
  });

  test('async refinements and custom messages reach the model', async () => {
    const tool = await probe(
      z.object({
        name: z.string().refine(async (name) => name !== 'taken', 'That name is taken'),
        sku: z.string().regex(/^S/, 'Use a SKU from the catalogue'),
      }),
    );
    await tool.accept({ name: 'free', sku: 'S1' });
    const message = await tool.refuse({ name: 'taken', sku: 'X' });
    expect(message).toContain('name: That name is taken (got "taken")');
    expect(message).toContain(
      'sku: Use a SKU from the catalogue; expected text matching /^S/, got "X"',
    );
  });

  test('an async refinement runs once, and its failure stays inside the call', async () => {
    let runs = 0;
    const name = z.string().refine(async () => {
      runs++;
      throw new Error('secret');
    });
    const tool = await probe(z.object({ names: z.array(name).optional() }), { onError: () => {} });
    expect(await tool.refuse({ names: ['a'] }, 'INTERNAL_ERROR')).not.toContain('secret');
    expect(runs).toBe(1);
  });

  test('what Zod accepts runs, even where its JSON Schema is stricter', async () => {
    const tool = await probe(
      z.object({ value: z.array(z.string().trim().regex(/^a$/i)), last: z.int() }),
    );
    const value = Array.from({ length: 100 }, () => ' A');
    expect((await tool.accept({ value, last: '1' })).value).toHaveLength(100);
    expect(await tool.refuse({ value: [...value, 'b'], last: 1 })).toMatch(
      /^Invalid arguments:\n- value\[100\][^\n]*$/,
    );
  });

  test('unions and recursion are repaired and explained', async () => {
    const shape = z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('circle'), radius: z.number(), label: z.string().optional() }),
      z.object({
        kind: z.literal('group'),
        get parts(): z.ZodType {
          return z.array(shape);
        },
      }),
    ]);
    const tool = await probe(z.object({ shape }));
    const group = (part: object): object => ({ shape: { kind: 'group', parts: [part] } });
    expect(await tool.accept(group({ kind: 'Circle', radius: '2', label: null }))).toEqual(
      group({ kind: 'circle', radius: 2 }),
    );
    expect(await tool.refuse(group({ kind: 'circle' }))).toContain(
      'shape.parts[0].radius: required',
    );
  });

  test.each([z.date(), z.coerce.date()])('a date takes a date-time', async (date) => {
    const tool = await probe(z.object({ value: z.array(z.nullable(date)) }));
    expect(tool.schema['properties'].value.items.anyOf[0]).toEqual({
      type: 'string',
      format: 'date-time',
    });
    const { value } = await tool.accept({ value: ['2026-03-01T09:00:00+09:00', null] });
    expect(value).toEqual([new Date('2026-03-01T00:00:00Z'), null]);
    for (const wrong of ['2026-02-31T00:00:00Z', '2026-03-01T09:00:00', 'soon', 0]) {
      expect(await tool.refuse({ value: [wrong] })).toContain('value[0]');
    }
  });

  test("a date's own rules hold", async () => {
    const tool = await probe(
      z.object({ value: z.date().min(new Date('2026-01-01'), 'Too early') }),
    );
    expect(await tool.refuse({ value: '2025-01-01T00:00:00Z' })).toContain('Too early');
  });

  test('zod/mini is listed and followed as Zod is', async () => {
    const name = mini.string().check(
      mini.minLength(2),
      mini.refine(async (text) => text !== 'taken', 'It is taken'),
    );
    const tool = await probe(
      mini.object({ name, at: mini.optional(mini.date()), count: mini._default(mini.number(), 1) }),
    );
    const full = await probe(
      z.object({ name: z.string().min(2), at: z.date().optional(), count: z.number().default(1) }),
    );
    expect(tool.schema).toEqual(full.schema);
    expect(await tool.accept({ name: 'ab', count: '2' })).toEqual({ name: 'ab', count: 2 });
    expect(await tool.refuse({ name: 'taken' })).toContain('It is taken');
  });

  test('@Args takes it, or a JSON Schema, on a method with injected dependencies', async () => {
    const Order = z.object({ sku: z.string().toUpperCase(), quantity: z.int().min(1).default(1) });
    @Toolset()
    class Shop {
      constructor(@inject('Prices') private readonly prices: Record<string, number>) {}
      @Tool('Quote.') quote(@Args(Order) { sku, quantity }: z.infer<typeof Order>) {
        return this.prices[sku]! * quantity;
      }
      @Tool('Echo.') echo(@Args(holding({ type: 'integer' })) args: object) {
        return args;
      }
    }
    const providers = [{ token: 'Prices', useValue: { TEA: 3 } }];
    const tools = await ToolManager.create({ toolsets: [Shop], providers });
    expect((await tools.call('quote', { sku: 'tea', quantity: '2' })).content).toBe('6');
    expect((await tools.call('quote', { sku: 'tea', quantity: 0 })).content).toContain(
      'at least 1',
    );
    expect((await tools.call('echo', { value: '1' })).content).toBe('{"value":1}');
  });

  test('a schema with no JSON form is refused at start-up', async () => {
    await expect(probe(z.object({ tags: z.set(z.string()) }))).rejects.toThrow(
      /probe.*no JSON Schema.*set/,
    );
  });
});

describe('parameters that only look like a schema', () => {
  test.each<[string, object, string]>([
    ['properties with no object around them', { city: { type: 'string' } }, '`city` is no JSON'],
    ['a Zod shape with no z.object', { city: z.string() }, 'z.object'],
    [
      'a whole function declaration',
      { name: 'f', parameters: holding(true) },
      '`parameters` is no',
    ],
    ['Zod inside a JSON Schema', holding(z.string().min(3)), '`value` is a schema of Zod'],
  ])('%s is refused at registration', async (_kind, parameters, words) => {
    await expect(probe(parameters)).rejects.toThrow(words);
  });

  test('a schema with no type, or with a part that Zod converted, is still a schema', async () => {
    const untyped = await probe({ additionalProperties: { type: 'integer' } });
    expect(await untyped.accept({ a: '1' })).toEqual({ a: 1 });
    const converted = await probe(holding(z.toJSONSchema(z.string().min(3))));
    expect(await converted.refuse({ value: 'a' })).toContain('at least 3');
  });
});

test('wrapped arguments are not dropped by a Zod object whose fields are all optional', async () => {
  const fields = { status: z.string().optional() };
  const wrapped = { arguments: { status: 'open' } };
  expect(await (await probe(z.object(fields))).accept(wrapped)).toEqual({ status: 'open' });
  expect(await (await probe(z.looseObject(fields))).accept(wrapped)).toEqual(wrapped);
});
