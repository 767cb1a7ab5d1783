import type { ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import type { Awaitable } from '../core/types.js';
import { claimId, keyRecords } from '../effects/once-records.js';
import { lockGroup } from '../store/ids.js';
import { LockRequest, withLocks } from '../store/locks.js';
import type { Lease, RecordId } from '../store/store.js';
import { goesToBackground } from './background.js';
import type { Answer, Call, Stage } from './call.js';
import { StateQueue } from './state-queue.js';
import { askKey } from './stop.js';
import { Transaction } from './transaction.js';

/** Locks the state, the `lock` key and the `once` key, in that order, and reads the state. */
export const takeLocks: Stage = async (call, next) => {
  const { store } = call.batch.runtime;
  const { spec, policy } = call.tool;
  const key = call.lockKey ?? (policy.lock && (await askKey(call, 'lock', policy.lock)));
  const state = spec.state && (call.queue?.take() ?? new LockRequest(store, stateIdOf(call)!));
  const locks: (LockRequest | RecordId)[] = state ? [state] : [];
  // The pass that does the work takes the key, so that the caller needn't wait for it.
  if (key && !goesToBackground(call)) locks.push(lockIdOf(call, key));
  const reads = state ? [state.id] : [];
  // A job's key is held by its record, from its first pass on.
  if (call.once && !call.job?.isResumed) {
    locks.push(claimId(call.once.group));
    reads.push(...keyRecords(call.once.group));
  }

  const transaction = new Transaction(store, state && { spec: spec.state!, id: state.id });
  const run = async (leases: Lease[]): Promise<Awaited<Answer>> => {
    transaction.begin(leases, call.parent?.lease, state && (await store.read(state.id, leases[0])));
    return await next(key ? { ...call, transaction, lockKey: key } : { ...call, transaction });
  };
  return await withLocks(store, locks, run, {
    signal: call.signal,
    onLost: transaction.onLost,
    reads,
  });
};

/** Where a job above holds the key, its children take turns within that hold. */
export function lockIdOf({ batch, principal }: Call, key: string): RecordId {
  return { ...claimId(lockGroup(principal?.tenant, key)), key: batch.lockHolders?.get(key) ?? '' };
}

export function stateIdOf(call: Call): RecordId | undefined {
  const state = call.tool?.spec.state;
  return state && { kind: 'state', group: sessionGroup(call), key: state.key };
}

/**
 * A call with state joins the queue for it before anything else runs, so that a slow middleware
 * or validator can't change the order of the calls on that state.
 */
export function inStateOrder(
  call: Call,
  run: (call: Call) => Awaitable<ToolResult>,
): Awaitable<ToolResult> {
  const state = stateIdOf(call);
  if (!state) return run(call);
  const request = new LockRequest(call.batch.runtime.store, state);
  const queue = new StateQueue(request);
  const answer = request.run(() => run({ ...call, queue }));
  return queue.isUsed ? answer : Promise.resolve(answer).finally(() => queue.leave());
}
