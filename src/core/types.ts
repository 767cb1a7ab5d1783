/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/** A class that can be instantiated. */
export type Constructor<T = object> = new (...args: never[]) => T;

/** A class, abstract or not. */
export type AbstractConstructor<T = object> = abstract new (...args: never[]) => T;

/** What JSON can hold. */
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** A JSON Schema. */
export type JsonSchema = { [keyword: string]: unknown };

/** The JSON Schema of a tool's arguments, which are always an object. */
export type ObjectSchema = JsonSchema & { type: 'object' };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isThenable<T>(value: Awaitable<T>): value is PromiseLike<T> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === 'function';
}

/** Sets a field whose name came from outside, and so may be `__proto__`. */
export function setOwn(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else
    Object.defineProperty(target, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
}

/** A class and its ancestors, the oldest first. */
export function lineageOf<Class extends AbstractConstructor>(type: Class): Class[] {
  const parent: unknown = Object.getPrototypeOf(type);
  const inherits =
    typeof parent === 'function' && parent.prototype !== undefined && parent !== Object;
  return inherits ? [...lineageOf(parent as Class), type] : [type];
}

export function deepFreeze<T extends object>(value: T): T {
  for (const field of Object.values(Object.freeze(value)) as unknown[]) {
    if (typeof field === 'object' && field !== null && !Object.isFrozen(field)) deepFreeze(field);
  }
  return value;
}

/** The shape of an answer: a class, a Standard Schema such as Zod's, or a JSON Schema. It must be an object's. */
export type OutputSchema<Output = unknown> =
  | Constructor<Output>
  | { readonly '~standard': { readonly types?: { readonly output: Output } | undefined } }
  | JsonSchema;
