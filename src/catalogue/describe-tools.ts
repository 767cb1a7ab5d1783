import { misspellingCheck } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { ToolInfo } from '../core/policy.js';
import { checkScope, type Principal } from '../core/scope.js';
import { deepFreeze, isRecord } from '../core/types.js';
import { filterFor, hasRole } from './access.js';
import type { RegisteredTool } from './policy.js';

/** The options of `describeTools`. */
export interface DescribeOptions {
  /** Leaves out what this user may not use. Given as `undefined`, it stands for an anonymous one. */
  principal?: Principal | undefined;
  /** Name globs. Other tools are left out. */
  only?: readonly string[] | undefined;
}

const checkSpelling = misspellingCheck(['principal', 'only']);
const described = new WeakMap<RegisteredTool, ToolInfo>();

export function describeTools(
  tools: readonly RegisteredTool[],
  options: DescribeOptions,
): ToolInfo[] {
  if (!isRecord(options as unknown))
    throw new ConfigError('describeTools: pass nothing, or an object such as { principal }.');
  checkSpelling(options);
  const { principal, only } = options;
  checkScope({ principal });
  const filter = filterFor(only);
  return tools
    .filter((tool) => !('principal' in options) || hasRole(tool, principal))
    .filter(({ spec }) => !filter || filter(spec.name))
    .map(describeTool);
}

/** It is made once for each tool, and frozen, since everyone gets the same one. */
export function describeTool(tool: RegisteredTool): ToolInfo {
  let info = described.get(tool);
  if (!info) {
    const { name, description, toolset, origin, location, parameters, returns, state } = tool.spec;
    const undecoratedFields = parameters.undecoratedFields();
    const untypedFields = parameters.untypedFields();
    const leftOutMembers = [parameters, returns].flatMap((each) => each?.leftOutMembers() ?? []);
    const frozen = deepFreeze({
      name,
      description,
      toolset,
      parameters: structuredClone(parameters.schema),
      ...(returns && { returns: structuredClone(returns.schema) }),
      ...(undecoratedFields.length > 0 && { undecoratedFields }),
      ...(untypedFields.length > 0 && { untypedFields }),
      ...(leftOutMembers.length > 0 && { leftOutMembers }),
      policy: tool.policy,
      origin,
      ...(location && { location: { ...location } }),
      ...(state && { state: { key: state.key, keyFromClassName: state.keyFromClassName } }),
    });
    // The values in `meta` are the user's own, so they are left as they are.
    described.set(tool, (info = Object.freeze({ ...frozen, meta: Object.freeze(tool.meta) })));
  }
  return info;
}
