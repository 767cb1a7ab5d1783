import { ModelError, type ModelReply, type Usage } from '../../../index.js';
import { keepNative } from './native.js';
import type { ProviderModel, ProviderReply, ProviderStream } from './spec.js';

type Block = Extract<ProviderReply['content'][number], { type: 'text' | 'reasoning' }>;

/** Puts a streamed reply together. It throws what the provider reports inside the stream. */
export async function collectStream(
  stream: ProviderStream,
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
  if (unified === 'error' || unified === 'interrupted') {
    throw new ModelError(
      'interrupted',
      `The reply from ${model.provider} broke off: ${raw ?? unified}`,
    );
  }
  return {
    text: reply.content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
    toolCalls: reply.content.flatMap((part) =>
      part.type === 'tool-call' && !part.providerExecuted
        ? { id: part.toolCallId, name: part.toolName, arguments: part.input }
        : [],
    ),
    usage: toUsage(reply.usage),
    cutOff: unified === 'length' || unified === 'content-filter',
    native: keepNative(reply, model),
  };
}

function finishOf(reason: ProviderReply['finishReason'] | string): {
  unified: string;
  raw: string | undefined;
} {
  return typeof reason === 'string' ? { unified: reason, raw: reason } : reason;
}

/** Version 2 of the specification has our own flat form. */
function toUsage(usage: ProviderReply['usage'] | Partial<Usage>): Usage {
  const { inputTokens: input, outputTokens: output } = usage;
  const flat = usage as Partial<Usage>;
  const [inputTokens = 0, cachedInputTokens] =
    typeof input === 'object' ? [input.total, input.cacheRead] : [input, flat.cachedInputTokens];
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
