import { inspect } from 'node:util';
import { ConfigError } from '../core/errors.js';
import type { ArgumentNames, Parameters } from '../core/parameters.js';
import type { PolicyCallback } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { setOwn } from '../core/types.js';

/** What promises, serialisers, loggers and test runners look for on any object. */
const PROBES =
  /^(?:then|toJSON|length|asymmetricMatch|nodeType|tagName|hasAttribute)$|^(?:__|_is|\$\$|@@)/;

export interface GuardOptions {
  /** For a callback that tools share: it may read what any of them has. */
  siblings?: (() => readonly Parameters[]) | undefined;
  /** Leaves nested objects as they are, for a callback that may pass them to a library. */
  shallow?: boolean;
}

/**
 * Makes a callback fail when it reads a name that the arguments can't have. The compiler can't
 * check its type against the tool's, so after a rename it would read `undefined`, and waive the
 * approval or give every call one key.
 */
export function guardArguments<Value>(
  callback: PolicyCallback<never, Value>,
  option: string,
  { origin, parameters }: ToolSpec,
  { siblings, shallow }: GuardOptions = {},
): PolicyCallback<never, Value> {
  return async (args: object, context) => {
    let mistake: ConfigError | undefined;
    const guard = (value: unknown, names: ArgumentNames, path: string): unknown => {
      if (path && shallow) return value;
      if (Array.isArray(value)) {
        const items = names.items();
        return value.map((item) => guard(item, items, `${path.slice(0, -1)}[].`));
      }
      if (typeof value !== 'object' || value === null) return value;
      // A date, a map, or whatever a transform made.
      if (path && !isPlain(value) && !names.declared.some((name) => name in value)) return value;
      const isKnown = (key: string): boolean =>
        names.open ||
        names.declared.includes(key) ||
        (!path && !!siblings?.().some((other) => other.names().declared.includes(key)));
      const copy = withFallback(value, (key) => {
        if (isKnown(key) || PROBES.test(key)) return;
        const known = names.declared.map((name) => path + name).join(', ') || '(none)';
        throw (mistake = new ConfigError(
          `${origin}: \`${option}\` reads \`${path}${key}\`, which isn't an argument. The arguments are: ${known}.`,
        ));
      });
      for (const [key, field] of Object.entries(value))
        setOwn(
          copy,
          key,
          typeof field === 'object' ? guard(field, names.field(key), `${path}${key}.`) : field,
        );
      return copy;
    };
    const answer = await callback(guard(args, parameters.names(), '') as never, context);
    // The callback may have caught it.
    if (mistake) throw mistake;
    return answer;
  };
}

/** An empty object of the same class, which calls `onMissing` for a name that the original lacks. */
function withFallback(original: object, onMissing: (key: string) => void): Record<string, unknown> {
  const fallback = new Proxy(Object.create(Object.getPrototypeOf(original) as object) as object, {
    get(_target, key): unknown {
      if (key === inspect.custom) return () => original;
      if (typeof key === 'string' && !(key in original)) onMissing(key);
      const member: unknown = Reflect.get(original, key);
      // A method may use #private fields, which only the original has.
      return typeof member === 'function' && key !== 'constructor' ? member.bind(original) : member;
    },
    set: (_target, key, value, receiver: object) =>
      Reflect.defineProperty(receiver, key, {
        value,
        enumerable: true,
        writable: true,
        configurable: true,
      }),
  });
  return Object.create(fallback) as Record<string, unknown>;
}

function isPlain(value: object): boolean {
  return Object.getPrototypeOf(value) === Object.prototype;
}
