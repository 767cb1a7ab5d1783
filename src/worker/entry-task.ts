// An entry of the audit log that hasn't reached `onEntry`.
import { readEntry } from '../audit/entries.js';
import { managersOf } from '../manager/owners.js';
import type { Runtime } from '../pipeline/call.js';
import type { WorkerSettings } from './options.js';
import type { Found } from './task.js';

export async function lookAtEntry(
  { runtime }: WorkerSettings,
  keeper: Runtime,
  id: string,
): Promise<Found> {
  const entry = await readEntry(keeper.store, id);
  if (!entry) return 'nothing to do';
  const listening = managersOf(runtime).filter(
    ({ store, audit }) => store === keeper.store && audit.listenersFor(entry).length > 0,
  );
  const owner = listening.find(({ registry }) => registry.get(entry.tool ?? '')) ?? listening[0];
  if (!owner) return 'not ours';
  return {
    name: 'onEntry',
    session: entry.session ?? '',
    progress: 0,
    mostFailures: Infinity,
    run: () => owner.audit.deliver(entry).then(() => 'done'),
    giveUp: async () => `The entry ${id} stays in the audit log, where tools.audit finds it.`,
  };
}
