import { onAbort } from '../core/abort.js';
import { ConfigError } from '../core/errors.js';
import { withUniqueIds } from './mend-calls.js';
import { isModelError } from './model-error.js';
import type { ModelMessage, ModelReply } from './model.js';
import type { RunContext } from './run-context.js';
import type { Reply } from './turn.js';

const CUT_OFF = 'The reply was cut off by a length limit or a content filter.';

/** Makes one request. A reply that didn't arrive whole comes back with a flaw and no calls. */
export async function askModel(context: RunContext, messages: ModelMessage[]): Promise<Reply> {
  let answer: ModelReply;
  try {
    answer = await request(context, messages);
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
  if (cutOff) return { text, calls: [], at, usage, flaw: { kind: 'cut_off', detail: CUT_OFF } };
  return { text, calls: withUniqueIds(toolCalls ?? []), at, usage, native };
}

async function request(context: RunContext, messages: ModelMessage[]): Promise<ModelReply> {
  const { settings, scope, only, signal, emit } = context;
  const { model, instructions } = settings;
  const tools = settings.tools
    .listTools({ principal: scope.principal, only })
    .map((entry) => entry.function);
  let streamed = false;
  let listening = true;
  const onText = (text: string): void => {
    if (!listening || !text) return;
    streamed = true;
    emit({ type: 'text', text });
  };
  let stopWatching: (() => void) | undefined;
  try {
    signal.throwIfAborted();
    // Cancelling holds even when the model ignores its signal.
    const reply = await new Promise<ModelReply>((resolve, reject) => {
      stopWatching = onAbort(signal, () => reject(signal.reason));
      Promise.resolve(model.respond({ instructions, messages, tools, signal, onText })).then(
        resolve,
        reject,
      );
    });
    if (typeof reply?.text !== 'string' || !Array.isArray(reply.toolCalls ?? [])) {
      throw new ConfigError(
        "Agent: the model's respond() must give { text: string, toolCalls?: [...] }.",
      );
    }
    if (!streamed) onText(reply.text);
    return reply;
  } finally {
    listening = false;
    stopWatching?.();
  }
}
