import { ConfigError } from '../core/errors.js';
import type { Policy } from '../core/policy.js';

/**
 * Makes a tool's `approval` and `once` fail when they read an argument that it doesn't have. The
 * compiler can't check `@Tool<Args>` against the parameters, so after a rename they would read
 * `undefined`, and waive the approval or give every call one key.
 */
export function guardCallbacks(
  policy: Policy<never>,
  names: readonly string[],
  where: string,
): Policy<never> {
  const guarded = { ...policy };
  for (const option of ['approval', 'once'] as const) {
    const callback = policy[option];
    if (typeof callback !== 'function') continue;
    // Only words that the callback spells out count. Loggers and promises probe for others.
    const written = new Set(String(callback).match(/[\p{ID_Continue}$]+/gu));
    const missingKeys = new Proxy(
      {},
      {
        get(object, key, receiver): unknown {
          if (
            typeof key === 'symbol' ||
            key in object ||
            names.includes(key) ||
            !written.has(key) ||
            key === 'then'
          ) {
            return Reflect.get(object, key, receiver);
          }
          throw new ConfigError(
            `${where}: \`${option}\` reads \`${key}\`, which isn't an argument. The arguments are: ${names.join(', ') || '(none)'}.`,
          );
        },
      },
    );
    const withGuard = (args: object): never =>
      Object.assign(Object.create(missingKeys), args) as never;
    guarded[option] = (args, context) => callback(withGuard(args), context) as never;
  }
  return guarded;
}
