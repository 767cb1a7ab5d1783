// A `once` key whose outcome is unknown, and whose tool can find out.
import { principalOf } from '../effects/approval-records.js';
import { claimId, readKey } from '../effects/once-records.js';
import { working } from '../jobs/due.js';
import { claimantOf } from '../manager/outcomes.js';
import type { Runtime } from '../pipeline/call.js';
import { reconcileKey } from '../pipeline/reconcile.js';
import { ifFree } from '../store/locks.js';
import { saveOrThrow } from '../store/save.js';
import type { WorkerSettings } from './options.js';
import type { Found, Tried } from './task.js';

export async function lookAtKey(
  settings: WorkerSettings,
  keeper: Runtime,
  group: string,
): Promise<Found> {
  const { store } = keeper;
  const { claim: seen } = await readKey(store, group);
  if (!seen) return 'nothing to do';
  const owner = claimantOf(settings.runtime, keeper, seen);
  if (!owner?.registry.get(seen.tool)?.policy.reconcile) return 'not ours';

  const reconcile = async (): Promise<Tried> => {
    const scope = { session: seen.session, principal: principalOf(seen) };
    const { locals } = await settings.optionsFor(scope);
    const tried = await ifFree(store, claimId(group), async (lease): Promise<Tried> => {
      const { claim } = await readKey(store, group);
      if (claim?.startedAt !== seen.startedAt) return 'done';
      const asker = { locals, principal: scope.principal };
      const answer = await reconcileKey({ ...owner, store }, group, claim, [lease], asker);
      return answer === 'unknown' ? 'try later' : 'done';
    });
    return tried ?? 'look again';
  };
  return {
    name: seen.tool,
    session: seen.session,
    progress: seen.startedAt,
    mostFailures: Infinity,
    // Only from then on does "it didn't happen" count.
    ripensAt: (seen.endsAt ?? Date.now()) + owner.limits.settleMs,
    run: () => owner.activity.track(reconcile),
    async giveUp(_why, lease) {
      await saveOrThrow(store, [working({ type: 'key', id: group }, false)], [lease]);
      return `The key ${JSON.stringify(seen.key)} stays unknown. Call reconcile or resolveOutcome.`;
    },
  };
}
