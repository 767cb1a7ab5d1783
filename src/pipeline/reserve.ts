// What a call uses up: its budgets, its `once` key and its approval. They are taken in one write
// just before the method starts, and given back if it surely had no effect.
import { erasingEntries } from '../audit/entries.js';
import { isWrite } from '../catalogue/policy.js';
import { giveBack, ledgerLocks, type Charged } from '../effects/ledger.js';
import type { ClaimRecord } from '../effects/once-records.js';
import type { Outcome } from '../jobs/outcome.js';
import { approvalOf } from '../jobs/parent.js';
import { auditChanges } from '../jobs/audit-changes.js';
import { transition } from '../jobs/transition.js';
import { withLocks } from '../store/locks.js';
import { announceSaved } from '../store/save.js';
import type { Lease, RecordChange } from '../store/store.js';
import { checkBudgets, priceCall, type Price } from './budgets.js';
import { report, type Stage, type StageCall } from './call.js';
import { claimFor, coverAttempt, extendClaim } from './claim.js';
import { jobWaits } from './job-outcomes.js';
import { jobFor } from './new-job.js';
import { requestApproval, termsOf } from './request-approval.js';
import { cancelled, interrupted, refusal, refused } from './results.js';
import { isAudited, logAlone, withTopic } from './topic.js';

interface Reserved {
  /** The call, with its job's record if it has one. */
  readonly call: StageCall;
  readonly charged: Charged;
  readonly claim: ClaimRecord | undefined;
}

export const reserve: Stage = async (arrived, next) => {
  const given = isAudited(arrived) ? await withTopic(arrived) : arrived;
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
  const takeBack = async (outcome: Outcome): Promise<Outcome> => {
    await release(call, charged, transition(call, { type: 'taken back', outcome }));
    return { ...outcome, isTakenBack: true };
  };
  const isLate = claim && !(await coverAttempt(call, claim, true));
  if (call.signal?.aborted) return takeBack(refused(call, cancelled(call)));
  if (isLate || transaction.lost) {
    return takeBack(
      refusal(call, {
        code: 'STATE_ERROR',
        message: "The call waited too long for the store, so the tool didn't run.",
        suggestion: 'Try again.',
      }),
    );
  }

  const beforeRetry = claim && (() => coverAttempt(call, claim, false));
  // A job that stops refuses the children that haven't started, and lets the others finish.
  const finishes = call.parent?.kind === 'step' && call.tool.job !== 'durable';
  const outcome = await next({ ...call, beforeRetry, ...(finishes && { signal: undefined }) });
  const { status } = outcome;
  // A call-scoped provider may have failed before the method could start.
  if (status === 'refused') return takeBack(call.inDoubt ? interrupted(call) : outcome);
  if (status === 'failed' && !call.job) {
    // With the key free, only its parent keeps a replay from running the call again.
    const isStored = claim ?? (call.topic && approvalOf(call));
    const ending = (isStored ? transition : auditChanges)(call, { type: 'ended', outcome });
    await release(call, charged, ending);
  } else if (status === 'unknown' && !call.job) {
    if (claim && !outcome.abandoned) await extendClaim(call, { ...claim, endsAt: Date.now() });
    await logAlone(call, outcome);
  }
  const subject = call.batch.lineage?.step && call.topic?.subject;
  return call.terms || subject ? { ...outcome, terms: call.terms, subject } : outcome;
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

  const charges = prices.map(({ budget: _budget, ...charge }) => charge);
  const charged = { charges, at: Date.now() };
  // The terms are taken now, since the tool may change its arguments.
  const call: StageCall = {
    ...given,
    terms: approved && termsOf(given),
    job: given.job && { ...given.job, record: jobFor(given, charged) },
  };
  const claim = call.once && !call.job ? claimFor(call, charged) : undefined;
  const outcome = call.job && jobWaits(call, call.job.id, {});
  const taking = [
    ...transition(call, { type: 'started', claim, outcome, isWrite: isWrite(call.tool) }),
    ...ledgers.map((ledger) => ledger.charging(charged.at)),
  ];
  try {
    if (taking.length > 0)
      await call.batch.runtime.store.write(taking, [...transaction.leases, ...ledgerLeases]);
    if (call.topic) announceSaved(taking);
    return { call, charged, claim };
  } catch (error) {
    // The write may have been made all the same.
    await transaction.save(
      [
        ...transition(call, { type: 'taken back' }),
        ...ledgers.map((ledger) => ledger.unchanged()),
        ...erasingEntries(taking),
      ],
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
