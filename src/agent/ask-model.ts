import { askUntilTaken } from './ask-until-taken.js';
import { flawOf } from './flaws.js';
import { withUniqueIds } from './mend-calls.js';
import { isModelError } from './model-error.js';
import type { ModelReply } from './model.js';
import type { StepPlan } from './prepare-step.js';
import { isPrintedCall } from './printed-call.js';
import type { RunContext } from './run-context.js';
import type { Reply, Turn } from './turn.js';
import type { Window } from './window.js';
import { readWrittenAnswer } from './written-answer.js';

const PRINTED_CALL = {
  kind: 'printed_call',
  detail: 'The model wrote a tool call out as text.',
} as const;

/** Gets a step's reply. One that can't be used comes back with a flaw and no calls. */
export async function askModel(
  context: RunContext,
  turn: Turn,
  window: Window,
  plan: StepPlan,
): Promise<Reply> {
  let answer: ModelReply;
  try {
    answer = await askUntilTaken(context, turn, window, plan);
  } catch (error) {
    context.signal.throwIfAborted();
    if (!isModelError(error) || error.kind !== 'interrupted') throw error;
    return {
      text: '',
      calls: [],
      at: Date.now(),
      flaw: { kind: 'interrupted', detail: error.message },
    };
  }
  const { text, toolCalls, usage, native } = answer;
  const at = Date.now();
  const broken = flawOf(answer);
  if (broken?.kind === 'empty')
    return { text: '', calls: [], at, usage, flaw: broken, wantsOutput: context.output && true };
  if (broken) return { text, calls: [], at, usage, flaw: broken };
  const calls = withUniqueIds(toolCalls ?? []);
  const written =
    calls.length === 0 ? await readWrittenAnswer(context, turn, plan, text) : undefined;
  const printed =
    calls.length === 0 &&
    !written &&
    plan.toolChoice !== 'none' &&
    isPrintedCall(text, plan.tools) &&
    !turn.steps.some(({ reply }) => reply.flaw?.kind === 'printed_call');
  const flaw = printed ? PRINTED_CALL : undefined;
  return {
    text,
    calls,
    at,
    usage,
    native,
    flaw,
    only: plan.only,
    wantsOutput: context.output && true,
    written,
  };
}
