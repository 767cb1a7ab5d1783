import { isDeepStrictEqual } from 'node:util';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { ANNOTATIONS, listOf, mapValues, propertiesOf, without } from './subschemas.js';

/**
 * Folds `allOf` into its schema. Where two parts set one keyword differently the first stays, and
 * the other is left under `allOf`. The result may accept more than the original, never less.
 */
export function mergeAllOf(schema: JsonSchema): JsonSchema {
  if (!('allOf' in schema)) return schema;
  const merged = new Map(Object.entries(without(schema, ['allOf'])));
  const left: unknown[] = [];
  for (const part of listOf(schema.allOf).filter(isRecord).map(mergeAllOf)) {
    left.push(...listOf(part.allOf));
    for (const [keyword, value] of Object.entries(without(part, ['allOf']))) {
      const both = merged.has(keyword) ? mergeKeyword(keyword, merged.get(keyword), value) : value;
      if (both === undefined) left.push({ [keyword]: value });
      else merged.set(keyword, both);
    }
  }
  if (left.length > 0) merged.set('allOf', left);
  return Object.fromEntries(merged);
}

function mergeKeyword(keyword: string, first: unknown, second: unknown): unknown {
  if (ANNOTATIONS.has(keyword) || isDeepStrictEqual(first, second)) return first;
  if (keyword === 'required') return [...new Set([...listOf(first), ...listOf(second)])];
  if (!isRecord(first) || !isRecord(second)) return undefined;
  if (keyword === 'items') return { allOf: [first, second] };
  if (keyword !== 'properties') return undefined;
  return mapValues({ ...first, ...second }, (value, name) =>
    Object.hasOwn(first, name) && !isDeepStrictEqual(first[name], value)
      ? { allOf: [first[name], value] }
      : value,
  );
}

/** The properties that a schema declares only in its unions and conditions, with their schemas. */
export function conditionalProperties(schema: JsonSchema): Map<string, unknown[]> {
  const found = new Map<string, unknown[]>();
  const own = propertiesOf(schema);
  const visit = (current: JsonSchema): void => {
    for (const [name, value] of Object.entries(propertiesOf(current))) {
      if (!Object.hasOwn(own, name)) found.set(name, [...(found.get(name) ?? []), value]);
    }
    const dependents = [current.dependentSchemas, current.dependencies].filter(isRecord);
    const branches = [
      ...['anyOf', 'oneOf', 'allOf', 'then', 'else'].flatMap((key) => listOf(current[key])),
      ...dependents.flatMap((each) => Object.values(each)),
    ];
    branches.filter(isRecord).forEach(visit);
  };
  visit(schema);
  return found;
}

/** One schema that accepts what any of these does. */
export function unionOf(schemas: unknown[]): unknown {
  const distinct = [...new Map(schemas.map((each) => [JSON.stringify(each), each])).values()];
  return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
}
