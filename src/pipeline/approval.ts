import { concealed } from '../core/mask.js';
import { jsonOf, withSafeJson } from '../core/serialise.js';
import { clip } from '../core/text.js';
import type { Terms } from '../effects/approval-records.js';
import { fingerprint, fingerprintsOf } from '../effects/stored-values.js';
import type { Outcome } from '../jobs/outcome.js';
import { approvalOf, type ApprovalParent } from '../jobs/parent.js';
import { checkBudgets, priceCall } from './budgets.js';
import type { Call, Stage, StageCall } from './call.js';
import { previewOf } from './check.js';
import { leavesTheRest } from './edit.js';
import { requestApproval } from './request-approval.js';
import { cancelled, failed, refusal, refused } from './results.js';
import { PASSING_CODES } from './retry.js';
import { ask, callbackFailed, Stop } from './stop.js';
import { isSame, keepDefaults, restoreArguments } from './stored-arguments.js';

const SHOWN_CHARS = 2000;

/** A denial answers the repeats of its call, so that nobody is asked the same thing again. */
export const refuseDenied: Stage = (call, next) => {
  const { denials } = call.batch;
  if (!denials) return next(call);
  const own = Object.values(fingerprintsOf(call));
  const denial = denials.find(({ prints }) => prints.some((print) => own.includes(print)));
  if (!denial) return next(call);
  return refusal(call, {
    code: 'APPROVAL_DENIED',
    message: `This same call was denied earlier, so nobody was asked again. ${denial.message}`,
    suggestion: "The call didn't run. Tell the user, and don't repeat it unless they ask.",
  });
};

/** Stores the call for a person to decide, if the tool's rule says so. */
export const askApproval: Stage = async (call, next) => {
  if (call.adopts) return next(call);
  const { approval } = call.tool.policy;
  // Only a plain `false` waives approval, so that a forgotten `return` fails safe.
  const needed: unknown = typeof approval === 'function' ? await ask(call, approval) : approval;
  return needed === false && !call.suspicion ? next(call) : askPerson(call);
};

/** Refuses a call that its budgets would, or asks for a person, without taking anything from them. */
export const stopOverBudget: Stage = async (call, next) => {
  const { overBudget } = await checkBudgets(call, await priceCall(call));
  return overBudget.length > 0 && !approvalOf(call)
    ? requestApproval(call, overBudget)
    : next(call);
};

/** Ends a call made with `askOnly`, once its budgets have had the chance to ask for a person. */
export const stopBeforeRunning: Stage = (call) =>
  stopOverBudget(call, () => refused(call, cancelled(call)));

/** Makes sure that an approved call runs with the arguments that the person saw. */
export const keepApprovedArguments: Stage = async (call, next) => {
  const { decision, edit } = approvalOf(call)!;
  const { request } = decision;
  if (edit) keepDefaults(call.args, edit.args, edit.input);
  if (edit || fingerprint(call.name, call.args) === request.fingerprint) return next(call);
  const args = await restoreArguments(call, request).catch((error: unknown) => {
    throw new Stop(call, callbackFailed(call, error));
  });
  if (args) return next({ ...call, args });
  return refusal(call, {
    code: 'APPROVAL_DENIED',
    message:
      "The tool has changed since this call was approved, so it would run with other arguments. It didn't run.",
    suggestion: 'Make the call again to ask for a new approval.',
  });
};

/** After the last check: a preview that has changed needs the person, or the rule, again. */
export const reviewPreview: Stage = async (call, next) => {
  const approved = approvalOf(call);
  if (approved?.edit && (approved.decision.request.approvers ?? call.tool.policy.approvers))
    return askAboutEdit(call, approved);
  if (call.adopts) return next(call);
  const accepted =
    approved && !approved.edit ? approved.decision.request.preview : call.earlierPreview;
  if (isSame(accepted, call.preview) && (!approved?.edit || (await standsAsShown(call, approved))))
    return next(call);
  return approved ? askPerson(call, true) : askApproval(call, next);
};

/** With `approvers`, an edit is always a new request, so that no vote lands on what its voter didn't see. */
async function askAboutEdit(call: StageCall, approved: ApprovalParent): Promise<Outcome> {
  const { request } = approved.decision;
  const { overBudget } = await checkBudgets(call, await priceCall(call));
  const keepsVote =
    isSame(request.preview, call.preview) &&
    overBudget.every((name) => request.overBudget?.includes(name)) &&
    (await standsAsShown(call, approved));
  return { ...(await requestApproval(call, overBudget, true)), keepsVote };
}

/** Whether an edit changes only what the person changed, and what they were shown still holds. */
async function standsAsShown(
  call: StageCall,
  { decision: { request }, edit }: ApprovalParent,
): Promise<boolean> {
  if (!leavesTheRest(edit!.args, request.args, jsonOf(call.args))) return false;
  if (!call.tool.policy.check) return true;
  const args = await restoreArguments(call, request).catch(() => undefined);
  try {
    return (
      !!args && isSame(await previewOf({ ...call, args, preview: undefined }), request.preview)
    );
  } catch (error) {
    const result = error instanceof Stop ? error.result : undefined;
    if (result?.success === false && !PASSING_CODES.has(result.error.code)) return false;
    throw error;
  }
}

/** Nobody is asked about a call that its budget would refuse. */
async function askPerson(call: StageCall, hasChanged = false): Promise<Outcome> {
  const { overBudget } = await checkBudgets(call, await priceCall(call));
  return requestApproval(call, overBudget, hasChanged);
}

/** The model must not report the arguments that it asked for as those that ran. */
export function tellingOfEdit(call: Call, outcome: Outcome, job?: Terms): Outcome {
  const approved = approvalOf(call);
  const ran = job ?? outcome.terms ?? (approved?.earlier && approved.decision.request);
  // The code that a model wrote parses the content.
  if (!ran?.edited || call.batch.lineage?.step?.byModel) return outcome;
  const { result } = outcome;
  const note = `A person changed the arguments before approving. The call was made with: ${clip(JSON.stringify(concealed(ran).args), SHOWN_CHARS)}`;
  if (result.success)
    return {
      ...outcome,
      result: withSafeJson({ ...result, content: `${result.content}\n[${note}]` }),
    };
  const { toolCallId: id, name, repairs, error } = result;
  const told = failed({ id, name, repairs }, { ...error, message: `${error.message} (${note})` });
  return { ...outcome, result: told };
}
