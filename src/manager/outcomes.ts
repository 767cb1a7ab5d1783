import { ConfigError } from '../core/errors.js';
import type { Principal } from '../core/scope.js';
import { decode } from '../store/codec.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { Lease, RecordChange, Store } from '../store/store.js';
import { claimId, receiptId, type ClaimRecord, type ReceiptRecord } from './once.js';

/** A `once` call that started and never settled. Its key stays blocked until `resolveOutcome`. */
export interface UnknownOutcome {
  id: string;
  tool: string;
  /** The business key that `once` gave. */
  key: string;
  /** What `context.idempotencyKey` was, for finding the effect downstream. */
  idempotencyKey: string;
  args: Record<string, unknown>;
  session: string;
  principal: Principal | undefined;
  startedAt: Date;
}

const PREFIX = 'once:';
const LOCK_TRIES = 5;

export async function unknownOutcomes(store: Store): Promise<UnknownOutcome[]> {
  const outcomes: UnknownOutcome[] = [];
  const probes = (await store.list({ kind: 'claim' })).map(({ group }) =>
    withAbandonedClaim(store, group, async ({ tool, key, args, session, principal, startedAt }) => {
      const id = group.slice(PREFIX.length);
      outcomes.push({
        id,
        tool,
        key,
        idempotencyKey: id,
        args: structuredClone(args) as Record<string, unknown>,
        session,
        principal: decode(principal) as Principal | undefined,
        startedAt: new Date(startedAt),
      });
    }),
  );
  await Promise.all(probes);
  return outcomes.sort((a, b) => a.startedAt.getTime() - b.startedAt.getTime());
}

export async function resolveOutcome(
  store: Store,
  id: string,
  verdict: { happened: boolean },
): Promise<void> {
  if (typeof verdict?.happened !== 'boolean') {
    throw new ConfigError('resolveOutcome: pass { happened: true } or { happened: false }.');
  }
  const group = PREFIX + id;
  const settle = ({ tool, key }: ClaimRecord, lease: Lease): Promise<void> => {
    const changes: RecordChange[] = [{ ...claimId(group), value: undefined }];
    if (verdict.happened)
      changes.push({ ...receiptId(group), value: toRecord<ReceiptRecord>({ tool, key }) });
    return store.write(changes, [lease]);
  };
  if (/^[\da-f]{64}$/.test(id) && (await withAbandonedClaim(store, group, settle))) return;
  throw new ConfigError(
    `resolveOutcome: no unknown outcome has the id ${JSON.stringify(id)}. ` +
      'It may be settled already, or running now. unknownOutcomes() lists the ids.',
  );
}

/** Runs `work` on a claim whose call is no longer running. It says whether there was one. */
async function withAbandonedClaim(
  store: Store,
  group: string,
  work: (claim: ClaimRecord, lease: Lease) => Promise<void>,
): Promise<boolean> {
  let lease = await store.tryLock(claimId(group), () => {});
  // Others hold the lock briefly just to look at the claim. A running call holds it for longer.
  for (let tries = 1; !lease && tries < LOCK_TRIES; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 5 * tries));
    lease = await store.tryLock(claimId(group), () => {});
  }
  if (!lease) return false;
  try {
    const claim = fromRecord<ClaimRecord>(await store.read(claimId(group)));
    if (claim) await work(claim, lease);
    return claim !== undefined;
  } finally {
    await lease.release();
  }
}
