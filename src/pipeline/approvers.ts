// The rule that says which members of staff decide a call's approval. manager/votes.ts applies it.
import { inspect } from 'node:util';
import { ConfigError } from '../core/errors.js';
import type { ApprovalRecord } from '../effects/approval-records.js';
import { approvalOf } from '../jobs/parent.js';
import type { StageCall } from './call.js';
import { ask } from './stop.js';

/** The rule to store with a call's request. One that replaces another is never left without a rule. */
export async function approversOf(call: StageCall): Promise<ApprovalRecord['approvers']> {
  const rule = call.tool.policy.approvers;
  if (!rule) return approvalOf(call)?.decision.request.approvers;
  return { roles: [...rule.roles], count: await countFor(call) };
}

/** How many people the tool's rule of today wants for this call. */
export async function countFor(call: StageCall): Promise<number> {
  const { count = 1 } = call.tool.policy.approvers ?? {};
  if (typeof count === 'number') return count;
  return ask(call, async (args, context) => {
    const given = await count(args, context);
    if (Number.isInteger(given) && given >= 1) return given;
    throw new ConfigError(
      `${call.tool.spec.origin}: \`approvers.count\` returned ${inspect(given)}. Return a whole number, 1 or more.`,
    );
  });
}
