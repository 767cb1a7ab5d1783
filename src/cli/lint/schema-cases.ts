import { isRecord, type JsonSchema } from '../../core/types.js';
import { mergeAllOf } from '../../schema/dialects/merge-all-of.js';
import { resolveReference } from '../../schema/dialects/references.js';
import { listOf, without } from '../../schema/dialects/subschemas.js';
import { jsonTypeOf } from '../../schema/plan/plan.js';

/** One way to satisfy a schema: a single type, and either a list of values or rules. */
export interface Case {
  type: string;
  schema: JsonSchema;
  values: unknown[] | undefined;
}

const EVERY_TYPE = ['string', 'number', 'boolean', 'object', 'array', 'null'];
const EVERY_VALUE: Record<string, unknown[]> = { boolean: [true, false], null: [null] };

/** Splits a schema into its cases, so that two spellings of one type compare as equal. */
export function casesOf(source: unknown, root: JsonSchema, followed: string[] = []): Case[] {
  if (source === false) return [];
  const schema = mergeAllOf(isRecord(source) ? source : {});
  const combined = (keyword: string, part: unknown, seen = followed): Case[] =>
    part === false ? [] : casesOf({ allOf: [part, without(schema, [keyword])] }, root, seen);

  const { $ref } = schema;
  if (typeof $ref === 'string') {
    return followed.includes($ref)
      ? []
      : combined('$ref', resolveReference($ref, root), [...followed, $ref]);
  }
  const union = ['anyOf', 'oneOf'].find((keyword) => keyword in schema);
  if (union) return listOf(schema[union]).flatMap((branch) => combined(union, branch));

  const listed = 'const' in schema ? [schema.const] : schema.enum;
  return listOf(schema.type ?? EVERY_TYPE)
    .map(String)
    .map((type) => {
      const values = Array.isArray(listed)
        ? listed.filter((value) => isOfType(value, type))
        : EVERY_VALUE[type];
      return { type, schema, values };
    })
    .filter(({ values }) => values?.length !== 0);
}

export function isOfType(value: unknown, type: string): boolean {
  if (type === 'integer') return Number.isInteger(value);
  return type === jsonTypeOf(value);
}
