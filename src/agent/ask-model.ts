import { withUniqueIds } from './mend-calls.js';
import { withoutParts } from './messages.js';
import { isModelError, refusesContent } from './model-error.js';
import type { ModelMessage, ModelReply } from './model.js';
import type { StepPlan } from './prepare-step.js';
import { isPrintedCall } from './printed-call.js';
import { request } from './request.js';
import type { RunContext } from './run-context.js';
import type { Reply, Turn } from './turn.js';
import type { Window } from './window.js';

const CUT_OFF = {
  kind: 'cut_off',
  detail: 'The reply was cut off by a length limit or a content filter.',
} as const;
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
    answer = await requestWhatFits(context, window, plan);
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
  const { text, toolCalls, usage, native, cutOff } = answer;
  const at = Date.now();
  if (cutOff) return { text, calls: [], at, usage, flaw: CUT_OFF };
  const calls = withUniqueIds(toolCalls ?? []);
  const printed =
    calls.length === 0 &&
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
  };
}

async function requestWhatFits(
  context: RunContext,
  window: Window,
  plan: StepPlan,
): Promise<ModelReply> {
  const { model, instructions, tools, toolChoice } = plan;
  for (;;) {
    const { omittedTurns } = window;
    const messages = model.toolMedia ? window.messages() : window.messages().map(withoutToolMedia);
    const asked = {
      instructions,
      messages,
      tools,
      ...(toolChoice && { toolChoice }),
      ...(omittedTurns > 0 && { omittedTurns }),
    };
    try {
      const reply = await request(context, model, asked, (text) =>
        context.emit({ type: 'text', text }),
      );
      await window.remember();
      return reply;
    } catch (error) {
      if (!isModelError(error) || !refusesContent(error)) throw error;
      if (!(error.contextFull ? await window.shrink() : window.dropEarlierMedia())) throw error;
    }
  }
}

function withoutToolMedia(message: ModelMessage): ModelMessage {
  return message.role === 'tool' ? withoutParts(message) : message;
}
