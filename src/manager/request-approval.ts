import { nodeCrypto } from '../core/crypto.js';
import type { ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import { jsonOf } from '../core/serialise.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { Lease } from '../store/store.js';
import { pendingRequests, type ApprovalRecord, type DecisionRecord } from './approval-records.js';
import { cancelReservation, type ValidCall } from './call.js';
import { failed } from './results.js';
import { fingerprintsOf, isSameRequest, keep, type Fingerprints } from './stored-values.js';

const LATEST_DATE = 8.64e15;

/** Stores the call for a person to decide. An identical request that is pending in the session is shared. */
export async function requestApproval(call: ValidCall): Promise<ToolResult> {
  cancelReservation(call);
  const { store, limits } = call.batch.runtime;
  const group = sessionGroup(call);
  const print = fingerprintsOf(call);
  const decided = await decidedSinceCrash(call, group, print);
  if (decided) return { ...decided, toolCallId: call.id };

  const findOrAdd = async (lease: Lease): Promise<string> => {
    const twin = (await pendingRequests(store, group)).find((pending) =>
      isSameRequest(pending, print),
    );
    if (twin) return twin.id;
    const requestedAt = Date.now();
    const request: ApprovalRecord = {
      id: nodeCrypto().randomUUID(),
      toolCallId: call.id,
      tool: call.name,
      input: jsonOf(call.arguments),
      args: jsonOf(call.args),
      ...print,
      session: call.session,
      principal: keep(call.principal),
      requestedAt,
      expiresAt: Math.min(requestedAt + limits.approvalMs, LATEST_DATE),
    };
    await store.write(
      [{ kind: 'approval', group, key: request.id, value: toRecord(request) }],
      [lease],
    );
    return request.id;
  };
  return failed(call, {
    code: 'APPROVAL_REQUIRED',
    message: "This call hasn't run: a person must approve it first.",
    suggestion: "Tell the user that it is waiting for approval. Don't repeat it.",
    approvalId: await withLock(store, { kind: 'approval', group, key: '' }, findOrAdd, {
      signal: call.signal,
    }),
  });
}

/** A person may have decided the request between a crash and this replay. Asking again could run it twice. */
async function decidedSinceCrash(
  call: ValidCall,
  group: string,
  print: Fingerprints,
): Promise<ToolResult | undefined> {
  const { runtime, options } = call.batch;
  const since = options.interruptedAt;
  if (since === undefined) return undefined;
  const decision = (await runtime.store.list({ kind: 'decision', group }))
    .map(({ value }) => fromRecord<DecisionRecord>(value))
    .find(({ request, decidedAt }) => isSameRequest(request, print) && decidedAt >= since);
  return decision && runtime.decisionOf(decision.request.id, call.signal);
}
