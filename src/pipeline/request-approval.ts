import { nodeCrypto } from '../core/crypto.js';
import { LATEST_DATE } from '../core/limits.js';
import { concealed, redactAll } from '../core/mask.js';
import { isForStaff, STAFF_PREFIX, type ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import { jsonOf } from '../core/serialise.js';
import type { ApprovalRecord, Terms } from '../effects/approval-records.js';
import type { Lineage } from '../effects/lineage.js';
import { addingRequest, requestsLock } from '../effects/shared-requests.js';
import { encodeValue, fingerprintsOf, type Fingerprints } from '../effects/stored-values.js';
import { aboutRequest, logging } from '../jobs/audit-events.js';
import { timingRequest, wakingAtExpiry } from '../jobs/due.js';
import { readJob } from '../jobs/job-records.js';
import type { Outcome } from '../jobs/outcome.js';
import { approvalOf, runAbove } from '../jobs/parent.js';
import { isFenced, undecided } from '../jobs/parent-changes.js';
import { transition } from '../jobs/transition.js';
import { withLock } from '../store/locks.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease, RecordChange } from '../store/store.js';
import { approversOf } from './approvers.js';
import type { Call, StageCall } from './call.js';
import { replyOf } from './marks.js';
import { failed, interrupted } from './results.js';
import { secretsOf } from './secrets.js';
import { isAudited, withTopic } from './topic.js';

/** Stores the call for a person to decide. An identical request that is pending in the session is shared. */
export async function requestApproval(
  given: StageCall,
  overBudget: string[],
  hasChanged = false,
): Promise<Outcome> {
  // Someone who has approved the call can be asked about what is left of it.
  if (given.inDoubt && !hasChanged) return interrupted(given);
  const call = isAudited(given) && !given.topic ? await withTopic(given) : given;
  if (!call.transaction) call.queue?.leave();
  const approvers = await approversOf(call);
  const { parent, signal } = call;
  const { lineage } = call.batch;
  const only = onlyOf(call);
  const run = runAbove(call);
  const reply = replyOf(call);
  const suspicion = call.suspicion ?? approvalOf(call)?.decision.request.suspicion;
  const original = approvers && originalOf(call);
  const { store, limits } = call.batch.runtime;
  const group = sessionGroup(call);
  const root = lineage && (await readJob(store, lineage.step?.top ?? lineage.root));
  let lost = false;

  const add = async (lease: Lease): Promise<Outcome> => {
    const requestedAt = Date.now();
    const request: ApprovalRecord = {
      ...termsOf(call),
      ...(overBudget.length > 0 && { overBudget }),
      ...(lineage && { lineage: jsonOf(lineage) as unknown as Lineage }),
      ...(root && {
        rootCall: { tool: root.tool, args: redactAll(concealed(root).args, secretsOf(call)) },
      }),
      ...(only && { only }),
      ...(run && { run }),
      ...(reply && { reply }),
      ...(suspicion && { suspicion }),
      ...(call.inDoubt && { mayHaveRun: true }),
      ...(approvers && { approvers }),
      ...(original && { original }),
      id: (approvers ? STAFF_PREFIX : '') + nodeCrypto().randomUUID(),
      toolCallId: call.id,
      tool: call.name,
      session: call.session,
      principal: encodeValue(call.principal),
      requestedAt,
      expiresAt: Math.min(requestedAt + limits.approvalMs, LATEST_DATE),
    };
    const { id, changes } = await addingRequest(store, group, request, approvalOf(call)?.key);
    const outcome: Outcome = {
      status: 'waiting',
      result: approvalRequired(call, id),
      approvalIds: [id],
      ...(lineage?.step && { wakeAt: request.expiresAt }),
    };
    if (id === request.id && isFenced(request))
      changes.push(undecided(group, request), ...wakingAtExpiry(request, true));
    // The request that this one replaces may have the same keys in the index.
    const isNew = ({ kind, key }: RecordChange): boolean =>
      !changes.some((change) => change.kind === kind && change.key === key);
    changes.push(...transition(call, { type: 'requested', outcome }).filter(isNew));
    if (id === request.id) {
      changes.push(...logging(call.batch.runtime, aboutRequest(request), { event: 'requested' }));
      // A job looks at its child's request by itself.
      if ((call.topic ?? request.mask) && !lineage?.step)
        changes.push(timingRequest(request, true));
    }
    if (changes.length > 0)
      await saveOrThrow(store, changes, parent ? [lease, parent.lease] : [lease], () => lost);
    return outcome;
  };
  return withLock(store, requestsLock(group), add, { signal, onLost: () => (lost = true) });
}

/** What was first asked for, where this call comes from an edit, however many requests ago. */
function originalOf(call: StageCall): Fingerprints | undefined {
  const { decision, edit } = approvalOf(call) ?? {};
  if (!decision) return undefined;
  const { original, fingerprint, inputFingerprint } = decision.request;
  return original ?? (edit && { fingerprint, inputFingerprint });
}

/** The globs that a durable tool's call is bound by. */
export function onlyOf(call: StageCall): readonly string[] | undefined {
  if (call.tool.job !== 'durable') return undefined;
  return approvalOf(call)?.decision.request.only ?? call.batch.options.only;
}

export function termsOf(call: StageCall): Terms {
  const { preview } = call;
  const approved = approvalOf(call);
  return {
    input: jsonOf(call.arguments),
    args: jsonOf(call.args),
    ...fingerprintsOf(call),
    ...(preview !== undefined && { preview }),
    ...marksOf(call),
    ...((approved?.edit ?? approved?.decision.request.edited) && { edited: true }),
  };
}

/** What the audit log needs to know later, from any record of the call. */
export function marksOf({ topic, tool }: StageCall): Pick<Terms, 'subject' | 'mask'> {
  const { mask } = tool.policy;
  return { ...(topic?.subject && { subject: topic.subject }), ...(mask && { mask }) };
}

export function approvalRequired(
  call: Pick<Call, 'id' | 'name'> & Partial<Call>,
  approvalId: string,
): ToolResult {
  const who = isForStaff(approvalId) ? 'staff' : 'a person';
  return failed(call, {
    code: 'APPROVAL_REQUIRED',
    message:
      call.parent?.kind === 'approval'
        ? `This call ${call.inDoubt ? 'was cut short' : "hasn't run"}: things have changed since it was approved, so ${who} must approve it again.`
        : `This call hasn't run: ${who} must approve it first.`,
    suggestion: "Tell the user that it is waiting for approval. Don't repeat it.",
    approvalId,
  });
}
