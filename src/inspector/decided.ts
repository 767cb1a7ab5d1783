// What became of an approval is read from the store: another tab or process may have decided first.
import { canonicalJson, tryParseJson } from '../core/json.js';
import { latestApproval } from '../core/result.js';
import type { Approval, ApprovalState, Decision, ToolManager } from '../index.js';
import { visibleJson } from '../views/visible-json.js';
import { jobGoesOn } from './job-note.js';
import type { Outcome } from './outcome-view.js';
import type { CallView } from './page/protocol.js';

/** One decision from the page, once `decide` has returned. */
interface Attempt {
  asked: Approval;
  decision: Decision & { args: string | undefined };
  outcome: Outcome;
  /** Whether it sent the call down the pipeline. A decision that comes second only reads the result. */
  wasDispatched: boolean;
}

const LOST = 'Someone else decided first, so your answer wasn’t used. This is what came of theirs.';

/** What the decision's row shows: what happened, and the arguments that it happened with. */
export async function decidedView(
  manager: ToolManager,
  attempt: Attempt,
): Promise<Partial<CallView>> {
  const { asked, decision, outcome, wasDispatched } = attempt;
  const now = await latestApproval(manager, asked.id);
  if (now?.status === 'pending' && now.id !== asked.id) {
    const shown = { arguments: visibleJson(now.args, 2) };
    if (wasDispatched) return { ...shown, decision: 'asked again' };
    return { ...shown, decision: 'replaced by someone else', note: LOST };
  }
  if (!now || now.status === 'pending')
    return { decision: outcome.code === 'APPROVAL_REQUIRED' ? 'voted' : 'still pending' };
  const isOwnDenial =
    !decision.approve &&
    now.reason === decision.reason &&
    now.by === (decision.as?.id ?? decision.by);
  const isLost =
    now.status === 'approved' ? !wasDispatched : now.status === 'denied' && !isOwnDenial;
  // The store's arguments don't show an edit to one that is masked.
  const ownEdit = !isLost && decision.args !== undefined ? tryParseJson(decision.args) : undefined;
  const isEdited = [now.args, ownEdit ?? asked.args].some(
    (args) => canonicalJson(args) !== canonicalJson(asked.args),
  );
  const status = now.status === 'approved' && isEdited ? 'edited and approved' : now.status;
  return {
    arguments: visibleJson(now.args, 2),
    decision: isLost ? `${status} by someone else` : status,
    note:
      [isLost && LOST, asked.jobId && jobGoesOn(asked.jobId)].filter(Boolean).join(' ') ||
      undefined,
  };
}

/** Why an answer has come too late. `approval` is the last of the requests that replaced the one answered. */
export function tooLate(approval: ApprovalState | undefined): string {
  if (!approval || approval.status === 'expired')
    return 'That approval has expired, or was decided and then deleted.';
  const { status, by = 'someone', args } = approval;
  if (status === 'pending')
    return `Someone else’s answer replaced that request, so yours wasn’t used. The new one waits, with these arguments:\n${visibleJson(args, 2)}`;
  const shown = status === 'approved' ? `, with these arguments:\n${visibleJson(args, 2)}` : '.';
  return `That approval has been decided, so your answer wasn’t used. It was ${status} by ${by}${shown}`;
}
