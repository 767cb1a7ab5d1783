import { nodeCrypto } from '../core/crypto.js';
import { ConfigError } from '../core/errors.js';
import { DEFAULT_SESSION, type Scope } from '../core/scope.js';

const LONGEST_ID = 255;

export function digest(text: string): string {
  return nodeCrypto().createHash('sha256').update(text).digest('hex');
}

/** The group that holds a session's records. It is part of the stored format. */
export function sessionGroup({ session = DEFAULT_SESSION, principal }: Scope): string {
  // JSON keeps the parts apart, and escapes NUL and lone surrogates, which databases mangle.
  const group = JSON.stringify([principal?.tenant ?? null, principal?.id ?? null, session]);
  return group.length <= LONGEST_ID ? group : `session:${digest(group)}`;
}

/** The group that holds a `once` key's claim or receipt. It is part of the stored format. */
export function onceGroup(tenant: string | undefined, tool: string, key: string): string {
  return `once:${digest(JSON.stringify([tenant ?? null, tool, key]))}`;
}

/** Refuses a state key that a store couldn't keep exactly. */
export function checkStateKey(key: unknown, where: string): asserts key is string {
  if (typeof key === 'string' && key.length <= LONGEST_ID && /^[^\p{Cc}\p{Cs}]+$/u.test(key))
    return;
  throw new ConfigError(
    `${where}: the state key ${JSON.stringify(key)} can't be stored. ` +
      `Use 1 to ${LONGEST_ID} printable characters.`,
  );
}
