import { ConfigError } from './errors.js';
import { likelyMeant } from './nearest.js';
import { isRecord } from './types.js';

/** Refuses an option that doesn't exist: a misspelt `roles` or `approval` must not pass unseen. */
export function checkOptions(options: unknown, known: readonly string[], where: string): void {
  if (!isRecord(options)) throw new ConfigError(`${where}: the options must be an object.`);
  for (const key of Object.keys(options)) {
    if (known.includes(key)) continue;
    const meant = likelyMeant(key, known);
    const fix = meant ? `Did you mean \`${meant}\`?` : `The options are: ${known.join(', ')}.`;
    throw new ConfigError(`${where}: there is no option \`${key}\`. ${fix}`);
  }
}
