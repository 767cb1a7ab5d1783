import { isDeepStrictEqual } from 'node:util';
import { clip } from '../../core/text.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { ANNOTATIONS, mapSubschemas, without } from '../../schema/dialects/subschemas.js';
import { isOfType, type Case } from './schema-cases.js';

const SIZED: Record<string, string> = { string: 'Length', array: 'Items', object: 'Properties' };

/** Rules whose reach can't be compared, so that any new or changed one counts as tighter. */
const OPAQUE: Record<string, string[]> = {
  any: ['allOf', 'not', 'if', 'then', 'else'],
  string: ['pattern', 'format'],
  array: ['uniqueItems', 'contains', 'minContains', 'maxContains', 'unevaluatedItems'],
  object: [
    'dependencies',
    'dependentRequired',
    'dependentSchemas',
    'patternProperties',
    'propertyNames',
    'unevaluatedProperties',
  ],
};

/** The keywords of `next` that refuse something that `old` took. What it holds is not looked at. */
export function tighterRules(old: Case, next: Case): string[] {
  const opaque = [...OPAQUE.any!, ...(OPAQUE[old.type] ?? [])].filter(
    (keyword) =>
      keyword in next.schema &&
      !(keyword === 'uniqueItems' && next.schema[keyword] === false) &&
      !isDeepStrictEqual(rulesOnly(old.schema)[keyword], rulesOnly(next.schema)[keyword]),
  );
  const isNumeric = old.type === 'number' || old.type === 'integer';
  const bounds = isNumeric ? tighterNumbers(old, next.schema) : tighterSizes(old, next.schema);
  return [...bounds, ...opaque];
}

/** Whether a case takes one listed value, going by its type, values, bounds and pattern. */
export function takesValue(next: Case, value: unknown, old: Case): boolean {
  if (!isOfType(value, next.type)) return false;
  if (next.values && !next.values.some((each) => isDeepStrictEqual(each, value))) return false;
  const exact: JsonSchema = { ...old.schema };
  if (typeof value === 'number') {
    Object.assign(exact, { minimum: value, maximum: value, multipleOf: value });
  } else if (typeof value === 'string') {
    const { length } = Array.from(value);
    const { pattern } = next.schema;
    Object.assign(exact, { minLength: length, maxLength: length });
    if (typeof pattern === 'string' && new RegExp(pattern, 'u').test(value))
      exact.pattern = pattern;
  }
  return tighterRules({ ...old, schema: exact }, next).length === 0;
}

export function show(value: unknown): string {
  return clip(JSON.stringify(value), 80);
}

function tighterSizes({ type, schema }: Case, next: JsonSchema): string[] {
  if (!SIZED[type]) return [];
  const [min, max] = [`min${SIZED[type]}`, `max${SIZED[type]}`];
  return [
    ...(Number(next[min] ?? 0) > Number(schema[min] ?? 0) ? [min] : []),
    ...(Number(next[max] ?? Infinity) < Number(schema[max] ?? Infinity) ? [max] : []),
  ];
}

function tighterNumbers({ type, schema }: Case, next: JsonSchema): string[] {
  const isWhole = type === 'integer';
  const tighter = (closed: string, open: string, sign: number): string[] => {
    // With the sign, an upper bound reads as a lower one.
    const at = (of: JsonSchema, keyword: string): number =>
      typeof of[keyword] === 'number' ? sign * of[keyword] : -Infinity;
    const from = isWhole
      ? Math.max(Math.ceil(at(schema, closed)), Math.floor(at(schema, open)) + 1)
      : Math.max(at(schema, closed), at(schema, open));
    const takesFrom = Number.isFinite(from) && (isWhole || at(schema, open) < from);
    return [
      ...(at(next, closed) > from ? [closed] : []),
      ...(at(next, open) > from || (at(next, open) === from && takesFrom) ? [open] : []),
    ];
  };

  const steps = Number(schema.multipleOf ?? (isWhole ? 1 : NaN)) / Number(next.multipleOf);
  const keepsStep = !('multipleOf' in next) || Math.abs(steps - Math.round(steps)) < 1e-9;
  return [
    ...tighter('minimum', 'exclusiveMinimum', 1),
    ...tighter('maximum', 'exclusiveMaximum', -1),
    ...(keepsStep ? [] : ['multipleOf']),
  ];
}

function rulesOnly(schema: unknown): JsonSchema {
  return isRecord(schema) ? mapSubschemas(without(schema, [...ANNOTATIONS]), rulesOnly) : {};
}
