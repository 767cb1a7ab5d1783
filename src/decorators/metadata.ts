import 'reflect-metadata';
import type { OwnPolicy, SharedPolicy } from '../core/policy.js';
import type { AbstractConstructor, Constructor } from '../core/types.js';

/** The options of `@Toolset`. Its policy is the default for its tools. */
export interface ToolsetOptions extends SharedPolicy {
  /** The toolset's name, which is also the key of its state. Default: the class name. */
  name?: string;
  /** Put before each tool's name, as written. */
  prefix?: string;
}

/** The options of `@Tool`. */
export interface ToolOptions<Args = Record<string, unknown>> extends OwnPolicy<Args> {
  /** At most 64 ASCII letters, digits, `_` and `-`, starting with a letter or `_`. Default: the method's name. */
  name?: string;
  /** What the model reads. Required, here or as a doc comment. */
  description?: string;
  /**
   * A class, a JSON Schema, a Standard Schema, or `true` for the method's return annotation. The
   * result is checked, and its other fields are dropped. A union keeps the fields of the member that
   * the value is most like. With a class, `data` is a plain object, as from `instanceToPlain`.
   */
  returns?: object | true | undefined;
}

/** A type that can be named at run time, such as `String`, `Date` or an argument class. */
export type ParamType =
  | AbstractConstructor
  | StringConstructor
  | NumberConstructor
  | BooleanConstructor;

/** The options of `@Param`. */
export interface ParamOptions {
  /** The argument's name. Default: the parameter's, where the loader can see it. */
  name?: string;
  /** What the model reads about the argument. */
  description?: string;
  /** A constructor, or `[constructor]` for an array. */
  type?: ParamType | readonly [ParamType];
  /** Whether the model may leave it out. */
  optional?: boolean;
}

/** The options of `@State`. */
export interface StateOptions {
  /** The state's class. Default: the parameter's type. */
  type?: Constructor;
  /** Toolsets that name one key share the state. Default: the toolset's name. */
  key?: string;
}

/** What a parameter's decorator asked for. */
export type ParameterRecord = { index: number } & (
  | { role: 'args'; type: object | undefined }
  | { role: 'param'; options: ParamOptions; rules: PropertyDecorator[] }
  | { role: 'state'; options: StateOptions }
  | { role: 'context' }
);

export interface MethodRecord {
  tool?: ToolOptions<never>;
  parameters: ParameterRecord[];
}

// String keys in reflect-metadata's registry, which every copy of the package shares.
const TOOLSET = 'decotool:toolset';
const METHODS = 'decotool:methods';
const DESCRIPTIONS = 'decotool:descriptions';

export function recordToolset(target: object, options: ToolsetOptions): void {
  Reflect.defineMetadata(TOOLSET, options, target);
}

/** The options of the class's own `@Toolset`, not of an inherited one. */
export function toolsetOptionsOf(target: object): ToolsetOptions | undefined {
  return Reflect.getOwnMetadata(TOOLSET, target) as ToolsetOptions | undefined;
}

/** Whether a value is a class with a `@Toolset` of its own. */
export function isToolsetClass(value: unknown): value is Constructor {
  return typeof value === 'function' && toolsetOptionsOf(value) !== undefined;
}

/** The decorated methods that a prototype, or for static ones a class, itself declares. */
export function methodsOf(holder: object): Map<string | symbol, MethodRecord> | undefined {
  return Reflect.getOwnMetadata(METHODS, holder) as Map<string | symbol, MethodRecord> | undefined;
}

/** The record of one method, made on first use. */
export function methodRecord(holder: object, method: string | symbol): MethodRecord {
  const methods = methodsOf(holder) ?? new Map<string | symbol, MethodRecord>();
  Reflect.defineMetadata(METHODS, methods, holder);
  const record = methods.get(method) ?? { parameters: [] };
  methods.set(method, record);
  return record;
}

export function recordDescription(prototype: object, field: string, text: string): void {
  Reflect.defineMetadata(
    DESCRIPTIONS,
    new Map(descriptionsOf(prototype)).set(field, text),
    prototype,
  );
}

/** The `@Describe` texts, by field, that a prototype itself declares. */
export function descriptionsOf(prototype: object): ReadonlyMap<string, string> | undefined {
  return Reflect.getOwnMetadata(DESCRIPTIONS, prototype) as Map<string, string> | undefined;
}
