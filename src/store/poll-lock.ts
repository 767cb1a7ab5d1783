const FIRST_POLL_MS = 4;
const SLOWEST_POLL_MS = 100;
/** Once the lock is kept for the caller, it stands idle for at most this share of the wait. */
const IDLE_SHARE = 1 / 8;

/** Asks a store for a lock until it gives it: less and less often, but soon again when next in line. */
export async function pollLock<Lease>(
  ask: (onNext: () => void) => Promise<Lease | undefined>,
): Promise<Lease> {
  let nextSince: number | undefined;
  for (let usual = FIRST_POLL_MS; ; usual = Math.min(usual * 2, SLOWEST_POLL_MS)) {
    const delay =
      nextSince === undefined
        ? usual
        : Math.min((performance.now() - nextSince) * IDLE_SHARE, usual);
    await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random())));
    let isNext = false;
    const lease = await ask(() => (isNext = true));
    if (lease) return lease;
    nextSince = isNext ? (nextSince ?? performance.now()) : undefined;
  }
}
