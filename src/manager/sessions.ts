import { pruneEntries } from '../audit/retention.js';
import { ConfigError } from '../core/errors.js';
import { awaitedApproval, type ToolFailure } from '../core/result.js';
import { type Scope, sessionGroup, checkScope } from '../core/scope.js';
import {
  isApprovalId,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { pruneLedgers } from '../effects/ledger.js';
import {
  markIds,
  markUntrusted,
  readUntrusted,
  placeOfSession,
} from '../effects/untrusted-mark.js';
import { entriesOf, erasing } from '../jobs/due.js';
import {
  erasingJob,
  groupOf,
  isOpen,
  jobsOfSession,
  pinning,
  readJob,
  type JobRecord,
} from '../jobs/job-records.js';
import type { Runtime } from '../pipeline/call.js';
import { Deadlock, withLocks } from '../store/locks.js';
import { fromRecord } from '../store/records.js';
import { namingSession } from '../store/session-names.js';
import { makeSnapshot, readSnapshot, type StateSnapshot } from '../store/snapshot.js';
import type { Lease, Pruned, RecordId, RecordKind, Store, StoredRecord } from '../store/store.js';
import { droppingRequest, pruneLoggingRequests } from './audit.js';
import { decisionOf } from './decide.js';
import { cancel, innerSessions } from './jobs.js';
import { onePerStore } from './owners.js';
import { pruneDue } from './prune-due.js';

const ERASED = 'The session was erased before anyone decided, so the request was withdrawn.';

export async function exportState(
  { store, registry }: Runtime,
  scope: Scope,
): Promise<StateSnapshot> {
  checkScope(scope);
  const specs = registry.states();
  const records = await store.list({ kind: 'state', group: sessionGroup(scope) });
  // After the state, since text is marked before it can get into that.
  const mark = registry.hasGuard() ? await readUntrusted(placeOfSession(store, scope)) : undefined;
  return makeSnapshot(
    records.filter(({ key }) => specs.has(key)).map(({ key, value }) => [specs.get(key)!, value]),
    mark?.sources,
  );
}

export async function importState(
  runtime: Runtime,
  snapshot: unknown,
  scope: Scope,
  source: string,
): Promise<void> {
  checkScope(scope);
  const { states, untrusted } = readSnapshot(
    snapshot,
    runtime.registry.states(),
    runtime.limits.stateBytes,
    source,
  );
  const group = sessionGroup(scope);
  // A snapshot that has no mark takes none away, since the conversation stays.
  if (untrusted)
    await markUntrusted(placeOfSession(runtime.store, scope), { sources: untrusted, replies: [] });
  const ids = stateIds(runtime, group);
  const changes = [
    ...ids.map((id) => ({ ...id, value: states.get(id.key) })),
    ...namingSession(group, scope),
  ];
  await underLocks(runtime.store, ids, (leases) => runtime.store.write(changes, leases));
}

export async function deleteSession(runtime: Runtime, scope: Scope): Promise<void> {
  checkScope(scope);
  const { store } = runtime;
  const group = sessionGroup(scope);
  const listAll = async (kinds: RecordKind[]): Promise<StoredRecord[]> =>
    (await Promise.all(kinds.map((kind) => store.list({ kind, group })))).flat();
  // Locks are taken in the order in which a run and a decision take them, so that no call under way writes back.
  await underLocks(store, [{ kind: 'conversation', group, key: '' }], async (held) => {
    const conversation = await listAll(['conversation']);
    const waits = waitsAmong(conversation);
    const { finished, kept } = await endJobs(
      runtime,
      group,
      waits.flatMap(({ jobId }) => jobId ?? []),
    );
    const approvalIds = new Set((await listAll(['approval', 'decision'])).map(({ key }) => key));
    for (const inner of innerSessions(runtime, finished, conversation))
      await deleteSession(inner.runtime, inner.scope);
    // Middleware may have asked for an approval in another session, or as another principal.
    for (let id of waits.map(({ jobId, approvalId }) => (jobId ? undefined : approvalId))) {
      while (id && !approvalIds.has(id))
        id = awaitedApproval((await decisionOf(runtime, id, { withdrawal: ERASED }))?.result);
    }
    const locks: RecordId[] = [
      ...[...approvalIds]
        .filter(isApprovalId)
        .sort()
        .map((key) => ({ kind: 'decision' as const, group, key })),
      ...stateIds(runtime, group),
    ];
    await underLocks(store, locks, async (leases) => {
      const records = [...conversation, ...(await listAll(['state', 'approval', 'decision']))];
      // Cancelling a job may have made the mark since the conversation was listed.
      const marks = markIds(placeOfSession(store, scope));
      const erased = records.filter(
        (record) =>
          !belongsTo(kept, record, records) &&
          !marks.some(({ kind, key }) => record.kind === kind && record.key === key),
      );
      const ofJobs = await Promise.all(finished.map(({ id }) => erasingJob(store, id)));
      await store.write(
        [
          ...erased.map(({ kind, key }) => ({ kind, group, key, value: undefined })),
          ...marks.map((id) => ({ ...id, value: undefined })),
          ...erased.flatMap((record) =>
            isRequest(record) ? droppingRequest(runtime, fromRecord(record.value), ERASED) : [],
          ),
          pinning(group, false),
          ...ofJobs.flat(),
          ...erasing(await entriesOf(store, { type: 'run', id: group })),
        ],
        [...held, ...leases],
      );
    });
  });
}

const isRequest = ({ kind, key }: StoredRecord): boolean =>
  kind === 'approval' && isApprovalId(key);

/** Cancels a session's open jobs. Those that are still undoing, unknown or partly done are kept, with their children. */
async function endJobs(
  runtime: Runtime,
  group: string,
  named: readonly string[],
): Promise<{ finished: JobRecord[]; kept: Set<string> }> {
  const { store } = runtime;
  // Middleware may have started a conversation's job in another session.
  const read = async (): Promise<JobRecord[]> =>
    (await Promise.all([...new Set(named)].map((id) => readJob(store, id)))).flatMap((job) =>
      job && groupOf(job) !== group ? job : [],
    );
  for (const job of [...(await jobsOfSession(store, group)), ...(await read())]) {
    if (!isOpen(job) || job.lineage?.step) continue;
    const { outcome } = await cancel(runtime, job, { code: 'CANCELLED', reason: ERASED }, {});
    if (outcome?.interruption && job.inner !== undefined) throw outcome.interruption.cause;
  }
  const kept = new Set((await jobsOfSession(store, group)).map(({ id }) => id));
  const elsewhere = (await read()).filter(({ phase }) => phase === 'finished');
  const finished = [...(await jobsOfSession(store, group, 'decision')), ...elsewhere];
  for (const { id, lineage } of finished) if (kept.has(lineage?.step?.top ?? '')) kept.add(id);
  return { finished: finished.filter(({ id }) => !kept.has(id)), kept };
}

/** Whether a session's record is the entry of one of these jobs or of its question, or the request or decision of a child of one. */
function belongsTo(
  jobs: ReadonlySet<string>,
  { kind, key }: StoredRecord,
  all: readonly StoredRecord[],
): boolean {
  if (jobs.size === 0 || (kind !== 'approval' && kind !== 'decision')) return false;
  if (!isApprovalId(key)) return jobs.has(key.slice(key.lastIndexOf(':') + 1));
  return all.some((record) => {
    const body =
      record.key === key &&
      fromRecord<(ApprovalRecord & Partial<DecisionRecord>) | null>(record.value);
    return !!body && jobs.has((body.request ?? body).lineage?.step?.top ?? '');
  });
}

/** The approvals and jobs that a conversation's stored results and commits name. */
function waitsAmong(conversation: readonly StoredRecord[]): Partial<ToolFailure>[] {
  type Result = { error?: ToolFailure };
  return conversation.flatMap(({ value }) => {
    const { body } = value as { body?: Result & { result?: Result } };
    return (body?.result ?? body)?.error ?? [];
  });
}

/** The options of `prune`. */
export interface PruneOptions {
  /** How long a session or a receipt must have been idle. */
  olderThanMs: number;
  /** Also erases the audit log's entries of this age or more. Default: they are kept. */
  auditOlderThanMs?: number | undefined;
}

export async function prune(runtime: Runtime, options: PruneOptions): Promise<Pruned> {
  const olderThanMs = options?.olderThanMs;
  if (!Number.isFinite(olderThanMs) || olderThanMs < 0) {
    throw new ConfigError('prune: `olderThanMs` must be a number of milliseconds, 0 or more.');
  }
  const { auditOlderThanMs } = options;
  if (auditOlderThanMs !== undefined) {
    if (!Number.isFinite(auditOlderThanMs) || auditOlderThanMs < 0)
      throw new ConfigError(
        'prune: `auditOlderThanMs` must be a number of milliseconds, 0 or more.',
      );
    for (const { store } of onePerStore(runtime)) await pruneEntries(store, auditOlderThanMs);
  }
  await pruneLedgers(runtime.store);
  const pruned = await pruneLoggingRequests(runtime, olderThanMs);
  await pruneDue(runtime);
  return pruned;
}

function stateIds({ registry }: Runtime, group: string): RecordId[] {
  return [...registry.states().keys()].sort().map((key) => ({ kind: 'state', group, key }));
}

export async function underLocks(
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
