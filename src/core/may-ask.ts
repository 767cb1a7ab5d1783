// Which tools may need an approval, for callers that must know before a call is made.
import { delegateIn } from './delegation.js';
import type { AfterUntrusted, ToolInfo } from './policy.js';

type Described = Pick<ToolInfo, 'policy' | 'meta'>;

/** Whether a tool's policy switches on the guard on untrusted text. */
export function namesGuard({
  source,
  afterUntrusted,
}: {
  source?: unknown;
  afterUntrusted?: unknown;
}): boolean {
  return source !== undefined || afterUntrusted !== undefined;
}

/** What becomes of a tool's call in a marked session. */
export function ruleAfterUntrusted({ policy, meta }: Described): AfterUntrusted {
  if (policy.afterUntrusted) return policy.afterUntrusted;
  return policy.effect === 'read' || policy.byModel || delegateIn(meta) ? 'allow' : 'approval';
}

export function mayAsk(tool: Described, hasGuard: boolean): boolean {
  const { approval, budgets } = tool.policy;
  if (approval || budgets.some(({ over }) => over === 'approval')) return true;
  const rule = hasGuard ? ruleAfterUntrusted(tool) : 'allow';
  return rule !== 'allow' && rule !== 'refuse';
}

/** The names of those that may, among all of a manager's tools. */
export function namesThatMayAsk(tools: readonly ToolInfo[]): string[] {
  const hasGuard = tools.some(
    ({ policy, meta }) => namesGuard(policy) || delegateIn(meta)?.hasGuard(new Set()),
  );
  return tools.filter((tool) => mayAsk(tool, hasGuard)).map(({ name }) => name);
}
