import { Describe } from 'decotool';
import { Exclude, Expose, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import { describe, expect, test } from 'vitest';
import { classWith, plain, probe } from './probe.js';

class Address {
  @v.IsString() city!: string;
}

describe('types and defaults', () => {
  test('a class with no rules takes no arguments', async () => {
    class Nothing {}
    const tool = await probe(Nothing);
    expect(await tool.accept('')).toBeInstanceOf(Nothing);
    expect(await tool.refuse({ a: 1 })).toContain('a: unknown key');
  });

  test('a declared type is enforced without its rule', async () => {
    const tool = await probe(classWith(Boolean, Describe('Wrap it.')));
    expect(tool.schema['properties'].value).toEqual({ type: 'boolean', description: 'Wrap it.' });
    expect(await tool.refuse({ value: 1 })).toContain('true or false');
  });

  test('defaults are optional, fresh for each call, and survive null and @Expose', async () => {
    const SHARED = ['a'];
    let made = 0;
    class Search {
      @Expose() @v.IsOptional() @v.IsInt() limit: number = 20;
      @v.IsString({ each: true }) tags: string[] = SHARED;
      @v.IsInt() serial: number = made++;
      @v.IsInt() at: number = Date.now();
    }
    const tool = await probe(Search);
    expect(tool.schema['required']).toBeUndefined();
    const defaults = Object.values<{ default?: unknown }>(tool.schema['properties']).map(
      (one) => one.default,
    );
    expect(defaults).toEqual([20, ['a'], undefined, undefined]);
    const first = await tool.accept({ limit: null });
    first.tags.push('b');
    expect(await tool.accept({})).toMatchObject({
      limit: 20,
      tags: ['a'],
      serial: first.serial + 1,
    });
    expect(first.limit).toBe(20);
  });

  test('@Type(() => Boolean) and @Type(() => Number) convert only what has one meaning', async () => {
    const flag = await probe(
      classWith(
        Object,
        Type(() => Boolean),
      ),
    );
    expect((await flag.accept({ value: 'false' })).value).toBe(false);
    const count = await probe(
      classWith(
        Object,
        Type(() => Number),
      ),
    );
    expect(await count.refuse({ value: '' })).toContain('expected a number');
  });

  test('a Date comes from a real day, or a time with its zone', async () => {
    const tool = await probe(classWith(Date, v.IsDate()));
    expect(tool.schema['properties'].value).toEqual({ type: 'string', format: 'date-time' });
    for (const value of ['2026-03-01T09:00:00+09:00', '2026-03-01', new Date('2026-03-01')]) {
      expect((await tool.accept({ value })).value).toEqual(new Date('2026-03-01T00:00:00Z'));
    }
    for (const value of ['2026-02-31T00:00:00Z', '2026-03-01T09:00:00', '03/04/2026', 0]) {
      expect(await tool.refuse({ value })).toContain('YYYY-MM-DD');
    }
  });

  test('a field may have the name of something that every object inherits', async () => {
    class Odd {}
    for (const name of ['constructor', 'toString']) {
      v.IsOptional()(Odd.prototype, name);
      v.IsString()(Odd.prototype, name);
    }
    const tool = await probe(Odd);
    expect(Object.keys(await tool.accept({}))).toEqual([]);
    expect(Object.entries(await tool.accept({ toString: 'x' }))).toEqual([['toString', 'x']]);
  });
});

describe('nesting', () => {
  test('a nested object must be there and be an object', async () => {
    const tool = await probe(classWith(Address, v.ValidateNested()));
    expect((await tool.accept({ value: { city: 'Kobe' } })).value).toBeInstanceOf(Address);
    for (const value of [undefined, [], [[]], { city: 'Kobe', constructor: 'x' }]) {
      expect(await tool.refuse({ value })).toContain('value');
    }
  });

  test('a list of objects takes neither one object nor lists', async () => {
    const tool = await probe(
      classWith(
        Array,
        v.ValidateNested({ each: true }),
        Type(() => Address),
      ),
    );
    expect((await tool.accept({ value: [{ city: 'Kobe' }] })).value[0]).toBeInstanceOf(Address);
    expect(await tool.refuse({ value: { city: 'Kobe' } })).toContain('value: expected an array');
    expect(await tool.refuse({ value: [[]] })).toContain('value[0]: expected an object');
  });

  test('only recursion is in $defs, and classes that share a name stay apart', async () => {
    const tree = (rule: PropertyDecorator): new () => object => {
      class Tree {
        @rule label: unknown;
        @v.IsOptional() @Type(() => Tree) children?: Tree[];
      }
      return Tree;
    };
    const [Words, Numbers] = [tree(v.IsString()), tree(v.IsInt())];
    class Forest {
      @Type(() => Words) words!: object;
      @Type(() => Numbers) numbers!: object;
      @v.IsOptional() from?: Address;
      @v.IsOptional() to?: Address;
    }
    const tool = await probe(Forest);
    expect(Object.keys(tool.schema['$defs'])).toEqual(['Tree', 'Tree2']);
    expect(tool.schema['properties'].to.properties).toEqual({ city: { type: 'string' } });
    const numbers = {
      label: 1,
      children: [{ label: 2, children: [{ label: 'x', children: null }] }],
    };
    expect(await tool.refuse({ words: { label: 'x' }, numbers })).toBe(
      'Invalid arguments:\n- numbers.children[0].children[0].label: expected an integer, got "x"',
    );
  });

  test('a web of shared classes is not repeated without end', async () => {
    let Inner: new () => object = Address;
    for (let level = 0; level < 40; level++) {
      const Shared = Inner;
      class Pair {
        @v.IsOptional() @Type(() => Shared) a?: object;
        @v.IsOptional() @Type(() => Shared) b?: object;
      }
      Inner = Pair;
    }
    const tool = await probe(Inner);
    expect(JSON.stringify(tool.schema).length).toBeLessThan(500_000);
    expect(await tool.refuse({ a: { b: { c: 1 } } })).toContain('a.b.c: unknown key');
  });

  test('a discriminator picks the subclass', async () => {
    abstract class Payment {}
    class Card extends Payment {
      @v.IsString() kind!: string;
      @v.IsString() number!: string;
    }
    class Cash extends Payment {
      @v.IsOptional() @v.IsInt() change?: number;
    }
    const subTypes = [
      { name: 'card', value: Card },
      { name: 'cash', value: Cash },
    ];
    const tool = await probe(
      classWith(
        Payment,
        Type(() => Payment, { discriminator: { property: 'kind', subTypes } }),
      ),
    );
    expect(tool.schema['properties'].value.anyOf[1].properties.kind).toEqual({
      type: 'string',
      enum: ['cash'],
    });
    const card = (await tool.accept({ value: { kind: 'CARD', number: 42 } })).value;
    expect(card).toStrictEqual(Object.assign(new Card(), { kind: 'card', number: '42' }));
    expect((await tool.accept({ value: '{"kind":"cash","change":null}' })).value).toStrictEqual(
      new Cash(),
    );
    expect(await tool.refuse({ value: { kind: 'gold' } })).toContain(
      'value.kind: expected one of "card", "cash"',
    );
    expect(await tool.refuse({ value: { kind: 'card' } })).toContain('value.number: required');
  });
});

describe('inheritance', () => {
  class Parent {
    @Describe('The name.') @v.IsString() @v.MinLength(2) @v.MaxLength(9) name!: string;
    @v.IsOptional() @v.IsString() note?: string;
    @v.IsOptional() @v.MinLength(1) id?: unknown;
  }
  class Child extends Parent {
    @v.MaxLength(3) override name: string = undefined!;
    @v.IsDefined() override note: string = undefined!;
    @v.IsInt() override id?: number = undefined;
  }

  test("a subclass adds to its parent's rules, and replaces the ones that it repeats or contradicts", async () => {
    const { schema } = await probe(Child);
    expect(schema['properties'].name).toEqual({
      type: 'string',
      minLength: 2,
      maxLength: 3,
      description: 'The name.',
    });
    expect(schema['properties'].id).toEqual({ type: 'integer' });
    expect((await probe(Parent)).schema['properties'].name.maxLength).toBe(9);
  });

  test('@IsDefined makes an inherited optional field required', async () => {
    expect(await (await probe(Child)).refuse({ name: 'ab' })).toContain('note: required');
  });
});

describe('@ValidateIf', () => {
  class Cancellation {
    @v.ValidateIf((args: Cancellation) => args.reason === 'other') @v.MinLength(3) detail?: string;
    @v.IsIn(['late', 'other']) reason!: string;
  }

  test('the field is optional in the schema, and required when the condition holds', async () => {
    const tool = await probe(Cancellation);
    expect(tool.schema['required']).toEqual(['reason']);
    await tool.accept({ reason: 'late', detail: null });
    expect(await tool.refuse({ reason: 'OTHER', detail: null })).toContain('detail: required');
    expect(await tool.refuse({ reason: 'other', detail: 'a' })).toContain('at least 3');
  });

  test('its type is enforced even when the condition is false', async () => {
    const tool = await probe(Cancellation);
    await tool.accept({ reason: 'late', detail: '' });
    expect(await tool.refuse({ reason: 'late', detail: {} })).toContain(
      'detail: expected a string',
    );
  });

  test('a condition can let null through', async () => {
    const tool = await probe(
      classWith(
        Object,
        v.ValidateIf((_, value) => value !== null),
        v.IsString(),
      ),
    );
    expect((await tool.accept({ value: null })).value).toBeNull();
    expect(await tool.refuse({})).toContain('value: required');
  });

  test("one rule's own validateIf applies to that rule alone", async () => {
    const tool = await probe(
      classWith(Number, v.Max(9), v.Min(5, { validateIf: (_, value) => value !== 0 })),
    );
    await tool.accept({ value: 0 });
    expect(await tool.refuse({ value: 1 })).toContain('must not be less than 5');
  });
});

describe('class-transformer', () => {
  test('a transform runs before the rules, and a wrong type is not its fault', async () => {
    const tool = await probe(
      classWith(
        String,
        Transform(({ value }) => value.trim()),
        v.MaxLength(2),
      ),
    );
    expect((await tool.accept({ value: '  ab  ' })).value).toBe('ab');
    expect((await tool.accept({ value: 12 })).value).toBe('12');
    expect(await tool.refuse({ value: {} })).toContain('expected a string');
  });

  test('a transform may change the type, and gets what @Type made', async () => {
    const split = await probe(
      classWith(
        Array,
        Transform(({ value }) => value.split(',')),
        v.IsString({ each: true }),
      ),
    );
    expect((await split.accept({ value: 'a,b' })).value).toEqual(['a', 'b']);
    const later = await probe(
      classWith(
        Date,
        Type(() => Date),
        Transform(({ value }) => new Date(value.getTime() + 1)),
      ),
    );
    expect((await later.accept({ value: '1970-01-01T00:00:00Z' })).value).toEqual(new Date(1));
  });

  test("a transform that throws on valid input is the programmer's error", async () => {
    const broken = Transform(() => {
      throw new Error('secret');
    });
    const tool = await probe(classWith(String, broken), { onError: () => {} });
    expect(await tool.refuse({ value: 'a' }, 'INTERNAL_ERROR')).not.toContain('secret');
  });

  test('@Expose renames an argument, and @Exclude hides a field from the model', async () => {
    class User {
      @Expose({ name: 'user_id' }) @v.IsInt() userId!: number;
      @Exclude() admin: boolean = false;
      @Exclude({ toPlainOnly: true }) @v.IsString() password!: string;
    }
    const tool = await probe(User);
    expect(Object.keys(tool.schema['properties'])).toEqual(['user_id', 'password']);
    expect(plain(await tool.accept({ user_id: 1, password: 'p' }))).toEqual({
      userId: 1,
      admin: false,
      password: 'p',
    });
    expect(await tool.refuse({ user_id: 1, password: 'p', admin: true })).toContain(
      'admin: unknown key',
    );
  });

  test('@Exclude on the class leaves only the exposed fields', async () => {
    @Exclude()
    class Picky {
      @Expose() @v.IsInt() shown!: number;
      @v.IsInt() hidden!: number;
    }
    expect(Object.keys((await probe(Picky)).schema['properties'])).toEqual(['shown']);
  });
});

describe('custom rules and messages', () => {
  test('a message has its tokens filled in, and may be a function', async () => {
    const tokens = await probe(
      classWith(
        String,
        v.MaxLength(2, { message: '$target.$property is $value, over $constraint1' }),
      ),
    );
    expect(await tokens.refuse({ value: '$property' })).toContain(
      'Single.value is $property, over 2',
    );
    const made = await probe(
      classWith(
        Array,
        v.IsInt({ each: true, message: ({ value }) => `bad list ${value.join('+')}` }),
      ),
    );
    expect(await made.refuse({ value: [1, 'x'] })).toContain('value[1]: bad list 1+x (got "x")');
  });

  test('a rule sees the other fields, and a wrong one is reported in place of a crash', async () => {
    @v.ValidatorConstraint()
    class After {
      validate(value: Date, { object }: v.ValidationArguments): boolean {
        return value.getTime() > (object as Range).from.getTime();
      }
      defaultMessage(): string {
        return '$property must be after from';
      }
    }
    class Range {
      @v.Validate(After) to!: Date;
      @v.IsDate() from!: Date;
    }
    const tool = await probe(Range);
    expect(tool.schema['properties'].to.description).toBe('to must be after from.');
    await tool.accept({ from: '2026-01-01', to: '2026-01-02' });
    expect(await tool.refuse({ from: '2026-01-02', to: '2026-01-01' })).toContain(
      'to must be after from',
    );
    expect(await tool.refuse({ from: 'soon', to: '2026-01-01' })).toContain('from: expected');
  });

  test('an async rule is awaited, at any depth, whether or not it says that it is async', async () => {
    const validate = async (value: unknown): Promise<boolean> => value === 'free';
    const Inner = classWith(
      Array,
      v.IsString({ each: true }),
      v.ValidateBy({ name: 'isFree', validator: { validate } }, { each: true }),
    );
    const tool = await probe(classWith(Inner, v.ValidateNested()));
    await tool.accept({ value: { value: ['free'] } });
    expect(await tool.refuse({ value: { value: ['free', 'taken'] } })).toContain(
      'value.value[1]: expected a value that passes the rule isFree, got "taken"',
    );
  });

  test("an async rule that rejects is the programmer's error", async () => {
    const validate = (): Promise<boolean> => Promise.reject(new Error('secret'));
    const tool = await probe(
      classWith(String, v.ValidateBy({ name: 'down', validator: { validate } })),
      { onError: () => {} },
    );
    expect(await tool.refuse({ value: 'a' }, 'INTERNAL_ERROR')).not.toContain('secret');
  });

  test("a custom rule that borrows a built-in's name is still its own", async () => {
    const rule = v.ValidateBy({
      name: 'min',
      constraints: [3],
      validator: { validate: (value) => value.length >= 3 },
    });
    const tool = await probe(classWith(String, rule));
    await tool.accept({ value: 'abc' });
    expect(await tool.refuse({ value: 'ab' })).toContain('value');
  });
});

describe('what cannot be seen is refused at start-up', () => {
  class Undecorated {
    limit = 20;
  }
  class Demanding {
    constructor(text: string) {
      text.trim();
    }
  }
  test.each<[string, object, RegExp]>([
    ['a nested class', classWith(Object, v.IsObject(), v.ValidateNested()), /`value`.*\n.*@Type/],
    ['a Set', classWith(Set, v.IsString({ each: true })), /`value`.*Set/],
    ['a rule without each', classWith(Array, v.IsString()), /`value`.*each: true/],
    ['a rule for another type', classWith(String, v.Min(1)), /`value` is a string.*@Min/],
    ['a field with no decorator', Undecorated, /`limit` has no decorator/],
    ['a constructor that needs arguments', Demanding, /Demanding.*constructor threw/],
    [
      'a fault in a nested class',
      classWith(Undecorated, v.ValidateNested()),
      /`value`.*Undecorated.*`limit`/,
    ],
  ])('%s', async (_name, type, message) => {
    for (let attempt = 0; attempt < 2; attempt++) {
      await expect(probe(type)).rejects.toMatchObject({
        name: 'ConfigError',
        message: expect.stringMatching(message),
      });
    }
  });
});

describe('declarations as people write them', () => {
  test.each([
    ['^\\d{3}\\-\\d$', '123-4', '1234'],
    ['^[\\w-.]+\\@[a\\-c\\_]$', 'a-b.c@-', 'a@b'],
    ['^[.-\\d]\\#\\[$', '-#[', '/#['],
  ])('/%s/ becomes a pattern that means the same in Unicode mode', async (source, good, bad) => {
    const tool = await probe(classWith(String, v.Matches(new RegExp(source))));
    const pattern = new RegExp(tool.schema['properties'].value.pattern, 'u');
    expect([pattern.test(good), pattern.test(bad)]).toEqual([true, false]);
    await tool.accept({ value: good });
    await tool.refuse({ value: bad });
  });

  test('an @IsEmpty field may be left out', async () => {
    const tool = await probe(classWith(String, v.IsEmpty()));
    await tool.accept({});
    expect(await tool.refuse({ value: 'x' })).toContain('empty');
  });

  test('a transform to a date or a number does not hide what came', async () => {
    const date = await probe(
      classWith(
        Date,
        Transform(({ value }) => new Date(value)),
      ),
    );
    expect(await date.refuse({ value: '2026-02-31' })).toContain('got "2026-02-31"');
    expect(await date.refuse({ value: 'soon' })).toContain('got "soon"');
    expect((await date.accept({ value: 0 })).value).toEqual(new Date(0));
    const number = await probe(
      classWith(
        Number,
        Transform(({ value }) => Number(value)),
      ),
    );
    expect(await number.refuse({ value: 'many' })).toContain('expected a number, got "many"');
  });
});
