import { latestApproval } from '../core/result.js';
import type { Principal, ToolManager } from '../index.js';
import type { Answer } from '../ui/views.js';
import { isGone } from '../views/is-gone.js';
import { requestView } from '../views/request-view.js';
import type { CallLog } from './call-log.js';
import { callerOf } from './callers.js';
import { tooLate } from './decided.js';
import type { LiveTools } from './live-tools.js';
import type { ApprovalView } from './page/protocol.js';
import { Refusal } from './requests.js';
import { startDecision, type Started } from './run-call.js';

export async function approvalViews(manager: ToolManager): Promise<ApprovalView[]> {
  return (await manager.pendingApprovals()).map((approval) => ({
    ...requestView(manager, approval),
    caller: callerOf(approval),
  }));
}

/** Starts the decision that an answer asks for, unless it is sure to fail. */
export async function answerApproval(
  live: LiveTools,
  log: CallLog,
  answer: Answer,
  as: Principal | undefined,
): Promise<Started> {
  const { id, approve, arguments: args } = answer;
  if (args?.trim() === '')
    throw new Refusal(400, 'The edit is empty. Give all the arguments, or undo it.');
  const approval = await live.use((manager) => latestApproval(manager, id));
  if (approval?.status !== 'pending' || approval.id !== id)
    throw new Refusal(409, tooLate(approval));
  if (approve && isGone(live.current.manager, approval.tool)) {
    throw new Refusal(
      409,
      `No tool is named ${approval.tool} now, so the request is still pending.`,
    );
  }
  const decision = {
    approve,
    args,
    reason: answer.reason.trim() || undefined,
    as,
    by: 'inspector',
  };
  const started = startDecision(log, live.current.manager, approval, decision);
  void live.use(() => started.ended);
  return started;
}
