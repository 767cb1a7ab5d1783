import { gateway, type LanguageModel } from 'ai';
import { checkOptions } from '../../../core/check-options.js';
import { providerWithId } from '../../../core/provider-names.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import { isRecord } from '../../../core/types.js';
import { ConfigError, ModelError, type Model } from '../../../index.js';
import { MODEL_TIMEOUT_MS } from '../../../network/within.js';
import { ask } from './ask.js';
import { withPortableHistory } from './portable-history.js';
import { blamesMarkers, takesMarkers, withMarkers } from './prompt-cache.js';
import { toProviderRequest } from './request.js';
import type { ProviderModel } from './spec.js';

/** The options of `fromAiSdkModel`. */
export interface AiSdkModelOptions {
  /** Whether replies are streamed. Default: `true`. */
  stream?: boolean | undefined;
  /**
   * Whether the model is sent the images and files that tools return. They follow the results, in a
   * user's message. Default: `false`.
   */
  toolMedia?: boolean | undefined;
  /**
   * How often a request is repeated while the provider is unavailable or throttling, even in the middle
   * of a stream. A `Retry-After` is obeyed up to a minute, and a longer one ends the retries. Default: 2.
   */
  maxRetries?: number | undefined;
  /**
   * The longest wait for a reply to begin, or to go on. Keep-alives don't count, and the waits for
   * `Retry-After` may add up to this much. Node's `fetch` gives up after 5 minutes of silence, so for a
   * longer wait, pass the provider a `fetch` without that limit. Default: 5 minutes.
   */
  timeoutMs?: number | undefined;
  /**
   * Whether requests to a model with `claude` in its id ask it to cache the prompt. They use up to three
   * of the four markers allowed: after the instructions, the previous request and this request.
   * `run.usage.cachedInputTokens` shows how much was read from the cache.
   *
   * Turn it off if your own middleware places markers. None is added if `settings.providerOptions` has
   * a `cacheControl` or a `cachePoint`, or once the provider has refused them. Default: `true`.
   */
  promptCache?: boolean | undefined;
  /** The AI SDK's settings for each request, such as `temperature` and `providerOptions`. */
  settings?: Record<string, unknown> | undefined;
}

const OPTIONS = ['stream', 'toolMedia', 'maxRetries', 'timeoutMs', 'promptCache', 'settings'];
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

/**
 * Any language model of the AI SDK, as the `model` of an `Agent`. A string such as
 * `'anthropic/claude-sonnet-4.5'` names a model of the SDK's default provider.
 *
 * - Claude and Gemini get the tools' schemas in their own dialects, and other models in OpenAI's.
 *   Google's package may drop bounds and patterns, so Gemini gets those in the descriptions too.
 * - Reasoning in think tags is no part of the answer.
 * - Bedrock takes no past calls in a step that has no tools, or has `toolChoice: 'none'`. There the
 *   calls and their results are sent as text.
 * - An image's URL is passed on if the provider can fetch it. Otherwise the model gets a note, since
 *   your server never downloads it.
 * - A server that refuses tools is reported with the fix, but only `OpenAIModel` can tell that
 *   llama.cpp is ignoring them.
 */
export function fromAiSdkModel(given: LanguageModel, options: AiSdkModelOptions = {}): Model {
  checkOptions(options, OPTIONS, 'fromAiSdkModel');
  const { stream = true, toolMedia = false, maxRetries = 2, settings = {} } = options;
  const { timeoutMs = MODEL_TIMEOUT_MS, promptCache = true } = options;
  checkOptions(settings, SETTINGS, 'fromAiSdkModel, `settings`');
  if (!Number.isInteger(maxRetries) || maxRetries < 0) {
    throw new ConfigError('fromAiSdkModel: `maxRetries` must be a whole number, 0 or more.');
  }
  if (!Number.isInteger(timeoutMs) || timeoutMs < 1 || timeoutMs > LONGEST_TIMER_MS) {
    throw new ConfigError(
      `fromAiSdkModel: \`timeoutMs\` must be a whole number from 1 to ${LONGEST_TIMER_MS}.`,
    );
  }
  if (typeof promptCache !== 'boolean')
    throw new ConfigError('fromAiSdkModel: `promptCache` must be true or false.');
  const model = resolveModel(given);
  const asking = { stream, timeoutMs, maxRetries };
  let marksPrompt = promptCache && takesMarkers(model, settings.providerOptions);
  return {
    name: model.modelId,
    provider: providerWithId(model.provider),
    toolMedia,
    // The provider is asked directly: `generateText` would parse and refuse calls that we can repair.
    async respond(request) {
      const portable = withPortableHistory(request, model);
      const sent = { ...settings, ...(await toProviderRequest(portable, model)) };
      if (!marksPrompt) return ask(model, sent, request, asking);
      try {
        return await ask(model, withMarkers(sent, model), request, asking);
      } catch (error) {
        if (!(error instanceof ModelError && blamesMarkers(error.message))) throw error;
        const reply = await ask(model, sent, request, asking);
        // Only success shows that the markers were to blame.
        marksPrompt = false;
        return reply;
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
