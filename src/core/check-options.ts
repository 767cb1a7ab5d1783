import { ConfigError } from './errors.js';
import { likelyMeant } from './nearest.js';
import { isRecord } from './types.js';

const REMEMBERED_KEYS = 100;

/**
 * Refuses an option that doesn't exist: a misspelt `roles` or `approval` must not pass unseen.
 * `prefix` is the path to nested options, such as `agent.`.
 */
export function checkOptions(
  options: unknown,
  known: readonly string[],
  where: string,
  prefix = '',
): void {
  if (!isRecord(options)) {
    throw new ConfigError(
      `${where}: the options must be an object. It takes: ${known.join(', ')}.`,
    );
  }
  for (const key of Object.keys(options)) {
    if (known.includes(key)) continue;
    const meant = likelyMeant(key, known);
    const fix = meant
      ? `Did you mean \`${prefix}${meant}\`?`
      : `The options are: ${known.join(', ')}.`;
    throw new ConfigError(`${where}: there is no option \`${prefix}${key}\`. ${fix}`);
  }
}

/**
 * The same for options that may hold other keys, such as a tool's context passed as a scope: the
 * check refuses only a key that looks like one of `known`, while that option itself is unset.
 */
export function misspellingCheck(known: readonly string[]): (options: object) => void {
  const harmless = new Set(known);
  return (options) => {
    for (const key in options) {
      if (harmless.has(key)) continue;
      const meant = likelyMeant(key, known);
      if (meant === undefined || meant[0] !== key[0]!.toLowerCase()) {
        if (harmless.size < REMEMBERED_KEYS) harmless.add(key);
      } else if (Reflect.get(options, meant) === undefined) {
        throw new ConfigError(`There is no option \`${key}\`. Did you mean \`${meant}\`?`);
      }
    }
  };
}
