import type { Locals } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import { contentOf } from '../core/serialise.js';
import {
  claimId,
  freeKey,
  HELD,
  madeFor,
  ONCE_PREFIX,
  readKey,
  toUnknownOutcome,
  type ClaimRecord,
  type UnknownOutcome,
} from '../effects/once-records.js';
import { encodeResult } from '../effects/stored-values.js';
import { logging, reconciled } from '../jobs/audit-events.js';
import { afterSettling, settlingClaim } from '../jobs/children.js';
import { jobLock, openJobs } from '../jobs/job-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import type { Runtime } from '../pipeline/call.js';
import { reconcileKey } from '../pipeline/reconcile.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, RecordId, Store } from '../store/store.js';
import { unsettledIn, type Unsettled, type Verdict } from './settle-job.js';
import { managersOf, onePerStore, ownerOf } from './owners.js';
import { principalOf } from '../effects/approval-records.js';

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
/** About a second, for a job that has stopped, whose lock a worker may hold while it looks. */
const PATIENT_TRIES = 20;

export async function unknownOutcomes(runtime: Runtime): Promise<UnknownOutcome[]> {
  // By id, since two store objects may lead to one database.
  const outcomes = new Map<string, UnknownOutcome>();
  const add = (outcome: UnknownOutcome): unknown => outcomes.set(outcome.id, outcome);
  for (const keeper of onePerStore(runtime)) {
    await forEachAbandoned(keeper, async (group, claim) => {
      const { registry } = claimantOf(runtime, keeper, claim) ?? keeper;
      add(toUnknownOutcome(group, registry.withMask(claim)));
    });
    await forEachUnsettled(runtime, keeper, async ({ outcome }) => void add(outcome));
  }
  return [...outcomes.values()].sort((a, b) => a.startedAt.getTime() - b.startedAt.getTime());
}

export async function reconcile(runtime: Runtime, options: ReconcileOptions): Promise<Reconciled> {
  checkCallOptions(options);
  if (runtime.activity.closed) throw new ConfigError('reconcile: the manager is closed.');
  const found = new Map<string, keyof Reconciled>();
  for (const keeper of onePerStore(runtime)) {
    await forEachAbandoned(keeper, async (group, claim, lease) => {
      const owner = claimantOf(runtime, keeper, claim);
      found.set(
        group,
        owner
          ? await reconcileKey({ ...owner, store: keeper.store }, group, claim, [lease], {
              locals: options.locals,
            })
          : 'unknown',
      );
    });
    if (!managersOf(runtime).some(reconcilesJobs)) continue;
    await forEachUnsettled(runtime, keeper, async ({ outcome, settle, reconcile: ask }) => {
      if (!ask) return;
      const verdict = await ask({ locals: options.locals });
      if (verdict) await settle(verdict);
      found.set(outcome.id, verdict ? (verdict.happened ? 'happened' : 'freed') : 'unknown');
    });
  }
  const counts: Reconciled = { happened: 0, freed: 0, unknown: 0 };
  for (const answer of found.values()) counts[answer]++;
  return counts;
}

function reconcilesJobs({ registry }: Runtime): boolean {
  return registry.all().some(({ policy }) => policy.background && policy.reconcile);
}

/** The manager that made a claim. One that names none was made by a manager on that store with its tool. */
export function claimantOf(
  runtime: Runtime,
  keeper: Runtime,
  { lineage, tool }: ClaimRecord,
): Runtime | undefined {
  if (lineage?.owner) return ownerOf(runtime, lineage.owner);
  return managersOf(runtime).find(
    ({ store, registry }) => store === keeper.store && registry.get(tool),
  );
}

export async function resolveOutcome(
  runtime: Runtime,
  id: string,
  verdict: Verdict,
): Promise<void> {
  if (typeof verdict?.happened !== 'boolean') {
    throw new ConfigError('resolveOutcome: pass { happened: true } or { happened: false }.');
  }
  for (const option of ['by', 'reason'] as const)
    if (typeof (verdict[option] ?? '') !== 'string')
      throw new ConfigError(`resolveOutcome: \`${option}\` must be a string.`);
  let isSettled = false;
  for (const keeper of /^[\da-f]{64}$/.test(id) ? onePerStore(runtime) : []) {
    await ifAbandoned(keeper.store, ONCE_PREFIX + id, async (group, claim, lease) => {
      await settleKey(
        { ...(claimantOf(runtime, keeper, claim) ?? keeper), store: keeper.store },
        group,
        claim,
        verdict,
        lease,
      );
      isSettled = true;
    });
    if (isSettled) return;
    await forEachUnsettled(runtime, keeper, async ({ outcome, settle }) => {
      if (outcome.id !== id) return;
      await settle(verdict);
      isSettled = true;
    });
    if (isSettled) return;
  }
  throw new ConfigError(
    `resolveOutcome: no unknown outcome has the id ${JSON.stringify(id)}. ` +
      'It may be settled already, or running now. unknownOutcomes() lists the ids.',
  );
}

async function settleKey(
  runtime: Runtime,
  group: string,
  claim: ClaimRecord,
  verdict: Verdict,
  lease: Lease,
): Promise<void> {
  const { store, limits } = runtime;
  const { happened, result } = verdict;
  const entry = logging(runtime, claim, reconciled(verdict));
  if (!happened)
    return freeKey(store, group, claim, [lease], [...afterSettling(group, claim), ...entry]);
  const { tool, key, fingerprint, inputFingerprint } = claim;
  const answer = result !== undefined && {
    ...(fingerprint && { fingerprint }),
    ...(inputFingerprint && { inputFingerprint }),
    result: { content: contentOf(result, limits.resultChars), data: encodeResult(result) },
  };
  const receipt = { tool, key, ...madeFor(principalOf(claim)), ...answer };
  const settling = await settlingClaim(store, group, claim, receipt);
  return saveOrThrow(store, [...settling, ...entry], [lease]);
}

type Work = (group: string, claim: ClaimRecord, lease: Lease) => Promise<void>;

async function forEachAbandoned({ store, limits }: Runtime, work: Work): Promise<void> {
  const claims = await Promise.all(['', HELD].map((key) => store.list({ kind: 'claim', key })));
  await inParallel(claims.flat(), limits.concurrency, ({ group }) =>
    ifAbandoned(store, group, work),
  );
}

async function forEachUnsettled(
  runtime: Runtime,
  keeper: Runtime,
  work: (found: Unsettled) => Promise<void>,
): Promise<void> {
  const { store, limits } = keeper;
  const jobs = (await openJobs(store)).filter(({ phase }) => phase !== 'waiting');
  await inParallel(jobs, limits.concurrency, ({ id, lineage, phase }) =>
    ifIdle(store, jobLock(id), phase === 'running' ? LOCK_TRIES : PATIENT_TRIES, async (lease) => {
      const owner = (lineage?.owner && ownerOf(runtime, lineage.owner)) ?? keeper;
      for (const found of await unsettledIn({ ...owner, store }, id, lease)) await work(found);
    }),
  );
}

/** One item's failure is thrown only when the others are done. */
async function inParallel<Item>(
  items: Item[],
  concurrency: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const errors: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (let item = items.pop(); item; item = items.pop())
      await work(item).catch((error: unknown) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}

/** Runs `work` on a claim whose call is no longer running, if there is one. */
function ifAbandoned(store: Store, group: string, work: Work): Promise<void> {
  return ifIdle(store, claimId(group), LOCK_TRIES, async (lease) => {
    const { claim } = await readKey(store, group);
    if (claim) await work(group, claim, lease);
  });
}

async function ifIdle(
  store: Store,
  lock: RecordId,
  mostTries: number,
  work: (lease: Lease) => Promise<void>,
): Promise<void> {
  let lease = await store.tryLock(lock, () => {});
  // Others hold the lock briefly just to look. A running call holds it for longer.
  for (let tries = 1; !lease && tries < mostTries; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 5 * tries));
    lease = await store.tryLock(lock, () => {});
  }
  if (!lease) return;
  try {
    await work(lease);
  } finally {
    await lease.release();
  }
}
