// What a call commits is also written to its conversation, in the same write, so that a replay
// finds it. The record "commit.1" belongs to the second call of whichever step wrote it last.
import type { ToolResult } from '../core/result.js';
import { sessionGroup } from '../core/scope.js';
import type { ApprovalRecord, DecisionRecord } from '../effects/approval-records.js';
import { restoreResult, storeResult, type StoredResult } from '../effects/stored-values.js';
import { internalsOf } from '../manager/internals.js';
import type { Journal } from '../pipeline/journal.js';
import { approvalRequired } from '../pipeline/request-approval.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { RecordId } from '../store/store.js';
import type { RunContext } from './run-context.js';
import type { Turn } from './turn.js';

interface CommitRecord {
  /** The call's place, as turn.step.call. */
  call: string;
  result: StoredResult;
}

/** The journal of a call of the turn's last step. */
export async function journalOf(
  context: RunContext,
  turn: Turn,
  index: number,
  afterCrash: boolean,
): Promise<Journal> {
  const { reply } = turn.steps.at(-1)!;
  const { id, call } = placeOf(context, turn, index);
  return {
    key: JSON.stringify([id.group, call, reply.at]),
    lease: context.lease,
    replay: afterCrash
      ? {
          committed: await committedResult(context, turn, index),
          mayRun: !reply.writes?.includes(index),
        }
      : undefined,
    committing: (result) => [
      { ...id, value: toRecord<CommitRecord>({ call, result: storeResult(result) }) },
    ],
    notes: {},
  };
}

/** What a call of the turn's last step had committed, or the approval that it had asked for. */
export async function committedResult(
  context: RunContext,
  turn: Turn,
  index: number,
): Promise<ToolResult | undefined> {
  const { store } = internalsOf(context.settings.tools).runtime;
  const { reply } = turn.steps.at(-1)!;
  const asked = reply.calls[index]!;
  const { id, call } = placeOf(context, turn, index);
  const record = fromRecord<CommitRecord>(await store.read(id));
  if (record?.call === call) return restoreResult(asked, record.result);
  if (reply.writes) return undefined;

  // decotool 0.1.0 stored this reply, so only the request itself can show that the call asked.
  const waiting = await store.list({ kind: 'approval', group: id.group });
  const decided = await store.list({ kind: 'decision', group: id.group });
  const request = [
    ...waiting.map(({ value }) => fromRecord<ApprovalRecord>(value)),
    ...decided.map(({ value }) => fromRecord<DecisionRecord>(value).request),
  ].find(({ toolCallId, requestedAt }) => toolCallId === asked.id && requestedAt >= reply.at);
  return request && approvalRequired(asked, request.id);
}

function placeOf({ scope }: RunContext, turn: Turn, index: number): { id: RecordId; call: string } {
  return {
    id: { kind: 'conversation', group: sessionGroup(scope), key: `commit.${index}` },
    call: `${turn.index}.${turn.steps.length - 1}.${index}`,
  };
}
