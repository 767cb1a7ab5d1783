import { digest } from '../core/crypto.js';
import { ConfigError } from '../core/errors.js';
import { LONGEST_ID } from '../core/limits.js';

/** What the audit log's groups start with. Each has a claim, so `prune` needn't look at them. */
export const AUDIT_PREFIX = 'audit:';

/** The group that holds a `once` key's claim or receipt. It is part of the stored format. */
export function onceGroup(tenant: string | undefined, tool: string, key: string): string {
  return `once:${digest(JSON.stringify([tenant ?? null, tool, key]))}`;
}

/** The group of a `lock` key's lock. Replicas must agree on it. */
export function lockGroup(tenant: string | undefined, key: string): string {
  return `lock:${digest(JSON.stringify([tenant ?? null, key]))}`;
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
