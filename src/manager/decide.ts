import { misspellingCheck } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { isRecord } from '../core/types.js';
import {
  decisionId,
  finalResult,
  findRequest,
  requestId,
  toApproval,
  type ApprovalRecord,
  type ApprovalState,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { removingRequest } from '../effects/shared-requests.js';
import { storeResult } from '../effects/stored-values.js';
import { checkCallOptions } from '../pipeline/batch.js';
import type { CallOptions, Runtime } from '../pipeline/call.js';
import { failed } from '../pipeline/results.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import { saveOrThrow } from '../store/save.js';
import type { Lease } from '../store/store.js';
import { runApproved } from './run-approved.js';
import { ownerOf } from './sub-agents.js';

/** A person's answer to an approval, and how to run the call. */
export interface Decision extends Pick<CallOptions, 'locals' | 'signal' | 'onProgress'> {
  approve: boolean;
  /** Who decided. It is stored, and middleware sees it. */
  by?: string | undefined;
  /** Why. The model reads the reason for a denial. */
  reason?: string | undefined;
  /** The person's edit: all the arguments to run with, in place of those that were asked for. It may be JSON text. */
  args?: object | string | undefined;
}

/** What to do with an approval: decide it, withdraw it for this reason, or only take in its result. */
type Action = Omit<Decision, 'approve'> & { approve?: boolean; withdrawal?: string };

const EXPIRED = 'The request expired before anyone decided it.';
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
  if (
    'arguments' in decision ||
    (decision.args !== undefined && !isRecord(decision.args) && typeof decision.args !== 'string')
  )
    throw new ConfigError(
      'decide: pass an edit as `args`, an object that holds all the arguments.',
    );
  if (runtime.activity.closed) throw new ConfigError('decide: the manager is closed.');
  const owner = await ownerOf(runtime, id);
  const result = await owner.activity.track(() =>
    settle(owner, id, { ...decision, withdrawal: undefined }),
  );
  if (result) return result;
  throw new ConfigError(
    `decide: no approval has the id ${JSON.stringify(id)}. pendingApprovals() lists the ids.`,
  );
}

/**
 * The result of an approval, or undefined while it is pending. It waits while the decided call
 * runs, and replays one that a crash cut short. With `withdrawal`, nothing runs or stays pending.
 */
export async function decisionOf(
  runtime: Runtime,
  id: string,
  options: Pick<Action, 'signal' | 'locals' | 'onProgress' | 'withdrawal'> = {},
): Promise<ToolResult | undefined> {
  const result = await settle(
    runtime,
    id,
    options.withdrawal ? { ...options, approve: false } : options,
  );
  if (result === null) return undefined;
  return result ?? denied({ toolCallId: '', tool: '' }, 'The request for approval was erased.');
}

export async function findApproval(
  runtime: Runtime,
  id: string,
): Promise<ApprovalState | undefined> {
  const found = await findRequest((await ownerOf(runtime, id)).store, id);
  if (!found) return undefined;
  const { request, decision } = found;
  const approval = toApproval(request);
  if (!decision) {
    if (request.expiresAt > Date.now()) return { ...approval, status: 'pending' };
    return { ...approval, status: 'expired', result: denied(request, EXPIRED) };
  }
  const { approve, by, reason, decidedAt } = decision;
  const result = finalResult(decision);
  return {
    ...approval,
    status: approve ? 'approved' : decidedAt >= request.expiresAt ? 'expired' : 'denied',
    ...(by && { by }),
    ...(reason && { reason }),
    ...(result && { result }),
  };
}

/** Null means that the approval is still pending, and undefined that there is none. */
async function settle(
  runtime: Runtime,
  id: string,
  action: Action,
): Promise<ToolResult | null | undefined> {
  const { store } = runtime;
  const group = (await findRequest(store, id))?.group;
  if (group === undefined) return undefined;
  let lost = false;
  const isLost = (): boolean => lost;

  const underLock = async (lease: Lease): Promise<ToolResult | null | undefined> => {
    const earlier = fromRecord<DecisionRecord>(await store.read(decisionId(group, id)));
    // With no result, the process that ran it died.
    if (earlier)
      return (
        finalResult(earlier) ??
        runApproved(runtime, { group, record: earlier, lease, isLost, isReplay: true }, action)
      );

    const request = fromRecord<ApprovalRecord>(await store.read(requestId(group, id)));
    if (!request) return undefined;
    const decidedAt = Date.now();
    const expired = request.expiresAt <= decidedAt;
    if (!expired && action.approve === undefined) return null;
    const { approve = false, by, reason = action.withdrawal } = expired ? ({} as Action) : action;
    const record: DecisionRecord = {
      request,
      approve,
      ...(by && { by }),
      ...(!expired && reason && { reason }),
      decidedAt,
    };
    if (approve) {
      runtime.registry.require(request.tool, 'decide');
      return runApproved(runtime, { group, record, lease, isLost, isReplay: false }, action);
    }

    const byPerson = `A person denied this call.${reason ? ` The reason: ${reason}` : ''}`;
    const denial = denied(request, expired ? EXPIRED : (action.withdrawal ?? byPerson));
    const value = toRecord({ ...record, result: storeResult(denial) });
    await saveOrThrow(
      store,
      [...removingRequest(group, request), { ...decisionId(group, id), value }],
      [lease],
      isLost,
    );
    return denial;
  };
  return withLock(store, decisionId(group, id), underLock, {
    signal: action.signal,
    onLost: () => (lost = true),
  });
}

function denied(request: { toolCallId: string; tool: string }, message: string): ToolResult {
  return failed(
    { id: request.toolCallId, name: request.tool },
    {
      code: 'APPROVAL_DENIED',
      message,
      suggestion: "The call didn't run. Tell the user, and don't repeat it unless they ask.",
    },
  );
}
