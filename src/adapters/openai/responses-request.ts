import type { ModelMessage, ModelRequest, ModelToolCall } from '../../agent/model.js';
import { withPortableIds } from './portable-ids.js';
import { toolsField } from './tool-entries.js';
import { listOf, nativeFor, settingsFor, type Fields, type Target } from './wire.js';

/** These models don't reason, and refuse a request for encrypted reasoning. */
const NO_REASONING = /^(ft:)?(gpt-[34]|chatgpt-)|^gpt-5-chat/;

/** The body of a Responses request. It holds the whole history, so the server needs none. */
export function responsesRequest(request: ModelRequest, target: Target): Fields {
  return {
    ...(!NO_REASONING.test(target.model) && { include: ['reasoning.encrypted_content'] }),
    ...settingsFor(target, request),
    model: target.model,
    ...(request.instructions && { instructions: request.instructions }),
    input: withPortableIds(request.messages, target).flatMap((message) => itemsOf(message, target)),
    ...toolsField(request, 'openai-responses', target),
    ...(target.stream && { stream: true }),
  };
}

function itemsOf(message: ModelMessage, target: Target): Fields[] {
  const { content } = message;
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content }];
    case 'note':
      return [{ role: 'developer', content }];
    case 'tool':
      return [{ type: 'function_call_output', call_id: message.toolCallId, output: content }];
    case 'assistant': {
      const calls = message.toolCalls.map(callItem);
      const native = nativeFor(target, message.native);
      if (!native) return content ? [{ role: 'assistant', content }, ...calls] : calls;
      let next = 0;
      return listOf(native.items).map((item) =>
        item.type === 'function_call' ? { ...item, ...calls[next++] } : item,
      );
    }
  }
}

function callItem({ id, name, arguments: args }: ModelToolCall): Fields {
  return { type: 'function_call', call_id: id, name, arguments: args };
}
