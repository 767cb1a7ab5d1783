import { onAbort } from '../core/abort.js';
import { digest } from '../core/crypto.js';
import type { Lease, RecordId, Store } from './store.js';

const LOOK_EVERY_MS = 100;
/** The kinds of lock under which a tool runs. */
const TOOL_LOCKS = ['state', 'claim'];

/**
 * Finds two processes that each hold the lock which the other wants. For each pair of locks, the
 * one that holds the first by name takes a marker, which is a lock too. The other gives up when it
 * finds the marker taken, by aborting the signal that this gives.
 */
export function watchForDeadlock(
  store: Store,
  holds: readonly RecordId[],
  wanted: RecordId,
  signal: AbortSignal | undefined,
  reason: () => Error,
): { signal: AbortSignal; stop(): void } | undefined {
  const held = holds.filter(({ kind }) => TOOL_LOCKS.includes(kind));
  if (held.length === 0 || !TOOL_LOCKS.includes(wanted.kind) || signal?.aborted) return undefined;
  const controller = new AbortController();
  const stopWatching = signal && onAbort(signal, () => controller.abort(signal.reason));
  const markers = new Map<RecordId, Lease>();
  const refusals = new Map<RecordId, number>();
  let stopped = false;

  const look = async (id: RecordId): Promise<void> => {
    if (markers.has(id)) return;
    const [mine, theirs] = [id, wanted].map(({ kind, group, key }) =>
      JSON.stringify([kind, group, key]),
    ) as [string, string];
    const group = `wait:${digest(mine < theirs ? mine + theirs : theirs + mine)}`;
    const lease = await store.tryLock({ kind: 'state', group, key: '' }, () => markers.delete(id));
    if (lease && mine < theirs && !stopped) return void markers.set(id, lease);
    await lease?.release();
    // One refusal may come from another waiter that is only looking.
    refusals.set(id, lease ? 0 : (refusals.get(id) ?? 0) + 1);
    if (mine > theirs && refusals.get(id)! > 1) controller.abort(reason());
  };
  const lookAgain = async (): Promise<void> => {
    await Promise.allSettled(held.map(look));
    if (!stopped) timer.refresh();
  };
  const timer = setTimeout(() => void lookAgain(), LOOK_EVERY_MS);

  return {
    signal: controller.signal,
    stop() {
      stopped = true;
      clearTimeout(timer);
      stopWatching?.();
      for (const lease of markers.values()) void lease.release();
    },
  };
}
