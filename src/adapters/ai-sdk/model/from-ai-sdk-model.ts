import { setTimeout as delay } from 'node:timers/promises';
import { gateway, type LanguageModel } from 'ai';
import { checkOptions } from '../../../core/check-options.js';
import { providerWithId } from '../../../core/provider-names.js';
import { isRecord } from '../../../core/types.js';
import { ConfigError, type Model } from '../../../index.js';
import { toModelError, waitBefore } from './failures.js';
import { withPortableHistory } from './portable-history.js';
import { collectStream, toModelReply } from './reply.js';
import { toProviderRequest } from './request.js';
import type { ProviderModel, ProviderReply } from './spec.js';

/** The options of `fromAiSdkModel`. */
export interface AiSdkModelOptions {
  /** Whether replies are streamed. Default: `true`. */
  stream?: boolean | undefined;
  /** Whether the model is sent the images and files that tools give. Default: `false`. */
  toolMedia?: boolean | undefined;
  /** How often a request is repeated while the provider is unavailable. Default: 2. */
  maxRetries?: number | undefined;
  /** The AI SDK's settings for each request, such as `temperature` and `providerOptions`. */
  settings?: Record<string, unknown> | undefined;
}

const SETTINGS = [
  'maxOutputTokens',
  'temperature',
  'topP',
  'topK',
  'presencePenalty',
  'frequencyPenalty',
  'stopSequences',
  'seed',
  'reasoning',
  'headers',
  'providerOptions',
];

/** Any language model of the AI SDK, as the `model` of an `Agent`. */
export function fromAiSdkModel(given: LanguageModel, options: AiSdkModelOptions = {}): Model {
  checkOptions(options, ['stream', 'toolMedia', 'maxRetries', 'settings'], 'fromAiSdkModel');
  const { stream = true, toolMedia = false, maxRetries = 2, settings = {} } = options;
  checkOptions(settings, SETTINGS, 'fromAiSdkModel, `settings`');
  if (!Number.isInteger(maxRetries) || maxRetries < 0) {
    throw new ConfigError('fromAiSdkModel: `maxRetries` must be a whole number, 0 or more.');
  }
  const model = resolveModel(given);
  return {
    name: model.modelId,
    provider: providerWithId(model.provider),
    toolMedia,
    // The provider is asked directly: `generateText` would parse and refuse calls that we can repair.
    async respond(request) {
      const portable = withPortableHistory(request, model);
      const sent = { ...settings, ...(await toProviderRequest(portable, model)) };
      for (let retry = 0; ; retry++) {
        let started = false;
        let reply: ProviderReply;
        try {
          if (stream) {
            const opened = await model.doStream(sent);
            started = true;
            reply = await collectStream(opened.stream, request.onText);
          } else reply = await model.doGenerate(sent);
        } catch (error) {
          request.signal.throwIfAborted();
          const failure = toModelError(error, model.provider, started);
          const mayRetry = failure.kind === 'unavailable' && retry < maxRetries;
          const wait = mayRetry ? waitBefore(retry, error) : undefined;
          if (wait === undefined) throw failure;
          await delay(wait, undefined, { signal: request.signal });
          continue;
        }
        return toModelReply(reply, model);
      }
    },
  };
}

function resolveModel(given: LanguageModel): ProviderModel {
  // As in the SDK, a name belongs to the default provider.
  const model: unknown =
    typeof given === 'string'
      ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given)
      : given;
  const isModel = isRecord(model) && typeof model.doStream === 'function';
  if (isModel && /^v[234]$/.test(String(model.specificationVersion))) return model as ProviderModel;
  throw new ConfigError(
    "fromAiSdkModel: pass a language model of AI SDK 5, 6 or 7, such as anthropic('claude-sonnet-4-5').",
  );
}
