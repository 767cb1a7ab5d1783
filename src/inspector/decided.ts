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
  if (!now || now.status === 'pending') {
    if (now && now.id !== asked.id) return { decision: 'asked again' };
    return { decision: outcome.code === 'APPROVAL_REQUIRED' ? 'voted' : 'still pending' };
  }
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

/** Why an answer has come too late. */
export function tooLate(approval: ApprovalState | undefined): string {
  if (!approval || approval.status === 'expired')
    return 'That approval has expired, or was decided and then deleted.';
  const { status, by = 'someone', args } = approval;
  const shown = status === 'approved' ? `, with these arguments:\n${visibleJson(args, 2)}` : '.';
  return `That approval has been decided, so your answer wasn’t used. It was ${status} by ${by}${shown}`;
}
