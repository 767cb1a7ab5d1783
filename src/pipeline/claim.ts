// A `once` call's claim, and the deadline in it that reconciling counts from.
import { copyJson } from '../core/json.js';
import { jsonOf } from '../core/serialise.js';
import type { Charged } from '../effects/ledger.js';
import type { Lineage } from '../effects/lineage.js';
import { claimed, storingKey, type ClaimRecord } from '../effects/once-records.js';
import { encodeValue } from '../effects/stored-values.js';
import { report, type StageCall } from './call.js';
import { marksOf } from './request-approval.js';

/** How far an attempt's deadline may pass the stored one, or by a hundredth of `settleMs`. */
const LATE_MS = 5;
const MOST_EXTENSIONS = 4;

export function claimFor(call: StageCall, charged: Charged): ClaimRecord {
  const { name, session, preview } = call;
  return {
    tool: name,
    key: call.once!.key,
    input: jsonOf(call.arguments),
    args: jsonOf(call.args),
    ...call.once!.fingerprints,
    session,
    principal: encodeValue(call.principal),
    startedAt: charged.at,
    ...deadlineOf(call),
    ...(preview !== undefined && { preview }),
    ...marksOf(call),
    ...(charged.charges.length > 0 && { charged }),
    ...(call.batch.lineage && { lineage: copyJson(call.batch.lineage) as unknown as Lineage }),
  };
}

function deadlineOf({ tool: { policy } }: StageCall): { endsAt?: number } {
  return Number.isFinite(policy.timeoutMs) ? { endsAt: Date.now() + policy.timeoutMs } : {};
}

/**
 * Makes sure that the stored deadline covers the attempt that is about to start. The time that a slow
 * write took would otherwise come out of `settleMs`. It says whether the attempt may go ahead.
 */
export async function coverAttempt(
  call: StageCall,
  claim: ClaimRecord,
  isStored: boolean,
): Promise<boolean> {
  const { timeoutMs, reconcile } = call.tool.policy;
  const { settleMs } = call.batch.runtime.limits;
  if (claim.endsAt === undefined) return true;
  // After a stall this long, a replica that can reconcile may have found that it didn't happen.
  if (isStored && Date.now() > claim.endsAt + settleMs) return false;
  if (!reconcile) return true;
  let { endsAt } = claim;
  let allowance = 0;
  for (
    let writes = 0;
    Date.now() + timeoutMs - endsAt > Math.max(LATE_MS, settleMs / 100);
    writes++
  ) {
    if (writes === MOST_EXTENSIONS) return false;
    const began = Date.now();
    endsAt = began + timeoutMs + allowance;
    if (!(await extendClaim(call, { ...claim, endsAt }))) return false;
    allowance = 2 * (Date.now() - began);
  }
  return true;
}

/** Stores when the claim's last attempt ends, which is what reconciling counts from. */
export async function extendClaim(call: StageCall, claim: ClaimRecord): Promise<boolean> {
  if (!call.tool.policy.reconcile) return true;
  const unsaved = await call.transaction!.save(storingKey(call.once!.group, claimed(claim)));
  if (unsaved) report(call, unsaved.error);
  return !unsaved;
}
