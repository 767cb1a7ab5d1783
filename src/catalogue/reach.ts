// The tools that a model reaches through a tool with `calls`.
import type { Principal } from '../core/scope.js';
import { filterFor, mayUse, type NameFilter } from './access.js';
import { describeTool } from './describe-tools.js';
import type { RegisteredTool } from './policy.js';

/** Narrows a caller's filter to what the tool reaches, if it has `calls`. */
export function filterThrough(
  { spec: { calls } }: RegisteredTool,
  all: readonly RegisteredTool[],
  filter: NameFilter | undefined,
): NameFilter | undefined {
  if (!calls) return filter;
  const own = filterFor(calls.only);
  // Another such tool would lead past this one's `only`, and only a direct call can end a run.
  const direct = all.filter(({ spec, policy }) => spec.calls ?? policy.ends);
  const barred = new Set(direct.map(({ spec }) => spec.name));
  return (name) => !barred.has(name) && (own?.(name) ?? true) && (filter?.(name) ?? true);
}

/** The tool's description for one caller, with the listed tools that it reaches. */
export function descriptionFor(
  tool: RegisteredTool,
  all: readonly RegisteredTool[],
  principal: Principal | undefined,
  filter: NameFilter | undefined,
): string {
  const { description, calls } = tool.spec;
  if (!calls?.describe) return description;
  const through = filterThrough(tool, all, filter);
  const reached = all.filter((other) => mayUse(other, principal, through));
  const listed = reached.filter(({ policy }) => !policy.defer).map(describeTool);
  const hasDeferred = listed.length < reached.length;
  return `${description}\n\n${calls.describe(listed, { hasDeferred })}`;
}

/** How a tool that search has found is called through another, if the caller may do that. */
export function signatureFor(
  found: RegisteredTool,
  all: readonly RegisteredTool[],
  principal: Principal | undefined,
  filter: NameFilter | undefined,
): string | undefined {
  const through = all.find(
    (tool) =>
      tool.spec.calls?.describe &&
      mayUse(tool, principal, filter) &&
      filterThrough(tool, all, filter)!(found.spec.name),
  );
  return through?.spec.calls!.describe!([describeTool(found)], { hasDeferred: false });
}
