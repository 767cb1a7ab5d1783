import { fileURLToPath } from 'node:url';
import { Args, defineTool, Param, Tool, ToolManager, Toolset } from 'decotool';
import { Expose, plainToInstance, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { describe, expect, test, vi } from 'vitest';
import { classWith, plain, probe } from './probe.js';

const FIXTURE = fileURLToPath(new URL('fixtures/mapped-types.ts', import.meta.url));

class Address {
  @v.MinLength(2) city!: string;
}

describe('transforms', () => {
  test('one that supplies a default makes its field optional in the schema', async () => {
    const supplied = Transform(({ value }) => value ?? 10);
    const tool = await probe(classWith(Number, Expose(), supplied, v.IsInt()));
    expect(tool.schema['required']).toBeUndefined();
    for (const args of [{}, { value: null }]) expect((await tool.accept(args)).value).toBe(10);
  });

  test('what one supplies is held to the rules, under a condition too', async () => {
    const supplied = Transform(({ value }) => value ?? 0);
    const tool = await probe(
      classWith(
        Number,
        Expose(),
        supplied,
        v.ValidateIf(() => true),
        v.Min(1),
      ),
    );
    expect(await tool.refuse({})).toContain('at least 1');
  });

  test('one that expects a value leaves a missing field missing', async () => {
    const tool = await probe(
      classWith(
        String,
        Expose(),
        Transform(({ value }) => value.trim()),
      ),
    );
    expect(tool.schema['required']).toEqual(['value']);
    expect(await tool.refuse({})).toContain('value: required');
  });

  test('an instance that one makes is validated', async () => {
    const decode = Transform(({ value }) => plainToInstance(Address, JSON.parse(value) as object));
    const tool = await probe(classWith(Address, decode, v.ValidateNested()));
    expect((await tool.accept({ value: '{"city":"Kobe"}' })).value).toBeInstanceOf(Address);
    expect(await tool.refuse({ value: '{"city":"K"}' })).toContain('value.city: expected at least');
  });

  test('on a recursive class they cost in proportion to the input', async () => {
    class Tree {
      @v.IsOptional() @Type(() => Tree) @Transform(({ value }) => value) child?: object;
    }
    const text = `${'{"child":'.repeat(60)}{"other":1}${'}'.repeat(60)}`;
    expect(await (await probe(Tree)).refuse(text)).toContain('other: unknown key');
  });
});

describe('a transform that was written for a query string', () => {
  const parse = Transform(({ value }) => JSON.parse(value));
  const parseOr = (fallback: () => unknown) =>
    Transform(({ value }) => {
      try {
        return JSON.parse(value);
      } catch {
        return fallback();
      }
    });
  const split = Transform(({ value }) => value.split(','));
  const city = { city: 'Kobe' };
  const texts = v.IsString({ each: true });

  test.each<[string, unknown, PropertyDecorator[], unknown, string?]>([
    ['a record', Object, [parse, v.IsObject()], city],
    ['a class', Address, [parse, v.ValidateNested()], city],
    ['a class under @Type', Address, [parse, Type(() => Address)], city],
    ['a field that is annotated as text', String, [parse, v.IsNotEmpty()], city],
    ['a list of one number', Array, [parse, v.IsInt({ each: true })], [1]],
    ['an empty list', Array, [parse, v.IsArray()], []],
    ['a parser with a fallback', Object, [parseOr(() => ({})), v.IsObject()], city],
    ['a parser with its own error', Object, [parseOr(() => BigInt('x')), v.IsObject()], city],
    ['a split', Array, [split, texts], ['a', 'b'], 'a,b'],
    ['a flag', Boolean, [Transform(({ value }) => value === 'true'), v.IsBoolean()], true],
    ['a flag in `obj`', Boolean, [Transform(({ obj, key }) => obj[key] === 'true')], true],
    [
      'a record in `obj`',
      Object,
      [Transform(({ obj }) => JSON.parse(obj.value)), v.IsObject()],
      city,
    ],
    ['a number', Number, [Transform(({ value }) => Number(value.trim())), v.IsInt()], 3],
  ])('takes the value or its text: %s', async (_name, type, decorators, value, text) => {
    const tool = await probe(classWith(type, ...decorators));
    for (const given of [value, text ?? JSON.stringify(value)])
      expect(plain((await tool.accept({ value: given })).value)).toEqual(value);
  });

  test('what it parses is held to the rules', async () => {
    const tool = await probe(
      classWith(
        Address,
        parse,
        Type(() => Address),
      ),
    );
    for (const value of [{ city: 'K' }, '{"city":"K"}'])
      expect(await tool.refuse({ value })).toContain('value.city: expected at least');
  });

  test("text that isn't JSON is the model's mistake", async () => {
    const tool = await probe(classWith(String, parse, v.IsNotEmpty()));
    expect(tool.schema['properties'].value.description).toContain('JSON text');
    expect(await tool.refuse({ value: 'open' })).toContain('expected JSON text');
  });

  test('an item is never cut at its comma, and a transform that flips a flag still does', async () => {
    await (
      await probe(classWith(Array, split, texts), { onError() {} })
    ).refuse({ value: ['a,b'] }, 'INTERNAL_ERROR');
    const flipping = await probe(
      classWith(
        Boolean,
        Transform(({ value }) => !value),
      ),
    );
    for (const value of [true, false])
      expect((await flipping.accept({ value })).value).toBe(!value);
  });
});

test.each<[string, unknown, PropertyDecorator, unknown[], unknown[]]>([
  ['an array', Array, v.IsArray(), [['a'], [1, {}]], ['a', undefined]],
  ['a nullable or a record', Object, v.IsOptional(), ['a', null, { a: 'b' }, undefined], []],
  ['a union', Object, v.IsNotEmpty(), ['a', 7], ['', null, undefined]],
  [
    'a class with no decorators',
    class {
      size = 1;
    },
    v.IsObject(),
    [{ size: 2 }],
    ['a'],
  ],
  ['a defined value', Object, v.IsDefined(), ['', 0], [null, undefined]],
  ['a list of defined values', Array, v.IsDefined({ each: true }), [[0]], [[null]]],
  ['anything', Object, v.Allow(), ['a', undefined], []],
])(
  "%s whose type can't be seen takes what its rule takes",
  async (_name, type, rule, good, bad) => {
    const tool = await probe(classWith(type, rule));
    for (const value of good) expect((await tool.accept({ value })).value).toEqual(value);
    for (const value of bad) await tool.refuse({ value });
  },
);

describe("Nest's mapped types", async () => {
  const tools = await ToolManager.create({ toolsets: [FIXTURE] });
  const schemaOf = (name: string): Record<string, any> =>
    tools.describeTools({ only: [name] })[0]!.parameters;
  const whole = schemaOf('create')['properties'];

  test.each([
    ['update', ['title', 'due', 'tags', 'size', 'note'], undefined],
    ['retag', ['due', 'tags'], ['tags']],
    ['untitled', ['due', 'tags', 'size', 'note'], ['tags', 'note']],
    ['patch', ['tags', 'size', 'note', 'id'], ['id']],
  ])('%s keeps the doc comments and types of its fields', (name, keys, required) => {
    const { id: _id, ...properties } = schemaOf(name)['properties'];
    expect(Object.keys(schemaOf(name)['properties'])).toEqual(keys);
    for (const key of Object.keys(properties)) expect(properties[key]).toEqual(whole[key]);
    expect(schemaOf(name)['required']).toEqual(required);
  });

  test("one that the loader didn't see being made says which field it may have lost", async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    const file = fileURLToPath(new URL('fixtures/unmarked-pick.ts', import.meta.url));
    await ToolManager.create({ toolsets: [file] });
    expect(warned.mock.calls).toEqual([[expect.stringMatching(/of Create leaves out `note`/)]]);
    warned.mockRestore();
  });

  test('an update can clear a field, and keeps its rules and transforms', async () => {
    const cleared = await tools.call('update', { due: null, title: ' Tea ' });
    expect(JSON.parse(cleared.content)).toEqual({ due: null, title: 'Tea', size: 1 });
    expect((await tools.call('update', { tags: [{}] })).content).toContain('tags[0]: expected');
  });

  test('whitelist leaves out a field that only the source declares', async () => {
    const strict = await ToolManager.create({ toolsets: [FIXTURE], defaults: { whitelist: true } });
    expect((await strict.call('update', { note: 'x' })).content).toContain('note: unknown key');
  });
});

describe('whitelist', () => {
  class Profile {
    @v.IsString() name!: string;
    @v.Allow() age: number = 0;
    @Type(() => Boolean) isAdmin = false;
  }
  class Signup {
    @v.ValidateNested() profile!: Profile;
    cache = new Map();
  }
  const keysOf = (tools: ToolManager): string[][] =>
    tools
      .describeTools()
      .map(({ parameters }: any) =>
        Object.keys((parameters.properties.profile ?? parameters).properties),
      );

  test('only fields with a class-validator decorator are arguments, at any depth', async () => {
    const tool = await probe(Signup, { defaults: { whitelist: true } });
    expect(await tool.refuse({ profile: { name: 'a', isAdmin: true } })).toContain(
      'profile.isAdmin: unknown key',
    );
    expect(plain(await tool.accept({ profile: { name: 'a', age: 3 } }))).toMatchObject({
      profile: { name: 'a', age: 3, isAdmin: false },
    });
  });

  test('the nearest setting wins, and one class can serve both', async () => {
    @Toolset({ whitelist: true })
    class Profiles {
      @Tool('Closed.') closed(@Args() _profile: Profile) {}
      @Tool('Nested.') nested(@Param('profile') _profile: Profile) {}
      @Tool({ description: 'Open.', whitelist: false }) open(@Args() _profile: Profile) {}
    }
    const defined = defineTool({
      name: 'defined',
      description: 'Closed.',
      parameters: Profile,
      whitelist: true,
      run() {},
    });
    const tools = await ToolManager.create({ toolsets: [Profiles], tools: [defined] });
    const closed = ['name', 'age'];
    expect(keysOf(tools)).toEqual([closed, closed, [...closed, 'isAdmin'], closed]);
  });
});
