import type { ToolFailure } from '../core/result.js';
import type { ApprovalParent } from '../jobs/parent.js';
import { report, type Call } from '../pipeline/call.js';
import { dispatchFor, type Dispatched } from '../pipeline/dispatch.js';
import { GONE, refreshedCaller, USER_IS_GONE } from '../pipeline/refresh.js';
import { failed, refused } from '../pipeline/results.js';

const NOT_LOOKED_UP = {
  code: 'SERVICE_UNAVAILABLE',
  message: "The user who asked couldn't be looked up, so the call didn't run.",
  suggestion: 'The request is still pending. Decide it again later.',
};

/** Runs an approved call as its user is now. For one who is gone, nothing starts, or starts again. */
export async function dispatchAsToday(call: Call, parent: ApprovalParent): Promise<Dispatched> {
  const { earlier } = parent;
  const refusing = (failure: ToolFailure): Dispatched => {
    const outcome = refused(call, failed(call, { ...failure }));
    return { result: outcome.result, outcome };
  };
  let principal: Awaited<ReturnType<typeof refreshedCaller>>;
  try {
    principal = await refreshedCaller(call);
  } catch (cause) {
    if (earlier || call.inDoubt) throw cause;
    if (!call.signal?.aborted) report(call, cause);
    return refusing({ ...NOT_LOOKED_UP, cause });
  }
  if (principal !== GONE) return dispatchFor({ ...call, principal });
  if (!earlier) return refusing(USER_IS_GONE);
  // A job that has started finds out for itself, and is undone.
  const mayRun = earlier.mayRun && !!earlier.outcome;
  return dispatchFor({ ...call, parent: { ...parent, earlier: { ...earlier, mayRun } } });
}
