import type { ModelMessage, ModelRequest, ModelToolCall } from '../../index.js';
import type { Omissions } from './omissions.js';
import { contentParts, resultText } from './parts.js';
import { withPortableIds } from './portable-ids.js';
import { toolFields } from './tool-entries.js';
import { listOf, settingsFor, type Fields, type Target } from './wire.js';

/** These models don't reason, and refuse a request for encrypted reasoning. */
const NO_REASONING = /^(ft:)?(gpt-[34]|chatgpt-)|^gpt-5-chat/;

/** The body of a Responses request. It holds the whole history, so the server needs none. */
export function responsesRequest(
  request: ModelRequest,
  target: Target,
  omissions: Omissions,
): Fields {
  return {
    ...(!NO_REASONING.test(target.model) &&
      omissions.from({ include: ['reasoning.encrypted_content'] })),
    ...settingsFor(target, request),
    model: target.model,
    ...(request.instructions && { instructions: request.instructions }),
    input: withPortableIds(request.messages, target).flatMap((message) =>
      itemsOf(message, target, omissions),
    ),
    ...toolFields(request, target, omissions),
    ...(target.stream && { stream: true }),
  };
}

function itemsOf(message: ModelMessage, target: Target, omissions: Omissions): Fields[] {
  const { content } = message;
  switch (message.role) {
    case 'user':
      return [
        { role: 'user', content: message.parts ? contentParts(message.parts, target) : content },
      ];
    case 'note':
      return [{ role: 'developer', content }];
    case 'tool': {
      const { parts, toolCallId } = message;
      const output = parts?.length
        ? contentParts([{ type: 'text', text: resultText(message, target) }, ...parts], target)
        : content;
      return [{ type: 'function_call_output', call_id: toolCallId, output }];
    }
    case 'assistant': {
      const calls = message.toolCalls.map(callItem);
      const native = omissions.nativeOf(target, message.native);
      if (!native) return content.trim() ? [{ role: 'assistant', content }, ...calls] : calls;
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
