import { nameMatcher } from '../core/name-globs.js';
import type { Principal } from '../core/scope.js';
import type { RegisteredTool } from './registry.js';

export type NameFilter = (name: string) => boolean;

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
