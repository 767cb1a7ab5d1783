import { mayRefuseForcing } from './final-answer.js';
import { openingMessages, withoutParts } from './messages.js';
import { isModelError, type ModelError } from './model-error.js';
import type { ModelMessage, ModelReply } from './model.js';
import type { StepPlan } from './prepare-step.js';
import { refusalInError, refusalInReply, type Refusal } from './refusal.js';
import { remedies } from './remedies.js';
import { request } from './request.js';
import type { RunContext } from './run-context.js';
import { askedSteps, sumUsage, type Turn } from './turn.js';
import { wellFormed } from './well-formed.js';
import type { Window } from './window.js';

type Outcome = ModelReply | ModelError;

/** The search for a request that the provider takes. */
interface Search {
  readonly refusal: Refusal;
  readonly remedies: AsyncGenerator<string>;
}

/** Makes a step's request, and smaller ones while the provider refuses what they hold. */
export async function askUntilTaken(
  context: RunContext,
  turn: Turn,
  window: Window,
  plan: StepPlan,
): Promise<ModelReply> {
  const { conversation, emit } = context;
  const whole = window.view;
  const show = (text: string): void => emit({ type: 'text', text });
  const pay = async (outcome: Outcome): Promise<void> => {
    if (isModelError(outcome) || !outcome.usage) return;
    turn.spent = { ...turn.spent, refused: sumUsage([turn.spent?.refused, outcome.usage]) };
    await conversation.saveTurn(turn);
  };
  // This reply is written without the history, so nobody sees it and its calls never run.
  const takesOpening = async (): Promise<boolean> => {
    const outcome = await attempt(context, plan, openingMessages(turn).map(wellFormed), turn.index);
    await pay(outcome);
    return !isModelError(outcome) && !refusalInReply(outcome);
  };
  const among = { turns: conversation.turns, toolMedia: !!plan.model.toolMedia, takesOpening };
  let search: Search | undefined;
  let firstError: ModelError | undefined;
  for (;;) {
    const outcome = await attempt(context, plan, window.messages(), window.view.cut.from, show);
    if (context.output && isModelError(outcome) && mayRefuseForcing(plan.toolChoice, outcome)) {
      plan = { ...plan, toolChoice: 'auto' };
      continue;
    }
    const refusal = refusalIn(outcome, turn);
    if (!refusal) {
      if (isModelError(outcome)) throw outcome;
      await window.remember();
      return outcome;
    }
    // A request that has got past one obstacle may meet another.
    if (refusal.isFull !== search?.refusal.isFull) {
      search = { refusal, remedies: remedies(window, refusal, among) };
      firstError = isModelError(outcome) ? outcome : undefined;
    }
    const next = await search!.remedies.next();
    if (next.done) {
      window.view = whole;
      if (isModelError(outcome)) throw firstError ?? outcome;
      return outcome;
    }
    await pay(outcome);
    const detail = `The request is made again ${next.value}. ${refusal.reason}`;
    emit({ type: 'discarded', detail });
    emit({ type: 'step', step: askedSteps(turn).length + 1 });
  }
}

function refusalIn(outcome: Outcome, { steps }: Turn): Refusal | undefined {
  const refusal = isModelError(outcome) ? refusalInError(outcome) : refusalInReply(outcome);
  if (isModelError(outcome) && outcome.kind !== 'interrupted') return refusal;
  // One bad reply is most likely chance, so only the second in a row casts doubt on the request.
  const isSecond = steps.at(-1)?.reply.flaw && !steps.at(-2)?.reply.flaw;
  return refusal?.isFull || isSecond ? refusal : undefined;
}

async function attempt(
  context: RunContext,
  { model, instructions, tools, toolChoice }: StepPlan,
  messages: ModelMessage[],
  omittedTurns: number,
  show?: (text: string) => void,
): Promise<Outcome> {
  const asked = {
    instructions,
    messages: model.toolMedia ? messages : messages.map(withoutToolMedia),
    tools,
    ...(toolChoice && { toolChoice }),
    ...(omittedTurns > 0 && { omittedTurns }),
  };
  try {
    return await request(context, model, asked, show);
  } catch (error) {
    context.signal.throwIfAborted();
    if (isModelError(error)) return error;
    throw error;
  }
}

function withoutToolMedia(message: ModelMessage): ModelMessage {
  return message.role === 'tool' ? withoutParts(message) : message;
}
