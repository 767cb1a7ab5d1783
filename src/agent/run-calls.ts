// Runs the calls of a turn's last step.
import { isWrite } from '../catalogue/policy.js';
import type { RegisteredTool } from '../catalogue/registry.js';
import type { ToolResult } from '../core/result.js';
import type { Parent } from '../jobs/parent.js';
import { runBatch } from '../pipeline/batch.js';
import { openCall } from '../pipeline/find-tool.js';
import { journalOf } from './call-journal.js';
import { isAnswer, outputMissing, takeAnswer } from './final-answer.js';
import type { ModelToolCall } from './model.js';
import { onlyFor } from './prepare-step.js';
import type { RunContext } from './run-context.js';
import { settleSubAgent } from './sub-agent-calls.js';
import type { Turn } from './turn.js';

/** The tool that a call means, whoever may use it. */
export function toolOf({ runtime }: RunContext, call: ModelToolCall): RegisteredTool | undefined {
  const batch = { runtime, options: {}, filter: undefined };
  return openCall(batch, call, batch.options).tool;
}

export function isSubAgentCall(context: RunContext, call: ModelToolCall): boolean {
  return toolOf(context, call)?.policy.isAgent === true;
}

/** The positions of the calls that must never be replayed, even by a replica whose tools differ. */
export function writesAmong(context: RunContext, calls: readonly ModelToolCall[]): number[] {
  return [...calls.keys()].filter((index) => {
    const tool = toolOf(context, calls[index]!);
    return tool && isWrite(tool.policy);
  });
}

/** Runs the calls that have no result, and stores each result as it comes. */
export async function runCalls(
  context: RunContext,
  turn: Turn,
  afterCrash: boolean,
): Promise<void> {
  const step = turn.steps.at(-1);
  if (!step?.results.includes(undefined)) return;
  const { reply, results } = step;
  const open = [...reply.calls.keys()].filter((index) => !results[index]);
  const ofTools = open.filter((index) => !isAnswer(reply, reply.calls[index]!));
  const journals = await Promise.all(
    ofTools.map((index) => journalOf(context, turn, index, afterCrash)),
  );
  for (const index of open) context.emit({ type: 'call', call: { ...reply.calls[index]! } });
  await runJournalled(context, turn, ofTools, journals);

  for (const index of open.filter((position) => isAnswer(reply, reply.calls[position]!))) {
    if (!context.output) throw outputMissing();
    const result = await takeAnswer(context.output, reply.calls[index]!, context.runtime.limits);
    await context.conversation.setResult(turn, index, result);
    context.emit({ type: 'result', result });
  }
}

/** Sends the calls at these positions through the pipeline. */
export async function runJournalled(
  context: RunContext,
  turn: Turn,
  positions: readonly number[],
  parents: readonly Parent[],
): Promise<void> {
  const { runtime, conversation, scope, locals, signal, emit } = context;
  const { calls, only } = turn.steps.at(-1)!.reply;
  const store = async (index: number, result: ToolResult): Promise<void> => {
    if (isSubAgentCall(context, calls[index]!)) {
      // A cancelled sub-agent's call stays open, so that `resume` can go on with it.
      if (signal.aborted && !result.success) return;
      await settleSubAgent(context, turn, index, result);
    }
    const write = conversation.setResult(turn, index, result);
    emit({ type: 'result', result });
    await write;
  };

  const writes: Promise<void>[] = [];
  const writeErrors: unknown[] = [];
  await runBatch(
    runtime,
    positions.map((index) => ({ id: calls[index]!.id, function: calls[index]! })),
    {
      session: scope.session,
      principal: scope.principal,
      locals,
      only: onlyFor(context, only),
      signal,
      onProgress: (progress) => emit({ type: 'progress', progress }),
    },
    {
      parents,
      onResult: (result, index) => {
        writes.push(
          store(positions[index]!, result).catch((error: unknown) => void writeErrors.push(error)),
        );
      },
    },
  );
  await Promise.all(writes);
  if (writeErrors.length > 0) throw writeErrors[0];
}
