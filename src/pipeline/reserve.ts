// What a call uses up: its budgets, its `once` key and its approval. They are taken in one write
// just before the method starts, and given back if it surely had no effect.
import { isWrite } from '../catalogue/policy.js';
import { jsonOf } from '../core/serialise.js';
import { giveBack, ledgerLocks, type Charged } from '../effects/ledger.js';
import { claimed, storingKey, type ClaimRecord } from '../effects/once-records.js';
import type { Lineage } from '../effects/lineage.js';
import { encodeValue } from '../effects/stored-values.js';
import { approvalOf } from '../jobs/parent.js';
import { transition } from '../jobs/transition.js';
import { withLocks } from '../store/locks.js';
import type { Lease, RecordChange } from '../store/store.js';
import { checkBudgets, priceCall, type Price } from './budgets.js';
import { report, type Stage, type StageCall } from './call.js';
import { jobWaits } from './job-outcomes.js';
import { jobFor } from './new-job.js';
import { requestApproval, termsOf } from './request-approval.js';
import { interrupted, refusal } from './results.js';

interface Reserved {
  /** The call, with its job's record if it has one. */
  readonly call: StageCall;
  readonly charged: Charged;
  readonly claim: ClaimRecord | undefined;
}

export const reserve: Stage = async (given, next) => {
  const transaction = given.transaction!;
  // Adopted work has kept its charge only if it had a parent.
  const prices = given.adopts && given.parent ? [] : await priceCall(given);
  const reserved = await withLocks(
    given.batch.runtime.store,
    ledgerLocks(prices),
    (leases) => take(given, prices, leases),
    { signal: given.signal },
  );
  if ('overBudget' in reserved) return requestApproval(given, reserved.overBudget);

  const { call, claim, charged } = reserved;
  const takeBack = (): Promise<void> =>
    release(call, charged, transition(call, { type: 'taken back' }));
  // After a stall this long, another process may have reconciled the claim as "didn't happen".
  const isLate = Date.now() > (claim?.endsAt ?? Infinity) + call.batch.runtime.limits.settleMs;
  if (isLate || transaction.lost || call.signal?.aborted) {
    await takeBack();
    call.signal?.throwIfAborted();
    return refusal(call, {
      code: 'STATE_ERROR',
      message: "The call waited too long for the store, so the tool didn't run.",
      suggestion: 'Try again.',
    });
  }

  const beforeRetry = claim && (() => extendClaim(call, { ...claim, ...deadlineOf(call) }));
  const outcome = await next({ ...call, beforeRetry });
  const { status } = outcome;
  // A call-scoped provider may have failed before the method could start.
  if (status === 'refused') {
    await takeBack();
    return call.inDoubt ? interrupted(call) : outcome;
  }
  if (status === 'failed' && !call.job) {
    // With the key free, only its parent keeps a replay from running the call again.
    const ending = claim ? transition(call, { type: 'ended', outcome }) : [];
    await release(call, charged, ending);
  } else if (status === 'unknown' && claim && !outcome.abandoned) {
    await extendClaim(call, { ...claim, endsAt: Date.now() });
  }
  return call.terms ? { ...outcome, terms: call.terms } : outcome;
};

/** Makes the write, under the ledgers' locks, unless a person must first agree to exceed a budget. */
async function take(
  given: StageCall,
  prices: readonly Price[],
  ledgerLeases: readonly Lease[],
): Promise<Reserved | { overBudget: string[] }> {
  const approved = approvalOf(given);
  const transaction = given.transaction!;
  const { ledgers, overBudget } = await checkBudgets(given, prices);
  const waived = approved?.edit ? [] : approved?.decision.request.overBudget;
  if (!overBudget.every((name) => waived?.includes(name))) return { overBudget };

  const charges = prices.map(({ group, amount, windowMs }) => ({ group, amount, windowMs }));
  const charged = { charges, at: Date.now() };
  // The terms are taken now, since the tool may change its arguments.
  const call: StageCall = {
    ...given,
    terms: approved && termsOf(given),
    job: given.job && { ...given.job, record: jobFor(given, charged) },
  };
  const claim = call.once && !call.job ? claimFor(call, charged) : undefined;
  const outcome = call.job && jobWaits(call, call.job.id, []);
  const taking = [
    ...transition(call, { type: 'started', claim, outcome, isWrite: isWrite(call.tool) }),
    ...ledgers.map((ledger) => ledger.charging(charged.at)),
  ];
  try {
    if (taking.length > 0)
      await call.batch.runtime.store.write(taking, [...transaction.leases, ...ledgerLeases]);
    return { call, charged, claim };
  } catch (error) {
    // The write may have been made all the same.
    await transaction.save(
      [...transition(call, { type: 'taken back' }), ...ledgers.map((ledger) => ledger.unchanged())],
      ledgerLeases,
    );
    throw error;
  }
}

async function release(
  call: StageCall,
  charged: Charged,
  changes: readonly RecordChange[],
): Promise<void> {
  const transaction = call.transaction!;
  if (changes.length === 0 && charged.charges.length === 0) return;
  await giveBack(
    call.batch.runtime.store,
    charged,
    changes,
    transaction.leases,
    () => transaction.lost,
  ).catch((error: unknown) => report(call, error));
}

function claimFor(call: StageCall, charged: Charged): ClaimRecord {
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
    ...(charged.charges.length > 0 && { charged }),
    ...(call.batch.lineage && { lineage: jsonOf(call.batch.lineage) as unknown as Lineage }),
    ...(call.once!.round && { round: call.once!.round }),
  };
}

function deadlineOf({ tool: { policy } }: StageCall): { endsAt?: number } {
  return Number.isFinite(policy.timeoutMs) ? { endsAt: Date.now() + policy.timeoutMs } : {};
}

/** Stores when the claim's last attempt ends, which is what reconciling counts from. */
async function extendClaim(call: StageCall, claim: ClaimRecord): Promise<boolean> {
  if (!call.tool.policy.reconcile) return true;
  const unsaved = await call.transaction!.save(storingKey(call.once!.group, claimed(claim)));
  if (unsaved) report(call, unsaved.error);
  return !unsaved;
}
