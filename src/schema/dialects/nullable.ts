import { isRecord, type JsonSchema } from '../../core/types.js';
import { resolveReference } from './references.js';
import { listOf, without } from './subschemas.js';

/** Whether a schema in strict form accepts `null`. Its references point into `root`, which may not be. */
export function acceptsNull(
  schema: unknown,
  root: JsonSchema,
  seen: Set<unknown> = new Set(),
): boolean {
  if (!isRecord(schema) || seen.has(schema)) return false;
  seen.add(schema);
  const { $ref, anyOf = schema.oneOf } = schema;
  const others = typeof $ref === 'string' ? [resolveReference($ref, root)] : listOf(anyOf);
  if (others.length > 0) return others.some((other) => acceptsNull(other, root, seen));
  return (
    listOf(schema.type).includes('null') || (!schema.type && listOf(schema.enum).includes(null))
  );
}

/** Widens a schema in strict form to accept `null`. */
export function orNull(schema: JsonSchema): JsonSchema {
  if ('anyOf' in schema) return { ...schema, anyOf: [...listOf(schema.anyOf), { type: 'null' }] };
  if ('$ref' in schema) return { anyOf: [schema, { type: 'null' }] };
  const widened: JsonSchema = { ...without(schema, ['const']) };
  widened.type = [...listOf(schema.type), 'null'];
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values)) widened.enum = [...values, null];
  return widened;
}
