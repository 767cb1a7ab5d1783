// A request that has expired undecided. Storing that logs it, and drops its masked arguments.
import { findRequest } from '../effects/approval-records.js';
import { decisionOf } from '../manager/decide.js';
import { ownerOf } from '../manager/owners.js';
import type { Runtime } from '../pipeline/call.js';
import type { WorkerSettings } from './options.js';
import type { Found } from './task.js';

export async function lookAtRequest(
  { runtime }: WorkerSettings,
  keeper: Runtime,
  id: string,
): Promise<Found> {
  const found = await findRequest(keeper.store, id);
  if (!found || found.decision) return 'nothing to do';
  const { tool, session, lineage } = found.request;
  const owner = lineage?.owner ? ownerOf(runtime, lineage.owner) : keeper;
  if (!owner?.registry.get(tool)) return 'not ours';
  return {
    name: tool,
    session,
    progress: 0,
    mostFailures: Infinity,
    run: () => owner.activity.track(() => decisionOf(owner, id)).then(() => 'done'),
    giveUp: async () => `The request ${id} has expired, and stays stored until it is pruned.`,
  };
}
