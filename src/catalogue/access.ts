import { nameMatcher } from '../core/name-globs.js';
import type { ToolPolicy } from '../core/policy.js';
import type { Principal } from '../core/scope.js';
import type { RegisteredTool } from './policy.js';

export type NameFilter = (name: string) => boolean;

export function hasRole(
  { policy: { roles } }: { policy: Pick<ToolPolicy, 'roles'> },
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

// Reading a few fields of thousands of tools is several times quicker from small objects of one shape.
const briefs = new WeakMap<
  object,
  { name: string; policy: Pick<ToolPolicy, 'roles' | 'defer'> }[]
>();

/** The names that a caller sees listed, and whether it may use deferred tools too. */
export function usableNames(
  tools: readonly RegisteredTool[],
  principal: Principal | undefined,
  filter: NameFilter | undefined,
): { listed: string[]; hasDeferred: boolean } {
  let all = briefs.get(tools);
  if (!all) {
    all = tools.map(({ spec: { name }, policy: { roles, defer } }) => ({
      name,
      policy: { roles, defer },
    }));
    briefs.set(tools, all);
  }
  const usable = all.filter((tool) => hasRole(tool, principal) && (!filter || filter(tool.name)));
  const listed = usable.filter(({ policy }) => !policy.defer).map(({ name }) => name);
  return { listed, hasDeferred: listed.length < usable.length };
}
