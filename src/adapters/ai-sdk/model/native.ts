// What a provider needs to see again: reasoning, and the signatures on it, on text and on calls.
import { tryParseJson } from '../../../core/json.js';
import { isRecord, type Json } from '../../../core/types.js';
import { opensWithThinking } from '../../../formats/think-tags.js';
import type { ModelMessage } from '../../../index.js';
import type { PartOf, ProviderModel, ProviderReply } from './spec.js';

type Part = PartOf<'assistant'>;
/** A call is kept without its id, name and arguments, which the agent may mend. */
type Kept =
  | Exclude<Part, { type: 'tool-call' }>
  | Pick<Extract<Part, { type: 'tool-call' }>, 'type' | 'providerOptions'>;

/** A stored format. */
interface Native {
  aiSdk: 1;
  provider: string;
  model: string;
  parts: Kept[];
}

export function keepNative({ content }: ProviderReply, model: ProviderModel): Json | undefined {
  const parts = content.flatMap((part): Kept[] => {
    const providerOptions = part.providerMetadata;
    if (part.type === 'text' || part.type === 'reasoning') {
      return [{ type: part.type, text: part.text, providerOptions }];
    }
    if (part.type === 'custom') return [{ type: part.type, kind: part.kind, providerOptions }];
    const isCall = part.type === 'tool-call' && !part.providerExecuted;
    return isCall ? [{ type: 'tool-call', providerOptions }] : [];
  });
  const isNeeded = (part: Kept): unknown =>
    part.type === 'reasoning' ||
    part.providerOptions ||
    (part.type === 'text' && opensWithThinking(part.text));
  if (!parts.some(isNeeded)) return undefined;
  const native: Native = { aiSdk: 1, provider: model.provider, model: model.modelId, parts };
  return JSON.parse(JSON.stringify(native)) as Json;
}

/** A reply as it goes back. What was kept goes only to the model that gave it. */
export function assistantParts(
  { content, toolCalls, native }: Extract<ModelMessage, { role: 'assistant' }>,
  model: ProviderModel,
): Part[] {
  const calls = toolCalls.map(({ id, name, arguments: text }) => ({
    type: 'tool-call' as const,
    toolCallId: id,
    toolName: name,
    input: tryParseJson(text) ?? {},
  }));
  const kept: Kept[] = isFrom(native, model) ? native.parts : [{ type: 'text', text: content }];
  const parts = kept.flatMap((part): Part[] => {
    if (part.type === 'text' && !part.text.trim() && !part.providerOptions) return [];
    if (part.type !== 'tool-call') return [part];
    return calls.splice(0, 1).map((call) => ({ ...call, ...part }));
  });
  return [...parts, ...calls];
}

function isFrom(native: unknown, { provider, modelId }: ProviderModel): native is Native {
  if (!isRecord(native) || native.aiSdk !== 1) return false;
  return native.provider === provider && native.model === modelId;
}
