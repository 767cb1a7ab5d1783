import { samenessFinder, type Sameness } from '../../core/same-parts.js';
import type { JsonSchema } from '../../core/types.js';
import { definitionsOf, listOf, mapSubschemas, someSchema, without } from './subschemas.js';

/** Some clients resolve no references, so copies stay until they add this many characters. */
const MOST_COPIED_CHARS = 10_000;
/** A smaller part is hardly longer than a reference to it. */
const MIN_SHARED_CHARS = 100;
/** A model has to look a reference up, so a part's copies must be at least this long in all. */
const MIN_SAVED_CHARS = 600;
/** So many uses of a thin wrapper, such as a list or `T | null`, count as uses of what it holds. */
const MOST_PASSED_ON = 8;
/** What a field says beside its type, so that the type can be shared without it. */
const OF_THE_FIELD = ['description', 'default'];
/** What the loader and Zod call a type that has no name. Its property's name says more. */
const MADE_UP_NAME = /^(Type|__schema)\d*$/;
const HOLDS_VALUES = new Set(['properties', 'additionalProperties', 'items', 'prefixItems']);

const results = new WeakSet<JsonSchema>();

/**
 * Moves each part that a large schema repeats into `$defs`. The schema may hold one object in any
 * number of places, and its references must all be to `$defs`. A part without one of the `names` is
 * called after its property.
 */
export function shareRepeats(
  root: JsonSchema,
  names: Iterable<[JsonSchema, string]> = [],
): JsonSchema {
  if (!isLarge(root)) return root;
  const sameness = samenessFinder<JsonSchema>((schema, replace) => {
    const type = without(schema, OF_THE_FIELD);
    if (type === schema) return mapSubschemas(schema, replace);
    return [replace(type), OF_THE_FIELD.map((keyword) => keyword in schema && [schema[keyword]])];
  });

  const uses = new Map<Sameness, number>();
  const count = (schema: JsonSchema): JsonSchema => {
    const same = sameness(schema);
    uses.set(same, (uses.get(same) ?? 0) + 1);
    const type = without(schema, OF_THE_FIELD);
    const isThin = type !== schema || !('properties' in schema || listOf(schema.anyOf).length > 2);
    if (uses.get(same)! > (isThin ? MOST_PASSED_ON : 1)) return schema;
    return type === schema ? mapSubschemas(schema, count) : count(type);
  };
  count(root);

  const wanted = new Map<Sameness, string>();
  for (const [schema, name] of names) {
    if (MADE_UP_NAME.test(name)) continue;
    for (const same of [sameness(without(schema, OF_THE_FIELD)), sameness(schema)])
      if (!wanted.has(same)) wanted.set(same, name);
  }
  const taken = new Set(Object.keys(definitionsOf(root)));
  const added: [string, JsonSchema][] = [];
  const written = new Map<Sameness, JsonSchema>();

  const share = (schema: JsonSchema, key: string): JsonSchema => {
    const same = sameness(schema);
    let result = written.get(same);
    if (result) return result;
    const type = without(schema, OF_THE_FIELD);
    result =
      type === schema
        ? withSharedParts(schema, key, !('properties' in schema || 'type' in schema))
        : { ...share(type, key), ...without(schema, Object.keys(type)) };
    // A default stays beside its property, which is where a listing looks for it.
    const copies = 'default' in schema ? 0 : uses.get(same)! - 1;
    const chars = copies && JSON.stringify(result).length;
    if (chars > MIN_SHARED_CHARS && copies * chars > MIN_SAVED_CHARS) {
      const name = freeName((wanted.get(same) ?? key).replace(/\W+/g, '_') || 'Type', taken);
      added.push([name, result]);
      result = { $ref: `#/$defs/${name}` };
    }
    written.set(same, result);
    return result;
  };

  // A part that adds rules to its parent stays in place, since providers' dialects merge the two.
  const withSharedParts = (schema: JsonSchema, key: string, isBareUnion: boolean): JsonSchema =>
    mapSubschemas(schema, (part, keyword, name = key) =>
      HOLDS_VALUES.has(keyword) || (isBareUnion && /^(any|one)Of$/.test(keyword))
        ? share(part, name)
        : withSharedParts(part, name, keyword === '$defs' && !('type' in part)),
    );

  const shared = withSharedParts(root, 'Type', false);
  const whole = { ...shared, $defs: { ...definitionsOf(shared), ...Object.fromEntries(added) } };
  const saved = sameness(root).chars - JSON.stringify(whole).length;
  if (added.length === 0 || saved <= MOST_COPIED_CHARS) return root;
  results.add(whole);
  return whole;
}

/** Whether `shareRepeats` made a schema, so that inlining and sharing it again would change nothing. */
export function isShared(schema: JsonSchema): boolean {
  return results.has(schema);
}

/** Whether a schema may be long enough to have too many copies. It stops looking once it is. */
export function isLarge(root: JsonSchema): boolean {
  let chars = 0;
  return someSchema(root, ({ description, enum: values }) => {
    chars += 60 + 20 * listOf(values).length;
    if (typeof description === 'string') chars += description.length;
    return chars > MOST_COPIED_CHARS;
  });
}

/** Takes a name for a definition. Two types may want the same one. */
export function freeName(stem: string, taken: Set<string>): string {
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}${count}`;
  taken.add(name);
  return name;
}
