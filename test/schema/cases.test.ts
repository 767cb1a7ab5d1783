import { readFileSync } from 'node:fs';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { plain, probe } from './probe.js';

interface Case {
  kind: string;
  arguments: unknown;
  value?: object;
  code?: string;
  mentions?: string[];
}

const { parameters, cases } = JSON.parse(
  readFileSync(new URL('fixtures/arguments.json', import.meta.url), 'utf8'),
) as { parameters: object; cases: Case[] };

class Address {
  @v.IsString() city!: string;
  @v.IsOptional() @v.IsInt() floor?: number;
}

class Reservation {
  @v.IsString() sku!: string;
  @v.IsInt() @v.Min(1) @v.Max(50) quantity: number = 1;
  @v.IsOptional() @v.IsNumber() price?: number;
  @v.IsOptional() @v.IsInt() account?: number;
  @v.IsOptional() @v.IsBoolean() gift?: boolean;
  @v.IsOptional() @v.IsIn(['standard', 'express']) shipping?: string;
  @v.IsOptional() @v.IsIn(['mb', 'MB']) unit?: string;
  @v.IsOptional() @v.IsString({ each: true }) tags?: string[];
  @v.IsOptional() @v.IsString() note?: string;
  @v.IsOptional() @v.IsDateString() date?: string;
  @v.IsOptional() @v.ValidateNested() @Type(() => Address) address?: Address;
}

class Reservations {
  @v.ValidateNested({ each: true }) @Type(() => Reservation) list!: Reservation[];
}

const reservation = z.strictObject({
  sku: z.string(),
  quantity: z.int().min(1).max(50).default(1),
  price: z.number().optional(),
  account: z.int().optional(),
  gift: z.boolean().optional(),
  shipping: z.enum(['standard', 'express']).optional(),
  unit: z.enum(['mb', 'MB']).optional(),
  tags: z.array(z.string()).optional(),
  note: z.string().optional(),
  date: z.iso.date().optional(),
  address: z.strictObject({ city: z.string(), floor: z.int().optional() }).optional(),
});

const listOf = (items: object, rest: object = {}): object => ({
  type: 'object',
  properties: { list: { type: 'array', items } },
  ...rest,
});

const KINDS: [string, object, object][] = [
  ['an argument class', Reservation, Reservations],
  ['a JSON Schema', parameters, listOf(parameters)],
  [
    'a JSON Schema that needs Ajv',
    { ...parameters, not: { required: ['never'] } },
    listOf(
      { allOf: [{ $ref: '#/$defs/item' }, { minProperties: 0 }] },
      { $defs: { item: parameters } },
    ),
  ],
  ['a Zod schema', reservation, z.object({ list: z.array(reservation) })],
];

const UNTOUCHED =
  /^(clean|valid text|digits in a string|JSON in a string|false, 0|an object where)/;
/** These are about the whole text, so they mean nothing inside a list. */
const WHOLE_TEXT = /fence|byte order|template token|arguments mean|an object where/;

describe.each(KINDS)('with %s', (_name, flat, nested) => {
  test.each(cases)('$kind', async ({ kind, arguments: args, value, code, mentions = [] }) => {
    const tool = await probe(flat);
    if (code) {
      const message = await tool.refuse(args, code);
      for (const mention of mentions) expect(message).toContain(mention);
      return;
    }
    const { received, repairs, content } = await tool.send(args);
    expect(received && plain(received), content).toEqual(value);
    expect(repairs?.length ?? 0).toSatisfy(
      (count: number) => (count === 0) === UNTOUCHED.test(kind),
    );
  });

  test.each(cases.filter(({ kind }) => !WHOLE_TEXT.test(kind)))(
    'inside a list: $kind',
    async ({ arguments: args, value, code, mentions = [] }) => {
      const tool = await probe(nested);
      const text = `{"list":[${args as string}]}`;
      if (!code) return expect(plain(await tool.accept(text))).toEqual({ list: [value] });
      const message = await tool.refuse(text, code);
      if (code === 'VALIDATION_ERROR') expect(message).toContain('list[0]');
      for (const mention of mentions) expect(message).toContain(mention);
    },
  );

  test('an error gives the path, what was expected and what came', async () => {
    const tool = await probe(flat);
    expect(await tool.refuse({ quantity: 99, address: { city: 'Kobe', floor: 'top' } })).toBe(
      [
        'Invalid arguments:',
        '- sku: required but missing; expected a string',
        '- quantity: expected at most 50, got 99',
        '- address.floor: expected an integer, got "top"',
      ].join('\n'),
    );
  });

  test.each([
    ['a decimal for text, which would lose its zero', '{"sku":1.0}'],
    ['an exponent for text', '{"sku":1e3}'],
    ['a rounded integer in a number field', '{"sku":"A","price":9100000000000000001}'],
    ['a quoted integer that would be rounded', '{"sku":"A","price":"9100000000000000001"}'],
    ['"yes" for a boolean', '{"sku":"A","gift":"yes"}'],
    ['cut-off JSON text in a field', '{"sku":"A","tags":"[\\"red\\""}'],
    ['null as an item', '{"sku":"A","tags":[null]}'],
    ['a key named constructor', '{"sku":"A","address":{"city":"K","constructor":"x"}}'],
  ])('%s is refused', async (_kind, text) => {
    expect(await (await probe(flat)).refuse(text)).toContain('Invalid arguments');
  });

  test.each([
    '{,}',
    '{"sku":"A","tags":[,]}',
    '{"sku":"A","quantity":1 2}',
    '{"sku":A1}',
    '{"sku":"A","price":NaN}',
    '"{\\"sku\\":\\"A\\""',
    '```json\n{"sku":"A"}',
    'Here it is: {"sku":"A"}',
    '<|call|>',
  ])('%s is not guessed at', async (text) => {
    expect(await (await probe(flat)).refuse(text, 'INVALID_JSON')).toContain('JSON');
  });

  test('a large number that was sent exactly is accepted', async () => {
    expect((await (await probe(flat)).accept('{"sku":"A","price":6.02e23}')).price).toBe(6.02e23);
  });

  test('repairs combine, and leave the text inside strings alone', async () => {
    const text =
      "<tool_call>```json\n{sku: 'it\\'s, } True', tags: \"['a',]\",}\n```</tool_call><|im_end|>";
    expect(plain(await (await probe(flat)).accept(text))).toEqual({
      sku: "it's, } True",
      quantity: 1,
      tags: ['a'],
    });
  });

  test("the caller's object is neither changed nor handed to the tool", async () => {
    const given = { sku: 7, note: null, tags: ['a'], address: { city: 'Kobe' } };
    const before = structuredClone(given);
    const received = await (await probe(flat)).accept(given);
    received.tags.push('b');
    received.address.city = 'Nara';
    expect(given).toEqual(before);
  });
});
