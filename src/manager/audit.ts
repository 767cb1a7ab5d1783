// A manager's audit log takes in the calls of the managers that it hands work to.
import type { AuditEntry } from '../audit/entries.js';
import { queryAudit, type AuditQuery } from '../audit/query.js';
import type { Runtime } from '../pipeline/call.js';
import { managersOf, onePerStore } from './owners.js';

export function readAudit(runtime: Runtime, query: AuditQuery): Promise<AuditEntry[]> {
  return queryAudit(
    onePerStore(runtime).map(({ store }) => store),
    query,
  );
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
