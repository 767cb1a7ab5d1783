import type { ToolResult } from '../core/result.js';
import { claimId, keyRecords, readKey, type ReceiptRecord } from '../effects/once-records.js';
import { fingerprintsOf, isSameRequest, restoreResult } from '../effects/stored-values.js';
import { isAbandoned } from '../jobs/job-records.js';
import type { Outcome } from '../jobs/outcome.js';
import { onceGroup } from '../store/ids.js';
import { withLock } from '../store/locks.js';
import type { Lease } from '../store/store.js';
import type { Stage, StageCall } from './call.js';
import { reconcileKey } from './reconcile.js';
import { termsOf } from './request-approval.js';
import { failed, outcomeUnknown, refusal } from './results.js';
import { askKey } from './stop.js';

export const findKey: Stage = async (call, next) => {
  const key = await askKey(call, 'once', call.tool.policy.once!);
  const group = onceGroup(call.principal?.tenant, call.name, key);
  return next({ ...call, once: { key, group, fingerprints: fingerprintsOf(call) } });
};

/** Answers from the key's earlier call, after waiting for one that is running. A free key goes on. */
export const consultKey: Stage = async (call, next) => {
  const { store } = call.batch.runtime;
  const { transaction, signal } = call;
  const { group } = call.once!;
  const answer = transaction
    ? await earlierAnswer(call, transaction.locks.at(-1)!, transaction.leases)
    : await withLock(store, claimId(group), (lease) => earlierAnswer(call, lease, [lease]), {
        signal,
        reads: keyRecords(group),
      });
  // A free key shows that any earlier run had no effect.
  return answer ?? next(call.inDoubt ? { ...call, inDoubt: false } : call);
};

/** A repeat needn't wait for the state. A call that won't wait anyway consults its key under the locks. */
export const consultKeyIfQueued: Stage = (call, next) =>
  call.queue?.isFirst ? next(call) : consultKey(call, next);

async function earlierAnswer(
  call: StageCall,
  keyLease: Lease,
  leases: readonly Lease[],
): Promise<Outcome | undefined> {
  const { store } = call.batch.runtime;
  const { group } = call.once!;
  const { receipt, claim, heldBy } = await readKey(store, group, keyLease);
  if (receipt) return repeated(call, receipt);
  if (heldBy) return (await isAbandoned(store, heldBy)) ? neverFinished(call) : inProgress(call);
  if (!claim) return undefined;
  const found = await reconcileKey(call.batch.runtime, group, claim, leases, call);
  if (found === 'freed') return undefined;
  return found === 'unknown' ? neverFinished(call) : repeated(call, found);
}

function inProgress(call: StageCall): Outcome {
  return refusal(call, {
    code: 'IN_PROGRESS',
    message: "An earlier call for the same thing is still under way, so this one didn't run.",
    suggestion: "Don't repeat it now. Tell the user that it is in progress.",
  });
}

function neverFinished(call: StageCall): Outcome {
  const why = 'an earlier call for the same thing never finished, and it was not tried again';
  return { status: call.inDoubt ? 'unknown' : 'refused', result: outcomeUnknown(call, why) };
}

function repeated(call: StageCall, receipt: ReceiptRecord): Outcome {
  const result = answerFrom(call, receipt);
  const terms = result.success && call.parent?.kind === 'approval' ? termsOf(call) : undefined;
  return { status: 'done', result, isRepeat: true, terms };
}

function answerFrom(call: StageCall, receipt: ReceiptRecord): ToolResult {
  const isSameCall =
    receipt.principalId === (call.principal?.id ?? null) &&
    isSameRequest(receipt, call.once!.fingerprints);
  if (receipt.result && isSameCall)
    return {
      ...restoreResult(call, receipt.result),
      ...(call.repairs && { repairs: call.repairs }),
    };
  return failed(call, {
    code: 'ALREADY_DONE',
    message: 'This has already been done, so it was not done again.',
    suggestion: "Don't repeat it. Look up the current status if the user needs it.",
  });
}
