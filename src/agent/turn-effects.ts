// Whether a turn has changed anything. In doubt, it has.
import { awaitedIds } from '../core/result.js';
import { locateRequest } from '../manager/owners.js';
import { didNothing, onlyReads } from '../pipeline/harmless.js';
import { committedOutcome } from './call-parent.js';
import { isAnswer } from './final-answer.js';
import { toolOf } from './run-calls.js';
import type { RunContext } from './run-context.js';
import type { ResultRecord } from './stored/records.js';
import type { Step, Turn } from './turn.js';

/** The names of the turn's calls that had an effect, or may have had one. */
export async function callsWithEffects(context: RunContext, turn: Turn): Promise<string[]> {
  const names = await Promise.all(
    turn.steps.flatMap((step) =>
      step.reply.calls.map(async ({ name }, index) =>
        (await wasHarmless(context, turn, step, index)) ? [] : name,
      ),
    ),
  );
  return [...new Set(names.flat())];
}

async function wasHarmless(
  context: RunContext,
  turn: Turn,
  step: Step,
  index: number,
): Promise<boolean> {
  const { reply, results } = step;
  const call = reply.calls[index]!;
  if (reply.late || isAnswer(reply, call)) return true;
  const result = results[index];
  // A crash or an earlier release left no word on it, so its tool must rule out an effect.
  const tool = reply.writes?.includes(index) ? undefined : toolOf(context, call);
  if (!result) {
    const committed = await committedOutcome(context, turn, index);
    if (!committed) return tool?.policy.effect === 'read' && !tool.job;
    return didNothing(committed) && noneApproved(context, awaitedIds(committed.result));
  }
  const key = `${turn.index}.${turn.steps.indexOf(step)}.${index}`;
  const [record] = await context.conversation.read<ResultRecord>([key]);
  return (record?.isHarmless ?? onlyReads(tool)) && noneApproved(context, awaitedIds(result));
}

/** An approved call runs at once, before the turn takes in its result. */
async function noneApproved({ runtime }: RunContext, ids: readonly string[]): Promise<boolean> {
  const located = await Promise.all(ids.map((id) => locateRequest(runtime, id)));
  return located.every((one) => one && !one.found.decision?.approve);
}
