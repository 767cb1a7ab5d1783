import { likelyMeant } from '../../core/nearest.js';
import { isRecord } from '../../core/types.js';
import { ownValue } from '../dialects/references.js';
import { listed } from '../plan/expectation.js';
import { casesOf, type Field, type Plan, resolved } from '../plan/plan.js';
import type { Key, Note, Trial } from './reading.js';

// A guess needs only a sample, and the value may be huge.
const MOST_LEVELS = 4;
const MOST_ITEMS = 3;
const MOST_MISSPELT = 5;

/**
 * Of the options that refuse an object or an array, those that it was most likely meant for. Its
 * tags count first, then its keys from the outside in, then what it may have misspelt.
 */
export function meantOptions(options: readonly Plan[], value: unknown): readonly Plan[] {
  let meant = withoutOtherTags(options, value);
  for (let levels = 1; levels <= MOST_LEVELS && meant.length > 1; levels++)
    meant = highest(meant, (option) => likeness(option, value, levels));
  return meant.length > 1 ? highest(meant, (option) => misspeltKeys(option, value)) : meant;
}

/** Where the options that may have been meant only lack different keys, what would complete each. */
export function alternativesLacked(trials: readonly Trial[]): string | undefined {
  const lacked = trials.map(({ notes }) => notes.flatMap(missingKey));
  if (trials.some(({ issues }, at) => issues !== lacked[at]!.length)) return undefined;
  const isLeast = (keys: Key[]): boolean =>
    !lacked.some((other) => other.length < keys.length && other.every((key) => keys.includes(key)));
  const ways = [...new Set(lacked.filter(isLeast).map(listed))];
  return ways.length > 1 ? `an object that also has ${ways.join(', or else ')}` : undefined;
}

function missingKey(note: Note): Key[] {
  const [inner] = note.kind === 'at' ? note.notes : [];
  return note.kind === 'at' && inner?.kind === 'issue' && inner.value === undefined
    ? [note.key]
    : [];
}

/** Drops an option whose literals for a key lack the value, if another's have it. */
function withoutOtherTags(options: readonly Plan[], value: unknown): readonly Plan[] {
  const tags = options
    .flatMap(fieldsOf)
    .filter(({ key, plan }) => lists(plan, ownValue(value, key)));
  let left = options;
  for (const key of new Set(tags.map((field) => field.key))) {
    const mayTake = ({ plan }: Field): boolean =>
      resolved(plan).kind !== 'enum' || lists(plan, ownValue(value, key));
    const kept = left.filter((option) => {
      const named = fieldsOf(option).filter((field) => field.key === key);
      return named.length === 0 || named.some(mayTake);
    });
    if (kept.length > 0) left = kept;
  }
  return left;
}

/** How many of a value's keys and literals the plan declares, down to so many levels. */
function likeness(declared: Plan, value: unknown, levels: number): number {
  const plan = resolved(declared);
  if (plan.kind === 'enum') return Number(lists(plan, value));
  if (plan.kind === 'union')
    return Math.max(0, ...plan.options.map((option) => likeness(option, value, levels)));
  if (plan.kind === 'all') return sum(plan.parts, (part) => likeness(part, value, levels));
  if (levels === 0) return 0;
  if (plan.kind === 'array' && Array.isArray(value)) {
    return sum(value.slice(0, MOST_ITEMS), (item, at) =>
      likeness(plan.prefix?.[at] ?? plan.items, item, levels - 1),
    );
  }
  if (plan.kind !== 'object' || !isRecord(value)) return 0;
  return sum(plan.fields, (field) =>
    Object.hasOwn(value, field.key) ? 1 + likeness(field.plan, value[field.key], levels - 1) : 0,
  );
}

function misspeltKeys(option: Plan, value: unknown): number {
  const declared = fieldsOf(option).map(({ key }) => key);
  const unknown = isRecord(value)
    ? Object.keys(value).filter((key) => !declared.includes(key))
    : [];
  return sum(unknown.slice(0, MOST_MISSPELT), (key) => (likelyMeant(key, declared) ? 1 : 0));
}

function lists(declared: Plan, value: unknown): boolean {
  const plan = resolved(declared);
  return plan.kind === 'enum' && plan.values.includes(value as never);
}

function fieldsOf(option: Plan): Field[] {
  return casesOf(option).flatMap((plan) => (plan.kind === 'object' ? plan.fields : []));
}

function highest(options: readonly Plan[], score: (option: Plan) => number): Plan[] {
  const scores = options.map(score);
  const best = Math.max(...scores);
  return options.filter((_, at) => scores[at] === best);
}

function sum<T>(items: readonly T[], score: (item: T, at: number) => number): number {
  return items.reduce((total, item, at) => total + score(item, at), 0);
}
