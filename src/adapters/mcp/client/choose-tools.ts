import { ConfigError } from '../../../core/errors.js';
import { nameMatcher } from '../../../core/name-globs.js';
import { nearest } from '../../../core/nearest.js';
import type { Policy } from '../../../core/policy.js';
import { clip, printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { warn } from '../../../core/warn.js';
import type { ListedTool } from './list-tools.js';
import { describeServer, sharedPolicyOf, type McpClientOptions } from './options.js';

/** The tools that the options take, each with our policy. The server's hints play no part. */
export function chooseTools(
  listed: readonly ListedTool[],
  options: McpClientOptions,
  refuse: (error: ConfigError) => void,
): { tool: ListedTool; policy: Policy }[] {
  const names = listed.map((tool) => tool.name);
  const matching = (option: string, glob: string): Set<string> => {
    const matches = nameMatcher([glob], option);
    const found = new Set(names.filter((name) => name === glob || matches(name)));
    if (found.size > 0) return found;

    const near = nearest(glob, names, 5).map((name) => printable(clip(name, 128)));
    const problem =
      `${describeServer(options)}: '${glob}' in \`${option}\` matches none of its tools. ` +
      `Use the server's own names, without the prefix. It has: ${near.join(', ') || 'none'}.`;
    // Leaving out what isn't there may be deliberate. A policy that misses its tool never is.
    if (option === 'exclude') warn(problem);
    else refuse(new ConfigError(problem));
    return found;
  };

  const included = options.include?.map((glob) => matching('include', glob));
  const excluded = options.exclude?.map((glob) => matching('exclude', glob));
  const policies = Object.entries(options.policies ?? {}).map(([glob, policy]) => ({
    covered: matching('policies', glob),
    policy,
  }));

  for (const { covered, policy } of [{ covered: new Set(names), policy: options }, ...policies]) {
    const tools = listed.filter(({ name }) => covered.has(name));
    const missing = trustedIn(policy).find((name) => !tools.some((tool) => takes(tool, name)));
    if (missing === undefined) continue;
    const problem = `${describeServer(options)}: \`afterUntrusted\` trusts \`${missing}\`, which none of its tools takes.`;
    refuse(new ConfigError(`${problem} Use the name of one of their arguments.`));
  }

  return listed
    .filter(({ name }) => included?.some((found) => found.has(name)) ?? true)
    .filter(({ name }) => !excluded?.some((found) => found.has(name)))
    .map((tool) => {
      const own = policies.filter(({ covered }) => covered.has(tool.name));
      const policy = merge([sharedPolicyOf(options), ...own.map((each) => each.policy)]);
      // As in a toolset, a tool that lacks a trusted argument always needs approval.
      const fits = trustedIn(policy).every((name) => takes(tool, name));
      return { tool, policy: fits ? policy : { ...policy, afterUntrusted: 'approval' } };
    });
}

/** A malformed rule has none, and is refused when the tool is added. */
function trustedIn({ afterUntrusted: rule }: Pick<Policy, 'afterUntrusted'>): readonly string[] {
  return isRecord(rule) && Array.isArray(rule.trusted) ? rule.trusted : [];
}

function takes({ inputSchema }: ListedTool, name: string): boolean {
  const properties = isRecord(inputSchema) && inputSchema.properties;
  return isRecord(properties) && Object.hasOwn(properties, name);
}

function merge(policies: Policy[]): Policy {
  const settings = policies.flatMap((policy) => Object.entries(policy));
  return Object.fromEntries(settings.filter(([, value]) => value !== undefined));
}
