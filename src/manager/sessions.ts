import { ConfigError } from '../core/errors.js';
import { type Scope, sessionGroup, checkScope } from '../core/scope.js';
import type { Json } from '../core/types.js';
import { isApprovalId } from '../effects/approval-records.js';
import { pruneLedgers } from '../effects/ledger.js';
import type { Runtime } from '../pipeline/call.js';
import { Deadlock, withLocks } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import { makeSnapshot, readSnapshot, type StateSnapshot } from '../store/snapshot.js';
import type { Lease, Pruned, RecordId, RecordKind, Store } from '../store/store.js';

const SESSION_KINDS: RecordKind[] = ['state', 'approval', 'decision', 'conversation'];

export async function exportState(
  { store, registry }: Runtime,
  scope: Scope,
): Promise<StateSnapshot> {
  checkScope(scope);
  const specs = registry.states();
  const records = await store.list({ kind: 'state', group: sessionGroup(scope) });
  return makeSnapshot(
    records
      .filter(({ key }) => specs.has(key))
      .map(({ key, value }) => [key, fromRecord<Json>(value)]),
  );
}

export async function importState(
  runtime: Runtime,
  snapshot: unknown,
  scope: Scope,
  source: string,
): Promise<void> {
  checkScope(scope);
  const states = readSnapshot(
    snapshot,
    runtime.registry.states(),
    runtime.limits.stateBytes,
    source,
  );
  const ids = stateIds(runtime, sessionGroup(scope));
  const changes = ids.map((id) => ({
    ...id,
    value: states.has(id.key) ? toRecord(states.get(id.key)) : undefined,
  }));
  await underLocks(runtime.store, ids, (leases) => runtime.store.write(changes, leases));
}

export async function deleteSession(runtime: Runtime, scope: Scope): Promise<void> {
  checkScope(scope);
  const { store } = runtime;
  const group = sessionGroup(scope);
  const listAll = async (kinds: RecordKind[]): Promise<RecordId[]> =>
    (await Promise.all(kinds.map((kind) => store.list({ kind, group })))).flat();
  const approvalIds = new Set((await listAll(['approval', 'decision'])).map(({ key }) => key));
  // In the order in which a run and a decision take them, so that no call under way writes back.
  const locks: RecordId[] = [
    { kind: 'conversation', group, key: '' },
    ...[...approvalIds]
      .filter(isApprovalId)
      .sort()
      .map((key) => ({ kind: 'decision' as const, group, key })),
    ...stateIds(runtime, group),
  ];
  await underLocks(store, locks, async (leases) => {
    const records = await listAll(SESSION_KINDS);
    await store.write(
      records.map(({ kind, key }) => ({ kind, group, key, value: undefined })),
      leases,
    );
  });
}

export async function prune({ store }: Runtime, options: { olderThanMs: number }): Promise<Pruned> {
  const olderThanMs = options?.olderThanMs;
  if (!Number.isFinite(olderThanMs) || olderThanMs < 0) {
    throw new ConfigError('prune: `olderThanMs` must be a number of milliseconds, 0 or more.');
  }
  await pruneLedgers(store);
  return store.prune(olderThanMs);
}

function stateIds({ registry }: Runtime, group: string): RecordId[] {
  return [...registry.states().keys()].sort().map((key) => ({ kind: 'state', group, key }));
}

async function underLocks(
  store: Store,
  ids: RecordId[],
  work: (leases: Lease[]) => Promise<void>,
): Promise<void> {
  try {
    await withLocks(store, ids, work);
  } catch (error) {
    if (!(error instanceof Deadlock)) throw error;
    throw new ConfigError(
      "A session can't be loaded or deleted from inside a tool or a run that holds it. Do it once the call has returned.",
    );
  }
}
