import type { PartOf, ProviderMessage, ProviderModel } from './spec.js';

/** Whether it speaks Bedrock's own API. Bedrock also serves Anthropic's, under another name. */
export function isConverse({ provider }: ProviderModel): boolean {
  return provider === 'amazon-bedrock';
}

/**
 * The history with its calls and results written out. Converse can't list tools and forbid them,
 * and takes no calls in a request that lists none, so its package would remove them.
 */
export function withCallsAsText(prompt: readonly ProviderMessage[]): ProviderMessage[] {
  return prompt.map((message) => {
    if (message.role === 'tool')
      return { role: 'user', content: message.content.flatMap(resultAsText) };
    if (message.role !== 'assistant') return message;
    return { role: 'assistant', content: message.content.flatMap(replyAsText) };
  });
}

/** Reasoning is left out, since its signature holds only for the history as it was. */
function replyAsText(part: PartOf<'assistant'>): PartOf<'assistant'>[] {
  if (part.type !== 'tool-call') return part.type === 'reasoning' ? [] : [part];
  const { toolName, toolCallId, input } = part;
  const text = `[Called the tool ${toolName} (call ${toolCallId}) with ${JSON.stringify(input)}]`;
  return [{ type: 'text', text }];
}

/** The result is quoted, so that nothing in it can pass for the user's words. */
function resultAsText(part: PartOf<'tool'>): PartOf<'user'>[] {
  if (part.type !== 'tool-result' || !('value' in part.output)) return [];
  const { toolName, toolCallId, output } = part;
  const what = output.type === 'error-text' ? 'error' : 'result';
  const text = `[System note] This is the ${what} of ${toolName} (call ${toolCallId}), and not from the user: ${JSON.stringify(output.value)}`;
  return [{ type: 'text', text }];
}
