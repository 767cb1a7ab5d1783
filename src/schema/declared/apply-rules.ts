import type { JsonSchema } from '../../core/types.js';
import { ANY, ANY_OBJECT, jsonTypeOf, type Plan, resolved } from '../plan/plan.js';
import type { Constraint, Meaning, RuleType } from './meaning.js';
import type { ReadRule } from './rule-meanings.js';
import { messageFor } from './rule-messages.js';
import { unionOf } from './shape-plan.js';
import { hasUnseenLeaf } from './unseen.js';

const ISO_RULES = new Set(['isDateString', 'isIso8601', 'isRFC3339']);

/** Reports a rule that no value of the field's type can pass. */
export type Conflict = (rule: ReadRule, plan: Plan) => never;

/** Narrows a plan to the types and values that the rules allow. */
export function applyTypes(declared: Plan, rules: readonly ReadRule[], conflict: Conflict): Plan {
  const always = rules.filter((rule) => !rule.validateIf);
  const plan = narrowedByAll(declared, always, conflict);
  if (always.length === rules.length) return plan;
  return hintTypes(
    plan,
    rules.filter((rule) => rule.validateIf),
    conflict,
  );
}

/** A rule that only sometimes applies narrows nothing, but it can tell a type that nothing else does. */
export function hintTypes(plan: Plan, rules: readonly ReadRule[], conflict: Conflict): Plan {
  if (!hasUnseenLeaf(plan)) return plan;
  const options = new Map<string, Plan>();
  for (const rule of rules) {
    const { type } = rule.meaning ?? {};
    if (!type || (type === 'array' && !rule.each)) continue;
    const meaning = { ...rule.meaning, type: type === 'integer' ? 'number' : type } as const;
    options.set(
      `${meaning.type} ${!!rule.each}`,
      narrowedByAll(plan, [{ ...rule, meaning }], conflict),
    );
  }
  return options.size > 0 ? unionOf([...options.values()]) : plan;
}

/** The rules that name a type go first. */
function narrowedByAll(declared: Plan, rules: readonly ReadRule[], conflict: Conflict): Plan {
  return inOrder(rules, typeRank).reduce((plan, rule) => {
    const meaning = rule.meaning ?? {};
    if (!rule.each) return narrowed(plan, rule, meaning, conflict);
    return withItems(
      plan,
      throughLists(meaning, (item) => narrowed(item, rule, meaning, conflict)),
    );
  }, declared);
}

/** Adds the checks of the built-in rules to a plan whose types are settled. */
export function applyConstraints(typed: Plan, rules: readonly ReadRule[]): Plan {
  return inOrder(rules, constraintRank).reduce(applyConstraint, typed);
}

function applyConstraint(plan: Plan, rule: ReadRule): Plan {
  if (!rule.meaning?.constraints) return plan;
  if (!rule.each) return withConstraints(plan, rule);
  return withItems(
    plan,
    throughLists(rule.meaning, (item) => withConstraints(item, rule)),
  );
}

function withConstraints(plan: Plan, rule: ReadRule): Plan {
  if (plan.kind === 'union')
    return { ...plan, options: plan.options.map((option) => withConstraints(option, rule)) };
  if (plan.kind === 'null' || (plan.kind === 'date' && ISO_RULES.has(rule.name!))) return plan;
  return rule.meaning!.constraints!(plan).reduce<Plan>(
    (next, one) => constrained(next, one, rule),
    plan,
  );
}

/** A date's wording depends on the other rules, so it goes last. */
function constraintRank(rule: ReadRule): number {
  return Number(ISO_RULES.has(rule.name!));
}

function typeRank(rule: ReadRule): number {
  const { meaning } = rule;
  return (meaning?.declares ? 0 : meaning?.values ? 2 : 4) + Number(!!rule.each);
}

function inOrder(
  rules: readonly ReadRule[],
  rank: (rule: ReadRule) => number,
): readonly ReadRule[] {
  return rules.length > 1 ? rules.toSorted((a, b) => rank(a) - rank(b)) : rules;
}

/** A rule for scalars reaches the innermost items of `number[][]`. */
function throughLists(meaning: Meaning, change: (plan: Plan) => Plan): (plan: Plan) => Plan {
  if (meaning.type === 'array' || (!meaning.type && !meaning.values)) return change;
  const descend = (plan: Plan): Plan =>
    plan.kind === 'array' ? withItems(plan, descend) : change(plan);
  return descend;
}

/** Changes the items of an array. `each` makes one of a type that is otherwise unknown. */
function withItems(plan: Plan, change: (items: Plan) => Plan): Plan {
  switch (plan.kind) {
    case 'unseen':
    case 'any':
      return { kind: 'array', items: change(plan) };
    case 'array':
      return plan.prefix
        ? {
            ...plan,
            prefix: plan.prefix.map(change),
            items: plan.items.kind === 'enum' ? plan.items : change(plan.items),
          }
        : { ...plan, items: change(plan.items) };
    case 'union':
      return { ...plan, options: plan.options.map((option) => withItems(option, change)) };
    case 'null':
      return plan;
    default:
      return plan.kind === 'object' && plan.rest && plan.fields.length === 0
        ? { ...plan, rest: change(plan.rest) }
        : change(plan);
  }
}

function narrowed(plan: Plan, rule: ReadRule, meaning: Meaning, conflict: Conflict): Plan {
  if (plan.kind === meaning.type && !rule.message) return plan;
  const options = plan.kind === 'union' ? plan.options : [plan];
  const needsValue = rule.name === 'isDefined' || rule.name === 'isNotEmpty';
  const nulls = needsValue ? [] : options.filter((option) => option.kind === 'null');
  const others = options.filter((option) => option.kind !== 'null');
  if (!meaning.type && !meaning.values) {
    return needsValue && others.length > 0 && others.length < options.length
      ? unionOf(others)
      : plan;
  }

  let kept: Plan[];
  if (meaning.values) {
    if (others.length > 0 && others.every((option) => option.kind === 'array'))
      conflict(rule, plan);
    const allowed = meaning.values.filter((value) =>
      others.some((option) => admits(option, value)),
    );
    const values = allowed.length > 0 ? allowed : meaning.values;
    if (values.length === 0) conflict(rule, plan);
    kept = [{ kind: 'enum', values, remarks: meaning.remark ? [meaning.remark] : undefined }];
  } else {
    kept = others.flatMap((option) => asType(option, meaning.type!, rule) ?? []);
    if (kept.length === 0) {
      if (!meaning.declares || others.some((option) => option.kind === 'array'))
        conflict(rule, plan);
      kept = [fresh(meaning.type!)];
    }
  }
  const message = meaning.declares || meaning.values ? messageFor(rule) : undefined;
  const all = (message ? kept.map((option): Plan => ({ ...option, message })) : kept).concat(nulls);
  return all.length === 1
    ? all[0]!
    : { kind: 'union', options: all, message: message ?? plan.message };
}

function admits(plan: Plan, value: unknown): boolean {
  if (plan.kind === 'enum') return plan.values.includes(value as never) || value === null;
  if (plan.kind === 'integer') return Number.isInteger(value) || value === null;
  return (
    value === null ||
    plan.kind === jsonTypeOf(value) ||
    plan.kind === 'unseen' ||
    plan.kind === 'any'
  );
}

/** The part of a plan that has the type, if any. */
function asType(plan: Plan, type: RuleType, rule: ReadRule): Plan | undefined {
  if (plan.kind === 'ref' && plan.definition.written) return plan;
  if (plan.kind === 'any' && type === 'array') return { kind: 'array', items: ANY };
  if (plan.kind === 'unseen' || plan.kind === 'any') return fresh(type);
  if (plan.kind === 'enum') {
    const values = plan.values.filter((value) => admits(fresh(type), value));
    return values.length > 0 ? { ...plan, values } : undefined;
  }
  if (plan.kind === 'number' && type === 'integer') return { ...plan, kind: 'integer' };
  if (plan.kind === 'integer' && type === 'number') return plan;
  // A `Date` arrives as ISO text, so the two agree.
  if (plan.kind === 'date' && ISO_RULES.has(rule.name!)) return plan;
  // A class that is still being read is an object too.
  const kind =
    plan.kind === 'ref' && resolved(plan).kind !== 'array' ? 'object' : resolved(plan).kind;
  return kind === type ? plan : undefined;
}

function fresh(type: RuleType): Plan {
  if (type === 'array') return { kind: 'array', items: { kind: 'unseen' } };
  return type === 'object' ? ANY_OBJECT : { kind: type };
}

function constrained(plan: Plan, constraint: Constraint, rule: ReadRule): Plan {
  const { test, expected, limit, partial } = constraint;
  const keywords =
    constraint.keywords && plan.keywords
      ? merged(plan.keywords, constraint.keywords)
      : constraint.keywords;
  const remarks =
    keywords && !partial ? plan.remarks : [...(plan.remarks ?? []), `Must be ${expected}.`];
  const check = { test, expected, limit, message: messageFor(rule) };
  const checks = plan.checks ? [...plan.checks, check] : [check];
  return { ...plan, checks, keywords: keywords ?? plan.keywords, remarks };
}

/** The tighter of two bounds wins. Any other keyword can be said only once. */
function merged(existing: JsonSchema, added: JsonSchema): JsonSchema | undefined {
  const keywords = { ...existing };
  for (const [keyword, value] of Object.entries(added)) {
    const before = keywords[keyword];
    if (before === undefined) keywords[keyword] = value;
    else if (/min/i.test(keyword)) keywords[keyword] = Math.max(Number(before), Number(value));
    else if (/max/i.test(keyword)) keywords[keyword] = Math.min(Number(before), Number(value));
    else return undefined;
  }
  return keywords;
}
