import { ConfigError, messageOf } from '../core/errors.js';
import type { StateSpec } from '../core/tool.js';
import type { Constructor } from '../core/types.js';
import { usesPrivateMembers } from './class-source.js';

/** The state that is an instance of a class, with its field defaults as the initial value. */
export function classState(
  type: Constructor,
  key: string,
  keyFromClassName: boolean,
  where: string,
): StateSpec {
  const refuse = (problem: string, cause?: unknown): ConfigError =>
    new ConfigError(
      `${where}: the state class ${type.name} ${problem}`,
      cause === undefined ? undefined : { cause },
    );
  if (type.length > 0)
    throw refuse('needs constructor arguments. Give its fields defaults instead.');
  for (let link: unknown = type; link !== Function.prototype; link = Object.getPrototypeOf(link)) {
    if (usesPrivateMembers(link as Constructor)) {
      throw refuse("has #private members, which can't be stored. Use ordinary fields.");
    }
  }
  try {
    new type();
  } catch (error) {
    throw refuse(`threw in its constructor: ${messageOf(error)}`, error);
  }
  return { key, type, keyFromClassName, create: () => new type() };
}
