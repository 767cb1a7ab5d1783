import { isRecord } from '../../../core/types.js';
import { isNormalStop } from '../../../formats/stop-reasons.js';
import { ModelError, type ModelReply, type Usage } from '../../../index.js';
import { keepNative } from './native.js';
import { uncountedInput } from './prompt-cache.js';
import type { ProviderChunk, ProviderModel, ProviderReply } from './spec.js';

type Block = Extract<ProviderReply['content'][number], { type: 'text' | 'reasoning' }>;

/** These APIs give a reason with every reply that is whole. Some compatible servers never do. */
const ALWAYS_GIVES_REASON = /anthropic|bedrock|^google/;

/** Puts a streamed reply together. It throws what the provider reports inside the stream. */
export async function collectStream(
  stream: AsyncIterable<ProviderChunk>,
  onText: (text: string) => void,
): Promise<ProviderReply> {
  const content: ProviderReply['content'] = [];
  const blocks = new Map<string, Block>();
  let ending: Omit<ProviderReply, 'content'> | undefined;
  for await (const chunk of stream) {
    if (chunk.type === 'error') throw chunk.error;
    if (chunk.type === 'finish') ending = chunk;
    if (chunk.type === 'tool-call' || chunk.type === 'custom') content.push(chunk);
    const [type, stage] = chunk.type.split('-');
    if ((type !== 'text' && type !== 'reasoning') || !('id' in chunk)) continue;

    const key = `${type} ${chunk.id}`;
    const open = stage === 'start' ? undefined : blocks.get(key);
    const block = open ?? ({ type, text: '' } as Block);
    if (!open) content.push(block);
    blocks.set(key, block);
    if ('providerMetadata' in chunk && chunk.providerMetadata) {
      block.providerMetadata = chunk.providerMetadata;
    }
    if (!('delta' in chunk)) continue;
    block.text += chunk.delta;
    if (type === 'text') onText(chunk.delta);
  }
  // A provider may add a `finish` of its own to a stream that was cut, with no reason from the API.
  const { unified, raw } = finishOf(ending?.finishReason ?? 'unknown');
  if (!ending || unified === 'unknown' || (unified === 'other' && !raw)) {
    throw new Error('the stream ended before the reply did');
  }
  return { ...ending, content };
}

export function toModelReply(reply: ProviderReply, model: ProviderModel): ModelReply {
  const { unified, raw } = finishOf(reply.finishReason);
  const blocked = blockReasonOf(reply);
  if (blocked) {
    throw new ModelError('rejected', `${model.provider} blocked the request: ${blocked}`, {
      contentRefused: true,
    });
  }
  if (unified === 'error' || unified === 'interrupted') {
    throw new ModelError(
      'interrupted',
      `The reply from ${model.provider} broke off: ${raw ?? unified}`,
    );
  }
  const stopReason = abnormalStop(reply, model);
  return {
    text: reply.content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
    toolCalls: reply.content.flatMap((part) =>
      part.type === 'tool-call' && !part.providerExecuted
        ? { id: part.toolCallId, name: part.toolName, arguments: part.input }
        : [],
    ),
    usage: toUsage(reply.usage, uncountedInput(reply, model)),
    cutOff: stopReason !== undefined,
    stopReason,
    native: keepNative(reply, model),
  };
}

/** Gemini answers a prompt that it blocks with status 200, which looks like a filtered reply. */
function blockReasonOf({ finishReason, providerMetadata = {} }: ProviderReply): string | undefined {
  if (['stop', 'tool-calls'].includes(finishOf(finishReason).unified)) return undefined;
  return Object.values(providerMetadata)
    .map(({ promptFeedback }) => isRecord(promptFeedback) && promptFeedback.blockReason)
    .find((reason): reason is string => typeof reason === 'string' && !/^$|UNSPEC/.test(reason));
}

function abnormalStop(reply: ProviderReply, { provider }: ProviderModel): string | undefined {
  const { unified, raw } = finishOf(reply.finishReason);
  // Anthropic's package calls a paused turn a stop.
  if (unified === 'stop' || unified === 'tool-calls') return raw === 'pause_turn' ? raw : undefined;
  // The agent knows a filter by the word, and a provider's own may not show it.
  if (unified === 'content-filter')
    return raw && !raw.includes('filter') ? `${unified}: ${raw}` : (raw ?? unified);
  if (unified === 'length') return raw ?? unified;
  if (raw && unified !== 'unknown') return isNormalStop(raw) ? undefined : raw;
  return ALWAYS_GIVES_REASON.test(provider) ? 'none given' : undefined;
}

function finishOf(reason: ProviderReply['finishReason'] | string): {
  unified: string;
  raw: string | undefined;
} {
  return typeof reason === 'string' ? { unified: reason, raw: reason } : reason;
}

/** Version 2 of the specification has our own flat form. */
function toUsage(usage: ProviderReply['usage'] | Partial<Usage>, moreInput: number): Usage {
  const { inputTokens: input, outputTokens: output } = usage;
  const flat = usage as Partial<Usage>;
  const [counted = 0, cachedInputTokens] =
    typeof input === 'object' ? [input.total, input.cacheRead] : [input, flat.cachedInputTokens];
  const inputTokens = counted + moreInput;
  const [outputTokens = 0, reasoningTokens] =
    typeof output === 'object' ? [output.total, output.reasoning] : [output, flat.reasoningTokens];
  return {
    inputTokens,
    outputTokens,
    totalTokens: inputTokens + outputTokens,
    ...(cachedInputTokens !== undefined && { cachedInputTokens }),
    ...(reasoningTokens !== undefined && { reasoningTokens }),
  };
}
