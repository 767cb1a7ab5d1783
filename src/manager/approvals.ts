// Finding and listing approvals. decide.ts decides them.
import { sessionGroup, type Scope } from '../core/scope.js';
import {
  finalResult,
  pendingRequests,
  toApproval,
  type Approval,
  type ApprovalRecord,
  type ApprovalState,
} from '../effects/approval-records.js';
import { groupOf } from '../jobs/job-records.js';
import { outerToolOf } from '../jobs/legacy.js';
import type { Facts } from '../jobs/outcome.js';
import type { Runtime } from '../pipeline/call.js';
import { denied, EXPIRED } from './decide.js';
import { sessionsUnder } from './jobs.js';
import { locateRequest, onePerStore } from './owners.js';

export async function findApproval(
  runtime: Runtime,
  id: string,
): Promise<ApprovalState | undefined> {
  const { request, decision } = (await locateRequest(runtime, id))?.found ?? {};
  if (!request) return undefined;
  const approval = toApproval(request);
  if (!decision) {
    if (request.expiresAt > Date.now()) return { ...approval, status: 'pending' };
    return { ...approval, status: 'expired', result: denied(request, EXPIRED) };
  }
  const { approve, by, reason, decidedAt } = decision;
  const result = finalResult(decision);
  const { jobId, isOpen } = (decision.facts ?? {}) as Partial<Facts>;
  // A durable job can be joined from its start, and a delegated one from its first pause.
  const isJoined =
    !request.lineage &&
    (runtime.registry.get(request.tool)?.job === 'durable' || (result && isOpen));
  return {
    ...approval,
    status: approve ? 'approved' : decidedAt >= request.expiresAt ? 'expired' : 'denied',
    ...(by && { by }),
    ...(reason && { reason }),
    ...(result && { result }),
    ...(jobId && isJoined && { startedJobId: jobId }),
  };
}

/** What waits in one session or in all, with what their jobs wait for, oldest first. */
export async function pendingApprovals(
  runtime: Runtime,
  scope: Scope | undefined,
): Promise<Approval[]> {
  const requests = await (scope ? pendingIn(runtime, scope) : pendingAnywhere(runtime));
  // Two store objects may lead to one database.
  const distinct = [...new Map(requests.map((request) => [request.id, request])).values()];
  return distinct.sort((a, b) => a.requestedAt - b.requestedAt).map(toApproval);
}

async function pendingIn(runtime: Runtime, scope: Scope): Promise<ApprovalRecord[]> {
  const found = (await sessionsUnder(runtime, scope)).map((one) =>
    pendingRequests(one.runtime.store, sessionGroup(one.scope)),
  );
  return (await Promise.all(found)).flat();
}

async function pendingAnywhere(runtime: Runtime): Promise<ApprovalRecord[]> {
  const all: ApprovalRecord[] = [];
  for (const { store } of onePerStore(runtime)) {
    // Another manager's store may also hold requests that are no business of this one's.
    for (const request of await pendingRequests(store, undefined))
      if (
        store === runtime.store ||
        request.lineage?.owner ||
        (await outerToolOf(store, groupOf(request)))
      )
        all.push(request);
  }
  return all;
}
