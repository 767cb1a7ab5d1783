// The only file that reaches into class-validator and class-transformer. Their own look-ups scan
// every class in the process, and drop a parent's rules on a field that a subclass decorates.

// @ts-expect-error -- it has no types, and `@Type` is recorded nowhere else
import { defaultMetadataStorage } from 'class-transformer/cjs/storage.js';
import type { Awaitable, Constructor } from '../../core/types.js';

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

/** By field. A decorator on the class itself is under `undefined`. */
type ByClass<T> = Map<object, Map<string | undefined, T>>;

interface ValidatorStorage {
  validationMetadatas: Map<object, RuleRecord[]>;
  constraintMetadatas: Map<object, { name?: string; async: boolean; instance: Validator }[]>;
}

const transformer = defaultMetadataStorage as {
  _typeMetadatas: ByClass<TypeRecord>;
  _transformMetadatas: ByClass<TransformRecord[]>;
  _exposeMetadatas: ByClass<VisibilityRecord>;
  _excludeMetadatas: ByClass<VisibilityRecord>;
};

let storage: ValidatorStorage | undefined;

/** It is a global, so reading it needn't load the library and its phone-number tables. */
function validatorStorage(): ValidatorStorage | undefined {
  return (storage ??= Reflect.get(globalThis, 'classValidatorMetadataStorage') as
    | ValidatorStorage
    | undefined);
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
    types: transformer._typeMetadatas.get(type),
    transforms: transformer._transformMetadatas.get(type),
    exposed: transformer._exposeMetadatas.get(type),
    excluded: transformer._excludeMetadatas.get(type),
  };
}

/** Whether a class-transformer decorator applies from plain data to a class. */
export function appliesToInput(record: { options?: Direction } | undefined): boolean {
  return record !== undefined && (!record.options?.toPlainOnly || !!record.options.toClassOnly);
}

/** Whether the rule was registered with an object, as the built-in ones are, rather than a class. */
export function isInline(rule: RuleRecord): boolean {
  // Each rule has a class of its own, on which an inline cache would only ever miss.
  return Reflect.get(rule.constraintCls!, 'name') === 'CustomConstraint';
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
