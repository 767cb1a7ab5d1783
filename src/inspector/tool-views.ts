import { relative } from 'node:path';
import { jsonOf } from '../core/serialise.js';
import { clip } from '../core/text.js';
import type { ToolFormat, ToolInfo, ToolManager } from '../index.js';
import { inlineReferences } from '../schema/dialects/inline-references.js';
import { whyNotStrict } from '../schema/dialects/strict.js';
import type { ListingView, PolicyView, ToolView } from './page/protocol.js';

const LONGEST_META = 200;

/** `file:line` from the working directory, or the declaration's name where the file isn't known. */
export function placeOf({ location, origin }: Pick<ToolInfo, 'location' | 'origin'>): string {
  return location ? `${relative('.', location.file)}:${location.line}` : origin;
}

export function findTool(manager: ToolManager, name: unknown): ToolInfo | undefined {
  return manager.describeTools().find((tool) => tool.name === name);
}

export function toolView(tool: ToolInfo): ToolView {
  return {
    name: tool.name,
    description: tool.description,
    toolset: tool.toolset,
    place: placeOf(tool),
    policy: policyView(tool),
    stateKey: tool.state?.key,
    schema: inlineReferences(tool.parameters),
    returns: tool.returns,
  };
}

function policyView({ policy, meta }: ToolInfo): PolicyView {
  const { effect, timeoutMs, retry, roles, approval, approvers } = policy;
  const count = approvers?.count ?? 1;
  return {
    effect,
    timeoutMs,
    retries: retry?.retries ?? 0,
    roles,
    approval: typeof approval === 'function' ? 'sometimes' : approval ? 'always' : 'never',
    approvers: approvers && {
      roles: approvers.roles,
      count: typeof count === 'number' ? count : undefined,
    },
    mask: policy.mask,
    source: policy.source,
    afterUntrusted: policy.afterUntrusted,
    once: Boolean(policy.once),
    lock: Boolean(policy.lock),
    check: Boolean(policy.check),
    reconcile: Boolean(policy.reconcile),
    budgets: policy.budgets.map(({ name, limit, windowMs, amount, over = 'refuse' }) => ({
      name,
      limit,
      windowMs,
      countsCalls: !amount,
      over,
    })),
    defer: policy.defer,
    ends: policy.ends,
    meta:
      Object.keys(meta).length > 0 ? clip(JSON.stringify(jsonOf(meta)), LONGEST_META) : undefined,
  };
}

export function listingView(
  manager: ToolManager,
  tool: ToolInfo,
  format: ToolFormat,
  strict: boolean,
): ListingView {
  const principal = { id: 'inspector', roles: tool.policy.roles };
  return {
    entry: manager.findTools([tool.name], { format, strict, principal })[0],
    whyNotStrict: strict ? whyNotStrict(tool.parameters, format) : undefined,
  };
}
