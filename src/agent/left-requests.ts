// A run that is given up leaves alone a request that only staff can decide. The request is listed among
// the jobs that were left behind, under its own id, until it has a result or has started a job.
import { awaitedIds, isForStaff, ownApproval, type ToolResult } from '../core/result.js';
import {
  decisionId,
  finalResult,
  findRequest,
  type FoundRequest,
} from '../effects/approval-records.js';
import { readJob } from '../jobs/job-records.js';
import type { Facts } from '../jobs/outcome.js';
import { findApproval, pendingApprovals } from '../manager/approvals.js';
import { decisionOf } from '../manager/decide.js';
import { ifFree } from '../store/locks.js';
import type { Store } from '../store/store.js';
import type { RunContext } from './run-context.js';
import { isRequest, type LeftJob } from './stored/left-jobs.js';

/** Whether staff decide this request, or one that it has led to. A sub-agent's run keeps none: its caller does. */
export async function isWithStaff(context: RunContext, id: string): Promise<boolean> {
  if (context.isInner) return false;
  if (isForStaff(id)) return true;
  const found = await findApproval(context.runtime, id);
  const next = ownApproval(found?.result);
  return !!found?.approvers || (next !== undefined && isWithStaff(context, next));
}

/** The requests for staff that a call's job waits for at any depth, or waited for when it gave `result`. */
export async function staffRequestsOf(
  context: RunContext,
  jobId: string | undefined,
  result: ToolResult | undefined,
): Promise<string[]> {
  const { runtime, scope, isInner } = context;
  if (isInner || jobId === undefined) return [];
  // A job that was cut short may have asked, and have no record of that yet.
  const pending = await pendingApprovals(runtime, scope);
  const ids = pending.flatMap((one) => (one.jobId === jobId && one.approvers ? one.id : []));
  const { approvalIds = [] } = (await readJob(runtime.store, jobId))?.outcome ?? {};
  for (const id of [...approvalIds, ...awaitedIds(result)])
    if (!ids.includes(id) && (await isWithStaff(context, id))) ids.push(id);
  return ids;
}

/** Marks a result that waits for staff, so that it no longer pauses the run. */
export function leftToStaff(result: ToolResult): ToolResult {
  return result.success ? result : { ...result, error: { ...result.error, waitsForStaff: true } };
}

/** The id under which a marked result is listed. */
export function idLeftToStaff(result: ToolResult | undefined): string | undefined {
  const error = result?.success === false ? result.error : undefined;
  return error?.waitsForStaff && (error.jobId ?? error.approvalId);
}

export function resultOfRequest(found: FoundRequest | undefined): ToolResult | undefined {
  return found?.decision && finalResult(found.decision);
}

/** The list, with each request replaced by the new request or the open job that it has led to. */
export async function followRequests(
  store: Store,
  left: readonly LeftJob[],
): Promise<readonly LeftJob[]> {
  const follow = async (entry: LeftJob): Promise<LeftJob> => {
    const found = isRequest(entry) ? await findRequest(store, entry.jobId) : undefined;
    const result = resultOfRequest(found);
    const { jobId, isOpen } = (found?.decision?.facts ?? {}) as Partial<Facts>;
    const origin = entry.origin ?? entry.jobId;
    if (result && isOpen && jobId) return { ...entry, jobId, origin, isRequest: undefined };
    const next = ownApproval(result);
    return next ? follow({ ...entry, jobId: next, origin, isRequest: true }) : entry;
  };
  const followed = await Promise.all(left.map(follow));
  if (followed.every((entry, index) => entry === left[index])) return left;
  // A repeat of the call may have been listed under the later id.
  return followed.filter(
    (entry, index) => index === followed.findIndex(({ jobId }) => jobId === entry.jobId),
  );
}

/** Ends the requests that have expired, and takes up an approved call whose process died. It waits for no call that is running. */
export async function advanceRequests(context: RunContext): Promise<void> {
  const { conversation, runtime, locals } = context;
  const { store } = runtime;
  for (const { jobId: id } of (await followRequests(store, conversation.left)).filter(isRequest)) {
    const found = await findRequest(store, id);
    if (!found || resultOfRequest(found)) continue;
    const isDue = found.decision
      ? runtime.registry.get(found.request.tool)
      : found.request.expiresAt <= Date.now();
    if (isDue && (await ifFree(store, decisionId(found.group, id), async () => true)))
      await runtime.activity.track(() => decisionOf(runtime, id, { locals }));
  }
  await relistRequests(context);
}

/** Stores what `followRequests` finds. */
export async function relistRequests({ conversation, runtime }: RunContext): Promise<void> {
  const left = await followRequests(runtime.store, conversation.left);
  if (left !== conversation.left) await conversation.setLeft(left);
}
