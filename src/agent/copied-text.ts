// Carries the mark of untrusted text with messages that go from `history` to `append`.
import type { RegisteredTool } from '../catalogue/policy.js';
import type { Scope } from '../core/scope.js';
import {
  markUntrusted,
  placeOfConversation,
  placeOfSession,
  readUntrusted,
} from '../effects/untrusted-mark.js';
import type { Runtime } from '../pipeline/call.js';
import { bringsUntrusted } from '../pipeline/marks.js';
import type { NewMessage } from './append.js';
import type { StoredMessage } from './history.js';
import { asText } from './mend-calls.js';
import type { ModelToolCall } from './model.js';
import { toolOf } from './run-calls.js';
import type { RunContext } from './run-context.js';

/** A job's result may quote what its children read, and the tool's name doesn't show that. */
export async function withSources(
  runtime: Runtime,
  scope: Scope,
  messages: StoredMessage[],
): Promise<StoredMessage[]> {
  if (!runtime.registry.hasGuard()) return messages;
  const tools = toolsOfResults(runtime, messages);
  if (!tools.some((tool) => tool?.job)) return messages;
  if (!(await readUntrusted(placeOfSession(runtime.store, scope)))) return messages;
  return messages.map((message, index) =>
    tools[index]?.job ? { ...message, source: 'untrusted' } : message,
  );
}

/** Marks the session if a message says that it is untrusted, or is a source's result. */
export async function markAppended(
  { runtime, scope }: RunContext,
  messages: readonly NewMessage[],
): Promise<void> {
  const isSaid = messages.some(
    ({ source }) => source === 'untrusted' && bringsUntrusted(runtime, source),
  );
  if (!runtime.registry.hasGuard()) return;
  const sources = toolsOfResults(runtime, messages).flatMap((tool, index) =>
    tool && (tool.policy.source ?? (tool.job && messages[index]!.source === 'untrusted'))
      ? tool.spec.name
      : [],
  );
  if (isSaid || sources.length > 0)
    await markUntrusted(placeOfConversation(runtime.store, scope), { sources, replies: [] });
}

/** For each result, the tool that ran, also where its call went through `call_tool`. */
function toolsOfResults(
  runtime: Runtime,
  messages: readonly NewMessage[],
): (RegisteredTool | undefined)[] {
  let calls: readonly ModelToolCall[] = [];
  return messages.map((message) => {
    if (message.role === 'assistant') calls = message.toolCalls ?? [];
    if (message.role !== 'tool') return undefined;
    const call = calls.find(({ id }) => id === message.toolCallId);
    // A page of history can begin after the call.
    if (!call) return runtime.registry.get(message.name ?? '');
    return toolOf({ runtime }, { ...call, arguments: asText(call.arguments) });
  });
}
