import { misspellingCheck } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { checkPrincipal, type Principal } from '../core/scope.js';
import { providerRefusals } from '../core/tool.js';
import { isRecord } from '../core/types.js';
import {
  decisionId,
  finalResult,
  findRequest,
  principalOf,
  requestId,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { restoreResult } from '../effects/stored-values.js';
import { jobLock, readCancellation, readJob } from '../jobs/job-records.js';
import { afterMiddleware, type Facts, type Outcome } from '../jobs/outcome.js';
import type { ApprovalParent } from '../jobs/parent.js';
import { transition } from '../jobs/transition.js';
import { checkCallOptions } from '../pipeline/batch.js';
import { report, type Batch, type Call, type CallOptions, type Runtime } from '../pipeline/call.js';
import { editOf } from '../pipeline/edit.js';
import { openCall } from '../pipeline/find-tool.js';
import { failed, outcomeUnknown } from '../pipeline/results.js';
import { PASSING_CODES } from '../pipeline/retry.js';
import { Deadlock, withLock } from '../store/locks.js';
import { fromRecord } from '../store/records.js';
import { save, type Unsaved } from '../store/save.js';
import type { Lease } from '../store/store.js';
import { rootCallOf } from './jobs.js';
import { dispatchAsToday } from './dispatch-approved.js';
import { locateRequest, ownerOfRequest } from './owners.js';
import { awaitMoreVotes, forbidding, rulesFor, votesWith } from './votes.js';

/** A person's answer to an approval, and how to run the call. */
export interface Decision extends Pick<CallOptions, 'locals' | 'signal' | 'onProgress'> {
  approve: boolean;
  /** The signed-in person who decides. A tool with `approvers` needs it. */
  as?: Principal | undefined;
  /** Who decided. It is stored, and middleware sees it. With `as`, it is that person's id. */
  by?: string | undefined;
  /** Why. The model reads the reason for a denial. */
  reason?: string | undefined;
  /**
   * The person's edit: all the arguments to run with, in place of those that were asked for. It may be JSON text.
   * A changed field goes through the tool's transforms, and an unchanged one keeps the value that was shown.
   * If the parser would change that value, the edit becomes a new request.
   */
  args?: object | string | undefined;
}

/** What to do with an approval: decide it, withdraw it for this reason, or only take in its result. */
type Action = Omit<Decision, 'approve'> &
  Pick<Batch, 'lockHolders' | 'above'> & {
    approve?: boolean;
    withdrawal?: string;
    /** Set where it comes through `decide`, and so must meet any rule of `approvers`. */
    isByPerson?: boolean;
  };

export const EXPIRED = 'The request expired before anyone decided it.';
export const DENIED_BY_PERSON = 'A person denied this call.';
const checkSpelling = misspellingCheck(['approve', 'by', 'reason', 'args', 'arguments']);

export async function decide(
  runtime: Runtime,
  id: string,
  decision: Decision,
): Promise<ToolResult> {
  if (typeof decision?.approve !== 'boolean')
    throw new ConfigError('decide: pass { approve: true } or { approve: false }.');
  checkSpelling(decision);
  checkCallOptions(decision);
  // A server's "nobody is signed in" is often null.
  const as = decision.as ?? undefined;
  if (as !== undefined) checkPrincipal(as, 'as');
  if (
    'arguments' in decision ||
    (decision.args !== undefined && !isRecord(decision.args) && typeof decision.args !== 'string')
  )
    throw new ConfigError(
      'decide: pass an edit as `args`, an object that holds all the arguments.',
    );
  if (runtime.activity.closed) throw new ConfigError('decide: the manager is closed.');
  const located = await locateRequest(runtime, id);
  const owner = located && (await ownerOfRequest(runtime, located));
  const above = owner && (await rootCallOf(runtime, located!.found.request.lineage));
  const outcome = await owner?.activity.track(() =>
    betweenPasses(owner, located!.found.request, decision, () =>
      settle(owner, located!.found.group, id, {
        ...decision,
        as,
        by: as?.id ?? decision.by,
        isByPerson: true,
        withdrawal: undefined,
        lockHolders: undefined,
        above,
      }),
    ),
  );
  if (outcome?.keepsVote)
    return decide(runtime, outcome.approvalIds![0]!, { ...decision, args: undefined });
  if (outcome) return outcome.result;
  throw new ConfigError(
    `decide: no approval has the id ${JSON.stringify(id)}. pendingApprovals() lists the ids.`,
  );
}

/** A pass holds its job's `lock` key while it waits for a decision, so a child that may need that key waits for the pass. */
async function betweenPasses<T>(
  { store, registry }: Runtime,
  { tool, lineage }: ApprovalRecord,
  { approve, signal }: Decision,
  work: () => Promise<T>,
): Promise<T> {
  const child = registry.get(tool);
  const mayLock = approve && (child?.policy.lock ?? child?.job);
  for (const id of (mayLock && lineage?.step?.jobs) || []) {
    const job = await readJob(store, id);
    if (!job || !registry.get(job.tool)?.policy.lock) continue;
    // Middleware may decide from within the pass.
    return withLock(store, jobLock(id), work, { signal }).catch((error: unknown) =>
      error instanceof Deadlock ? work() : Promise.reject(error),
    );
  }
  return work();
}

/**
 * The outcome of an approval, or undefined while it is pending. It waits while the decided call
 * runs, and replays one that a crash cut short. With `withdrawal`, nothing runs or stays pending.
 */
export async function decisionOf(
  runtime: Runtime,
  id: string,
  options: Pick<Action, 'signal' | 'locals' | 'onProgress' | 'withdrawal' | 'lockHolders'> = {},
): Promise<Outcome | undefined> {
  const group = (await findRequest(runtime.store, id))?.group;
  const action = options.withdrawal ? { ...options, approve: false } : options;
  const outcome = group === undefined ? undefined : await settle(runtime, group, id, action);
  if (outcome === null) return undefined;
  const erased = denied({ toolCallId: '', tool: '' }, 'The request for approval was erased.');
  return outcome ?? { status: 'refused', result: erased };
}

/** Null means that the approval is still pending, and undefined that there is none. */
function settle(
  runtime: Runtime,
  group: string,
  id: string,
  given: Action,
): Promise<Outcome | null | undefined> {
  const { store } = runtime;
  let lost = false;

  const underLock = async (lease: Lease): Promise<Outcome | null | undefined> => {
    const earlier = fromRecord<DecisionRecord | null>(await store.read(decisionId(group, id)));
    const result = earlier && finalResult(earlier);
    const asked = earlier
      ? undefined
      : fromRecord<ApprovalRecord>(await store.read(requestId(group, id)));
    const stored = earlier?.request ?? asked;
    const rules = stored && (!result || stored.approvers) ? rulesFor(runtime, stored) : [];
    const forbidden = stored && given.isByPerson && forbidding(rules, stored, given);
    if (forbidden) return forbidden;
    if (result) return { status: 'done', ...(earlier.facts as Partial<Facts>), result };
    const action = await unlessCancelled(runtime, asked, given);
    const decision = earlier ?? newDecision(asked && runtime.registry.withMask(asked), action);
    if (!decision) return decision;

    const { request, committed, facts } = decision;
    const named = { id: request.toolCallId, name: request.tool };
    const isNewYes = !earlier && decision.approve;
    const edit = isNewYes ? editOf(request, action.args, runtime.limits) : undefined;
    // An edit is no vote on this request. It makes a new one.
    const votes = isNewYes && !edit && rules.length > 0 && votesWith(rules, request, action.as!);
    const parent: ApprovalParent = {
      kind: 'approval',
      key: id,
      lease,
      group,
      decision: votes ? { ...decision, votes } : decision,
      edit,
      // A stored decision has no result only if the process that ran it died.
      earlier: earlier
        ? {
            outcome: committed && {
              status: 'done',
              ...(facts as Partial<Facts>),
              result: restoreResult(named, committed),
            },
            mayRun: action.approve !== false && !decision.isWrite,
          }
        : undefined,
    };
    const call = callFor(runtime, parent, action);
    const answer = (outcome: Outcome): Promise<Unsaved | undefined> =>
      save(
        store,
        transition({ ...call, terms: outcome.terms }, { type: 'answered', outcome }),
        [lease],
        () => lost,
      );
    if (!decision.approve) {
      const denial: Outcome = {
        status: request.mayHaveRun ? 'unknown' : 'refused',
        result: denied(request, whyDenied(decision, action)),
      };
      const unsaved = await answer(denial);
      if (unsaved) throw unsaved.error;
      return denial;
    }

    if (!earlier) runtime.registry.require(request.tool, 'decide');
    const waiting = votes && (await awaitMoreVotes(call, parent, () => lost));
    if (waiting) return waiting;
    const { result: told, outcome } = await dispatchAsToday(call, parent);
    const answered: Outcome = {
      key: (facts as Partial<Facts> | undefined)?.key,
      ...((outcome && request.lineage?.step && afterMiddleware(outcome, told)) ??
        outcome ??
        parent.earlier?.outcome ?? { status: earlier ? 'unknown' : 'refused' }),
      result: told,
    };
    if (!isFinal(outcome ?? told, parent, action)) return answered;
    // The call is over, so its result is given even if it can't be stored.
    const unsaved = await answer(answered);
    if (unsaved) report(call, unsaved.error);
    return answered;
  };
  return withLock(store, decisionId(group, id), underLock, {
    signal: given.signal,
    onLost: () => (lost = true),
  });
}

/** A job that couldn't be taken further when it was cancelled may have left a child's request pending. */
async function unlessCancelled(
  { store }: Runtime,
  request: ApprovalRecord | undefined,
  action: Action,
): Promise<Action> {
  const step = request?.lineage?.step;
  const cancellation = step && !step.isUndo && (await readCancellation(store, step.top));
  return cancellation && action.approve
    ? { approve: false, withdrawal: cancellation.reason }
    : action;
}

function newDecision(
  request: ApprovalRecord | undefined,
  action: Action,
): DecisionRecord | null | undefined {
  if (!request) return undefined;
  const decidedAt = Date.now();
  if (request.expiresAt <= decidedAt) return { request, approve: false, decidedAt };
  const { approve, by, reason = action.withdrawal } = action;
  if (approve === undefined) return null;
  return { request, approve, ...(by && { by }), ...(reason && { reason }), decidedAt };
}

function callFor(
  runtime: Runtime,
  parent: ApprovalParent,
  { locals, signal, onProgress, lockHolders, above }: Action,
): Call {
  const { request } = parent.decision;
  const { toolCallId: id, tool: name, session, lineage } = request;
  const options = { session, principal: principalOf(request), locals, signal, onProgress };
  const input = parent.edit?.input ?? structuredClone(request.input);
  const batch = { runtime, options, filter: undefined, lineage, lockHolders, above };
  const call = openCall(batch, { id, name, arguments: input }, options, parent);
  return request.mayHaveRun ? { ...call, inDoubt: true } : call;
}

/** Whether to store what an approved call gave: the stages' outcome, or else middleware's own result. */
function isFinal(given: Outcome | ToolResult, { edit }: ApprovalParent, action: Action): boolean {
  // Only a person can try again. What a run takes in is final, since the run goes on from it.
  if ('content' in given) return given.success || !action.approve;
  const { status, result, thrown, jobId, interruption } = given;
  // A request for a new approval has been stored as this one's result. A wait for a key leaves it pending.
  if (interruption || (status === 'waiting' && !jobId)) return false;
  if (status !== 'refused' || result.success || !action.approve) return true;
  return !edit && !PASSING_CODES.has(result.error.code) && !providerRefusals.has(thrown!);
}

function whyDenied({ request, decidedAt, reason }: DecisionRecord, { withdrawal }: Action): string {
  if (request.expiresAt <= decidedAt) return EXPIRED;
  return withdrawal ?? `${DENIED_BY_PERSON}${reason ? ` The reason: ${reason}` : ''}`;
}

export function denied(
  request: Pick<ApprovalRecord, 'toolCallId' | 'tool' | 'mayHaveRun'>,
  message: string,
): ToolResult {
  const call = { id: request.toolCallId, name: request.tool };
  if (request.mayHaveRun)
    return outcomeUnknown(
      call,
      `the process stopped during this call, and it was not run again (${message})`,
    );
  return failed(call, {
    code: 'APPROVAL_DENIED',
    message,
    suggestion: "The call didn't run. Tell the user, and don't repeat it unless they ask.",
  });
}
