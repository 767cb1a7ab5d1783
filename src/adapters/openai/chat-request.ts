import type { ModelMessage, ModelRequest } from '../../agent/model.js';
import { withPortableIds } from './portable-ids.js';
import { toolsField } from './tool-entries.js';
import { fieldsOf, listOf, nativeFor, settingsFor, type Fields, type Target } from './wire.js';

const NO_REPLY = { role: 'assistant', content: '(No reply was given.)' };

/** The body of a Chat Completions request. */
export function chatRequest(request: ModelRequest, target: Target): Fields {
  const messages: Fields[] = [];
  if (request.instructions) messages.push({ role: 'system', content: request.instructions });
  for (const message of withPortableIds(request.messages, target)) {
    const next = chatMessage(message, target);
    if (next.role === 'user' && needsReplyAfter(messages.at(-1), target)) messages.push(NO_REPLY);
    messages.push(next);
  }
  return {
    ...(target.stream && { stream_options: { include_usage: true } }),
    ...settingsFor(target, request),
    model: target.model,
    messages,
    ...toolsField(request, 'openai', target),
    ...(target.stream && { stream: true }),
  };
}

/** A cancelled run leaves a message unanswered, and many chat templates insist that roles alternate. */
function needsReplyAfter(previous: Fields | undefined, { isOpenAI, isMistral }: Target): boolean {
  return previous?.role === 'user' ? !isOpenAI : previous?.role === 'tool' && isMistral;
}

function chatMessage(message: ModelMessage, target: Target): Fields {
  const { content } = message;
  switch (message.role) {
    case 'user':
      return { role: 'user', content };
    case 'note':
      // Many chat templates take a system message only at the start.
      return target.isOpenAI
        ? { role: 'system', content }
        : { role: 'user', content: `[System note] ${content}` };
    case 'tool':
      return { role: 'tool', tool_call_id: message.toolCallId, content };
    case 'assistant': {
      const native = nativeFor(target, message.native);
      const callExtras = listOf(native?.calls);
      const calls = message.toolCalls.map(({ id, name, arguments: args }, index) => ({
        ...callExtras[index],
        id,
        type: 'function',
        function: { ...fieldsOf(callExtras[index]?.function), name, arguments: args },
      }));
      return {
        ...fieldsOf(native?.message),
        role: 'assistant',
        content: content || null,
        ...(calls.length > 0 && { tool_calls: calls }),
      };
    }
  }
}
