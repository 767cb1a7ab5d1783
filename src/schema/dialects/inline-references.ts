import { isDeepStrictEqual } from 'node:util';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { reachableSchemas, resolveReference } from './references.js';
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
 * Replaces each reference with its target, since some clients resolve none. Only recursive
 * definitions stay, under `$defs`. A schema with references that aren't plainly local is returned
 * as it is.
 */
export function inlineReferences(root: JsonSchema): JsonSchema {
  if (!someSchema(root, needsInlining)) return root;
  const targets = findTargets(root);
  if (!targets) return without(root, ['$schema']);
  const recursive = new Set([...targets.values()].filter((each) => reachesItself(each, targets)));
  return (
    rewrite(root, targets, recursive, MOST_INLINED) ??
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

  const nameOf = (target: JsonSchema, reference: string): string => {
    const known = names.get(target);
    if (known) return known;
    const stem =
      reference
        .split(/[#/]/)
        .at(-1)
        ?.replace(/[^\w.-]/g, '_') || 'Root';
    const taken = new Set(names.values());
    let name = stem;
    for (let count = 2; taken.has(name); count++) name = `${stem}${count}`;
    names.set(target, name);
    return name;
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
    return --budget < 0 ? own : combine(visit(target), own);
  };

  const result = visit(root, true);
  const definitions: [string, JsonSchema][] = [];
  // Visiting a definition may add more, which a Map's iterator goes on to.
  for (const [target, name] of names) definitions.push([name, visit(target)]);
  if (budget < 0) return undefined;
  return definitions.length > 0 ? { ...result, $defs: Object.fromEntries(definitions) } : result;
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

function reachesItself(start: Target, targets: Map<unknown, Target>): boolean {
  const reached = new Set([start]);
  for (const current of reached) {
    if (!isRecord(current)) continue;
    for (const schema of allSchemas(without(current, BOOKKEEPING))) {
      const next = targets.get(schema.$ref);
      if (next === start) return true;
      if (next !== undefined) reached.add(next);
    }
  }
  return false;
}
