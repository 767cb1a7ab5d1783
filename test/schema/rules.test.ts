import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import * as v from 'class-validator';
import { expect, test } from 'vitest';
import { classWith, probe } from './probe.js';

enum Priority {
  Low = 1,
  High = 2,
}

const ajv = addFormats.default(new Ajv2020({ strict: false }));
const UUID = '3f2b8c1e-5d4a-4b6f-9c7e-1a2b3c4d5e6f';

/** The rule, the field's type, the schema, a value that passes and one that doesn't. */
const EXPRESSED: [string, PropertyDecorator[], unknown, object, unknown, unknown][] = [
  ['IsString', [v.IsString()], Object, { type: 'string' }, '', true],
  ['IsInt', [v.IsInt()], Number, { type: 'integer' }, -3, 1.5],
  ['IsNumber', [v.IsNumber()], Object, { type: 'number' }, 1.5, 'x'],
  ['IsBoolean', [v.IsBoolean()], Object, { type: 'boolean' }, false, 0],
  [
    'IsObject',
    [v.IsObject()],
    Object,
    { type: 'object', additionalProperties: true },
    { a: 1 },
    [],
  ],
  ['IsNotEmptyObject', [v.IsNotEmptyObject()], Object, { minProperties: 1 }, { a: 1 }, {}],
  [
    'IsEnum, numeric',
    [v.IsEnum(Priority)],
    Number,
    { type: 'integer', enum: [1, 2], description: '1 is Low, 2 is High.' },
    2,
    'High',
  ],
  ['IsIn', [v.IsIn(['a', 'b'])], String, { type: 'string', enum: ['a', 'b'] }, 'a', 'c'],
  ['IsNotIn', [v.IsNotIn(['a'])], String, { not: { enum: ['a'] } }, 'b', 'a'],
  ['Equals', [v.Equals(true)], Boolean, { type: 'boolean', enum: [true] }, true, false],
  ['NotEquals', [v.NotEquals(0)], Number, { not: { enum: [0] } }, 1, 0],
  ['IsNotEmpty', [v.IsNotEmpty()], String, { minLength: 1 }, ' ', ''],
  [
    'Min and Max',
    [v.Min(1), v.Max(3), v.Min(2)],
    Object,
    { type: 'number', minimum: 2, maximum: 3 },
    2,
    1,
  ],
  ['IsPositive', [v.IsPositive()], Number, { exclusiveMinimum: 0 }, 0.1, 0],
  ['IsNegative', [v.IsNegative()], Number, { exclusiveMaximum: 0 }, -1, 0],
  ['IsDivisibleBy', [v.IsDivisibleBy(5)], Number, { multipleOf: 5 }, 10, 11],
  ['IsLatitude', [v.IsLatitude()], Number, { minimum: -90, maximum: 90 }, 90, 91],
  ['IsLongitude', [v.IsLongitude()], Number, { minimum: -180, maximum: 180 }, 91, 181],
  ['Length', [v.Length(2, 2)], String, { minLength: 2, maxLength: 2 }, '😀😀', '😀'],
  ['MaxLength', [v.MaxLength(1)], String, { maxLength: 1 }, '😀', 'ab'],
  ['Matches', [v.Matches(/^a+$/g)], String, { pattern: '^a+$' }, 'aa', 'b'],
  ['Contains', [v.Contains('a.b')], String, { pattern: 'a\\.b' }, 'xa.b', 'axb'],
  ['IsEmail', [v.IsEmail()], Object, { type: 'string', format: 'email' }, 'a@example.com', 'a'],
  ['IsUUID', [v.IsUUID()], String, { format: 'uuid' }, UUID, 'a'],
  ['IsIP', [v.IsIP(4)], String, { format: 'ipv4' }, '192.0.2.1', '192.0.2'],
  [
    'IsUrl',
    [v.IsUrl({ require_protocol: true })],
    String,
    { format: 'uri' },
    'https://example.com',
    'example.com',
  ],
  [
    'IsRFC3339',
    [v.IsRFC3339()],
    String,
    { format: 'date-time' },
    '2026-02-28T00:00:00Z',
    '2026-02-30T00:00:00Z',
  ],
  [
    'IsDateString with a pattern',
    [v.IsDateString(), v.Matches(/^\d{4}-\d\d-\d\d$/)],
    String,
    { format: 'date' },
    '2026-02-28',
    '2026-02-30',
  ],
  ['IsAlpha', [v.IsAlpha()], String, { pattern: '^[A-Za-z]+$' }, 'aB', 'a1'],
  ['IsNumberString', [v.IsNumberString()], String, { type: 'string' }, '-1.5', '1,5'],
  ['IsMilitaryTime', [v.IsMilitaryTime()], String, { type: 'string' }, '23:59', '24:00'],
  [
    'ArrayMinSize',
    [v.IsInt({ each: true }), v.ArrayMinSize(2)],
    Array,
    { minItems: 2 },
    [1, 2],
    [1],
  ],
  [
    'ArrayMaxSize',
    [v.IsInt({ each: true }), v.ArrayMaxSize(1)],
    Array,
    { maxItems: 1 },
    [1],
    [1, 2],
  ],
  ['ArrayNotEmpty', [v.IsInt({ each: true }), v.ArrayNotEmpty()], Array, { minItems: 1 }, [1], []],
  [
    'ArrayUnique',
    [v.IsInt({ each: true }), v.ArrayUnique()],
    Array,
    { uniqueItems: true },
    [1, 2],
    [1, 1],
  ],
  [
    'each',
    [v.Min(1, { each: true })],
    Object,
    { type: 'array', items: { type: 'number', minimum: 1 } },
    [1],
    1,
  ],
];

test.each(EXPRESSED)(
  '%s is in the schema, and Ajv agrees with it',
  async (_name, rules, type, keywords, good, bad) => {
    const tool = await probe(classWith(type, ...rules));
    expect(tool.schema['properties'].value).toMatchObject(keywords);
    for (let call = 0; call < 2; call++)
      expect((await tool.accept({ value: good })).value).toEqual(good);
    expect(await tool.refuse({ value: bad })).toContain('value');
    expect([good, bad].map((value) => ajv.validate(tool.schema, { value }))).toEqual([true, false]);
  },
);

const STATED: [string, PropertyDecorator[], unknown, string, unknown, unknown][] = [
  ['a pattern with flags', [v.Matches(/^a$/i)], String, '/^a$/i', 'A', 'b'],
  ['a pattern with modifiers', [v.Matches('^a$', 'i')], String, '/^a$/i', 'A', 'b'],
  ['a second pattern', [v.Matches(/a/), v.Matches(/b/)], String, '/b/', 'ab', 'a'],
  [
    'maxDecimalPlaces',
    [v.IsNumber({ maxDecimalPlaces: 2 })],
    Number,
    '2 decimal places',
    19.99,
    1e-7,
  ],
  ['IsDateString', [v.IsDateString()], String, 'YYYY-MM-DD', '2028-02-29', '2026-02-29'],
  [
    'IsISO8601',
    [v.IsISO8601()],
    String,
    'YYYY-MM-DD',
    '2026-01-31T10:00:00Z',
    '2026-04-31T10:00:00Z',
  ],
  [
    'MinDate',
    [v.MinDate(new Date('2026-01-01'))],
    Date,
    '2026-01-01',
    '2026-01-01T00:00:00Z',
    '2025-12-31T23:59:59Z',
  ],
  [
    'MaxDate',
    [v.MaxDate(() => new Date())],
    Date,
    'no later than',
    '2000-01-01T00:00:00Z',
    '2999-01-01T00:00:00Z',
  ],
  ['IsUrl', [v.IsUrl()], String, 'a URL', 'example.com', 'not a url'],
  ['IsCreditCard', [v.IsCreditCard()], String, 'a credit card', '4111111111111111', '4111'],
  ['IsPostalCode', [v.IsPostalCode('JP')], String, '"JP"', '650-0001', '12345'],
  ['IsAlpha with a locale', [v.IsAlpha('de-DE')], String, 'de-DE', 'größe', '1'],
  ['IsByteLength', [v.IsByteLength(1, 3)], String, '1 to 3 bytes', '語', '語a'],
  ['NotContains', [v.NotContains('x')], String, 'without "x"', 'a', 'ax'],
  [
    'ArrayContains',
    [v.IsInt({ each: true }), v.ArrayContains([1])],
    Array,
    'all of 1',
    [2, 1],
    [2],
  ],
  [
    'ArrayNotContains',
    [v.IsInt({ each: true }), v.ArrayNotContains([1])],
    Array,
    'none of 1',
    [2],
    [1],
  ],
  [
    'ArrayUnique on objects',
    [v.IsObject({ each: true }), v.ArrayUnique()],
    Array,
    'no repeated',
    [{ a: 1 }, { a: 2 }],
    [{ a: 1 }, { a: 1 }],
  ],
  [
    'ArrayUnique with an identifier',
    [v.IsObject({ each: true }), v.ArrayUnique((item: { id: number }) => item.id)],
    Array,
    'no repeated',
    [{ id: 1 }, { id: 2 }],
    [{ id: 1, a: 1 }, { id: 1 }],
  ],
];

test.each(STATED)(
  '%s is enforced, and stated in the description',
  async (_name, rules, type, words, good, bad) => {
    const tool = await probe(classWith(type, ...rules));
    expect(tool.schema['properties'].value.description).toContain(words);
    await tool.accept({ value: good });
    expect(await tool.refuse({ value: bad })).toContain(words);
  },
);

const NOT_ON_TEXT =
  /^Is(Optional|Defined|Enum|In|NotIn|Int|Number|Boolean|Date|Array|Object|NotEmptyObject|Instance|Positive|Negative|DivisibleBy|String|Empty|NotEmpty|Latitude|Longitude)$/;
const ARGUMENTS: Record<string, unknown[]> = {
  IsByteLength: [1, 4],
  IsHash: ['md5'],
  IsPassportNumber: ['US'],
  IsPostalCode: ['US'],
  IsIdentityCard: ['ES'],
};
const SAMPLES = [
  '',
  'abc',
  'ABC',
  '12',
  '12345',
  '1.5',
  'true',
  '#fff',
  '日本',
  'ａa',
  'JP',
  'USD',
  '1.2.3',
  '09:30',
  '0930',
  'a@example.com',
  UUID,
];

test.each(Object.keys(v).filter((name) => /^Is[A-Z]/.test(name) && !NOT_ON_TEXT.test(name)))(
  '@%s makes a field text, tells the model what it wants, and decides as class-validator does',
  async (name) => {
    const decorator = Reflect.get(v, name) as (...args: unknown[]) => PropertyDecorator;
    const Single = classWith(Object, decorator(...(ARGUMENTS[name] ?? [])));
    const tool = await probe(Single);
    const { type, description, format, pattern } = tool.schema['properties'].value;
    expect(type).toBe('string');
    expect(description ?? format ?? pattern).not.toMatch(/\$(property|constraint)|undefined|must/);
    for (const value of SAMPLES) {
      const passes = v.validateSync(Object.assign(new Single(), { value })).length === 0;
      expect((await tool.send({ value })).success, value).toBe(passes);
      if (pattern) expect(ajv.validate(tool.schema, { value }), value).toBe(passes);
    }
  },
);
