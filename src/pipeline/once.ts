import type { ToolResult } from '../core/result.js';
import {
  claimId,
  keyRecords,
  readKey,
  type KeyState,
  type ReceiptRecord,
} from '../effects/once-records.js';
import { fingerprintsOf, isSameRequest, restoreResult } from '../effects/stored-values.js';
import { isAbandoned, isOpen, readJob } from '../jobs/job-records.js';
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
  const outcome = await next({ ...call, once: { key, group, fingerprints: fingerprintsOf(call) } });
  return call.batch.lineage?.step ? { ...outcome, key: group } : outcome;
};

/** Answers from the key's earlier call, after waiting for one that is running. A free key goes on. */
export const consultKey: Stage = async (call, next) => {
  const { store } = call.batch.runtime;
  const { transaction, signal } = call;
  const { group } = call.once!;
  const found = transaction
    ? await lookUp(call, transaction.locks.at(-1)!, transaction.leases)
    : await withLock(store, claimId(group), (lease) => lookUp(call, lease, [lease]), {
        signal,
        reads: keyRecords(group),
      });
  if ('status' in found) return found;
  // A free key shows that any earlier run had no effect.
  if (!call.inDoubt && !found.round) return next(call);
  return next({ ...call, inDoubt: false, once: { ...call.once!, round: found.round } });
};

/** A job holds its key's lock for its whole first pass, which another call needn't wait out. */
export const refuseHeldKey: Stage = async (call, next) => {
  const state = await readKey(call.batch.runtime.store, call.once!.group);
  return (await heldByAnother(call, state)) ?? next(call);
};

/** A repeat needn't wait for the state. A call that won't wait anyway consults its key under the locks. */
export const consultKeyIfQueued: Stage = (call, next) =>
  call.queue?.isFirst ? next(call) : consultKey(call, next);

/** The outcome that the key gives the call, or else the key, which is free. */
async function lookUp(
  call: StageCall,
  keyLease: Lease | undefined,
  leases: readonly Lease[],
): Promise<Outcome | KeyState> {
  const { runtime } = call.batch;
  const { group } = call.once!;
  const state = await readKey(runtime.store, group, keyLease);
  const { receipt, claim } = state;
  const held = state.heldBy && (await heldByAnother(call, state));
  if (held) return held;
  if (receipt) return repeated(call, receipt);
  if (!claim) return state;
  const found = await reconcileKey(runtime, group, claim, leases, call);
  return found === 'unknown' ? neverFinished(call) : lookUp(call, undefined, leases);
}

/** A job's child waits for a key that another job holds. Any other call is refused. */
async function heldByAnother(
  call: StageCall,
  { heldBy, claim }: KeyState,
): Promise<Outcome | undefined> {
  const { runtime, lineage } = call.batch;
  if (!heldBy || claim || heldBy === lineage?.step?.top) return undefined;
  const holder = await readJob(runtime.store, heldBy);
  if (!holder || !isOpen(holder)) return undefined;
  if (await isAbandoned(runtime.store, holder)) return neverFinished(call);
  const refused = inProgress({ ...call, inDoubt: false });
  return lineage?.step ? { ...refused, status: 'waiting' } : refused;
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
  const { id, name, batch } = call;
  if (receipt.step !== undefined && receipt.step === batch.lineage?.step?.id) {
    // It is this very call, which a crash cut short and someone has since found to have happened.
    const result = receipt.result
      ? restoreResult(call, receipt.result)
      : { toolCallId: id, name, success: true as const, data: undefined, content: 'Done.' };
    return { status: 'done', result };
  }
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
