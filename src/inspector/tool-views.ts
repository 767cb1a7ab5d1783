import { relative } from 'node:path';
import { jsonOf } from '../core/serialise.js';
import { clip, counted } from '../core/text.js';
import type { ToolFormat, ToolInfo, ToolManager } from '../index.js';
import { inlineReferences } from '../schema/dialects/inline-references.js';
import { whyNotStrict } from '../schema/dialects/strict.js';
import type { ListingView, ToolView } from './page/protocol.js';

const LONGEST_META = 200;

/** `file:line` from the working directory, or the declaration's name where the file isn't known. */
function placeOf({ location, origin }: Pick<ToolInfo, 'location' | 'origin'>): string {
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
    effect: tool.policy.effect,
    roles: tool.policy.roles ?? [],
    approverRoles: tool.policy.approvers?.roles,
    policy: policyInWords(tool),
    schema: inlineReferences(tool.parameters),
    returns: tool.returns,
  };
}

/** Policies that are off unless declared are listed only where they are on. */
function policyInWords({ policy, meta, state, returns }: ToolInfo): ToolView['policy'] {
  const { timeoutMs, retry, approval, approvers, afterUntrusted } = policy;
  const votes = typeof approvers?.count === 'function' ? 'some' : (approvers?.count ?? 1);
  const facts = [
    ['Effect', policy.effect],
    ['Timeout', Number.isFinite(timeoutMs) ? timeoutMs : 'none'],
    ['Retry', retry?.retries ? counted(retry.retries, 'time') : 'off'],
    ['Roles', policy.roles?.join(' or ') ?? 'anyone'],
    ['Approval', typeof approval === 'function' ? 'sometimes' : approval ? 'always' : 'never'],
    ['Approvers', approvers && `${votes} of ${approvers.roles.join(' or ')}`],
    ['Mask', policy.mask?.join(', ')],
    ['Source', policy.source],
    [
      'After untrusted text',
      typeof afterUntrusted === 'object'
        ? `asks unless the user wrote ${afterUntrusted.trusted.join(', ')}`
        : afterUntrusted,
    ],
    ['Check', policy.check && 'before it runs'],
    ['Once', policy.once && 'per key'],
    ['Reconcile', policy.reconcile && 'if unknown'],
    ['Lock', policy.lock && 'per key'],
    ...policy.budgets.map(({ name, limit, windowMs, amount, over }) => {
      const most = amount ? limit.toLocaleString('en') : counted(limit, 'call');
      const then = over === 'approval' ? 'asks' : 'refuses';
      return ['Budget', `${name}: ${most} in `, windowMs, `, then ${then}`];
    }),
    ['Result', returns && 'checked'],
    ['Listing', policy.defer && 'deferred'],
    ['Ends the run', policy.ends],
    ['State', state?.key],
    ['Meta', Object.keys(meta).length > 0 && clip(JSON.stringify(jsonOf(meta)), LONGEST_META)],
  ];
  return facts.filter((fact): fact is ToolView['policy'][number] => Boolean(fact[1]));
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
