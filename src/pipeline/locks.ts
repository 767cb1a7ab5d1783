import { sessionGroup } from '../core/scope.js';
import { claimId, keyRecords } from '../effects/once-records.js';
import { lockGroup } from '../store/ids.js';
import { LockRequest, withLocks } from '../store/locks.js';
import type { Lease, RecordId } from '../store/store.js';
import type { Answer, Call, Stage } from './call.js';
import { askKey } from './stop.js';
import { Transaction } from './transaction.js';

/** Locks the state, the `lock` key and the `once` key, in that order, and reads the state. */
export const takeLocks: Stage = async (call, next) => {
  const { store } = call.batch.runtime;
  const { spec, policy } = call.tool;
  const key = policy.lock && (await askKey(call, 'lock', policy.lock));
  const state =
    spec.state && (call.queue?.take() ?? new LockRequest(store, stateId(call, spec.state.key)));
  const locks: (LockRequest | RecordId)[] = state ? [state] : [];
  if (key) locks.push(claimId(lockGroup(call.principal?.tenant, key)));
  const reads = state ? [state.id] : [];
  if (call.once) {
    locks.push(claimId(call.once.group));
    reads.push(...keyRecords(call.once.group));
  }

  const transaction = new Transaction(call, state?.id);
  const run = async (leases: Lease[]): Promise<Awaited<Answer>> => {
    transaction.begin(leases, state && (await store.read(state.id, leases[0])));
    return await next({ ...call, transaction });
  };
  return await withLocks(store, locks, run, {
    signal: call.signal,
    onLost: transaction.onLost,
    reads,
  });
};

export function stateId(call: Call, key: string): RecordId {
  return { kind: 'state', group: sessionGroup(call), key };
}

/**
 * A call with state joins the queue for it before anything else runs, so that a slow middleware
 * or validator can't change the order of the calls on that state.
 */
export function inStateOrder(call: Call, run: (call: Call) => Answer): Answer {
  const state = call.tool?.spec.state;
  if (!state) return run(call);
  const request = new LockRequest(call.batch.runtime.store, stateId(call, state.key));
  const queue = new StateQueue(request);
  const answer = request.run(() => run({ ...call, queue }));
  return queue.isUsed ? answer : Promise.resolve(answer).finally(() => queue.leave());
}

/** A call's early place in the queue for its state, until it locks the state or gives the place up. */
export class StateQueue {
  #request: LockRequest | undefined;
  /** Whether the call has locked the state from this place, or given it up. */
  isUsed = false;

  constructor(request: LockRequest) {
    this.#request = request;
  }

  get isFirst(): boolean {
    return this.#request?.isFirst ?? false;
  }

  /** It can be taken once, though middleware may pass a call on twice. */
  take(): LockRequest | undefined {
    const request = this.#request;
    this.#request = undefined;
    this.isUsed = true;
    return request;
  }

  async awaitTurn(signal: AbortSignal | undefined): Promise<void> {
    const request = this.#request;
    this.#request = undefined;
    try {
      await request?.awaitTurn(signal);
    } finally {
      if (this.isUsed) request?.leave();
      else this.#request ??= request;
    }
  }

  leave(): void {
    this.take()?.leave();
  }

  /** A call that middleware has changed keeps the place only if it is for the same state. */
  keptFor(call: Call): StateQueue | undefined {
    const id = this.#request?.id;
    if (id?.key === call.tool?.spec.state?.key && id?.group === sessionGroup(call)) return this;
    this.leave();
    return undefined;
  }
}
