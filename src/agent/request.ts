import { ConfigError } from '../core/errors.js';
import { abortable } from './abortable.js';
import type { Model, ModelReply, ModelRequest } from './model.js';
import type { RunContext } from './run-context.js';

/** Makes one request, and reports its usage. `show` gets all of the reply's text, streamed or not. */
export async function request(
  { signal, emit, observer }: RunContext,
  model: Model,
  asked: Omit<ModelRequest, 'signal' | 'onText'>,
  show?: (text: string) => void,
): Promise<ModelReply> {
  let streamed = false;
  const onText = (text: string): void => {
    if (!text) return;
    streamed = true;
    show?.(text);
  };
  try {
    const instructions = asked.instructions?.toWellFormed();
    const ask = () =>
      abortable(signal, () => model.respond({ signal, onText, ...asked, instructions }));
    const reply = await (observer ? observer.request(model, ask) : ask());
    if (typeof reply?.text !== 'string' || !Array.isArray(reply.toolCalls ?? [])) {
      throw new ConfigError(
        "Agent: the model's respond() must give { text: string, toolCalls?: [...] }.",
      );
    }
    if (!streamed) onText(reply.text);
    if (reply.usage) emit({ type: 'usage', usage: { ...reply.usage } });
    return reply;
  } finally {
    show = undefined;
  }
}
