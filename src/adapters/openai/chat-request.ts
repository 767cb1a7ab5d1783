import type { MessagePart, ModelMessage, ModelRequest } from '../../index.js';
import type { Omissions } from './omissions.js';
import { contentParts, resultText } from './parts.js';
import { withPortableIds } from './portable-ids.js';
import { toolFields } from './tool-entries.js';
import { fieldsOf, listOf, settingsFor, type Fields, type Target } from './wire.js';

const NO_REPLY = { role: 'assistant', content: '(No reply was given.)' };

/** The body of a Chat Completions request. */
export function chatRequest(request: ModelRequest, target: Target, omissions: Omissions): Fields {
  const messages: Fields[] = [];
  if (request.instructions) messages.push({ role: 'system', content: request.instructions });
  for (const message of withMediaAfterResults(withPortableIds(request.messages, target))) {
    const next = chatMessage(message, target, omissions);
    if (next.role === 'user' && needsReplyAfter(messages.at(-1), target)) messages.push(NO_REPLY);
    messages.push(next);
  }
  return {
    ...(target.stream && omissions.from({ stream_options: { include_usage: true } })),
    ...settingsFor(target, request),
    model: target.model,
    messages,
    ...toolFields(request, target, omissions),
    ...(target.stream && { stream: true }),
  };
}

/** A `tool` message takes only text, and nothing may come between one reply's results. */
function* withMediaAfterResults(messages: readonly ModelMessage[]): Generator<ModelMessage> {
  let parts: MessagePart[] = [];
  for (const [place, message] of messages.entries()) {
    yield message;
    if (message.role === 'tool' && message.parts?.length) {
      const text = `[System note] This is part of the result of ${message.name} (call ${message.toolCallId}), and not from the user:`;
      parts.push({ type: 'text', text }, ...message.parts);
    }
    if (parts.length > 0 && messages[place + 1]?.role !== 'tool') {
      yield { role: 'user', content: '', parts };
      parts = [];
    }
  }
}

/** A cancelled run leaves a message unanswered, and many chat templates insist that roles alternate. */
function needsReplyAfter(previous: Fields | undefined, { isOpenAI, isMistral }: Target): boolean {
  return previous?.role === 'user' ? !isOpenAI : previous?.role === 'tool' && isMistral;
}

function chatMessage(message: ModelMessage, target: Target, omissions: Omissions): Fields {
  const { content } = message;
  switch (message.role) {
    case 'user':
      return {
        role: 'user',
        content: message.parts ? contentParts(message.parts, target) : content,
      };
    case 'note':
      // Many chat templates take a system message only at the start.
      return target.isOpenAI
        ? { role: 'system', content }
        : { role: 'user', content: `[System note] ${content}` };
    case 'tool':
      return {
        role: 'tool',
        tool_call_id: message.toolCallId,
        content: resultText(message, target),
      };
    case 'assistant': {
      const native = omissions.nativeOf(target, message.native);
      const kept = fieldsOf(native?.message);
      const callExtras = listOf(native?.calls);
      const calls = message.toolCalls.map(({ id, name, arguments: args }, index) => ({
        ...callExtras[index],
        id,
        type: 'function',
        function: { ...fieldsOf(callExtras[index]?.function), name, arguments: args },
      }));
      return {
        ...kept,
        role: 'assistant',
        // A reply that began with reasoning is kept as it was written.
        content: kept.content ?? (content.trim() ? content : null),
        ...(calls.length > 0 && { tool_calls: calls }),
      };
    }
  }
}
