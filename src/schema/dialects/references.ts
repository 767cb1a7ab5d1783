import { unescape } from 'node:querystring';
import { isRecord, type Json, type JsonSchema } from '../../core/types.js';
import { allSchemas, mapSubschemas, without } from './subschemas.js';

/** What a `$ref` names inside `base`, by a JSON pointer or an anchor. Anything else is `undefined`. */
export function resolveReference(reference: string, base: JsonSchema): unknown {
  const [id, fragment = ''] = reference.split('#');
  if (id !== '' && id !== base.$id) return undefined;
  if (fragment !== '' && !fragment.startsWith('/')) {
    return allSchemas(base).find((schema) => schema.$anchor === fragment);
  }
  return pointerKeys(unescape(fragment)).reduce(ownValue, base);
}

/** The keys that a JSON pointer steps through. */
export function pointerKeys(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function ownValue(holder: unknown, key: string | number): unknown {
  const holds = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);
  return holds ? Reflect.get(holder, key) : undefined;
}

/** A schema and all that it holds or refers to, such as what OpenAPI keeps under `components`. */
export function reachableSchemas(root: JsonSchema, start: JsonSchema = root): Set<JsonSchema> {
  const reached = new Set(allSchemas(start));
  for (const { $ref } of reached) {
    const target = typeof $ref === 'string' && resolveReference($ref, root);
    if (isRecord(target) && !reached.has(target)) {
      for (const inner of allSchemas(target)) reached.add(inner);
    }
  }
  return reached;
}

/** A schema's default, or that of the schema that it refers to. */
export function defaultOf(schema: unknown, base: JsonSchema): Json | undefined {
  if (!isRecord(schema)) return undefined;
  const { $ref } = schema;
  const holder =
    'default' in schema || typeof $ref !== 'string' ? schema : resolveReference($ref, base);
  return isRecord(holder) ? (holder['default'] as Json | undefined) : undefined;
}

/**
 * Works a number out from the inside of a schema to its root, as if each reference were written out
 * in its place. One that `isSkipped`, as a recursive one must be, holds nothing.
 */
export function measure(
  root: JsonSchema,
  isSkipped: (reference: unknown) => boolean,
  combine: (schema: JsonSchema, inner: number[]) => number,
): (schema: JsonSchema) => number {
  const known = new Map<JsonSchema, number>();
  const visit = (schema: JsonSchema): number => {
    if (known.has(schema)) return known.get(schema)!;
    const inner: number[] = [];
    mapSubschemas(without(schema, ['$defs']), (part) => inner.push(visit(part)) && part);
    const { $ref } = schema;
    const target = typeof $ref === 'string' && !isSkipped($ref) && resolveReference($ref, root);
    if (isRecord(target)) inner.push(visit(target));
    known.set(schema, combine(schema, inner));
    return known.get(schema)!;
  };
  return visit;
}
