// Each class's metadata is read once, into a plan. class-validator's own `validate()` slows with
// every class in the process, and its error path doesn't scale.
import { isDeepStrictEqual } from 'node:util';
import { ConfigError, messageOf } from '../../core/errors.js';
import { atPlace } from '../../core/places.js';
import { classSignatureOf, placeOfField } from '../../core/signature.js';
import {
  lineageOf,
  type AbstractConstructor,
  type Constructor,
  type Json,
} from '../../core/types.js';
import { ANY, type Definition, type Field, type Plan, takes } from '../plan/plan.js';
import { type Declaration, declarationsOf } from './declarations.js';
import { scopeFor } from './declared-type.js';
import { fieldPlan } from './field-plan.js';
import { ownRecordsOf } from './library-metadata.js';
import { mappedSources } from './mapped-types.js';
import { resultField, unreadResultPlan } from './result-plan.js';
import { type ClassUse, scopeAt, type Tag, type TypeScope } from './shape-plan.js';

type Instance = Record<string, unknown>;
/** A class's plans, by its use and the discriminator that it is known by. */
type Variants = Map<string, Definition>;

const finished = new WeakMap<object, Variants>();

/** Runs one reading. Its classes are remembered only if all of it succeeds. */
export function withScope<T>(where: string, use: ClassUse, read: (scope: TypeScope) => T): T {
  const started = new Map<object, Variants>();
  const scope: TypeScope = {
    where,
    use,
    shapes: new Map(),
    classPlan(type, from, tag, as = use) {
      const variant = tag ? as + JSON.stringify(tag) : as;
      let definition = finished.get(type)?.get(variant) ?? started.get(type)?.get(variant);
      if (!definition) {
        definition = { name: type.name, plan: ANY };
        started.set(
          type,
          (started.get(type) ?? new Map(finished.get(type))).set(variant, definition),
        );
        const inner = scopeAt(scope, `${from} (class ${type.name})`);
        definition.plan = objectPlan(type, tag, as === use ? inner : scopeFor(inner, as));
      }
      return { kind: 'ref', definition };
    },
  };
  const result = read(scope);
  for (const [type, variants] of started) finished.set(type, variants);
  return result;
}

function objectPlan(type: AbstractConstructor, tag: Tag | undefined, scope: TypeScope): Plan {
  const first = instantiate(type, scope.where);
  let second: Instance | undefined;
  const isResult = scope.use === 'result';
  const declarations = declarationsOf(type, isResult);
  const names = Object.keys(first);
  const undeclared = names.find(
    (name) => !declarations.has(name) && name !== tag?.key && typeof first[name] !== 'function',
  );
  if (undeclared !== undefined && scope.use !== 'whitelist')
    refuseUndeclared(type, undeclared, scope);

  const fields: Field[] = [];
  const undecorated: string[] = [];
  const untyped: string[] = [];
  for (const declaration of inWrittenOrder(declarations, names)) {
    if (declaration.excluded || declaration.key === tag?.key) continue;
    if (scope.use === 'whitelist' && declaration.rules.length === 0) continue;
    if (isResult) {
      const initial = initialValue(first, declaration.property);
      fields.push(resultField(fieldPlan(declaration, initial, scope, 'field'), declaration, first));
      continue;
    }
    if (!isAssignable(first, declaration, scope.where)) continue;
    if (isUnmarked(declaration)) undecorated.push(`${type.name}.${declaration.property}`);
    const initial = initialValue(first, declaration.property);
    const field = atPlace(
      () => placeOfField(type, declaration.property),
      () => fieldPlan(declaration, initial, scope, 'field'),
    );
    fields.push(field);
    if (field.untyped) untyped.push(`${type.name}.${declaration.property}`);
    if (initial === undefined) continue;
    // A second instance tells a constant default from one that is computed or shared.
    second ??= instantiate(type, scope.where);
    addDefault(field, initial, initialValue(second, declaration.property));
  }
  if (tag) {
    const kept = tag.keep || declarations.has(tag.key) || Object.hasOwn(first, tag.key);
    fields.unshift({
      key: tag.key,
      property: kept || isResult ? tag.key : undefined,
      plan: { kind: 'enum', values: [tag.value] },
      required: true,
      description:
        declarations.get(tag.key)?.description ?? declarations.get(tag.key)?.source?.description,
    });
  }
  refuseRepeatedKeys(fields, scope.where);
  if (isResult) {
    return listsEveryField(type)
      ? { kind: 'object', fields }
      : unreadResultPlan(type, first, declarations, fields, scope.where, tag?.key);
  }
  const hasRules =
    undecorated.length > 0 && [...declarations.values()].some(({ rules }) => rules.length > 0);
  return {
    kind: 'object',
    fields,
    type: type as Constructor,
    undecorated: hasRules ? undecorated : undefined,
    untyped: untyped.length > 0 ? untyped : undefined,
  };
}

function isUnmarked({
  rules,
  transforms,
  type,
  api,
  exposed,
  description,
  source,
}: Declaration): boolean {
  return (
    rules.length + transforms.length === 0 &&
    !type &&
    !api &&
    !exposed &&
    !description &&
    !source?.description
  );
}

export function refuseRepeatedKeys(fields: readonly Field[], where: string): void {
  const keys = new Set<string>();
  for (const { key } of fields) {
    if (keys.has(key))
      throw new ConfigError(`${where}: two arguments are named \`${key}\`. Rename one.`);
    keys.add(key);
  }
}

function instantiate(type: AbstractConstructor, where: string): Instance {
  if (classSignatureOf(type)?.abstract) {
    throw new ConfigError(
      `${where}: the class is abstract. Name a concrete one, or its subclasses with @Type's discriminator.`,
    );
  }
  try {
    return Reflect.construct(type, []) as Instance;
  } catch (error) {
    throw new ConfigError(
      `${where}: its constructor threw (${messageOf(error)}). An argument class is made with no arguments.`,
      { cause: error },
    );
  }
}

/** Whether its source was read, or else it has no fields but those that it exposes. */
function listsEveryField(type: AbstractConstructor): boolean {
  return (
    hasSource(type) || lineageOf(type).some((one) => ownRecordsOf(one).excluded?.has(undefined))
  );
}

function hasSource(type: AbstractConstructor): boolean {
  return lineageOf(type).every(
    (one) => mappedSources(one)?.every(hasSource) ?? classSignatureOf(one),
  );
}

/** Without the source, an undecorated field may be a forgotten argument or a private one. */
function refuseUndeclared(
  type: AbstractConstructor,
  name: string,
  { where, use }: TypeScope,
): void {
  if (listsEveryField(type)) return;
  const unless = use === 'result' ? "the model mustn't read it" : "it isn't an argument";
  throw new ConfigError(
    `${where}: \`${name}\` has no decorator, so its type can't be seen at run time.\n` +
      `Add a rule such as @IsString(), or @Exclude() if ${unless}; ` +
      "or run through decotool's loader (node --import decotool/register), which reads the source.",
  );
}

/** An instance lists its fields in order, if the compiler defines them all. */
function inWrittenOrder(declarations: Map<string, Declaration>, names: string[]): Declaration[] {
  const ordered = names.map((name) => declarations.get(name)).filter((one) => one !== undefined);
  return ordered.length === declarations.size ? ordered : [...declarations.values()];
}

/** A getter or a method is computed, and not an argument. */
function isAssignable(instance: object, { property, rules }: Declaration, where: string): boolean {
  let holder: object | null = instance;
  while (holder && !Object.hasOwn(holder, property))
    holder = Object.getPrototypeOf(holder) as object | null;
  const found =
    holder && holder !== Object.prototype && Object.getOwnPropertyDescriptor(holder, property);
  if (
    !found ||
    property === 'constructor' ||
    found.set ||
    (found.writable && typeof found.value !== 'function')
  )
    return true;
  if (rules.length === 0) return false;
  throw new ConfigError(
    `${where}: \`${property}\` has rules but can't be assigned. Put them on a field; @Validate on a field can see the whole object.`,
  );
}

function initialValue(instance: Instance, property: string): unknown {
  return Object.hasOwn(instance, property) ? Reflect.get(instance, property) : undefined;
}

function addDefault(field: Field, initial: unknown, again: unknown): void {
  const json = asJson(initial);
  const constant = isDeepStrictEqual(initial, again) && !isClockReading(initial);
  if (constant && (initial !== null || takes(field.plan, 'null'))) field.default = json;
  // A default such as a module's constant array would otherwise be shared by every call.
  if (typeof initial === 'object' && initial === again && (json || initial instanceof Date)) {
    field.fill = () => structuredClone(initial);
  }
}

/** The value, if it is plain JSON data. */
function asJson(value: unknown): Json | undefined {
  try {
    const json = JSON.parse(JSON.stringify(value)) as Json;
    return isDeepStrictEqual(json, value) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** `Date.now()` gives the same twice in a row, yet would be stale in a schema. */
function isClockReading(value: unknown): boolean {
  const time =
    typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : value;
  return typeof time === 'number' && Math.abs(time - Date.now()) < 2 * 24 * 60 * 60 * 1000;
}
