// Finding and listing approvals. decide.ts decides them.
import { checkOptions } from '../core/check-options.js';
import {
  checkPrincipal,
  isSamePerson,
  sessionGroup,
  type Principal,
  type Scope,
} from '../core/scope.js';
import {
  finalResult,
  pendingRequests,
  principalOf,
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
import { locateRequest, onePerStore, ownerOf } from './owners.js';
import { rulesFor, whyNoApprover } from './votes.js';

/** The options of `listApprovals`. */
export interface ListApprovalsOptions {
  /** Only the requests that this user has made, in any session. */
  principal?: Principal | undefined;
  /** Only the requests whose `approvers` include this person, with those that they have voted on. */
  approver?: Principal | undefined;
}

export async function findApproval(
  runtime: Runtime,
  id: string,
): Promise<ApprovalState | undefined> {
  const { request, decision } = (await locateRequest(runtime, id))?.found ?? {};
  if (!request) return undefined;
  const approval = decision
    ? toApproval({
        ...managerOf(runtime, request).registry.withMask(request),
        votes: decision.votes ?? request.votes ?? [],
      })
    : toPending(runtime, request);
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
  return inOrder(runtime, await (scope ? pendingIn(runtime, scope) : pendingAnywhere(runtime)));
}

export async function listApprovals(
  runtime: Runtime,
  options: ListApprovalsOptions,
): Promise<Approval[]> {
  checkOptions(options, ['principal', 'approver'], 'listApprovals');
  // A filter that is undefined by mistake, as for nobody signed in, mustn't list everyone's.
  for (const [name, person] of Object.entries(options))
    checkPrincipal(person as Principal, name, " Leave it out to list everyone's.");
  const { principal, approver } = options;
  const isWanted = (request: ApprovalRecord): boolean => {
    if (principal && !isSamePerson(principal, principalOf(request))) return false;
    if (!approver) return true;
    const rules = rulesFor(managerOf(runtime, request), request);
    return rules.length > 0 && !whyNoApprover(rules, request, approver);
  };
  return inOrder(runtime, (await pendingAnywhere(runtime)).filter(isWanted));
}

function inOrder(runtime: Runtime, requests: readonly ApprovalRecord[]): Approval[] {
  // Two store objects may lead to one database.
  const distinct = [...new Map(requests.map((request) => [request.id, request])).values()];
  return distinct
    .sort((a, b) => a.requestedAt - b.requestedAt)
    .map((request) => toPending(runtime, request));
}

/** A request is also bound by a `mask` or `approvers` that its tool has been given since. */
export function toPending(runtime: Runtime, stored: ApprovalRecord): Approval {
  const { registry } = managerOf(runtime, stored);
  const request = registry.withMask(stored);
  const today = registry.get(request.tool)?.policy.approvers;
  if (!today) return toApproval(request);
  const { roles, count } = request.approvers ?? { roles: [...today.roles], count: 1 };
  const least = typeof today.count === 'number' ? today.count : 1;
  return toApproval({ ...request, approvers: { roles, count: Math.max(count, least) } });
}

function managerOf(runtime: Runtime, { lineage }: ApprovalRecord): Runtime {
  return (lineage?.owner && ownerOf(runtime, lineage.owner)) ?? runtime;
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
