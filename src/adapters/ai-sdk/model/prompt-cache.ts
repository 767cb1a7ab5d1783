// Claude caches a prompt only up to the places that a request marks.
import { isRecord } from '../../../core/types.js';
import { isConverse } from './bedrock.js';
import type { ProviderMessage, ProviderModel, ProviderReply, ProviderRequest } from './spec.js';

const ANTHROPIC_MARKER = { anthropic: { cacheControl: { type: 'ephemeral' } } };
const BEDROCK_MARKER = { bedrock: { cachePoint: { type: 'default' } } };
const MARKER_KEYS = ['cacheControl', 'cache_control', 'cachePoint', 'caching'];
const BLAMES_MARKERS = /cache[ _]?(control|point)|prompt caching/i;

/** Whether the model is Claude, and the app's settings leave caching to us. */
export function takesMarkers({ modelId }: ProviderModel, providerOptions: unknown): boolean {
  const own = Object.values(isRecord(providerOptions) ? providerOptions : {}).filter(isRecord);
  return /claude/i.test(modelId) && !own.some((each) => MARKER_KEYS.some((key) => each[key]));
}

/** Older models on Bedrock refuse any marker, and an app's middleware may add too many. */
export function blamesMarkers(reason: string): boolean {
  return BLAMES_MARKERS.test(reason);
}

/**
 * Uses three of the four markers allowed: where what all sessions share ends, where the previous
 * request ended, and where this one does. Claude looks back only 20 blocks from a marker, so
 * without the second, a step with many calls would miss the cache.
 */
export function withMarkers(request: ProviderRequest, model: ProviderModel): ProviderRequest {
  const { prompt, tools } = request;
  const providerOptions = isConverse(model) ? BEDROCK_MARKER : ANTHROPIC_MARKER;
  const hasInstructions = prompt[0]?.role === 'system';
  const lastReply = prompt.findLastIndex(({ role }) => role === 'assistant');
  const placeBefore = (end: number): number =>
    prompt.findLastIndex((message, place) => place < end && canEndPrefix(message, model));
  const places = [hasInstructions && 0, placeBefore(lastReply), placeBefore(prompt.length)];
  return {
    ...request,
    prompt: prompt.map((message, place) =>
      places.includes(place) ? { ...message, providerOptions } : message,
    ),
    ...(tools &&
      !hasInstructions && {
        tools: tools.map((tool) => (tool === tools.at(-1) ? { ...tool, providerOptions } : tool)),
      }),
  };
}

/** Bedrock refuses a marker that follows reasoning, or some kinds of document. */
function canEndPrefix(message: ProviderMessage, model: ProviderModel): boolean {
  if (message.role !== 'user') return message.role === 'tool';
  const last = message.content.at(-1);
  return !isConverse(model) || last?.type !== 'file' || last.mediaType.startsWith('image/');
}

/** In version 2 of the specification, these packages leave the cache's tokens out of the input's. */
export function uncountedInput(
  { usage, providerMetadata = {} }: ProviderReply,
  model: ProviderModel,
): number {
  if (String(model.specificationVersion) !== 'v2' || !/anthropic|bedrock/.test(model.provider))
    return 0;
  const { anthropic, bedrock } = providerMetadata;
  const written = isRecord(bedrock?.usage)
    ? bedrock.usage.cacheWriteInputTokens
    : anthropic?.cacheCreationInputTokens;
  return Number(Reflect.get(usage, 'cachedInputTokens') ?? 0) + Number(written ?? 0);
}
