import { isRecord, type JsonSchema } from '../../core/types.js';
import { listOf, without } from './subschemas.js';

/** Whether a schema in strict form accepts `null`. */
export function acceptsNull(schema: JsonSchema): boolean {
  if ('anyOf' in schema) return listOf(schema.anyOf).filter(isRecord).some(acceptsNull);
  return listOf(schema.type).includes('null');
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
