import { misspellingCheck } from './check-options.js';
import { digest } from './crypto.js';
import { ConfigError } from './errors.js';
import { LONGEST_ID } from './limits.js';

/** Whom a call is made for. Add your own fields by declaration merging. */
export interface Principal {
  /** The user's id, unique within the tenant. */
  id: string;
  /** The organisation that the user belongs to. Sessions and `once` keys never cross tenants. */
  tenant?: string | undefined;
  /** What the `roles` policy is checked against. */
  roles?: readonly string[] | undefined;
}

/** Whose session to work on. A session is its tenant, its principal's id and its name together. */
export interface Scope {
  /** The session's name. Default: `'default'`. */
  session?: string | undefined;
  /** The user. Without one, the call is anonymous and has no roles. */
  principal?: Principal | undefined;
}

export const DEFAULT_SESSION = 'default';

const checkSpelling = misspellingCheck(['session', 'principal', 'only', 'signal', 'locals']);

/** A malformed scope would put different users in one session, so it is refused. */
export function checkScope(scope: Scope): void {
  if (typeof scope !== 'object' || scope === null) {
    throw new ConfigError("A scope must be an object, such as { session: 'alice' }.");
  }
  checkSpelling(scope);
  const { session, principal } = scope;
  if (session !== undefined && typeof session !== 'string')
    throw new ConfigError('`session` must be a string.');
  if (principal !== undefined)
    checkPrincipal(principal, 'principal', ' Leave it out for an anonymous call.');
}

/** `name` is the option that holds it. */
export function checkPrincipal(principal: Principal, name: string, advice = ''): void {
  if (typeof principal?.id !== 'string')
    throw new ConfigError(`\`${name}\` must have a string id, as in { id: 'alice' }.${advice}`);
  if (principal.tenant !== undefined && typeof principal.tenant !== 'string') {
    throw new ConfigError(`\`${name}.tenant\` must be a string.`);
  }
  if (principal.roles !== undefined && !Array.isArray(principal.roles)) {
    throw new ConfigError(`\`${name}.roles\` must be a list, such as ['admin'].`);
  }
}

/** Whether two principals are one person, whatever their roles. */
export function isSamePerson(one: Principal | undefined, other: Principal | undefined): boolean {
  return one?.id === other?.id && one?.tenant === other?.tenant;
}

/** The group that holds a session's records. It is part of the stored format. */
export function sessionGroup({ session = DEFAULT_SESSION, principal }: Scope): string {
  // JSON keeps the parts apart, and escapes NUL and lone surrogates, which databases mangle.
  const group = JSON.stringify([principal?.tenant ?? null, principal?.id ?? null, session]);
  return group.length <= LONGEST_ID ? group : `session:${digest(group)}`;
}
