import { ConfigError } from '../core/errors.js';
import type { Part } from '../core/parts.js';
import { isRecord } from '../core/types.js';
import { readInput, readParts } from './input.js';
import { asText, legalCall } from './mend-calls.js';
import type { ModelMessage, ModelToolCall } from './model.js';
import type { Opening } from './turn.js';

/** A message for `append`. What `history` gives is one too. */
export type NewMessage = (
  | { role: 'user' | 'note'; content: string; parts?: readonly Part[] | undefined }
  | { role: 'assistant'; content: string; toolCalls?: readonly ModelToolCall[] | undefined }
  | {
      role: 'tool';
      content: string;
      toolCallId: string;
      name?: string | undefined;
      success?: boolean | undefined;
      parts?: readonly Part[] | undefined;
    }
) & {
  /** Says that a stranger could have written it. The session is marked. */
  source?: 'untrusted' | undefined;
};

/** Checks the messages, and makes a turn of each user's message and what follows it. */
export function readAppended(given: readonly NewMessage[], mediaLimit: number): Opening[] {
  if (!Array.isArray(given as unknown)) {
    throw new ConfigError(
      "Agent.append takes a list of messages, such as [{ role: 'assistant', content: 'Hello.' }].",
    );
  }
  const turns: { input: string; appended: ModelMessage[]; source?: 'untrusted' }[] = [];
  for (let index = 0; index < given.length;) {
    const messages = readExchange(given, index, mediaLimit);
    if (turns.length === 0 || messages[0]!.role === 'user') turns.push({ input: '', appended: [] });
    const turn = turns.at(-1)!;
    turn.appended.push(...messages);
    if (messages[0]!.role === 'user' && given[index]!.source === 'untrusted')
      turn.source = 'untrusted';
    index += messages.length;
  }
  return turns;
}

/** One message, and the results of its calls in the calls' order. */
function readExchange(
  given: readonly NewMessage[],
  index: number,
  mediaLimit: number,
): ModelMessage[] {
  const where = `Agent.append: message ${index + 1}`;
  const message = given[index]!;
  if (!isRecord(message as unknown) || typeof message.content !== 'string')
    throw new ConfigError(`${where} must have a \`role\`, and a string as its \`content\`.`);
  const { role, content } = message;
  if (role === 'user') {
    const { input, parts } = readInput(message.parts ?? content, mediaLimit, where);
    return [
      {
        role,
        content: content.trim() ? content : input,
        ...(message.parts && { parts: parts ?? [{ type: 'text', text: input }] }),
      },
    ];
  }
  if (role === 'tool')
    throw new ConfigError(
      `${where} is a result, but doesn't follow an assistant's message that makes its call.`,
    );
  if (role !== 'assistant' && role !== 'note')
    throw new ConfigError(
      `${where} has the role ${JSON.stringify(role)}. Use 'user', 'assistant', 'tool' or 'note'.`,
    );

  const toolCalls = message.role === 'assistant' ? readCalls(message.toolCalls ?? [], where) : [];
  if (!content.trim() && toolCalls.length === 0)
    throw new ConfigError(`${where} is empty, and providers refuse that. Leave it out.`);
  const following = given.slice(index + 1, index + 1 + toolCalls.length);
  const results = toolCalls.map(({ id, name }): ModelMessage => {
    const result = following.find((next) => next?.role === 'tool' && next.toolCallId === id);
    if (result?.role !== 'tool' || typeof result.content !== 'string') {
      throw new ConfigError(
        `${where}: the call ${JSON.stringify(id)} of ${name} has no result. ` +
          "Follow the message with { role: 'tool', toolCallId, content } for each of its calls.",
      );
    }
    const parts = readParts(
      result.parts ?? [],
      mediaLimit,
      `${where}, the result of ${name}`,
    ).filter((part) => !('text' in part));
    return {
      role: 'tool',
      content: result.content,
      toolCallId: id,
      name,
      success: result.success !== false,
      ...(parts.length > 0 && { parts }),
    };
  });
  return role === 'note' ? [{ role, content }] : [{ role, content, toolCalls }, ...results];
}

function readCalls(calls: readonly ModelToolCall[], where: string): ModelToolCall[] {
  const isWhole =
    Array.isArray(calls as unknown) &&
    calls.every((call) => typeof call?.id === 'string' && call.id && typeof call.name === 'string');
  if (!isWhole || new Set(calls.map(({ id }) => id)).size < calls.length)
    throw new ConfigError(
      `${where}: \`toolCalls\` must be a list of { id, name, arguments }, each with an id of its own.`,
    );
  return calls.map((call) => legalCall({ ...call, arguments: asText(call.arguments) }, undefined));
}
