import { ConfigError } from '../core/errors.js';
import type { Reconciliation } from '../core/policy.js';
import { principalOf } from '../effects/approval-records.js';
import {
  claimed,
  freeKey,
  madeFor,
  storingKey,
  type ClaimRecord,
  type ReceiptRecord,
} from '../effects/once-records.js';
import { fingerprint, storeResult } from '../effects/stored-values.js';
import { logging, reconciled } from '../jobs/audit-events.js';
import { afterSettling, settlingClaim } from '../jobs/children.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease } from '../store/store.js';
import type { Call, Runtime, StageCall } from './call.js';
import { checkResult } from './check-result.js';
import { openCall } from './find-tool.js';
import { ask } from './stop.js';
import { restoreArguments } from './stored-arguments.js';

/** Who is asking about the key. Their locals are used only if the claim is their own. */
export type Asker = Partial<Pick<Call, 'id' | 'principal' | 'locals' | 'signal'>>;

/** Asks the tool what became of an abandoned claim, under the key's lock, and stores the answer. */
export async function reconcileKey(
  runtime: Runtime,
  group: string,
  claim: ClaimRecord,
  leases: readonly Lease[],
  asker: Asker,
): Promise<'happened' | 'freed' | 'unknown'> {
  const { store, limits, registry } = runtime;
  if (!registry.get(claim.tool)?.policy.reconcile) return 'unknown';
  const beganAt = Date.now();
  const endsAt = claim.endsAt ?? beganAt;
  if (claim.endsAt === undefined)
    await saveOrThrow(store, storingKey(group, claimed({ ...claim, endsAt })), leases);

  const call = await claimedCall(runtime, group, claim, asker);
  const answer = await lookUp(call);
  if (answer?.happened) {
    const receipt: ReceiptRecord = {
      tool: claim.tool,
      key: claim.key,
      ...madeFor(call.principal),
      ...call.once!.fingerprints,
      ...(answer.result !== undefined && {
        result: storeResult(await checkResult(call, answer.result)),
      }),
    };
    const settling = await settlingClaim(store, group, claim, receipt);
    await saveOrThrow(
      store,
      [...settling, ...logging(runtime, claim, reconciled({ happened: true }))],
      leases,
    );
    return 'happened';
  }
  // Until then, the request may still be on its way to the service that says it hasn't seen it.
  if (!answer || beganAt < endsAt + limits.settleMs) return 'unknown';
  await freeKey(store, group, claim, leases, [
    ...afterSettling(group, claim),
    ...logging(runtime, claim, reconciled({ happened: false })),
  ]);
  return 'freed';
}

/** Only asks the tool what became of a call. */
export async function askTool(
  ...about: Parameters<typeof claimedCall>
): Promise<Reconciliation | undefined> {
  return lookUp(await claimedCall(...about));
}

/** The call that made the claim. */
async function claimedCall(
  runtime: Runtime,
  group: string,
  claim: ClaimRecord,
  asker: Asker,
): Promise<StageCall> {
  const principal = principalOf(claim);
  const isOwn = !('principal' in asker) || asker.principal?.id === principal?.id;
  const options = {
    session: claim.session,
    principal,
    signal: asker.signal,
    locals: isOwn ? asker.locals : undefined,
  };
  const request = { id: asker.id ?? '', name: claim.tool, arguments: claim.input };
  const print = fingerprint(claim.tool, claim.args);
  const fingerprints = { fingerprint: print, inputFingerprint: claim.inputFingerprint ?? print };
  const call = {
    ...openCall({ runtime, options, filter: undefined, lineage: claim.lineage }, request, options),
    once: { key: claim.key, group, fingerprints },
    preview: claim.preview,
  } as StageCall;
  const args = await restoreArguments(call, claim).catch(() => undefined);
  // Today's rules may refuse them, but they are what ran.
  return { ...call, args: args ?? (structuredClone(claim.args) as object) };
}

/** A throw or a timeout means that it can't tell. */
function lookUp(call: StageCall): Promise<Reconciliation | undefined> {
  const { reconcile, timeoutMs } = call.tool.policy;
  const asking = ask(
    call,
    async (args, context) => {
      const answer = (await reconcile!(args, context)) ?? undefined;
      if (answer === undefined || typeof answer.happened === 'boolean') return answer;
      throw new ConfigError(
        `${call.tool.spec.origin}: reconciling must give { happened: true, result }, { happened: false } or undefined.`,
      );
    },
    { timeoutMs },
  );
  return asking.catch(() => undefined);
}
