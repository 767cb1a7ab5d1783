import { ConfigError, messageOf } from '../../core/errors.js';
import { type AbstractConstructor, isRecord } from '../../core/types.js';
import { ANY_OBJECT, type JsonType, type Plan, takes } from '../plan/plan.js';
import { enumMeaning } from './built-in-rules.js';
import { type Declaration, declarationsOf } from './declarations.js';
import { type ClassUse, shapePlan, type TypeScope, unionOf } from './shape-plan.js';
import { hasVagueLeaf, isVaguePlan } from './unseen.js';

const PLANS = new Map<unknown, Plan>([
  [String, { kind: 'string' }],
  [Number, { kind: 'number' }],
  [Boolean, { kind: 'boolean' }],
  [Date, { kind: 'date' }],
  [URL, { kind: 'url' }],
  [Array, { kind: 'array', items: { kind: 'unseen' } }],
  [Object, { kind: 'unseen' }],
]);

/** A field's type before its rules: from `@Param`, `@Type`, the source, reflection or the default. */
export function declaredType(field: Declaration, initial: unknown, scope: TypeScope): Plan {
  if (field.given !== undefined) {
    const plan = givenPlan(field.given, scope);
    // `type: Object` and `type: Array` say less than the source does.
    if (isVague(field.given) && field.source?.type) {
      const written = annotated(field, initial, scope);
      if (takes(written, plan.kind as JsonType) && !hasVagueLeaf(written)) return written;
    }
    // `type: String` adds nothing to `'a' | 'b'`, and mustn't widen it.
    const written = field.source?.type && annotated(field, initial, withoutClasses(scope));
    return written && refines(written, plan) ? written : plan;
  }
  if (isUnsendable(field.reflected)) {
    throw new ConfigError(
      `${scope.where}: its type is ${field.reflected.name}, which JSON can't carry. ` +
        'Declare it as an array, an object, text or a number, and convert it in the tool.',
    );
  }
  const named = namedType(field, scope);
  if (!named) return annotated(field, initial, scope);

  const plan = annotated(field, initial, withoutClasses(scope));
  const listed = field.rules.some((rule) => rule.each || rule.meaning?.type === 'array');
  return withLeaves(isVaguePlan(plan) && listed ? PLANS.get(Array)! : plan, named);
}

/** Reflection gives `Object` for what it can't see, but a programmer who writes it means any object. */
function givenPlan(type: unknown, scope: TypeScope): Plan {
  if (Array.isArray(type)) return { kind: 'array', items: givenPlan(type[0], scope) };
  return type === Object ? ANY_OBJECT : constructorPlan(type, scope);
}

function isVague(type: unknown): boolean {
  return Array.isArray(type) ? isVague(type[0]) : type === Object || type === Array;
}

/** A scope in which classes are read for another use. */
export function scopeFor(scope: TypeScope, use: ClassUse): TypeScope {
  return {
    ...scope,
    use,
    shapes: new Map(),
    classPlan: (type, where, tag) => scope.classPlan(type, where, tag, use),
  };
}

/** A class that a decorator replaces may be abstract, so it isn't read. */
function withoutClasses(scope: TypeScope): TypeScope {
  return { ...scope, shapes: new Map(), classPlan: () => ({ kind: 'unseen' }) };
}

function annotated(field: Declaration, initial: unknown, scope: TypeScope): Plan {
  const { source, definitions, reflected } = field;
  const written = shapePlan(source?.type, definitions, scope);
  if (written.kind !== 'unseen') return written;
  // Reflection would show an inexpressible type as something vaguer, so only decorators can save it.
  if (source?.type?.kind === 'unsupported' || written.error)
    return reflected === Array ? { kind: 'array', items: written } : written;
  if (scope.use !== 'result' && isBlankClass(field)) return written;
  const seen = constructorPlan(reflected, scope);
  if (seen.kind !== 'unseen' || seen.reason) return seen;
  if (written.reason || initial == null) return written;
  if (!Array.isArray(initial)) return PLANS.get(initial.constructor) ?? written;
  return PLANS.get(Array)!;
}

/** Whether the compiler names a class of which nothing is known, and which class-validator wouldn't look into. */
function isBlankClass({ source, reflected, rules }: Declaration): boolean {
  if (source || typeof reflected !== 'function' || PLANS.has(reflected)) return false;
  if (rules.length === 0 || rules.some(({ type }) => type === 'nestedValidation')) return false;
  return declarationsOf(reflected as AbstractConstructor).size === 0;
}

/** The plan of a class or an enum that reflection or a decorator gives. */
export function constructorPlan(type: unknown, scope: TypeScope): Plan {
  // swc reflects an imported enum as the enum itself.
  if (isRecord(type)) return { kind: 'enum', values: enumMeaning(type).values! };
  if (typeof type !== 'function') return { kind: 'unseen' };
  if (PLANS.has(type)) return PLANS.get(type)!;
  if (isUnsendable(type)) return { kind: 'unseen', reason: `JSON has no ${type.name}` };
  return scope.classPlan(type as AbstractConstructor, scope.where);
}

/** A built-in class such as Map, Set or BigInt. */
function isUnsendable(type: unknown): type is AbstractConstructor {
  return (
    typeof type === 'function' && !PLANS.has(type) && Reflect.get(globalThis, type.name) === type
  );
}

/** The type that `@Type` or `@IsInstance` names. */
function namedType({ type, rules, property }: Declaration, scope: TypeScope): Plan | undefined {
  const discriminator = type?.options?.discriminator;
  if (discriminator) {
    const keep = type.options?.keepDiscriminatorProperty ?? false;
    if (discriminator.subTypes.length === 0 || discriminator.subTypes.some(({ value }) => !value)) {
      throw new ConfigError(
        `${scope.where}: its discriminator needs subTypes, each declared before this class.`,
      );
    }
    return unionOf(
      discriminator.subTypes.map(({ name, value }) =>
        scope.classPlan(value, scope.where, { key: discriminator.property, value: name, keep }),
      ),
    );
  }
  let named = rules.find((rule) => rule.name === 'isInstance')?.constraints?.[0];
  try {
    if (type?.typeFunction) named = type.typeFunction({ newObject: {}, object: {}, property });
  } catch (error) {
    throw new ConfigError(
      `${scope.where}: its @Type function threw (${messageOf(error)}). It must give one class; for several, add a discriminator.`,
      { cause: error },
    );
  }
  if (named === Object) return ANY_OBJECT;
  return named === undefined || named === Array ? undefined : givenPlan(named, scope);
}

/** Puts a type inside the arrays, records and nullability that the annotation has. */
function withLeaves(plan: Plan, leaf: Plan): Plan {
  if (plan.kind === 'null' || refines(plan, leaf)) return plan;
  if (plan.kind === 'array' && !plan.prefix)
    return { ...plan, items: withLeaves(plan.items, leaf) };
  if (plan.kind === 'object' && plan.rest && isVaguePlan(plan.rest)) return { ...plan, rest: leaf };
  if (plan.kind !== 'union') return leaf;
  return unionOf([...new Set(plan.options.map((option) => withLeaves(option, leaf)))]);
}

function refines(plan: Plan, wider: Plan): boolean {
  // Only a class, which has rules of its own, takes a schema's place.
  if (plan.kind === 'ref' && plan.definition.written) return wider.kind !== 'ref';
  if (plan.kind === 'union')
    return plan.options.every((option) => option.kind === 'null' || refines(option, wider));
  if (plan.kind === 'enum') return plan.values.every((value) => typeof value === wider.kind);
  if (plan.kind === 'array' && wider.kind === 'array')
    return !plan.prefix && refines(plan.items, wider.items);
  return plan.kind === wider.kind && ['string', 'number', 'boolean', 'date'].includes(plan.kind);
}
