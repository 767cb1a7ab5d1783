import type { JsonSchema } from '../../core/types.js';
import { type Bound, BOUNDS, lenientRegExp, patternCheck, UNIQUE_ITEMS } from '../plan/checks.js';
import { formatCheck } from '../plan/formats.js';
import type { Check } from '../plan/plan.js';

export const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'] as const;
export type TypeName = (typeof TYPES)[number];

type Fail = (keyword: string, problem: string) => never;

const NUMERIC: Bound[] = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
];
const BOUNDS_BY_TYPE: Partial<Record<TypeName, Bound[]>> = {
  string: ['minLength', 'maxLength'],
  number: NUMERIC,
  integer: NUMERIC,
  array: ['minItems', 'maxItems'],
  object: ['minProperties', 'maxProperties'],
};
const OTHERS_BY_TYPE: Partial<Record<TypeName, string[]>> = {
  string: ['pattern', 'format'],
  array: ['items', 'prefixItems', 'uniqueItems'],
  object: ['properties', 'required', 'additionalProperties', 'patternProperties'],
};

export function saysSomethingOf(schema: JsonSchema, type: TypeName): boolean {
  const keywords = [...(BOUNDS_BY_TYPE[type] ?? []), ...(OTHERS_BY_TYPE[type] ?? [])];
  return keywords.some((keyword) => keyword in schema);
}

/** The checks that a schema's keywords put on a value of one type. */
export function checksOf(schema: JsonSchema, type: TypeName, fail: Fail): Check[] {
  const checks: Check[] = [];
  const { format, pattern } = schema;
  const formatted =
    typeof format === 'string' && ['string', 'number', 'integer'].includes(type)
      ? formatCheck(format, type === 'string' ? 'string' : 'number')
      : undefined;
  if (formatted) checks.push(formatted);
  for (const keyword of BOUNDS_BY_TYPE[type] ?? []) {
    const bound = schema[keyword];
    // An integer is always within these, and Zod writes them on every one.
    if (type === 'integer' && isImplied(keyword, bound)) continue;
    if (typeof bound === 'number') checks.push(BOUNDS[keyword](bound));
    else if (bound != null) fail(keyword, 'must be a number');
  }
  if (type === 'string' && pattern != null) {
    const check = patternCheck(compilePattern(pattern, 'pattern', fail));
    // A format's name says more than the long pattern that spells it out.
    const spellsFormat = formatted && check.expected.length > 80;
    checks.push(spellsFormat ? { ...check, expected: formatted.expected } : check);
  }
  if (type === 'array' && schema['uniqueItems'] === true) checks.push(UNIQUE_ITEMS);
  return checks;
}

function isImplied(keyword: Bound, bound: unknown): boolean {
  return (
    (keyword === 'minimum' && bound === Number.MIN_SAFE_INTEGER) ||
    (keyword === 'maximum' && bound === Number.MAX_SAFE_INTEGER)
  );
}

export function compilePattern(source: unknown, keyword: string, fail: Fail): RegExp {
  try {
    if (typeof source === 'string') return lenientRegExp(source);
  } catch {
    // Reported below, with its place.
  }
  return fail(
    keyword,
    `has ${JSON.stringify(source)}, which isn't a JavaScript regular expression`,
  );
}
