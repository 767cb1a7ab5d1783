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

/** `name` is the child's key, under a keyword such as `properties`. */
type Rewrite = (child: JsonSchema, keyword: string, name?: string) => unknown;

/**
 * A schema with each direct subschema replaced, or the same object if none changed. Data that
 * merely looks like a schema (a default, an enum's values, a property named `pattern`) is left alone.
 */
export function mapSubschemas(schema: JsonSchema, map: Rewrite): JsonSchema {
  let result = schema;
  for (const keyword in schema) {
    const value = schema[keyword];
    if (typeof value !== 'object') continue;
    const named = HOLDS_NAMED_SCHEMAS.has(keyword);
    if (!named && !HOLDS_SCHEMAS.has(keyword)) continue;
    const mapped = named ? mapNamed(value, map, keyword) : mapHeld(value, map, keyword);
    if (mapped === value) continue;
    if (result === schema) result = { ...schema };
    result[keyword] = mapped;
  }
  return result;
}

function mapHeld(value: unknown, map: Rewrite, keyword: string, name?: string): unknown {
  if (!Array.isArray(value)) return isRecord(value) ? map(value, keyword, name) : value;
  const mapped = value.map((child: unknown) => mapHeld(child, map, keyword, name));
  return mapped.some((child, index) => child !== value[index]) ? mapped : value;
}

function mapNamed(value: unknown, map: Rewrite, keyword: string): unknown {
  if (!isRecord(value)) return value;
  let result = value;
  for (const name in value) {
    const mapped = mapHeld(value[name], map, keyword, name);
    if (mapped === value[name]) continue;
    if (result === value) result = { ...value };
    result[name] = mapped;
  }
  return result;
}

/** Whether a test holds for a schema or for one inside it. It copies nothing. */
export function someSchema(schema: unknown, test: (each: JsonSchema) => boolean): boolean {
  if (Array.isArray(schema)) return schema.some((child) => someSchema(child, test));
  if (!isRecord(schema)) return false;
  if (test(schema)) return true;
  for (const keyword in schema) {
    const value = schema[keyword];
    if (typeof value !== 'object') continue;
    const held = HOLDS_NAMED_SCHEMAS.has(keyword)
      ? Object.values(value ?? {})
      : HOLDS_SCHEMAS.has(keyword) && value;
    if (someSchema(held, test)) return true;
  }
  return false;
}

/** A schema and every schema inside it. References aren't followed. */
export function allSchemas(schema: JsonSchema): JsonSchema[] {
  const found: JsonSchema[] = [];
  const visit = (each: JsonSchema): JsonSchema => {
    found.push(each);
    return mapSubschemas(each, visit);
  };
  visit(schema);
  return found;
}

export function mapValues<T>(
  record: Record<string, unknown>,
  map: (value: unknown, key: string) => T,
): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function without(schema: JsonSchema, keywords: readonly string[]): JsonSchema {
  if (!keywords.some((keyword) => keyword in schema)) return schema;
  return Object.fromEntries(Object.entries(schema).filter(([key]) => !keywords.includes(key)));
}

export function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isRecord(schema.properties) ? schema.properties : {};
}

export function definitionsOf({ $defs }: JsonSchema): Record<string, unknown> {
  return isRecord($defs) ? $defs : {};
}

/** A keyword's value as a list, whether it holds none, one or several. */
export function listOf(value: unknown): unknown[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}
