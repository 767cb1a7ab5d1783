import {
  COMMON_ID,
  MISTRAL_ID,
  MISTRAL_MODEL,
  withPortableIds,
} from '../../../formats/portable-ids.js';
import type { ModelMessage, ModelRequest } from '../../../index.js';
import type { ProviderModel } from './spec.js';

/** By provider and model. Others get any id, since some need their own back, as Kimi does. */
const LEGAL_IDS: readonly [maker: RegExp, legal: RegExp][] = [
  [MISTRAL_MODEL, MISTRAL_ID],
  [/anthropic|claude|bedrock|^google/i, /^[\w-]{1,64}$/],
  [/^azure|[ /](gpt|chatgpt|o\d)\b/i, COMMON_ID],
];
const STARTS_WITH_USER = /bedrock|^google/;
const OPENING: ModelMessage = { role: 'note', content: 'The conversation begins.' };

/** The request, less what this provider refuses in a history that was made elsewhere. */
export function withPortableHistory(request: ModelRequest, model: ProviderModel): ModelRequest {
  const maker = `${model.provider} ${model.modelId}`;
  const [, legal = /./s] = LEGAL_IDS.find(([pattern]) => pattern.test(maker)) ?? [];
  const messages = withPortableIds(request.messages, legal);
  if (messages[0]?.role === 'assistant' && STARTS_WITH_USER.test(model.provider))
    messages.unshift(OPENING);
  return { ...request, messages };
}
