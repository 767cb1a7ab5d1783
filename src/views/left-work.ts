import { isForStaff } from '../core/result.js';
import type { Job, PendingJob, ToolManager } from '../index.js';

/** How something that a run has left behind stands. A job whose request staff have decided is due now. */
export async function findLeftWork(
  tools: ToolManager,
  { id, wakeAt, approvalIds = [] }: PendingJob,
): Promise<Pick<Job, 'status' | 'wakeAt'> | undefined> {
  const approvals = await Promise.all(approvalIds.map((one) => tools.findApproval(one)));
  const isDecided = approvals.some((approval) => !approval || approval.result);
  if (isForStaff(id))
    return isDecided ? { status: 'finished' } : { status: 'waiting', wakeAt: wakeAt ?? Infinity };
  const job = await tools.findJob(id);
  return isDecided && job?.status === 'waiting' ? { status: 'waiting', wakeAt: 0 } : job;
}
