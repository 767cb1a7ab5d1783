import type { ToolInfo } from '../../index.js';
import { likelyMeant } from '../../core/nearest.js';
import { listEntry } from '../../formats/list-entry.js';
import { STRICT_DIALECTS } from '../../schema/dialects/strict-dialects.js';
import { finding, type Finding } from './finding.js';
import { narrowings, resultChanges } from './narrowings.js';
import { readEntry, readSavedList, type ListedTool } from './saved-list.js';

const OR_ACCEPT = 'or save a new list if the change is meant.';

/** Finds what would break a caller that was written against the saved list, and has these roles. */
export async function breakingChanges(
  path: string,
  tools: readonly ToolInfo[],
  roles: readonly string[] | undefined,
): Promise<Finding[]> {
  const saved = await readSavedList(path);
  const current = new Map(tools.map((tool) => [tool.name, tool]));
  const added = [...current.keys()].filter((name) => !saved.some((old) => old.name === name));

  return saved.flatMap((old) => {
    const tool = current.get(old.name);
    if (!tool) return removal(old.name, path, likelyMeant(old.name, added));
    return [...lostAccess(tool, roles), ...schemaChanges(old, tool)];
  });
}

function removal(tool: string, place: string, renamed: string | undefined): Finding {
  const undo = renamed ? `If it is now \`${renamed}\`, keep \`name: '${tool}'\`,` : 'Put it back,';
  const message = 'The tool was removed.';
  const fix = `${undo} ${OR_ACCEPT}`;
  return { severity: 'error', rule: 'breaking-change', tool, place, message, fix };
}

/** A list doesn't say whom it was made for, so only `--role` can show that a caller is shut out. */
function lostAccess(tool: ToolInfo, roles: readonly string[] | undefined): Finding[] {
  const { policy } = tool;
  if (!policy.roles || policy.roles.some((role) => roles?.includes(role))) return [];
  if (!roles) {
    const doubt = 'It needs a role, which breaks its callers if the list was saved without one.';
    const advice = 'Give `lint` the --role that `list` had, or take the `roles` off the tool.';
    return [finding('warning', 'breaking-change', tool, doubt, advice)];
  }
  const message = `A caller with the role ${roles.join(', ')} can no longer use it.`;
  const fix = `Add the role to its \`roles\`, ${OR_ACCEPT}`;
  return [finding('error', 'breaking-change', tool, message, fix)];
}

function schemaChanges(old: ListedTool, tool: ToolInfo): Finding[] {
  // A dialect rewrites a schema, so like is compared with like.
  const listed = { ...tool, schema: tool.parameters, effect: tool.policy.effect };
  const now = readEntry(listEntry(listed, old.format, old.strict))!;
  const nullIsAbsent = old.strict && STRICT_DIALECTS[old.format]?.requiresEveryKey === true;
  const breaking = (fix: string) => (change: string) =>
    finding('error', 'breaking-change', tool, change, `${fix}, ${OR_ACCEPT}`);
  return [
    ...narrowings(old.schema, now.schema, nullIsAbsent).map(breaking('Accept what it took before')),
    ...(old.returns ? resultChanges(old.returns, now.returns ?? tool.returns) : []).map(
      breaking('Return what it did before'),
    ),
  ];
}
