import { misspellingCheck } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { nameMatcher } from '../core/name-globs.js';
import type { Principal, Scope } from '../core/scope.js';
import type { RegisteredTool } from './registry.js';

export type NameFilter = (name: string) => boolean;

const checkSpelling = misspellingCheck(['session', 'principal', 'only', 'signal']);

export function hasRole(
  { policy: { roles } }: RegisteredTool,
  principal: Principal | undefined,
): boolean {
  return roles === undefined || roles.some((role) => principal?.roles?.includes(role));
}

export function filterFor(only: readonly string[] | undefined): NameFilter | undefined {
  return only === undefined ? undefined : nameMatcher(only, 'only');
}

export function mayUse(
  tool: RegisteredTool,
  principal: Principal | undefined,
  filter: NameFilter | undefined,
): boolean {
  return hasRole(tool, principal) && (!filter || filter(tool.spec.name));
}

/** A malformed scope would put different users in one session, so it is refused. */
export function checkScope(scope: Scope): void {
  if (typeof scope !== 'object' || scope === null) {
    throw new ConfigError("A scope must be an object, such as { session: 'alice' }.");
  }
  checkSpelling(scope);
  const { session, principal } = scope;
  if (session !== undefined && typeof session !== 'string')
    throw new ConfigError('`session` must be a string.');
  if (principal === undefined) return;
  if (typeof principal?.id !== 'string') {
    throw new ConfigError(
      "`principal` must have a string id, as in { id: 'alice' }. Leave it out for an anonymous call.",
    );
  }
  if (principal.tenant !== undefined && typeof principal.tenant !== 'string') {
    throw new ConfigError('`principal.tenant` must be a string.');
  }
  if (principal.roles !== undefined && !Array.isArray(principal.roles)) {
    throw new ConfigError("`principal.roles` must be a list, such as ['admin'].");
  }
}
