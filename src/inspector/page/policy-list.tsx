import type { VNode } from 'preact';
import { count, duration } from '../../ui/wording.js';
import type { BudgetView, ToolView } from './protocol.js';

/** A tool's policies. Those that are off unless declared are shown only where they are on. */
export function PolicyList({ tool }: { tool: ToolView }): VNode {
  const { policy, stateKey, returns } = tool;
  const { approvers, afterUntrusted } = policy;
  const facts: [string, string | false | undefined][] = [
    ['Effect', policy.effect],
    ['Timeout', Number.isFinite(policy.timeoutMs) ? duration(policy.timeoutMs) : 'none'],
    ['Retry', policy.retries > 0 ? count(policy.retries, 'time') : 'off'],
    ['Roles', policy.roles?.join(' or ') ?? 'anyone'],
    ['Approval', policy.approval],
    ['Approvers', approvers && `${approvers.count ?? 'some'} of ${approvers.roles.join(' or ')}`],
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
    ...policy.budgets.map((budget): [string, string] => ['Budget', budgetText(budget)]),
    ['Result', returns && 'checked'],
    ['Listing', policy.defer && 'deferred'],
    ['Ends the run', policy.ends],
    ['State', stateKey],
    ['Meta', policy.meta],
  ];
  return (
    <dl class="policy" aria-label="Policy">
      {facts.map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function budgetText({ name, limit, windowMs, countsCalls, over }: BudgetView): string {
  const amount = countsCalls ? count(limit, 'call') : limit.toLocaleString('en');
  return `${name}: ${amount} in ${duration(windowMs)}, then ${over === 'approval' ? 'asks' : 'refuses'}`;
}
