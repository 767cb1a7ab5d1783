// A manager's audit log takes in the calls of the managers that it hands work to.
import type { AuditEntry } from '../audit/entries.js';
import { queryAudit, type AuditQuery } from '../audit/query.js';
import { findRequest, storedRequests, type ApprovalRecord } from '../effects/approval-records.js';
import { aboutRequest, decided, logging } from '../jobs/audit-events.js';
import type { Runtime } from '../pipeline/call.js';
import { saveOrThrow } from '../store/save.js';
import type { Pruned, RecordChange } from '../store/store.js';
import { managersOf, onePerStore } from './owners.js';

const PRUNED = 'The session was pruned before anyone decided, so the request was withdrawn.';

export function readAudit(runtime: Runtime, query: AuditQuery): Promise<AuditEntry[]> {
  return queryAudit(
    onePerStore(runtime).map(({ store }) => store),
    query,
  );
}

/** The entry of a request that is erased undecided. */
export function droppingRequest(
  runtime: Runtime,
  request: ApprovalRecord,
  reason: string,
): RecordChange[] {
  const decision = { request, approve: false, reason, decidedAt: Date.now() };
  return logging(runtime, aboutRequest(request), decided(decision));
}

/** Only the store knows which sessions are idle, so their requests are logged once they have gone. */
export async function pruneLoggingRequests(runtime: Runtime, olderThanMs: number): Promise<Pruned> {
  const { store, audit } = runtime;
  const before = audit.isOn || audit.callers.size > 0 ? await storedRequests(store, undefined) : [];
  const pruned = await store.prune(olderThanMs);
  if (before.length === 0) return pruned;
  const left = new Set((await storedRequests(store, undefined)).map(({ id }) => id));
  for (const request of before) {
    if (left.has(request.id) || (await findRequest(store, request.id))) continue;
    const entry = droppingRequest(runtime, request, PRUNED);
    if (entry.length > 0) await saveOrThrow(store, entry, []);
  }
  return pruned;
}

/** Turns the log on for the work that this manager hands over. */
export function extendAudit(runtime: Runtime): void {
  if (!runtime.audit.isOn) return;
  for (const { audit } of managersOf(runtime)) audit.callers.add(runtime.audit);
}

export async function closeAudit(runtime: Runtime): Promise<void> {
  await flushAudit(runtime);
  for (const { audit } of managersOf(runtime)) audit.callers.delete(runtime.audit);
}

/** Waits until `onEntry` has had the entries that this process has stored. */
export async function flushAudit(runtime: Runtime): Promise<void> {
  await Promise.all(managersOf(runtime).map(({ audit }) => audit.flush()));
}
