// Runs the calls of a turn's last step.
import { isWrite, type RegisteredTool } from '../catalogue/policy.js';
import { jobUnderWay, waitsForPerson, type ToolResult } from '../core/result.js';
import { readJob } from '../jobs/job-records.js';
import type { Earlier, Parent } from '../jobs/parent.js';
import { stopDelegated } from '../manager/jobs.js';
import { runBatch } from '../pipeline/batch.js';
import { NOT_WAITED_FOR } from '../pipeline/delegate.js';
import type { Dispatched } from '../pipeline/dispatch.js';
import { openCall } from '../pipeline/find-tool.js';
import { jobWaits } from '../pipeline/job-outcomes.js';
import { isGuarded } from '../pipeline/marks.js';
import { committedOutcome, parentOf, replyKey } from './call-parent.js';
import { sameArguments } from './escalation.js';
import { isAnswer, outputMissing, takeAnswer } from './final-answer.js';
import { keepResult, takeResult } from './job-calls.js';
import { isLeftBehind } from './left-behind.js';
import type { ModelToolCall } from './model.js';
import { onlyFor } from './prepare-step.js';
import type { RunContext } from './run-context.js';
import { isRequest } from './stored/left-jobs.js';
import type { Step, Turn } from './turn.js';

/** The tool that a call means, whoever may use it. */
export function toolOf(
  { runtime }: Pick<RunContext, 'runtime'>,
  call: ModelToolCall,
): RegisteredTool | undefined {
  const batch = { runtime, options: {}, filter: undefined };
  return openCall(batch, call, batch.options).tool;
}

/** The positions of the calls that must never be replayed, even by a replica whose tools differ. */
export function writesAmong(context: RunContext, calls: readonly ModelToolCall[]): number[] {
  return [...calls.keys()].filter((index) => {
    const tool = toolOf(context, calls[index]!);
    return tool && isWrite(tool);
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
  const parents = await Promise.all(
    ofTools.map(async (index) =>
      parentOf(
        context,
        turn,
        index,
        afterCrash
          ? {
              outcome: await committedOutcome(context, turn, index),
              mayRun: !reply.writes?.includes(index),
            }
          : repeatedTask(context, reply.calls[index]!),
      ),
    ),
  );
  for (const index of open) context.emit({ type: 'call', call: { ...reply.calls[index]! } });
  await runAsParent(context, turn, ofTools, parents);
  await runThoseInTurn(context, turn);

  for (const index of open.filter((position) => isAnswer(reply, reply.calls[position]!))) {
    if (!context.output) throw outputMissing();
    const result = await takeAnswer(context.output, reply.calls[index]!, context.runtime.limits);
    await context.conversation.setResult(turn, index, result, true);
    context.emit({ type: 'result', result });
  }
}

/** An equal call joins a durable tool's job by itself, but would start a second sub-agent. */
function repeatedTask(context: RunContext, call: ModelToolCall): Earlier | undefined {
  const left = context.conversation.left.find(
    (one) => one.call.name === call.name && sameArguments(one.call.arguments, call.arguments),
  );
  if (!left || isRequest(left) || toolOf(context, call)?.job !== 'delegated') return undefined;
  return { outcome: jobWaits(call, left.jobId, {}), mayRun: true };
}

export function waitsItsTurn(result: ToolResult | undefined): boolean {
  return result?.success === false && result.error.waitsItsTurn === true;
}

export function resuming(context: RunContext, turn: Turn, index: number, jobId: string): Parent {
  const result = turn.steps.at(-1)!.results[index]!;
  return parentOf(context, turn, index, {
    outcome: { status: 'waiting', result, jobId, isOpen: true },
    mayRun: true,
  });
}

/** A job may have waited for a key that another call of the reply has since let go. */
async function retryKeyWaits(
  context: RunContext,
  turn: Turn,
  results: Step['results'],
): Promise<void> {
  if (results.length < 2 || turn.escalation || turn.ending !== undefined) return;
  for (const [index, result] of results.entries()) {
    const jobId = jobUnderWay(result);
    if (!jobId || !(context.isInner || isLeftBehind(context, jobId))) continue;
    const job = await readJob(context.runtime.store, jobId);
    if (job?.phase === 'waiting' && job.wakeAt === undefined && !context.signal.aborted)
      await runAsParent(context, turn, [index], [resuming(context, turn, index, jobId)]);
  }
}

/** Runs the calls that were held back, once no call before them waits for a person. */
export async function runThoseInTurn(context: RunContext, turn: Turn): Promise<void> {
  const results = turn.steps.at(-1)?.results ?? [];
  await retryKeyWaits(context, turn, results);
  for (let first = -1; !context.signal.aborted;) {
    const blocked = results.findIndex(waitsForPerson);
    const due = [...results.keys()].filter(
      (index) => waitsItsTurn(results[index]) && index > first && (blocked < 0 || index < blocked),
    );
    if (due.length === 0) return;
    first = due[0]!;
    // With no result stored, a crash from here on leaves them in doubt, as it does any call.
    await context.conversation.clearResults(turn, due);
    await runAsParent(
      context,
      turn,
      due,
      due.map((index) => parentOf(context, turn, index)),
    );
  }
}

/** Sends the calls at these positions through the pipeline. */
export async function runAsParent(
  context: RunContext,
  turn: Turn,
  positions: readonly number[],
  parents: readonly Parent[],
): Promise<void> {
  const { runtime, scope, locals, signal, emit } = context;
  const { calls, only } = turn.steps.at(-1)!.reply;
  const store = async (index: number, dispatched: Dispatched): Promise<void> => {
    const { result, outcome, isHarmless = false } = dispatched;
    if (outcome?.jobId || toolOf(context, calls[index]!)?.job) {
      // A job that was cut short stays open, so that `resume` can go on with it.
      if (signal.aborted && !result.success && (outcome?.isOpen ?? true)) return;
      if (outcome?.interruption) throw outcome.interruption.cause;
      const { jobId, isOpen = false } = outcome ?? {
        jobId: result.success ? undefined : result.error.jobId,
        isOpen: true,
      };
      const job =
        isOpen &&
        jobId &&
        !waitsForPerson(result) &&
        !jobUnderWay(result) &&
        !isLeftBehind(context, jobId)
          ? await readJob(runtime.store, jobId)
          : undefined;
      // Middleware has answered for it. A sub-agent's run ends there, but a durable tool may hold anything.
      if (job?.inner !== undefined)
        await stopDelegated(runtime, job, { code: 'CANCELLED', reason: NOT_WAITED_FOR });
      else if (job && !outcome)
        throw new Error(
          `Middleware refused to go on with the job ${jobId}: ${result.content} Call resume to try again.`,
        );
      await takeResult(context, turn, index, result, { jobId, isOpen }, isHarmless);
      return emit({ type: 'result', result });
    }
    const write = keepResult(context, turn, index, result, isHarmless);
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
      lineage: context.lineage,
      above: context.above,
      reply: isGuarded(context) ? replyKey(context, turn) : undefined,
      denials: context.denials ? [...context.denials, ...(turn.denials ?? [])] : turn.denials,
      onResult: (answer, index) => {
        writes.push(
          store(positions[index]!, answer).catch((error: unknown) => void writeErrors.push(error)),
        );
      },
    },
  );
  await Promise.all(writes);
  if (writeErrors.length > 0) throw writeErrors[0];
}
