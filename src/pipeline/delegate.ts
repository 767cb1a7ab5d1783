// A job whose children belong to another manager, and run in a session of their own there.
import type { RegisteredTool } from '../catalogue/policy.js';
import { delegateIn, type Delegation } from '../core/delegation.js';
import { ToolError } from '../core/errors.js';
import { sessionGroup, type Scope } from '../core/scope.js';
import { principalOf } from '../effects/approval-records.js';
import { placeOfConversation } from '../effects/untrusted-mark.js';
import { pinning, type Cancellation, type HeldJob } from '../jobs/job-records.js';
import type { Outcome, Waits } from '../jobs/outcome.js';
import { outlivesAbort } from '../jobs/parent.js';
import { saveOrThrow } from '../store/save.js';
import { report, type Next, type Runtime, type Stage } from './call.js';
import { jobInterrupted, jobWaits } from './job-outcomes.js';
import { endPass, type JobCall } from './job.js';
import { isGuarded, markFromInner, markInner } from './marks.js';
import { failed, type Named } from './results.js';
import { redacted, type Known } from './secrets.js';

export const NOT_WAITED_FOR =
  'The task was stopped before anyone decided, so the request was withdrawn.';

export type InnerScope = Scope & { session: string };

/** The other manager, and what makes its calls. */
export interface Delegate extends Delegation {
  readonly runtime: Runtime;
  /** Withdraws what the work in a session waits for, and says how its calls went. */
  stop(scope: InnerScope, reason: string): Promise<Stopped>;
}

export interface Stopped {
  readonly calls: string;
  readonly hadEffect: boolean;
}

/** By the pass. It isn't on the error, since `around` may throw another in its place. */
const pauses = new WeakMap<HeldJob, Waits>();

/** Notes that the children wait, and gives the error for the tool to throw. */
export function pausing(job: HeldJob, waits: Waits): ToolError {
  pauses.set(job, waits);
  return new ToolError(
    'APPROVAL_REQUIRED',
    "The task isn't finished: a person must approve one of its calls.",
  );
}

export function delegateOf(tool: RegisteredTool | undefined): Delegate | undefined {
  return delegateIn(tool?.meta) as Delegate | undefined;
}

export const runDelegated: Stage = async (given, next) => {
  const call = given as JobCall;
  const { record } = call.job;
  const delegate = delegateOf(call.tool)!;
  const scope = { session: record.inner!, principal: principalOf(record) };
  const pin = (isPinned: boolean): Promise<void> =>
    saveOrThrow(delegate.runtime.store, [pinning(sessionGroup(scope), isPinned)], []);
  const inner = isGuarded(call.batch) && placeOfConversation(delegate.runtime.store, scope);
  let outcome: Outcome;
  try {
    if (!call.job.isResumed || record.phase === 'running') await pin(true);
    if (inner) await markInner(call, inner);
    outcome = await runOrStop(call, next, (reason) => delegate.stop(scope, reason));
    if (inner) await markFromInner(call, inner);
  } catch (cause) {
    report(call, cause);
    return jobInterrupted(call, record.id, { cause });
  }
  // In one store, the write that ends the job lets its session go, so no crash leaves that pinned.
  const endsHere =
    delegate.runtime.store === call.batch.runtime.store &&
    !outcome.isOpen &&
    outcome.status !== 'refused';
  outcome = await endPass(call, outcome, {
    more: endsHere ? [pinning(sessionGroup(scope), false)] : [],
  });
  if (!endsHere && !outcome.isOpen && !(outcome.status === 'refused' && call.job.isResumed))
    await pin(false).catch((error: unknown) => report(call, error));
  return outcome;
};

async function runOrStop(
  call: JobCall,
  next: Next,
  stop: (reason: string) => Promise<Stopped>,
): Promise<Outcome> {
  const { id, cancellation, isResumed } = call.job;
  if (cancellation) return leftUnfinished(call, cancellation, await stop(cancellation.reason));
  const outcome = await next(call);
  const { status, result, thrown } = outcome;
  if (status === 'done' || (status === 'refused' && !isResumed)) return outcome;
  const waits = pauses.get(call.job);
  if (waits) return jobWaits(call, id, waits);
  if (status === 'refused' || (call.signal?.aborted && outlivesAbort(call)))
    return jobInterrupted(call, id, result);
  const { hadEffect } = await stop(NOT_WAITED_FOR);
  return hadEffect || thrown?.code === 'ESCALATED' ? { ...outcome, status: 'unknown' } : outcome;
}

export function leftUnfinished(
  call: Named & Known,
  { code, reason }: Cancellation,
  { calls, hadEffect }: Stopped,
): Outcome {
  const result = failed(call, {
    code,
    message: `The task was left unfinished. ${redacted(call, reason)} Its calls were: ${calls}.`,
    suggestion: "What succeeded has taken effect. Don't repeat the task unless the user asks.",
  });
  return { status: hadEffect ? 'unknown' : 'failed', result };
}
