import { isRecord, type JsonSchema } from '../../core/types.js';

const HOLDS_SCHEMAS = new Set([
  'additionalItems',
  'additionalProperties',
  'allOf',
  'anyOf',
  'contains',
  'contentSchema',
  'else',
  'if',
  'items',
  'not',
  'oneOf',
  'prefixItems',
  'propertyNames',
  'then',
  'unevaluatedItems',
  'unevaluatedProperties',
]);

const HOLDS_NAMED_SCHEMAS = new Set([
  '$defs',
  'definitions',
  'dependencies',
  'dependentSchemas',
  'patternProperties',
  'properties',
]);

/** Keywords that describe a value without constraining it. */
export const ANNOTATIONS: ReadonlySet<string> = new Set([
  '$comment',
  'default',
  'deprecated',
  'description',
  'examples',
  'readOnly',
  'title',
  'writeOnly',
]);

/**
 * A copy of a schema with each direct subschema replaced. Data that merely looks like a schema (a
 * default, an enum's values, a property named `pattern`) is left alone.
 */
export function mapSubschemas(schema: JsonSchema, map: (child: JsonSchema) => unknown): JsonSchema {
  const one = (child: unknown): unknown => (isRecord(child) ? map(child) : child);
  return mapValues(schema, (value, keyword) => {
    if (HOLDS_SCHEMAS.has(keyword)) return Array.isArray(value) ? value.map(one) : one(value);
    return HOLDS_NAMED_SCHEMAS.has(keyword) && isRecord(value) ? mapValues(value, one) : value;
  });
}

/** A schema and every schema inside it. References aren't followed. */
export function allSchemas(schema: JsonSchema, found: JsonSchema[] = []): JsonSchema[] {
  found.push(schema);
  mapSubschemas(schema, (child) => allSchemas(child, found));
  return found;
}

export function mapValues<T>(
  record: Record<string, unknown>,
  map: (value: unknown, key: string) => T,
): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function without(schema: JsonSchema, keywords: readonly string[]): JsonSchema {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => !keywords.includes(key)));
}

export function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isRecord(schema.properties) ? schema.properties : {};
}

/** A keyword's value as a list, whether it holds none, one or several. */
export function listOf(value: unknown): unknown[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}
