import type { ToolDefinition } from '../core/definition.js';
import { ConfigError, messageOf } from '../core/errors.js';
import type { Migration, StateSpec } from '../core/tool.js';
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
  const migrations = checkMigrations(
    Reflect.get(type, 'migrations'),
    `${type.name}.migrations`,
    where,
  );
  return { key, type, keyFromClassName, migrations, create: () => new type() };
}

/** The state of a tool from `defineTool`: a class, or a value to start from. */
export function definedState(
  { state: initial, migrations: given }: ToolDefinition,
  key: string,
  where: string,
): StateSpec | undefined {
  const migrations = checkMigrations(given, '`migrations`', where);
  if (initial === undefined) {
    if (given === undefined) return undefined;
    throw new ConfigError(
      `${where}: it has \`migrations\` but no \`state\`. Add the state, or remove them.`,
    );
  }
  if (typeof initial === 'function' && initial.prototype) {
    const state = classState(initial as Constructor, key, false, where);
    if (given === undefined) return state;
    if (state.migrations.length === 0) return { ...state, migrations };
    throw new ConfigError(
      `${where}: both the tool and its state class ${initial.name} have \`migrations\`. Keep one list.`,
    );
  }
  if (typeof initial !== 'object' || initial === null) {
    throw new ConfigError(
      `${where}: \`state\` must be an object to start from, such as { count: 0 }.`,
    );
  }
  return { key, type: undefined, keyFromClassName: false, migrations, create: () => initial };
}

function checkMigrations(given: unknown, name: string, where: string): readonly Migration[] {
  if (given === undefined) return [];
  const list = Array.isArray(given) ? [...(given as unknown[])] : [undefined];
  if (list.every((step) => typeof step === 'function')) return list as Migration[];
  throw new ConfigError(
    `${where}: ${name} must be a list of functions, such as [(old) => ({ cents: old.balance })].`,
  );
}
