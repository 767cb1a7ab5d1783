import { LockRequest, type WaitOptions } from './lock-request.js';
import type { Lease, RecordId, Store } from './store.js';

export { Deadlock, LockRequest } from './lock-request.js';

/** Runs `work` under a lock. Writes that depend on the lock pass its lease to `store.write`. */
export async function withLock<T>(
  store: Store,
  lock: RecordId | LockRequest,
  work: (lease: Lease) => T | Promise<T>,
  options: WaitOptions = {},
): Promise<T> {
  const request = requestFor(store, lock);
  let lease: Lease | undefined;
  try {
    const held = (lease = await request.acquire(options));
    return await request.run(() => work(held));
  } finally {
    await lease?.release();
    request.leave();
  }
}

/** Runs `work` under several locks. Everyone waits for them in one order, so that none waits in a circle. */
export function withLocks<T>(
  store: Store,
  locks: readonly (RecordId | LockRequest)[],
  work: (leases: Lease[]) => T | Promise<T>,
  options: WaitOptions = {},
): T | Promise<T> {
  const requests = locks.map((lock) => requestFor(store, lock));
  const lockRest = (held: Lease[]): T | Promise<T> => {
    const next = requests[held.length];
    return next
      ? withLock(store, next, (lease) => lockRest([...held, lease]), options)
      : work(held);
  };
  if (requests.length < 2) return lockRest([]);
  return LockRequest.askTogether(requests, options).then(() => lockRest([]));
}

/** Runs `work` under a lock that nobody holds. It never waits, and gives `undefined` if the lock is taken. */
export async function ifFree<T>(
  store: Store,
  lock: RecordId,
  work: (lease: Lease) => Promise<T>,
): Promise<T | undefined> {
  const lease = await store.tryLock(lock, () => {});
  if (!lease) return undefined;
  try {
    return await work(lease);
  } finally {
    await lease.release();
  }
}

function requestFor(store: Store, lock: RecordId | LockRequest): LockRequest {
  return lock instanceof LockRequest ? lock : new LockRequest(store, lock);
}
