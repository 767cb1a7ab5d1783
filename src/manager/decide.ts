import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { Lease, RecordId, Store } from '../store/store.js';
import { principalOf, type ApprovalRecord, type DecisionRecord } from './approval-records.js';
import { report, type Batch, type Call } from './call.js';
import { dispatch } from './dispatch.js';
import { openCall } from './find-tool.js';
import type { BatchHooks } from './options.js';
import { failed } from './results.js';
import type { Runtime } from './runtime.js';
import { restoreResult, storeResult } from './stored-values.js';

/** A person's answer to an approval. */
export interface Decision {
  approve: boolean;
  /** Who decided. It is stored, and middleware sees it. */
  by?: string | undefined;
  /** Why. The model reads the reason for a denial. */
  reason?: string | undefined;
}

export async function decide(
  runtime: Runtime,
  id: string,
  decision: Decision,
  hooks: BatchHooks = {},
): Promise<ToolResult> {
  if (typeof decision?.approve !== 'boolean') {
    throw new ConfigError('decide: pass { approve: true } or { approve: false }.');
  }
  if (runtime.activity.closed) throw new ConfigError('decide: the manager is closed.');
  const result = await settle(runtime, id, decision, hooks);
  if (result) return result;
  throw new ConfigError(
    `decide: no approval has the id ${JSON.stringify(id)}. pendingApprovals() lists the ids.`,
  );
}

/** The result of an approval, or undefined while it is pending. It waits while the decided call runs. */
export async function decisionOf(
  runtime: Runtime,
  id: string,
  signal?: AbortSignal,
): Promise<ToolResult | undefined> {
  const result = await settle(runtime, id, undefined, { signal });
  if (result === null) return undefined;
  return result ?? denied({ toolCallId: '', tool: '' }, 'The request for approval was erased.');
}

/** Null means that the approval is still pending, and undefined that there is none. */
async function settle(
  runtime: Runtime,
  id: string,
  decision: Decision | undefined,
  { signal, onAttempt }: BatchHooks & { signal?: AbortSignal | undefined },
): Promise<ToolResult | null | undefined> {
  const { store } = runtime;
  const group = await groupOf(store, id);
  if (group === undefined) return undefined;
  const decisionId: RecordId = { kind: 'decision', group, key: id };
  const requestId: RecordId = { kind: 'approval', group, key: id };

  const underLock = async (lease: Lease): Promise<ToolResult | null | undefined> => {
    const earlier = fromRecord<DecisionRecord>(await store.read(decisionId));
    if (earlier?.result) {
      const { request, result, repairs } = earlier;
      return {
        ...restoreResult({ id: request.toolCallId, name: request.tool }, result),
        ...(repairs && { repairs: [...repairs] }),
      };
    }
    // An approval with no result: the process that ran it died.
    if (earlier)
      return run(runtime, earlier, decisionId, lease, {
        onAttempt,
        interruptedAt: earlier.decidedAt,
      });

    const request = fromRecord<ApprovalRecord>(await store.read(requestId));
    if (!request) return undefined;
    const expired = request.expiresAt <= Date.now();
    if (!expired && !decision) return null;
    const record = recordOf(request, expired ? { approve: false } : decision!);
    const reason = record.reason ? ` The reason: ${record.reason}` : '';
    const denial = record.approve
      ? undefined
      : denied(
          request,
          expired
            ? 'The request expired before anyone decided it.'
            : `A person denied this call.${reason}`,
        );
    if (denial) record.result = storeResult(denial);
    else runtime.registry.require(request.tool, 'decide');
    await store.write(
      [
        { ...requestId, value: undefined },
        { ...decisionId, value: toRecord(record) },
      ],
      [lease],
    );
    return denial ?? run(runtime, record, decisionId, lease, { onAttempt });
  };
  return withLock(store, decisionId, underLock, { signal });
}

async function groupOf(store: Store, id: string): Promise<string | undefined> {
  if (typeof id !== 'string' || !/^[\w-]{1,64}$/.test(id)) return undefined;
  // In this order, because a decision replaces its request in one write.
  const [request] = await store.list({ kind: 'approval', key: id });
  return (request ?? (await store.list({ kind: 'decision', key: id }))[0])?.group;
}

function recordOf(request: ApprovalRecord, { approve, by, reason }: Decision): DecisionRecord {
  return { request, approve, ...(by && { by }), ...(reason && { reason }), decidedAt: Date.now() };
}

async function run(
  runtime: Runtime,
  record: DecisionRecord,
  id: RecordId,
  lease: Lease,
  hooks: BatchHooks,
): Promise<ToolResult> {
  const call = approvedCall(runtime, record, hooks);
  const result = await dispatch(call);
  const value = toRecord<DecisionRecord>({
    ...record,
    result: storeResult(result),
    ...(result.repairs && { repairs: [...result.repairs] }),
  });
  // The call has run, so its result is given even if it can't be kept.
  await runtime.store
    .write([{ ...id, value }], [lease])
    .catch((error: unknown) => report(call, error));
  return result;
}

function approvedCall(
  runtime: Runtime,
  { request, by, reason }: DecisionRecord,
  hooks: BatchHooks,
): Call {
  const options = { session: request.session, principal: principalOf(request), ...hooks };
  const approved = { request, decision: { id: request.id, by, reason } };
  const batch: Batch = { runtime, options, filter: undefined, approved };
  return openCall(
    batch,
    0,
    { id: request.toolCallId, name: request.tool, arguments: structuredClone(request.input) },
    options,
  );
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
