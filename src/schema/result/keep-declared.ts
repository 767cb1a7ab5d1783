import { isRecord, setOwn } from '../../core/types.js';
import {
  casesOf,
  type Field,
  jsonTypeOf,
  type Plan,
  type PlanOf,
  resolved,
  takes,
} from '../plan/plan.js';
import { plainForm, shownValue, withoutHidden } from './class-rules.js';

type Data = Record<string, unknown>;

/**
 * A plain copy of a result with only what its plan declares. It never looks into the rest, which may
 * be an ORM's web of relations. What doesn't fit is left for validation to find.
 */
export function keepDeclared(given: unknown, declared: Plan): unknown {
  if (typeof given !== 'object' || given === null) return given;
  const value = jsonForm(given, declared);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  const plan = narrowed(declared, value);
  // Checking an object copies it, and the copy has no class.
  if (isFreeForm(plan)) return plan.kind === 'any' ? value : plainForm(value);
  if (Array.isArray(value)) {
    return Array.from(value, (item: unknown, index) => {
      const inner = planAt(plan, index);
      return inner ? keepDeclared(item ?? null, inner) : item;
    });
  }

  const fields = fieldsOf(plan);
  const kept: Data = {};
  const shown = plainForm(value) as Data;
  for (const key of new Set([...fields.keys(), ...Object.keys(shown)])) {
    const inner = planAt(plan, key);
    if (!inner) {
      if (plan.kind === 'object') plan.onDropped?.(key);
      continue;
    }
    const field = fields.get(key);
    const one = field ? read(field, value as Data) : shown[key];
    // A database gives null for an optional column.
    const absent = one === null && field && !field.required && !takes(inner, 'null');
    if (one !== undefined && !absent) setOwn(kept, key, keepDeclared(one, inner));
  }
  return kept;
}

function read({ key, take }: Field, owner: Data): unknown {
  if (take) return take(owner);
  return key in Object.prototype && !Object.hasOwn(owner, key) ? undefined : shownValue(owner, key);
}

/** What `JSON.stringify` would take the value for. A `Date` stays one where its plan has a date. */
function jsonForm(value: object, plan: Plan): unknown {
  const cases = casesOf(plan);
  const kinds = cases.map(({ kind }) => kind);
  if (kinds.includes('any') || (value instanceof Date && kinds.includes('date'))) return value;
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return Object.fromEntries(value);
  if (Array.isArray(value) && !('toJSON' in value)) return value;

  const objects = cases.filter((one) => one.kind === 'object');
  // A plain object could be any class of a union, so it keeps only what they all show.
  const unread = objects.flatMap(({ shownAs }) => shownAs ?? []);
  const own = unread.filter((type) => value instanceof type);
  const shown = (own.length > 0 ? own : unread).reduce<unknown>(
    (form, type) => (isRecord(form) ? plainForm(form, type) : form),
    value,
  );
  if (shown !== value) return shown;

  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON !== 'function') return value;
  // A class's fields apply their own rules.
  const isClass = objects.some(({ fields }) => fields.some(({ take }) => take));
  const form = isClass ? value : plainForm(value);
  if (form !== value) return form;
  return withoutHidden(toJSON.call(value), value);
}

/** A plan with only those of its unions' options that the value is most like. */
function narrowed(declared: Plan, value: object): Plan {
  const plan = resolved(declared);
  if (plan.kind === 'all')
    return { ...plan, parts: plan.parts.map((part) => narrowed(part, value)) };
  if (plan.kind !== 'union') return plan;
  const options = plan.options
    .filter((option) => takes(option, jsonTypeOf(value)))
    .map((option) => narrowed(option, value));
  if (options.length === 1) return options[0]!;
  const scores = options.map((option) => (isRecord(value) ? likeness(option, value) : 0));
  const best = Math.max(...scores);
  return { kind: 'union', options: options.filter((_, index) => scores[index] === best) };
}

/** How many of its fields the value has, unless it lacks a required one or has another tag. */
function likeness(plan: Plan, value: Data): number {
  let present = 0;
  for (const field of fieldsOf(plan).values()) {
    const [one, inner] = [read(field, value), resolved(field.plan)];
    const fits = inner.kind === 'enum' ? inner.values.includes(one as never) : one !== undefined;
    if (field.required && !fits) return -1;
    if (fits) present++;
  }
  return present;
}

/** Whether a plan says nothing of what is inside a value, as `unknown` and `{ type: 'object' }` do. */
function isFreeForm(declared: Plan): boolean {
  const plan = resolved(declared);
  if (plan.kind === 'union') return plan.options.some(isFreeForm);
  if (plan.kind === 'all') return plan.parts.every(isFreeForm);
  if (plan.kind !== 'object') return plan.kind !== 'array';
  return !!plan.silentOnRest && plan.fields.length === 0 && !plan.patterns?.length;
}

/** The plan of an item or a field, if it is declared. */
function planAt(declared: Plan, key: string | number): Plan | undefined {
  const plan = resolved(declared);
  if (plan.kind === 'array' && typeof key === 'number') return plan.prefix?.[key] ?? plan.items;
  if (plan.kind === 'object' && typeof key === 'string') return planOfKey(plan, key);
  if (plan.kind !== 'union' && plan.kind !== 'all') return undefined;
  const outer = plan.kind === 'union' ? plan.options : plan.parts;
  const inner = [...new Set(outer.flatMap((one) => planAt(one, key) ?? []).map(resolved))];
  if (inner.length <= 1) return inner[0];
  return plan.kind === 'union' ? { kind: 'union', options: inner } : { kind: 'all', parts: inner };
}

function planOfKey(
  { fields, patterns, rest, silentOnRest }: PlanOf<'object'>,
  key: string,
): Plan | undefined {
  const declared =
    fields.find((field) => field.key === key) ?? patterns?.find(({ pattern }) => pattern.test(key));
  return declared?.plan ?? (silentOnRest ? undefined : rest);
}

function fieldsOf(plan: Plan): Map<string, Field> {
  const fields = casesOf(plan).flatMap((one) => (one.kind === 'object' ? one.fields : []));
  return new Map(fields.map((field) => [field.key, field]));
}
