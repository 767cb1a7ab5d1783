// What class-validator and class-transformer have recorded. Their own look-ups scan every class in
// the process, and drop a parent's rules on a field that a subclass decorates.

import { ConfigError } from '../../core/errors.js';
import type { AbstractConstructor, Awaitable, Constructor } from '../../core/types.js';
import { transformerRecords } from './transformer-registries.js';

const FORWARDS = /^\w*\s*\((\w+),\s*(\w+)\)\s*\{\s*return [\w$]+\.validate\(\1,\s*\2\);?\s*\}$/;

/** What class-validator gives a rule and its message. */
export interface RuleArguments {
  value: unknown;
  constraints: unknown[] | undefined;
  targetName: string;
  object: object;
  property: string;
}

export interface Validator {
  validate(value: unknown, args: RuleArguments): Awaitable<unknown>;
  defaultMessage?(args: RuleArguments): string;
}

/** One class-validator decorator on one field. */
export interface RuleRecord {
  type: string;
  name?: string;
  propertyName: string;
  constraints?: unknown[];
  constraintCls?: Constructor<Validator>;
  each?: boolean;
  message?: string | ((args: RuleArguments) => string);
  validateIf?(this: void, owner: object, value: unknown): boolean;
}

export interface TypeRecord {
  typeFunction?(this: void, options: object): unknown;
  options?: {
    discriminator?: { property: string; subTypes: { name: string; value: Constructor }[] };
    keepDiscriminatorProperty?: boolean;
  };
}

interface Direction {
  groups?: string[];
  toClassOnly?: boolean;
  toPlainOnly?: boolean;
}

export interface TransformRecord {
  transformFn(this: void, params: object): unknown;
  options?: Direction;
}

interface VisibilityRecord {
  options?: Direction & { name?: string };
}

interface ValidatorStorage {
  validationMetadatas: Map<object, RuleRecord[]>;
  constraintMetadatas: Map<object, { name?: string; async: boolean; instance: Validator }[]>;
}

let storage: ValidatorStorage | undefined;

/** Every copy shares this global, and reading it needn't load the library's phone-number tables. */
function validatorStorage(): ValidatorStorage | undefined {
  storage ??= Reflect.get(globalThis, 'classValidatorMetadataStorage') as ValidatorStorage;
  if (!Array.isArray(storage?.validationMetadatas)) return storage;
  throw new ConfigError(
    "The first copy of class-validator that this program loaded is too old, so its rules can't be read. " +
      'Find it with `npm ls class-validator`, and upgrade it to 0.14.2 or later.',
  );
}

/** What a class itself declares, not what it inherits. */
export interface OwnRecords {
  rules: readonly RuleRecord[];
  types: ReadonlyMap<string | undefined, TypeRecord> | undefined;
  transforms: ReadonlyMap<string | undefined, TransformRecord[]> | undefined;
  exposed: ReadonlyMap<string | undefined, VisibilityRecord> | undefined;
  excluded: ReadonlyMap<string | undefined, VisibilityRecord> | undefined;
}

export function ownRecordsOf(type: object): OwnRecords {
  return {
    rules: validatorStorage()?.validationMetadatas.get(type) ?? [],
    types: transformerRecords('Type', type),
    transforms: transformerRecords('Transform', type),
    exposed: transformerRecords('Expose', type),
    excluded: transformerRecords('Exclude', type),
  };
}

/** The library's own records are instances of a class. The copies that Nest's mapped types make are plain. */
export function isCopy(rule: RuleRecord): boolean {
  return Object.getPrototypeOf(rule) === Object.prototype;
}

const authors = new WeakMap<object, AbstractConstructor>();

/** The class on which a copied rule was written. */
export function authorOf(copy: RuleRecord): AbstractConstructor | undefined {
  const mark = markOf(copy);
  if (mark && !authors.has(mark)) {
    validatorStorage()!.validationMetadatas.forEach((rules, type) => {
      for (const own of rules.filter((rule) => !isCopy(rule)).map(markOf))
        if (own) authors.set(own, type as AbstractConstructor);
    });
  }
  return mark && authors.get(mark);
}

/** An object that a rule shares only with its copies. */
function markOf(rule: RuleRecord): object | undefined {
  if (rule.constraintCls && isInline(rule)) return rule.constraintCls;
  return rule.type === 'conditionalValidation' ? rule.constraints : undefined;
}

/** Whether a class-transformer decorator applies to arguments, or else to a result. */
export function appliesTo(isResult: boolean, { options }: { options?: Direction }): boolean {
  const { toClassOnly = false, toPlainOnly = false } = options ?? {};
  return toClassOnly === toPlainOnly || toPlainOnly === isResult;
}

/** A tool's call names no group, so what is for a group never applies. */
export function needsGroup({ options }: { options?: Direction }): boolean {
  return (options?.groups?.length ?? 0) > 0;
}

/** Whether the rule was registered with an object, as the built-in ones are, rather than a class. */
export function isInline(rule: RuleRecord): boolean {
  // Each rule has a class of its own, on which an inline cache would only ever miss.
  if (Reflect.get(rule.constraintCls!, 'name') === 'CustomConstraint') return true;
  // A minifier renames it. It is then known by its method, which only forwards to that object.
  const validate: unknown = Reflect.get(rule.constraintCls!.prototype, 'validate');
  return FORWARDS.test(String(validate));
}

export function constraintOf(rule: RuleRecord): { name?: string; async: boolean } | undefined {
  return validatorStorage()?.constraintMetadatas.get(rule.constraintCls!)?.[0];
}

/** A user's class comes from class-validator's container, so that `useContainer` holds. */
export function validatorOf(rule: RuleRecord): Validator {
  const type = rule.constraintCls!;
  // An inline rule's class only forwards, so it needs no instance.
  if (isInline(rule)) return type.prototype as Validator;
  return validatorStorage()?.constraintMetadatas.get(type)?.[0]?.instance ?? new type();
}
