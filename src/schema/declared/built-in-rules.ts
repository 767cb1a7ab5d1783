import { type Bound, BOUNDS, patternCheck } from '../plan/checks.js';
import { listed } from '../plan/expectation.js';
import { namesNoDay } from '../plan/formats.js';
import { isScalar, type Scalar } from '../plan/plan.js';
import type { Constraint, Meaning, Rule, RuleType } from './meaning.js';
import { portablePattern } from './portable-pattern.js';
import { uniqueItems } from './unique-items.js';

const is = (type: RuleType): Meaning => ({ type, declares: true });

const bound = (keyword: Bound, n: number): Constraint => ({
  ...BOUNDS[keyword](n),
  keywords: Number.isFinite(n) ? { [keyword]: n } : {},
});

const on = (type: RuleType | undefined, ...constraints: Constraint[]): Meaning => ({
  type,
  constraints: () => constraints,
});

const bounded =
  (type: RuleType, keyword: Bound) =>
  ({ args: [n] }: Rule): Meaning | undefined =>
    typeof n === 'number' ? on(type, bound(keyword, n)) : undefined;

/** class-validator's rules by their recorded names. Those on text alone are in string-rules.ts. */
export const BUILT_IN_RULES: Record<string, (rule: Rule) => Meaning | undefined> = {
  isString: () => is('string'),
  isInt: () => is('integer'),
  isBoolean: () => is('boolean'),
  isDate: () => is('date'),
  isArray: () => is('array'),
  isObject: () => is('object'),
  isNumber: ({ args: [options] }) => {
    const places = (options as { maxDecimalPlaces?: number } | undefined)?.maxDecimalPlaces;
    if (places === undefined) return is('number');
    if (places === 0) return is('integer');
    const test = (value: number): boolean => decimalPlaces(value) <= places;
    const expected = `a number with at most ${places} decimal places`;
    return { ...on('number', { test, expected }), declares: true };
  },
  isEnum: ({ args: [entity] }) => enumMeaning(entity as object),
  isIn: ({ args: [values], passes }) => oneOf(values, passes),
  equals: ({ args: [value], passes }) => oneOf([value], passes),
  isNotIn: ({ args: [values], passes }) => noneOf(values, passes),
  notEquals: ({ args: [value], passes }) => noneOf([value], passes),
  isDefined: () => ({
    constraints: ({ kind }) =>
      kind === 'any' ? [{ test: (value) => value !== null, expected: 'not null' }] : [],
  }),
  isEmpty: ({ passes }) => on(undefined, { test: passes, expected: 'empty' }),
  isNotEmpty: () => ({
    constraints: (plan) => {
      if (plan.kind === 'string') return [bound('minLength', 1)];
      const mayBeEmpty = plan.kind === 'any' || (plan.kind === 'enum' && plan.values.includes(''));
      return mayBeEmpty
        ? [{ test: (value) => value !== '' && value !== null, expected: 'not empty' }]
        : [];
    },
  }),

  min: bounded('number', 'minimum'),
  max: bounded('number', 'maximum'),
  isDivisibleBy: bounded('number', 'multipleOf'),
  isPositive: () => on('number', bound('exclusiveMinimum', 0)),
  isNegative: () => on('number', bound('exclusiveMaximum', 0)),
  isLatitude: ({ passes }) => degrees('a latitude', 90, passes),
  isLongitude: ({ passes }) => degrees('a longitude', 180, passes),

  minDate: ({ args: [limit], passes }) =>
    on('date', { test: passes, expected: `no earlier than ${dateText(limit)}` }),
  maxDate: ({ args: [limit], passes }) =>
    on('date', { test: passes, expected: `no later than ${dateText(limit)}` }),

  minLength: bounded('string', 'minLength'),
  maxLength: bounded('string', 'maxLength'),
  isLength: ({ args: [min, max] }) =>
    on(
      'string',
      ...(typeof min === 'number' && min > 0 ? [bound('minLength', min)] : []),
      ...(typeof max === 'number' ? [bound('maxLength', max)] : []),
    ),
  matches: ({ args }) => (args.length === 2 ? on('string', matching(args[0], args[1])) : undefined),
  contains: ({ args: [seed], passes }) =>
    on('string', {
      test: passes,
      expected: `text containing ${listed([seed])}`,
      keywords: { pattern: String(seed).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') },
    }),
  notContains: ({ args: [seed], passes }) =>
    on('string', { test: passes, expected: `text without ${listed([seed])}` }),
  isDateString: isoDate,
  isIso8601: isoDate,
  isRFC3339: ({ passes }) =>
    on('string', {
      test: (value: string) => passes(value) && !namesNoDay(value),
      expected: 'a real date-time as YYYY-MM-DDThh:mm:ssZ, or with an offset',
      keywords: { format: 'date-time' },
    }),

  arrayMinSize: bounded('array', 'minItems'),
  arrayMaxSize: bounded('array', 'maxItems'),
  arrayNotEmpty: () => on('array', bound('minItems', 1)),
  arrayContains: ({ args: [values], passes }) =>
    on('array', { test: passes, expected: `a list with all of ${listed(values as unknown[])}` }),
  arrayNotContains: ({ args: [values], passes }) =>
    on('array', { test: passes, expected: `a list with none of ${listed(values as unknown[])}` }),
  arrayUnique: ({ passes }) => ({
    type: 'array',
    constraints: (plan) => [uniqueItems(plan, passes)],
  }),

  isNotEmptyObject: ({ passes }) => ({
    type: 'object',
    constraints: (plan) => [
      {
        // An instance has a key for each field, given or not.
        test: (value: object) =>
          passes(value) && Object.values(value).some((one) => one !== undefined),
        expected: 'an object with at least one key',
        keywords: plan.kind === 'object' ? { minProperties: 1 } : undefined,
      },
    ],
  }),
  isInstance: () => ({}),
};

/** Without the reverse entries of a numeric enum, which class-validator lets through. */
export function enumMeaning(entity: object): Meaning {
  if (Array.isArray(entity)) return { values: entity.filter(isScalar) };
  const members = Object.entries(entity).filter(
    ([key, value]) =>
      isScalar(value) && !(typeof value === 'string' && Reflect.get(entity, value) === Number(key)),
  ) as [string, Scalar][];
  const numeric = members.filter(([, value]) => typeof value === 'number');
  const names = numeric.map(([key, value]) => `${value} is ${key}`).join(', ');
  return {
    values: [...new Set(members.map(([, value]) => value))],
    remark: names ? `${names}.` : undefined,
  };
}

function oneOf(values: unknown, test: Rule['passes']): Meaning | undefined {
  if (!Array.isArray(values)) return undefined;
  const given = values.filter((value) => value !== undefined);
  return given.every(isScalar)
    ? { values: [...new Set(given)] }
    : on(undefined, { test, expected: `one of ${listed(given)}` });
}

function noneOf(values: unknown, test: Rule['passes']): Meaning | undefined {
  if (!Array.isArray(values)) return undefined;
  const given = values.filter(isScalar);
  const keywords = given.length > 0 ? { not: { enum: given } } : {};
  return on(undefined, { test, expected: `anything but ${listed(values)}`, keywords });
}

/** Latitudes and longitudes may be numbers or text. */
function degrees(expected: string, limit: number, test: Rule['passes']): Meaning {
  return {
    constraints: (plan) =>
      plan.kind === 'number' || plan.kind === 'integer'
        ? [bound('minimum', -limit), bound('maximum', limit)]
        : [{ test, expected }],
  };
}

function matching(source: unknown, flags: unknown): Constraint {
  const pattern = source instanceof RegExp ? source : new RegExp(String(source), flags as string);
  const { test, expected } = patternCheck(pattern);
  const portable = portablePattern(pattern);
  return { test, expected, keywords: portable === undefined ? undefined : { pattern: portable } };
}

/** The field's other rules, such as a pattern, may leave only one of the two forms. */
function isoDate({ passes }: Rule): Meaning {
  const test = (value: string): boolean => passes(value) && !namesNoDay(value);
  return {
    type: 'string',
    constraints: (plan) => {
      const [day, time] = ['2026-01-31', '2026-01-31T09:30:00Z'].map(
        (sample) => plan.checks?.every((check) => check.test(sample as never)) ?? true,
      );
      if (day && !time)
        return [{ test, expected: 'a real date as YYYY-MM-DD', keywords: { format: 'date' } }];
      return [
        {
          test,
          expected: `a real ISO 8601 ${time && !day ? 'date-time' : 'date (YYYY-MM-DD) or date-time'}`,
        },
      ];
    },
  };
}

function decimalPlaces(value: number): number {
  const [digits = '', exponent = '0'] = String(value).split('e');
  return Math.max(0, (digits.split('.')[1]?.length ?? 0) - Number(exponent));
}

function dateText(limit: unknown): string {
  return limit instanceof Date ? limit.toJSON() : 'a limit set at the time of the call';
}
