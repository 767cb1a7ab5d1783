// The ways in which the calls of a turn's last step get their results.
import { isWrite } from '../catalogue/policy.js';
import { awaitedApproval, type ToolFailure, type ToolResult } from '../core/result.js';
import { decisionOf } from '../manager/decide.js';
import { internalsOf } from '../manager/internals.js';
import { runBatch } from '../pipeline/batch.js';
import { openCall } from '../pipeline/find-tool.js';
import { failed } from '../pipeline/results.js';
import { committedResult, journalOf } from './call-journal.js';
import type { ModelToolCall } from './model.js';
import type { RunContext } from './run-context.js';
import type { Turn } from './turn.js';

const SUPERSEDED =
  'The user sent a new message before anyone decided, so the request was withdrawn.';
const NOT_FINISHED: ToolFailure = {
  code: 'CANCELLED',
  message: 'The run was interrupted before this call finished.',
};
const MAY_HAVE_RUN: ToolFailure = {
  code: 'OUTCOME_UNKNOWN',
  message: 'The run was interrupted during this call, so it may or may not have taken effect.',
  suggestion: 'Check whether it did before you repeat it.',
};
const SHARED_RUN: ToolFailure = {
  code: 'ALREADY_DONE',
  message:
    'This is the same as an earlier call of this reply. They shared one approval, so it ran only once.',
  suggestion: 'If the user really wants it done twice, make the call again.',
};

/** The positions of the calls that must never be replayed, even by a replica whose tools differ. */
export function writesAmong({ settings }: RunContext, calls: readonly ModelToolCall[]): number[] {
  const batch = { runtime: internalsOf(settings.tools).runtime, options: {}, filter: undefined };
  return [...calls.keys()].filter((index) => {
    const { tool } = openCall(batch, calls[index]!, batch.options);
    return tool && isWrite(tool.policy);
  });
}

/** Runs the calls that have no result, and stores each result as it comes. */
export async function runCalls(
  context: RunContext,
  turn: Turn,
  afterCrash: boolean,
): Promise<void> {
  const { settings, conversation, scope, only, signal, emit } = context;
  const step = turn.steps.at(-1);
  if (!step?.results.includes(undefined)) return;
  const open = [...step.reply.calls.entries()].filter(([index]) => !step.results[index]);
  const journals = await Promise.all(
    open.map(([index]) => journalOf(context, turn, index, afterCrash)),
  );
  for (const [, call] of open) emit({ type: 'call', call: { ...call } });

  const writes: Promise<void>[] = [];
  const writeErrors: unknown[] = [];
  await runBatch(
    internalsOf(settings.tools).runtime,
    open.map(([, { id, name, arguments: args }]) => ({ id, function: { name, arguments: args } })),
    { ...scope, only, signal, onProgress: (progress) => emit({ type: 'progress', progress }) },
    {
      journals,
      onResult: (result, index) => {
        const write = conversation.setResult(turn, open[index]![0], result);
        writes.push(write.catch((error: unknown) => void writeErrors.push(error)));
        emit({ type: 'result', result });
      },
    },
  );
  await Promise.all(writes);
  if (writeErrors.length > 0) throw writeErrors[0];
}

/**
 * Puts each decided result in the place of the call that waited for it. With `withdrawal`, what is
 * still pending is denied for that reason. If someone has decided already, their result stands.
 */
export async function collectDecisions(
  context: RunContext,
  turn: Turn,
  withdrawal?: string,
): Promise<void> {
  const waiting = new Map<string, { result: ToolResult; places: number[] }>();
  const { results = [] } = turn.steps.at(-1) ?? {};
  for (const [index, stored] of results.entries()) {
    const first = awaitedApproval(stored);
    const latest = first && (await latestDecision(context, first, withdrawal));
    if (!latest) continue;
    const places = [...(waiting.get(latest.id)?.places ?? []), index];
    waiting.set(latest.id, { result: latest.result, places });
  }
  for (const { result: decided, places } of waiting.values()) {
    // The first call gets the success, and gets it last, so that a crash here can't give it twice.
    for (const index of places.toReversed()) {
      const { toolCallId, name } = results[index]!;
      const isRepeat = decided.success && index !== places[0];
      const result = isRepeat
        ? failed({ id: toolCallId, name }, SHARED_RUN)
        : { ...decided, toolCallId, name };
      await context.conversation.setResult(turn, index, result);
      if (!withdrawal) context.emit({ type: 'result', result });
    }
  }
}

/** Closes the calls of a turn that a new message supersedes. Nothing more of that turn runs. */
export async function abandonCalls(context: RunContext, turn: Turn): Promise<void> {
  const step = turn.steps.at(-1);
  for (const [index, call] of step?.reply.calls.entries() ?? []) {
    if (step!.results[index]) continue;
    const committed = await committedResult(context, turn, index);
    const mayHaveRun =
      committed || step!.reply.writes?.includes(index) || !onlyReads(context, call.name);
    const result = awaitedApproval(committed)
      ? committed!
      : failed(call, mayHaveRun ? MAY_HAVE_RUN : NOT_FINISHED);
    await context.conversation.setResult(turn, index, result);
  }
  await collectDecisions(context, turn, SUPERSEDED);
}

/** Follows an approval to the last one that a changed preview led to. Undefined if the first is pending. */
async function latestDecision(
  context: RunContext,
  id: string,
  withdrawal: string | undefined,
): Promise<{ id: string; result: ToolResult } | undefined> {
  const { runtime } = internalsOf(context.settings.tools);
  const result = await runtime.activity.track(() =>
    decisionOf(runtime, id, { signal: context.signal, withdrawal }),
  );
  const next = awaitedApproval(result);
  if (next)
    return (await latestDecision(context, next, withdrawal)) ?? { id: next, result: result! };
  return result && { id, result };
}

function onlyReads({ settings }: RunContext, name: string): boolean {
  return internalsOf(settings.tools).runtime.registry.get(name)?.policy.effect === 'read';
}
