import type { Locals } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import {
  claimId,
  freeKey,
  ONCE_PREFIX,
  readKey,
  storingKey,
  toUnknownOutcome,
  type ClaimRecord,
  type UnknownOutcome,
} from '../effects/once-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import type { Runtime } from '../pipeline/call.js';
import { reconcileKey } from '../pipeline/reconcile.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, Store } from '../store/store.js';

/** How many unknown keys `reconcile` settled as done, freed, and left as they were. */
export interface Reconciled {
  happened: number;
  freed: number;
  unknown: number;
}

/** The options of `reconcile`. */
export interface ReconcileOptions {
  /** Reaches every look-up as `context.locals`. */
  locals?: Locals | undefined;
}

const LOCK_TRIES = 5;

export async function unknownOutcomes({ store, limits }: Runtime): Promise<UnknownOutcome[]> {
  const outcomes: UnknownOutcome[] = [];
  await forEachAbandoned(store, limits.concurrency, async (group, claim) => {
    outcomes.push(toUnknownOutcome(group, claim));
  });
  return outcomes.sort((a, b) => a.startedAt.getTime() - b.startedAt.getTime());
}

export async function reconcile(runtime: Runtime, options: ReconcileOptions): Promise<Reconciled> {
  checkCallOptions(options);
  if (runtime.activity.closed) throw new ConfigError('reconcile: the manager is closed.');
  const counts: Reconciled = { happened: 0, freed: 0, unknown: 0 };
  await forEachAbandoned(runtime.store, runtime.limits.concurrency, async (group, claim, lease) => {
    const found = await reconcileKey(runtime, group, claim, [lease], { locals: options.locals });
    counts[typeof found === 'string' ? found : 'happened']++;
  });
  return counts;
}

export async function resolveOutcome(
  { store }: Runtime,
  id: string,
  verdict: { happened: boolean },
): Promise<void> {
  if (typeof verdict?.happened !== 'boolean') {
    throw new ConfigError('resolveOutcome: pass { happened: true } or { happened: false }.');
  }
  const settle: Work = (group, claim, lease) =>
    verdict.happened
      ? saveOrThrow(store, storingKey(group, { receipt: { tool: claim.tool, key: claim.key } }), [
          lease,
        ])
      : freeKey(store, group, claim, [lease]);
  if (/^[\da-f]{64}$/.test(id) && (await ifAbandoned(store, ONCE_PREFIX + id, settle))) return;
  throw new ConfigError(
    `resolveOutcome: no unknown outcome has the id ${JSON.stringify(id)}. ` +
      'It may be settled already, or running now. unknownOutcomes() lists the ids.',
  );
}

type Work = (group: string, claim: ClaimRecord, lease: Lease) => Promise<void>;

/** One key's failure is thrown only when the others are done. */
async function forEachAbandoned(store: Store, concurrency: number, work: Work): Promise<void> {
  const claims = await store.list({ kind: 'claim', key: '' });
  const errors: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (let claim = claims.pop(); claim; claim = claims.pop())
      await ifAbandoned(store, claim.group, work).catch((error: unknown) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, claims.length) }, worker));
  if (errors.length > 0) throw errors[0];
}

/** Runs `work` on a claim whose call is no longer running. It says whether there was one. */
async function ifAbandoned(store: Store, group: string, work: Work): Promise<boolean> {
  let lease = await store.tryLock(claimId(group), () => {});
  // Others hold the lock briefly just to look at the claim. A running call holds it for longer.
  for (let tries = 1; !lease && tries < LOCK_TRIES; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 5 * tries));
    lease = await store.tryLock(claimId(group), () => {});
  }
  if (!lease) return false;
  try {
    const { claim } = await readKey(store, group);
    if (claim) await work(group, claim, lease);
    return claim !== undefined;
  } finally {
    await lease.release();
  }
}
