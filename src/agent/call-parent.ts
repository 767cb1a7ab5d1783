// A run as the parent of its calls. What a call commits is also written to the conversation, in the
// same write. The record "commit.1" belongs to the second call of whichever step wrote it last.
import { digest } from '../core/crypto.js';
import { awaitedApproval } from '../core/result.js';
import {
  isApprovalId,
  type ApprovalRecord,
  type DecisionRecord,
} from '../effects/approval-records.js';
import { factsOf, type Facts, type Outcome } from '../jobs/outcome.js';
import type { Earlier, Parent, RunParent } from '../jobs/parent.js';
import { approvalRequired } from '../pipeline/request-approval.js';
import { fromRecord } from '../store/records.js';
import type { RunContext } from './run-context.js';
import { readMedia } from './stored/read-turns.js';
import { readResult, type ResultRecord } from './stored/records.js';
import type { Turn } from './turn.js';

interface CommitRecord extends Partial<Facts> {
  /** The call's place, as turn.step.call. */
  call: string;
  result: ResultRecord;
}

/** The run that made a call, if an agent did. */
export function runOf(parent: Parent | undefined): RunContext | undefined {
  return (parent as { run?: RunContext } | undefined)?.run;
}

/** Names a call of the turn's last step, for good. */
export function callKey({ conversation }: RunContext, turn: Turn, index: number): string {
  return `${conversation.group} ${placeOf(turn, index)} ${turn.steps.at(-1)!.reply.at}`;
}

/** Names the reply of the turn's last step, for good. A turn that is answered again has another time. */
export function replyKey(context: RunContext, turn: Turn): string {
  return digest(`${callKey(context, turn, 0)} ${turn.at}`);
}

/** The parent of a call of the turn's last step. */
export function parentOf(
  context: RunContext,
  turn: Turn,
  index: number,
  earlier?: Earlier,
): RunParent & { run: RunContext } {
  const { conversation } = context;
  const call = placeOf(turn, index);
  const key = `commit.${index}`;
  return {
    kind: 'run',
    run: context,
    key: callKey(context, turn, index),
    lease: conversation.lease,
    earlier,
    resumable: conversation.mark?.turn === turn.index ? conversation.group : undefined,
    keeping: (outcome) =>
      outcome
        ? conversation.storing(key, outcome.result, (result): CommitRecord => ({
            call,
            result,
            ...factsOf(outcome),
          }))
        : [{ kind: 'conversation', group: conversation.group, key, value: undefined }],
  };
}

/** What a call of the turn's last step had committed, or the approval that it had asked for. */
export async function committedOutcome(
  context: RunContext,
  turn: Turn,
  index: number,
): Promise<Outcome | undefined> {
  const { store } = context.runtime;
  const { read, group } = context.conversation;
  const { reply } = turn.steps.at(-1)!;
  const asked = reply.calls[index]!;
  const [record] = await read<CommitRecord>([`commit.${index}`]);
  if (record?.call === placeOf(turn, index)) {
    const result = readResult(asked, record.result, await readMedia(read, [record.result]));
    return {
      ...factsOf({ status: awaitedApproval(result) ? 'waiting' : 'done', ...record }),
      result,
    };
  }
  if (reply.writes) return undefined;

  // decotool 0.1.0 stored this reply, so only the request itself can show that the call asked.
  const waiting = await store.list({ kind: 'approval', group });
  const decided = (await store.list({ kind: 'decision', group })).filter(({ key }) =>
    isApprovalId(key),
  );
  const request = [
    ...waiting.map(({ value }) => fromRecord<ApprovalRecord>(value)),
    ...decided.flatMap(({ value }) => fromRecord<DecisionRecord | null>(value)?.request ?? []),
  ].find(({ toolCallId, requestedAt }) => toolCallId === asked.id && requestedAt >= reply.at);
  return request && { status: 'waiting', result: approvalRequired(asked, request.id) };
}

function placeOf(turn: Turn, index: number): string {
  return `${turn.index}.${turn.steps.length - 1}.${index}`;
}
