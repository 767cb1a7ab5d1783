import { isDeepStrictEqual } from 'node:util';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { reachableSchemas, resolveReference } from './references.js';
import { freeName, isShared, shareRepeats } from './share-repeats.js';
import {
  allSchemas,
  ANNOTATIONS,
  listOf,
  mapSubschemas,
  someSchema,
  without,
} from './subschemas.js';

/** Definitions that each use the next one twice double in size at every step. */
const MOST_INLINED = 2000;
const BOOKKEEPING = ['$defs', 'definitions', '$anchor', '$id', '$schema'];
const REMOVED = [...BOOKKEEPING, '$ref'];

/** Keywords whose meaning depends on their neighbours, so two sets of them can't be mixed. */
const INTERDEPENDENT =
  /^(?:properties|items|if|then|else|contains)$|^(?:additional|pattern|prefix|unevaluated)(?:Properties|Items)$/;

type Target = JsonSchema | boolean;

/**
 * Replaces each reference with its target, since some clients resolve none. What stays under `$defs`
 * is recursive, or repeated in a large schema. A schema with references that aren't plainly local is
 * returned as it is.
 */
export function inlineReferences(root: JsonSchema): JsonSchema {
  if (isShared(root)) return root;
  if (!someSchema(root, needsInlining)) return shareRepeats(root);
  const targets = findTargets(root);
  if (!targets) return without(root, ['$schema']);
  return (
    rewrite(root, targets, recursiveTargets(targets), MOST_INLINED) ??
    rewrite(root, targets, new Set(targets.values()), Infinity) ??
    root
  );
}

function needsInlining(schema: JsonSchema): boolean {
  for (const keyword in schema) if (REMOVED.includes(keyword)) return true;
  return false;
}

function rewrite(
  root: JsonSchema,
  targets: Map<unknown, Target>,
  kept: Set<Target>,
  budget: number,
): JsonSchema | undefined {
  const names = new Map<JsonSchema, string>();
  const taken = new Set<string>();

  const nameOf = (target: JsonSchema, reference: string): string => {
    const known = names.get(target);
    if (known) return known;
    const name = freeName(stemOf(reference), taken);
    names.set(target, name);
    return name;
  };

  // Each target is rewritten once, and all its uses hold the same parts.
  const inlined = new Map<JsonSchema, { schema: JsonSchema; cost: number }>();
  const typeNames: [JsonSchema, string][] = [];
  const inline = (target: JsonSchema, reference: string): JsonSchema => {
    const known = inlined.get(target);
    if (known) {
      budget -= known.cost;
      return known.schema;
    }
    const before = budget;
    const schema = visit(target);
    inlined.set(target, { schema, cost: before - budget || 0 });
    typeNames.push([schema, stemOf(reference)]);
    return schema;
  };

  const visit = (schema: JsonSchema, isRoot = false): JsonSchema => {
    const own = mapSubschemas(without(schema, REMOVED), (child) => visit(child));
    const target = targets.get(schema.$ref);
    if (target === undefined || target === true) return own;
    if (target === false) return { ...own, not: {} };
    // Providers want the root's properties in place, even when it is recursive.
    if (kept.has(target) && !isRoot) {
      return { $ref: `#/$defs/${nameOf(target, String(schema.$ref))}`, ...own };
    }
    return --budget < 0 ? own : combine(inline(target, String(schema.$ref)), own);
  };

  const result = visit(root, true);
  const definitions: [string, JsonSchema][] = [];
  // Visiting a definition may add more, which a Map's iterator goes on to.
  for (const [target, name] of names) definitions.push([name, visit(target)]);
  if (budget < 0) return undefined;
  const $defs = Object.fromEntries(definitions);
  return shareRepeats(definitions.length > 0 ? { ...result, $defs } : result, typeNames);
}

function stemOf(reference: string): string {
  return reference.replace(/^.*[#/]/s, '').replace(/[^\w.-]/g, '_') || 'Root';
}

function combine(target: JsonSchema, siblings: JsonSchema): JsonSchema {
  const conflicts = Object.keys(siblings).some(
    (key) =>
      !ANNOTATIONS.has(key) && key in target && !isDeepStrictEqual(target[key], siblings[key]),
  );
  const entangled = [target, siblings].every((schema) =>
    Object.keys(schema).some((key) => INTERDEPENDENT.test(key)),
  );
  if (!conflicts && !entangled) return { ...target, ...siblings };
  return { ...siblings, allOf: [target, ...listOf(siblings.allOf)] };
}

function findTargets(root: JsonSchema): Map<unknown, Target> | undefined {
  const targets = new Map<unknown, Target>();
  let rebased = false;
  for (const schema of reachableSchemas(root)) {
    if ('$dynamicRef' in schema) return undefined;
    rebased ||= schema !== root && '$id' in schema;
    if (typeof schema.$ref !== 'string') continue;
    const target = resolveReference(schema.$ref, root);
    if (!isRecord(target) && typeof target !== 'boolean') return undefined;
    targets.set(schema.$ref, target);
  }
  return rebased && targets.size > 0 ? undefined : targets;
}

/** The targets that lead back to themselves. */
function recursiveTargets(targets: Map<unknown, Target>): Set<Target> {
  const next = new Map<Target, Set<Target>>();
  for (const target of new Set(targets.values())) {
    const parts = isRecord(target) ? allSchemas(without(target, BOOKKEEPING)) : [];
    next.set(
      target,
      new Set(parts.map(({ $ref }) => targets.get($ref)).filter((each) => each !== undefined)),
    );
  }
  const reachesItself = (start: Target): boolean => {
    const reached = new Set<Target>(next.get(start));
    for (const current of reached) {
      if (reached.has(start)) return true;
      for (const target of next.get(current)!) reached.add(target);
    }
    return false;
  };
  return new Set([...next.keys()].filter(reachesItself));
}

/** Gives a test of whether one of a schema's references leads back to itself, or can't be followed. */
export function recursiveReferences(root: JsonSchema): (reference: unknown) => boolean {
  const targets = ('$defs' in root && findTargets(root)) || new Map<unknown, Target>();
  const recursive = recursiveTargets(targets);
  return (reference) => !targets.has(reference) || recursive.has(targets.get(reference)!);
}
