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
import type { Call, Stage, StageCall } from './call.js';
import { reconcileKey } from './reconcile.js';
import { termsOf } from './request-approval.js';
import { failed, outcomeUnknown, refusal, succeeded } from './results.js';
import { redacted } from './secrets.js';
import { askKey } from './stop.js';

/** A job's write that has no `once` gets its step's id as a key, so that it is listed if its outcome is lost. */
export const findKey: Stage = async (call, next) => {
  const { once } = call.tool.policy;
  const step = call.batch.lineage?.step;
  const key = once ? await askKey(call, 'once', once) : step!.id;
  const group = onceGroup(call.principal?.tenant, call.name, key);
  const outcome = await next({
    ...call,
    once: {
      key: once ? redacted(call, key) : key,
      group,
      fingerprints: fingerprintsOf(call),
      isImplicit: !once || undefined,
    },
  });
  return step && (once || outcome.status === 'unknown') ? { ...outcome, key: group } : outcome;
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
  return next(call.inDoubt ? { ...call, inDoubt: false } : call);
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
  { heldBy = [], claim, receipt }: KeyState,
): Promise<Outcome | undefined> {
  const { runtime, lineage } = call.batch;
  const above = lineage?.step?.jobs ?? [];
  for (const id of claim ? [] : heldBy) {
    const holder = receipt && above.includes(id) ? undefined : await readJob(runtime.store, id);
    if (!holder || !isOpen(holder)) continue;
    if (await isAbandoned(runtime.store, holder)) return neverFinished(call);
    const refused = inProgress({ ...call, inDoubt: false });
    return above.length > 0 && !above.includes(id)
      ? { ...refused, status: 'waiting', forKey: true }
      : refused;
  }
  return undefined;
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
  if (receipt.step !== undefined && receipt.step === call.batch.lineage?.step?.id)
    return foundDone(call, receipt);
  const result = answerFrom(call, receipt);
  const terms = result.success && call.parent?.kind === 'approval' ? termsOf(call) : undefined;
  return { status: 'done', result, isRepeat: true, terms };
}

/** The outcome of a job's child that was cut short, and has since been found to have happened. */
export function foundDone(call: Call, receipt: ReceiptRecord): Outcome {
  return {
    status: 'done',
    result: receipt.result ? resultIn(call, receipt) : succeeded(call, undefined),
  };
}

/** A call that a model's code made is given its content uncut, so a receipt's may have the wrong length. */
function resultIn(call: Call, { result, step }: ReceiptRecord): ToolResult {
  const restored = restoreResult(call, result!);
  const { runtime, lineage } = call.batch;
  const isUnfit =
    lineage?.step?.byModel || (step && restored.content.length > runtime.limits.resultChars);
  return restored.success && isUnfit ? succeeded(call, restored.data) : restored;
}

function answerFrom(call: StageCall, receipt: ReceiptRecord): ToolResult {
  const isSameCall =
    receipt.principalId === (call.principal?.id ?? null) &&
    isSameRequest(receipt, call.once!.fingerprints);
  if (receipt.result && isSameCall)
    return {
      ...resultIn(call, receipt),
      ...(call.repairs && { repairs: call.repairs }),
    };
  return failed(call, {
    code: 'ALREADY_DONE',
    message: 'This has already been done, so it was not done again.',
    suggestion: "Don't repeat it. Look up the current status if the user needs it.",
  });
}
