import type { CallContext } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import type { CallDependencies } from '../core/tool.js';
import type { Constructor } from '../core/types.js';
import type { Method } from './companion-methods.js';

/** Where a toolset's methods run, whichever container builds it: on one instance, or on one for each call. */
export type ToolsetInstances =
  | { readonly shared: object }
  | { open(context: CallContext, receive: (instance: object) => void): CallDependencies };

/** One of a toolset's methods, on the instance that a call should use. */
export interface BoundMethod {
  /** The function, as far as it is known at start-up. */
  readonly declared: unknown;
  readonly open?: (context: CallContext) => CallDependencies;
  readonly call: (context: CallContext | undefined, args: unknown[]) => unknown;
}

type Target = Record<string | symbol, (...args: unknown[]) => unknown>;

export function bindMethod(
  type: Constructor,
  instances: ToolsetInstances,
  method: Method,
): BoundMethod {
  const { key } = method;
  if ('shared' in instances) {
    const target = targetOf(type, instances.shared, method);
    return { declared: target[key], call: (_context, args) => target[key]!(...args) };
  }
  const targets = new WeakMap<CallContext, Target>();
  return {
    declared: targetOf(type, type.prototype as object, method)[key],
    open: (context) =>
      instances.open(context, (instance) => targets.set(context, targetOf(type, instance, method))),
    call: (context, args) => targets.get(context!)![key]!(...args),
  };
}

function targetOf(type: Constructor, instance: object, { key, isStatic }: Method): Target {
  const candidates = isStatic ? [instance, instance?.constructor, type] : [instance];
  const target = (candidates as (Target | undefined)[]).find(
    (each) => typeof each?.[key] === 'function',
  );
  if (target) return target;
  throw new ConfigError(
    `${type.name}.${String(key)}: the provider for ${type.name} gives an object without this method. Implement it there.`,
  );
}
