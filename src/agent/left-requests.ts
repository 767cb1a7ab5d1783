// A run goes on without a request that only staff can decide. It is listed among the jobs that were
// left behind, under its approval's id, until it has a result or has started a job.
import {
  awaitedIds,
  awaitedQuestions,
  isForStaff,
  ownApproval,
  type ToolResult,
} from '../core/result.js';
import { withSafeJson } from '../core/serialise.js';
import {
  decisionId,
  finalResult,
  findRequest,
  type FoundRequest,
} from '../effects/approval-records.js';
import type { Facts } from '../jobs/outcome.js';
import { decisionOf } from '../manager/decide.js';
import { ifFree } from '../store/locks.js';
import type { Store } from '../store/store.js';
import type { RunContext } from './run-context.js';
import type { LeftJob } from './stored/left-jobs.js';

/** Marks a result that waits for staff alone, so that it doesn't pause the run. A sub-agent's run does pause. */
export function leftToStaff({ isInner }: RunContext, result: ToolResult): ToolResult {
  const ids = awaitedIds(result);
  const isStaffs = ids.length > 0 && ids.every(isForStaff) && !awaitedQuestions(result).length;
  if (isInner || result.success || !isStaffs) return result;
  return withSafeJson({ ...result, error: { ...result.error, waitsForStaff: true } });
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
    const found = isForStaff(entry.jobId) ? await findRequest(store, entry.jobId) : undefined;
    const result = resultOfRequest(found);
    const { jobId, isOpen } = (found?.decision?.facts ?? {}) as Partial<Facts>;
    const next = result && ((isOpen && jobId) || ownApproval(result));
    return next ? follow({ ...entry, jobId: next, origin: entry.origin ?? entry.jobId }) : entry;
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
  for (const { jobId: id } of await followRequests(store, conversation.left)) {
    const found = isForStaff(id) ? await findRequest(store, id) : undefined;
    if (!found || resultOfRequest(found)) continue;
    const isDue = found.decision
      ? runtime.registry.get(found.request.tool)
      : found.request.expiresAt <= Date.now();
    if (isDue && (await ifFree(store, decisionId(found.group, id), async () => true)))
      await runtime.activity.track(() => decisionOf(runtime, id, { locals }));
  }
  const left = await followRequests(store, conversation.left);
  if (left !== conversation.left) await conversation.setLeft(left);
}
