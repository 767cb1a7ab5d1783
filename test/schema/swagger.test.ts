import * as mapped from '@nestjs/mapped-types';
import * as swagger from '@nestjs/swagger';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import * as v from 'class-validator';
import { Describe } from 'decotool';
import { describe, expect, test } from 'vitest';
import { managerOf, tool } from '../manager/kit.js';
import { classWith, plain, probe } from './probe.js';

const text = { type: 'string' };
const listOf = (items: object) => ({ type: 'array', items });
enum Status {
  Open = 'open',
  Shipped = 'shipped',
}
const statuses = { ...text, enum: ['open', 'shipped'] };
class Line {
  @ApiProperty() @v.IsString() sku!: string;
}
const line = {
  type: 'object',
  properties: { sku: text },
  required: ['sku'],
  additionalProperties: false,
};

test.each<[string, unknown, PropertyDecorator[], object]>([
  [
    'a description and an example',
    String,
    [ApiProperty({ description: 'The card.', example: 'C-1' })],
    { ...text, description: 'The card.', examples: ['C-1'] },
  ],
  [
    'named examples',
    Number,
    [ApiProperty({ examples: { few: { value: 2 } } })],
    { type: 'number', examples: [2] },
  ],
  ['an integer', Number, [ApiProperty({ type: 'integer' })], { type: 'integer' }],
  ['an enum', String, [ApiProperty({ enum: Status }), v.IsString()], statuses],
  ['an enum of an unseen type', Object, [ApiProperty({ enum: Status })], statuses],
  ['a list of an enum', Array, [ApiProperty({ enum: Status, isArray: true })], listOf(statuses)],
  ['a list', Array, [ApiProperty({ type: [String] }), v.IsArray()], listOf(text)],
  [
    'a list of lists',
    Array,
    [ApiProperty({ type: [[Number]] })],
    listOf(listOf({ type: 'number' })),
  ],
  [
    'a list of a class',
    Array,
    [ApiProperty({ type: () => [Line] }), v.ValidateNested({ each: true })],
    listOf(line),
  ],
  ['a class', Object, [ApiProperty({ type: () => Line }), v.IsObject(), v.ValidateNested()], line],
  [
    'a nullable',
    Object,
    [ApiPropertyOptional({ type: String, nullable: true }), v.IsOptional()],
    { anyOf: [text, { type: 'null' }] },
  ],
  [
    'a type that a rule contradicts',
    Object,
    [ApiProperty({ type: String }), v.Min(1)],
    { type: 'number', minimum: 1 },
  ],
  [
    '@Describe beside it',
    String,
    [Describe('Ours.'), ApiProperty({ description: 'Theirs.' })],
    { ...text, description: 'Ours.' },
  ],
])('@ApiProperty with %s is listed', async (_name, type, decorators, schema) => {
  expect((await probe(classWith(type, ...decorators))).schema['properties'].value).toEqual(schema);
});

test("a subclass's new description of a field wins", async () => {
  class Gift extends Line {}
  ApiProperty({ description: 'What to wrap.' })(Gift.prototype, 'sku');
  expect((await probe(Gift)).schema['properties'].sku).toEqual({
    ...text,
    description: 'What to wrap.',
  });
});

test("what it says changes none of class-validator's verdicts", async () => {
  const api = () => ApiPropertyOptional({ enum: Status, nullable: true });
  const strict = await probe(classWith(String, api(), v.IsString()));
  await strict.accept({ value: 'lost' });
  for (const args of [{}, { value: null }]) await strict.refuse(args);
  const lax = await probe(classWith(String, api(), v.Allow()));
  await lax.accept({});
  expect((await lax.accept({ value: null })).value).toBeNull();
});

test("under whitelist it makes no argument, but describes an object that isn't validated", async () => {
  class Note {
    @ApiProperty() text!: string;
  }
  class Order {
    @ApiProperty({ type: [Note] }) @v.IsArray() notes!: unknown[];
    @ApiProperty() isPaid!: boolean;
  }
  const order = await probe(Order, { defaults: { whitelist: true } });
  await order.accept({ notes: [{ text: 'Hi' }] });
  expect(await order.refuse({ notes: [], isPaid: true })).toContain('isPaid: unknown key');
});

test("what Swagger's plugin for `nest build` writes is read", async () => {
  const type = Object.assign(classWith(Array, v.IsArray()), {
    _OPENAPI_METADATA_FACTORY: () => ({
      value: { required: true, type: () => [String], description: 'Labels.' },
    }),
  });
  expect((await probe(type)).schema['properties'].value).toEqual({
    ...listOf(text),
    description: 'Labels.',
  });
});

test('a result has the fields that it documents, but for those that are only written', async () => {
  class Account {
    @ApiProperty({ readOnly: true }) id!: number;
    @ApiProperty({ type: String, nullable: true }) email!: string | null;
    @ApiProperty({ writeOnly: true }) password!: string;
  }
  const row = { id: 1, email: null, password: 'secret' };
  const tools = await managerOf([tool('get', () => row, { returns: Account })]);
  expect((await tools.call('get')).content).toBe('{"id":1,"email":null}');
  expect(Object.keys((await probe(Account)).schema['properties'])).toEqual(['email', 'password']);
});

describe.each([
  ['@nestjs/swagger', swagger],
  ['@nestjs/mapped-types', mapped as never],
])('without the loader, the mapped types of %s', (_name, library) => {
  const { IntersectionType, OmitType, PartialType, PickType } = library;
  class Create {
    @ApiProperty({ description: 'What to do.' }) @v.MinLength(2) title!: string;
    @ApiProperty({ enum: Status, isArray: true }) @v.IsArray() tags!: Status[];
    @Describe('How big.') @v.IsInt() size!: number;
  }
  class Identified {
    @v.IsInt() id!: number;
  }
  const Patch = IntersectionType(PartialType(OmitType(Create, ['size'])), Identified);

  test.each([
    ['PartialType', PartialType(Create), ['title', 'tags', 'size'], undefined],
    ['PickType', PickType(Create, ['tags']), ['tags'], ['tags']],
    ['OmitType', OmitType(Create, ['tags']), ['title', 'size'], ['title', 'size']],
    ['IntersectionType', Patch, ['title', 'tags', 'id'], ['id']],
  ])('keep what is said of each field: %s', async (_kind, Base, keys, required) => {
    const whole = { ...(await probe(Create)).schema['properties'], id: { type: 'integer' } };
    const { schema } = await probe(class extends (Base as new () => object) {});
    expect(schema['properties']).toEqual(Object.fromEntries(keys.map((key) => [key, whole[key]])));
    expect(schema['required']).toEqual(required);
  });

  test('keep the rules', async () => {
    const patch = await probe(Patch);
    expect(plain(await patch.accept({ id: 1 }))).toEqual({ id: 1 });
    expect(await patch.refuse({ id: 1, title: 'x' })).toContain('title: expected at least');
  });
});
