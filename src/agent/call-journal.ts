// What a call commits is also written to its conversation, in the same write, so that a replay
// finds it. The record "commit.1" belongs to the second call of whichever step wrote it last.
import { awaitedApproval, type ToolResult } from '../core/result.js';
import type { ApprovalRecord, DecisionRecord } from '../effects/approval-records.js';
import type { Parent, RunParent } from '../jobs/parent.js';
import { approvalRequired } from '../pipeline/request-approval.js';
import { fromRecord } from '../store/records.js';
import type { RunContext } from './run-context.js';
import { readMedia } from './stored/read-turns.js';
import { readResult, type ResultRecord } from './stored/records.js';
import type { Turn } from './turn.js';

interface CommitRecord {
  /** The call's place, as turn.step.call. */
  call: string;
  result: ResultRecord;
}

interface RunJournal extends RunParent {
  readonly run: RunContext;
}

/** The run whose call a journal records, if an agent made that call. */
export function outerRunOf(journal: Parent): RunContext | undefined {
  return (journal as Partial<RunJournal>).run;
}

/** Names a call of the turn's last step, for good. */
export function callKey({ conversation }: RunContext, turn: Turn, index: number): string {
  return `${conversation.group} ${placeOf(turn, index)} ${turn.steps.at(-1)!.reply.at}`;
}

/** The journal of a call of the turn's last step. */
export async function journalOf(
  context: RunContext,
  turn: Turn,
  index: number,
  afterCrash: boolean,
): Promise<RunJournal> {
  const { reply } = turn.steps.at(-1)!;
  const call = placeOf(turn, index);
  const { group } = context.conversation;
  const commitKey = `commit.${index}`;
  const committed = afterCrash ? await committedResult(context, turn, index) : undefined;
  return {
    kind: 'run',
    run: context,
    key: callKey(context, turn, index),
    lease: context.conversation.lease,
    earlier: afterCrash
      ? {
          outcome: committed && { status: 'done', result: committed },
          mayRun: !reply.writes?.includes(index),
        }
      : undefined,
    keeping: (outcome) =>
      outcome
        ? context.conversation.storing(commitKey, outcome.result, (body): CommitRecord => ({
            call,
            result: body,
          }))
        : [{ kind: 'conversation', group, key: commitKey, value: undefined }],
  };
}

/** The journal of a paused sub-agent's call. It is a replay, so that no refusal can say that nothing ran. */
export async function continuingJournal(
  context: RunContext,
  turn: Turn,
  index: number,
): Promise<RunParent> {
  const stored = await committedResult(context, turn, index);
  // The call's own request for approval is behind it.
  const committed = awaitedApproval(stored) ? undefined : stored;
  return Object.assign(await journalOf(context, turn, index, false), {
    continues: true,
    earlier: { outcome: committed && { status: 'done' as const, result: committed }, mayRun: true },
  });
}

/** What a call of the turn's last step had committed, or the approval that it had asked for. */
export async function committedResult(
  context: RunContext,
  turn: Turn,
  index: number,
): Promise<ToolResult | undefined> {
  const { store } = context.runtime;
  const { read, group } = context.conversation;
  const { reply } = turn.steps.at(-1)!;
  const asked = reply.calls[index]!;
  const [record] = await read<CommitRecord>([`commit.${index}`]);
  if (record?.call === placeOf(turn, index))
    return readResult(asked, record.result, await readMedia(read, [record.result]));
  if (reply.writes) return undefined;

  // decotool 0.1.0 stored this reply, so only the request itself can show that the call asked.
  const waiting = await store.list({ kind: 'approval', group });
  const decided = await store.list({ kind: 'decision', group });
  const request = [
    ...waiting.map(({ value }) => fromRecord<ApprovalRecord>(value)),
    ...decided.map(({ value }) => fromRecord<DecisionRecord>(value).request),
  ].find(({ toolCallId, requestedAt }) => toolCallId === asked.id && requestedAt >= reply.at);
  return request && approvalRequired(asked, request.id);
}

function placeOf(turn: Turn, index: number): string {
  return `${turn.index}.${turn.steps.length - 1}.${index}`;
}
