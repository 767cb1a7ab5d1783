import { ConfigError } from '../core/errors.js';
import { pathsUnder } from '../core/mask.js';
import type { ArgumentNames, Parameters } from '../core/parameters.js';
import type { SharedPolicy, ToolPolicy } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import { placeOf } from './conflicts.js';

/** The names that a tool, its toolset and the manager's `defaults` mask, of those that the tool has. */
export function maskPolicy(
  spec: ToolSpec,
  defaults: SharedPolicy<never>,
): Pick<ToolPolicy, 'mask'> {
  const { policy, shared, parameters } = spec;
  const all = [defaults, shared?.policy, policy].flatMap((level) => level?.mask ?? []);
  if (all.length === 0) return {};
  checkMask(policy.mask, [parameters], placeOf(spec), '');
  if (shared)
    checkMask(shared.policy.mask, shared.parameters, placeOf(spec), ' of any tool in its toolset');
  const mask = [...new Set(all)].filter((path) => has(parameters.names(), path));
  return mask.length > 0 ? { mask } : {};
}

/** A misspelt name would leave the value in plain sight. */
export function checkMask(
  mask: readonly string[] | undefined,
  tools: readonly Parameters[],
  where: string,
  whose: string,
): void {
  const missing = mask?.find((path) => !tools.some((each) => has(each.names(), path)));
  if (missing === undefined) return;
  const known = [...new Set(tools.flatMap((each) => each.names().declared))];
  throw new ConfigError(
    `${where}: \`mask\` names \`${missing}\`, which isn't an argument${whose}. The arguments are: ${known.join(', ') || '(none)'}. Write a nested one as \`card.number\`.`,
  );
}

function has(names: ArgumentNames, path: string): boolean {
  if (path === '') return true;
  if (names.declared.length === 0) {
    const items = names.items();
    return items.declared.length > 0 ? has(items, path) : names.open;
  }
  return names.declared.some((name) =>
    pathsUnder(name, [path]).some((rest) => has(names.field(name), rest)),
  );
}
