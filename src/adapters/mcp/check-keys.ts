import { ConfigError } from '../../core/errors.js';
import { likelyMeant } from '../../core/nearest.js';

/** Refuses a misspelt option, which would otherwise switch a safeguard off in silence. */
export function checkKeys(given: object, known: readonly string[], where: string): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const meant = likelyMeant(unknown, known);
  const advice = meant ? `Did you mean \`${meant}\`?` : `Use ${known.join(', ')}.`;
  throw new ConfigError(`${where}: \`${unknown}\` isn't an option here. ${advice}`);
}
