// Who may decide a request that has `approvers`, and whether enough of them have approved.
// Two rules hold at once: the one stored with the request, and the one that its tool has today.
import { hasRole } from '../catalogue/access.js';
import { isSamePerson, type Principal } from '../core/scope.js';
import { principalOf, requestId, type ApprovalRecord } from '../effects/approval-records.js';
import { aboutRequest, decided, isRepeatedVote, logging } from '../jobs/audit-events.js';
import type { Outcome } from '../jobs/outcome.js';
import type { ApprovalParent } from '../jobs/parent.js';
import { undecided } from '../jobs/parent-changes.js';
import { countFor } from '../pipeline/approvers.js';
import type { Call, Runtime, StageCall } from '../pipeline/call.js';
import { failed } from '../pipeline/results.js';
import { callbackFailed, Stop } from '../pipeline/stop.js';
import { restoreArguments } from '../pipeline/stored-arguments.js';
import { toRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';

type Rule = { readonly roles: readonly string[] };

/** It is empty for a request that anyone may decide. */
export function rulesFor({ registry }: Runtime, { approvers, tool }: ApprovalRecord): Rule[] {
  return [approvers, registry.get(tool)?.policy.approvers].filter((rule) => rule !== undefined);
}

/** Why this person may not approve the request, if they may not. It says nothing of another tenant's rules. */
export function whyNoApprover(
  rules: readonly Rule[],
  request: ApprovalRecord,
  person: Principal | undefined,
): string | undefined {
  const asker = principalOf(request);
  if (!person?.id) return 'Only staff can decide this request, and nobody was named with `as`.';
  if (person.tenant !== undefined && person.tenant !== asker?.tenant)
    return 'This request belongs to another tenant.';
  if (isSamePerson(person, asker)) return 'Nobody can approve their own request.';
  const unmet = rules.find(({ roles }) => !hasRole({ policy: { roles } }, person));
  return unmet && `Deciding this request needs one of these roles: ${unmet.roles.join(', ')}.`;
}

/** The refusal of a decision that isn't this person's to make. The asker may withdraw their request. */
export function forbidding(
  rules: readonly Rule[],
  request: ApprovalRecord,
  { as, approve }: { as?: Principal | undefined; approve?: boolean },
): Outcome | undefined {
  if (rules.length === 0 || (as && !approve && isSamePerson(as, principalOf(request))))
    return undefined;
  const why = whyNoApprover(rules, request, as);
  if (!why) return undefined;
  const error = { code: 'FORBIDDEN', message: `${why} Nothing was decided.` };
  return {
    status: 'refused',
    result: failed({ id: request.toolCallId, name: request.tool }, error),
  };
}

/** The votes that count, with this person's. */
export function votesWith(
  rules: readonly Rule[],
  request: ApprovalRecord,
  { id, tenant, roles = [] }: Principal,
): Principal[] {
  const vote = { id, ...(tenant !== undefined && { tenant }), roles: [...roles] };
  const valid = (request.votes ?? []).filter((one) => !whyNoApprover(rules, request, one));
  return valid.some((one) => isSamePerson(one, vote)) ? valid : [...valid, vote];
}

/** Stores a vote that isn't the last, and returns what its voter is told. The last is stored as the call starts. */
export async function awaitMoreVotes(
  call: Call,
  { group, decision, lease }: ApprovalParent,
  isLost: () => boolean,
): Promise<Outcome | undefined> {
  const { request, votes = [] } = decision;
  let count: number;
  try {
    count = Math.max(request.approvers?.count ?? 1, await countToday(call as StageCall, request));
  } catch (error) {
    const result = error instanceof Stop ? error.result : callbackFailed(call, error);
    return { status: 'refused', result };
  }
  if (votes.length >= count) return undefined;

  const roles = [...(request.approvers ?? call.tool!.policy.approvers!).roles];
  const voted = { ...request, approvers: { roles, count }, votes };
  const entry = isRepeatedVote(decision)
    ? []
    : logging(call.batch.runtime, aboutRequest(request), decided(decision));
  await saveOrThrow(
    call.batch.runtime.store,
    [
      { ...requestId(group, request.id), value: toRecord(voted) },
      undecided(group, voted),
      ...entry,
    ],
    [lease],
    isLost,
  );
  const result = failed(call, {
    code: 'APPROVAL_REQUIRED',
    message: `This call hasn't run: it has ${votes.length} of the ${count} approvals that it needs.`,
    approvalId: request.id,
  });
  return { status: 'waiting', result, approvalIds: [request.id] };
}

/** Today's count, for what the voters were shown. */
async function countToday(call: StageCall, request: ApprovalRecord): Promise<number> {
  const isCallback = typeof call.tool.policy.approvers?.count === 'function';
  const args = isCallback ? await restoreArguments(call, request) : undefined;
  return countFor({ ...call, args: args ?? (request.args as object), preview: request.preview });
}
