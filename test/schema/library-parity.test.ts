// Random argument classes and inputs go through decotool, and through plainToInstance and validate.
// Each disagreement must be a row of the table in docs/arguments.md.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Exclude, Expose, plainToInstance, Transform, Type } from 'class-transformer';
import * as v from 'class-validator';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plain, probe } from './probe.js';

type Options = v.ValidationOptions;
type Input = Record<string, unknown>;

class Address {
  @v.MinLength(2) city!: string;
}

const isStrict = (owner: Input): boolean => owner['mode'] === 'strict';
const custom = (validate: (value: any) => boolean) => (options: Options) =>
  v.ValidateBy({ name: 'custom', validator: { validate } }, options);

/** For each type: its rules, transforms that keep the type, a default, and values. */
const TYPES = {
  text: {
    type: String,
    rules: {
      string: v.IsString,
      short: (options: Options) => v.MaxLength(3, options),
      lower: v.IsLowercase,
      filled: v.IsNotEmpty,
      listed: (options: Options) => v.IsIn(['ab', 'AB', 'abx'], options),
      custom: custom((value) => typeof value === 'string' && value !== 'AB'),
    },
    changes: [(text: string) => text.toUpperCase(), (text: string) => `${text}x`],
    initial: 'Ab',
    values: ['', 'ab', 'AB', 'abcd'],
  },
  number: {
    type: Number,
    rules: {
      int: v.IsInt,
      min: (options: Options) => v.Min(2, options),
      max: (options: Options) => v.Max(2000, options),
      custom: custom(async (value) => typeof value === 'number' && value !== 3) as never,
    },
    changes: [(number: number) => number * 100, Math.round],
    initial: 5,
    values: [0, 3, 19.49, 25],
  },
  list: {
    type: Array,
    always: () => [v.IsString({ each: true })],
    rules: {
      array: v.IsArray,
      few: (options: Options) => v.ArrayMaxSize(2, options),
      unique: (options: Options) => v.ArrayUnique(options),
      long: (options: Options) => v.MinLength(2, { ...options, each: true }),
    },
    changes: [(list: string[]) => list.concat('ab'), (list: string[]) => list.slice(1)],
    initial: ['cd'],
    values: [[], ['a'], ['ab', 'cd'], ['ab', 'ab', 'cd']],
  },
  nested: {
    type: Address,
    always: () => [v.ValidateNested(), Type(() => Address)],
    rules: { object: v.IsObject },
    changes: [(to: Address) => Object.assign(new Address(), { city: `${to.city}s` })],
    initial: Object.assign(new Address(), { city: 'Kobe' }),
    values: [{ city: 'Nara' }, { city: 'N' }, {}],
  },
};
const WRONG = [true, '7', 7, [1], { a: 1 }];

const PRESENCE = {
  optional: () => v.IsOptional(),
  conditional: () => v.ValidateIf(isStrict),
  defined: () => v.IsDefined(),
};
const VISIBILITY = {
  exposed: () => Expose(),
  renamed: () => Expose({ name: 'other' }),
  grouped: () => Expose({ groups: ['admin'] }),
  excluded: () => Exclude(),
  writeOnly: () => Exclude({ toPlainOnly: true }),
};
const keysOf = <T extends object>(table: T) =>
  fc.constantFrom(...(Object.keys(table) as (keyof T & string)[]));
const maybe = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const classes = keysOf(TYPES).chain((kind) => {
  const layer = fc.record({
    rules: fc.uniqueArray(
      fc.record({
        name: fc.constantFrom(...Object.keys(TYPES[kind].rules)),
        options: fc.constantFrom<Options>({}, {}, { validateIf: isStrict }, { groups: ['a'] }),
      }),
      { maxLength: 2, selector: ({ name }) => name },
    ),
    presence: maybe(keysOf(PRESENCE)),
    visibility: maybe(keysOf(VISIBILITY)),
    transforms: fc.array(
      fc.record({
        change: fc.nat(TYPES[kind].changes.length),
        options: fc.constantFrom<object>({}, {}, { groups: ['a'] }, { toPlainOnly: true }),
      }),
      { maxLength: 2 },
    ),
  });
  return fc.record({
    kind: fc.constant(kind),
    hasDefault: fc.constantFrom(false, false, true),
    layers: fc.array(layer, { minLength: 1, maxLength: 2 }),
  });
});
type Declared = typeof classes extends fc.Arbitrary<infer T> ? T : never;

/** A class with the field `value`, decorated once in each of its layers. */
function classOf({ kind, hasDefault, layers }: Declared): new () => object {
  const { type, rules, changes, initial, ...more } = TYPES[kind];
  class Base {
    @v.IsString() mode!: string;
    value: unknown = hasDefault ? initial : undefined;
  }
  Reflect.defineMetadata('design:type', type, Base.prototype, 'value');
  const fits = (value: unknown) => value instanceof type || (value as object)?.constructor === type;
  return layers.reduce((Parent, layer, depth) => {
    class Layer extends Parent {}
    const decorators = [
      ...layer.transforms.map(({ change, options }) => {
        // The one past the last supplies a default.
        const apply = changes[change] as ((value: unknown) => unknown) | undefined;
        const transform = apply
          ? (value: unknown) => (fits(value) ? apply(value) : value)
          : (value: unknown) => value ?? initial;
        return Transform(({ value }) => transform(value), options);
      }),
      ...layer.rules.map(({ name, options }) =>
        (rules as Record<string, (options: Options) => PropertyDecorator>)[name]!(options),
      ),
      ...(layer.presence ? [PRESENCE[layer.presence]()] : []),
      ...(layer.visibility ? [VISIBILITY[layer.visibility]()] : []),
      ...(depth === 0 ? ('always' in more ? more.always() : [v.Allow()]) : []),
    ];
    Reflect.decorate(decorators as PropertyDecorator[], Layer.prototype, 'value');
    return Layer;
  }, Base);
}

interface Case {
  declared: Declared;
  mode: string;
  /** What was sent for the field. */
  value: unknown;
  /** The instance as plain data, or `undefined` where it was refused. */
  theirs: Input | undefined;
  ours: Input | undefined;
  /** What decotool gives with the field left out. */
  oursWithout: Input | undefined;
  /** decotool's refusal, or its repairs. */
  said: string;
}

const uses = ({ layers }: Declared, ...visibilities: string[]): boolean =>
  layers.some(({ visibility }) => visibilities.includes(visibility!));
const keptDefault = ({ declared, ours }: Case): boolean =>
  declared.hasDefault && isDeepStrictEqual(ours?.['value'], plain(TYPES[declared.kind].initial));

/** The first words of each row of the docs' table that these classes can meet. */
const DIFFERENCES: Record<string, (found: Case) => boolean> = {
  'A key that is not an argument': ({ declared, said }) =>
    /(value|other): unknown key/.test(said) && uses(declared, 'grouped', 'excluded', 'renamed'),
  'Rules on a field that is not an argument': ({ declared, value, ours, theirs }) =>
    uses(declared, 'grouped', 'excluded') &&
    value === undefined &&
    !!ours &&
    (!theirs || uses(declared, 'renamed')),
  'A value of the wrong type': ({ declared, value, said }) =>
    !(TYPES[declared.kind].values as unknown[]).includes(value) &&
    value !== undefined &&
    /read [^n]|expected (a string|a number|an integer|an array|an object|one of)|city: required/.test(
      said,
    ),
  'An enum value in another case': ({ ours, said }) => !!ours && /read "(\w+)" as "\1"/i.test(said),
  'A nested class': ({ declared: { layers }, said }) =>
    layers.some(({ presence }) => presence === 'conditional') && /\.city: /.test(said),
  '`null` for an optional field': ({ value, ours, oursWithout }) =>
    value === null && isDeepStrictEqual(ours, oursWithout),
  'A missing field that no rule refuses': ({ declared: { layers }, mode, value, theirs, ours }) =>
    value === undefined &&
    !ours &&
    theirs?.['value'] === undefined &&
    layers.every(({ rules }) => rules.length === 0) &&
    !['optional', 'defined', mode === 'loose' && 'conditional'].includes(
      layers.findLast(({ presence }) => presence)?.presence ?? '',
    ),
  'A default under `@Expose`': (found) =>
    found.value === undefined && uses(found.declared, 'exposed', 'renamed') && keptDefault(found),
  'A default that breaks a rule': (found) =>
    found.value === undefined && !found.theirs && keptDefault(found),
  'A subclass puts rules on an inherited field': ({ declared: { layers, kind }, ours, theirs }) =>
    !ours &&
    !!theirs &&
    !!layers[1]?.rules.length &&
    (!!layers[0]?.rules.length || kind === 'list'),
  'A subclass puts `@IsDefined`': ({ declared: { layers }, ours, value }) =>
    !ours &&
    value == null &&
    layers[0]?.presence === 'optional' &&
    layers[1]?.presence === 'defined',
};

const layerWith = (presence: keyof typeof PRESENCE): Declared['layers'][number] => ({
  rules: [],
  presence,
  visibility: undefined,
  transforms: [],
});
const madeRequired: Declared = {
  kind: 'text',
  hasDefault: false,
  layers: [layerWith('optional'), layerWith('defined')],
};

test('argument classes mean what they mean to the libraries, but for the table in the docs', async () => {
  const met = new Set<string>();
  const agreed = { accepted: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(classes, async (declared) => {
      const Class = classOf(declared);
      const tool = await probe(Class);
      const key = 'other' in tool.schema['properties'] ? 'other' : 'value';
      for (const mode of ['strict', 'loose']) {
        let oursWithout: Input | undefined;
        for (const value of [undefined, null, ...TYPES[declared.kind].values, ...WRONG]) {
          const input = plain({ mode, [key]: value }) as Input;
          const instance = plainToInstance(Class, structuredClone(input));
          const theirs =
            (await v.validate(instance)).length === 0 ? (plain(instance) as Input) : undefined;
          const result = await tool.send(input);
          const ours = result.success ? (plain(result.received) as Input) : undefined;
          if (value === undefined) oursWithout = ours;
          if (isDeepStrictEqual(ours, theirs)) {
            agreed[ours ? 'accepted' : 'refused']++;
            continue;
          }
          const said = result.success ? String(result.repairs) : result.error.message;
          const found = { declared, mode, value, theirs, ours, oursWithout, said };
          const row = Object.keys(DIFFERENCES).find((name) => DIFFERENCES[name]!(found));
          expect(row, JSON.stringify({ input, theirs, ours, said })).toBeDefined();
          met.add(row!);
        }
      }
    }),
    { seed: 20_261_225, numRuns: 400, examples: [[madeRequired]] },
  );
  expect(Math.min(agreed.accepted, agreed.refused)).toBeGreaterThan(800);
  expect([...met].sort()).toEqual(Object.keys(DIFFERENCES).sort());
  const docs = readFileSync(new URL('../../docs/arguments.md', import.meta.url), 'utf8');
  for (const row of met) expect(docs).toContain(`| ${row}`);
});
