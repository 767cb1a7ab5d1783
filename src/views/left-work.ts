import type { AgentRun, Job, PendingJob, ToolManager } from '../index.js';

/** What can take a run further without its user. A paused run takes in no late result, so there only staff can. */
export function workToWatch({ status, approvals, pendingJobs = [] }: AgentRun): PendingJob[] {
  if (status !== 'paused') return pendingJobs;
  return approvals.flatMap(({ id, tool, approvers, expiresAt }) =>
    approvers ? { id, tool, wakeAt: +expiresAt, approvalIds: [id] } : [],
  );
}

/** How one of those stands. A job whose request staff have decided is due now. */
export async function findLeftWork(
  tools: ToolManager,
  { id, wakeAt, approvalIds = [] }: PendingJob,
): Promise<Pick<Job, 'status' | 'wakeAt'> | undefined> {
  const approvals = await Promise.all(approvalIds.map((one) => tools.findApproval(one)));
  const isDecided = approvals.some((approval) => !approval || approval.result);
  if (approvalIds.includes(id))
    return isDecided ? { status: 'finished' } : { status: 'waiting', wakeAt: wakeAt ?? Infinity };
  const job = await tools.findJob(id);
  return isDecided && job?.status === 'waiting' ? { status: 'waiting', wakeAt: 0 } : job;
}
