import { setTimeout as sleep } from 'node:timers/promises';
import type { Model, ModelError, ModelReply, ModelRequest } from '../../index.js';
import { digest } from '../../core/crypto.js';
import { messageOf } from '../../core/errors.js';
import { guarded } from '../../core/listeners.js';
import { warn } from '../../core/warn.js';
import { MISTRAL_MODEL } from '../../formats/portable-ids.js';
import { providerAt } from '../../core/provider-names.js';
import { withoutThinking } from '../../formats/think-tags.js';
import { ChatReader } from './chat-reply.js';
import { chatRequest } from './chat-request.js';
import { openEndpoint, type Endpoint } from './endpoint.js';
import { exchange, type Inspect } from './exchange.js';
import { toModelError } from './failures.js';
import { Omissions } from './omissions.js';
import { checkOptions, type OpenAIModelOptions } from './options.js';
import { ReportedFailure } from './reported-failure.js';
import { ResponsesReader } from './responses-reply.js';
import { responsesRequest } from './responses-request.js';
import { pauseMs } from './send.js';
import { checkForTools } from './tool-check.js';
import type { Target } from './wire.js';

const PROTOCOLS = {
  chat: { bodyOf: chatRequest, Reader: ChatReader },
  responses: { bodyOf: responsesRequest, Reader: ResponsesReader },
};

/**
 * A model at OpenAI, or at a server that speaks its API, such as Ollama, vLLM or llama.cpp.
 *
 * Reasoning, and fields that only one server understands, go back only to the same API, base URL and
 * model. A field that the server refuses is left out of later requests. On servers other than OpenAI's,
 * the agent's notes go as user messages. OpenAI itself is sent only PNG, JPEG, GIF and WebP images.
 */
export class OpenAIModel implements Model {
  /** The model's name. */
  readonly name: string;
  /** Who serves the base URL, by OpenTelemetry's names. It is `openai` for an unknown server. */
  readonly provider: string;
  /** The API that it speaks. */
  readonly api: 'responses' | 'chat';
  /** Whether it is sent the images and files that tools give. */
  readonly toolMedia: boolean;
  readonly #endpoint: Endpoint;
  readonly #target: Target;
  readonly #checkForTools: Inspect;
  #omissions = new Omissions();
  /** How many streams in a row have said that the server is busy. */
  #busyStreams = 0;

  constructor(options: OpenAIModelOptions) {
    checkOptions(options);
    const { model, stream = false, strict = false, settings, onWarning = warn } = options;
    this.#endpoint = openEndpoint(options);
    const { label, isOpenAI } = this.#endpoint;
    this.#checkForTools = checkForTools(this.#endpoint, model, (message) =>
      guarded(
        () => onWarning(message),
        (error) => warn(`OpenAIModel: onWarning failed: ${messageOf(error)}`),
      ),
    );
    this.name = model;
    this.provider = providerAt(label);
    this.toolMedia = options.toolMedia ?? false;
    this.api = options.api ?? (isOpenAI ? 'responses' : 'chat');
    // This goes into stored conversations, so the way it is made must not change.
    const origin = digest(JSON.stringify([this.api, label, model])).slice(0, 16);
    const isMistral = MISTRAL_MODEL.test(`${label} ${model}`);
    this.#target = {
      api: this.api,
      model,
      origin,
      isOpenAI,
      isMistral,
      stream,
      strict,
      settings: { ...settings },
    };
  }

  /** Asks the model once. An agent calls this for each step. */
  async respond(request: ModelRequest): Promise<ModelReply> {
    const { bodyOf, Reader } = PROTOCOLS[this.api];
    const { messages, signal, onText } = request;
    const target = this.#target;
    const inspect = request.tools.length > 0 ? this.#checkForTools : undefined;
    for (let omissions = this.#omissions; ;) {
      const body = bodyOf(request, target, omissions);
      try {
        const reply = await withoutThinking(onText, (onPiece) =>
          exchange(
            this.#endpoint,
            this.api,
            body,
            new Reader(target.origin, onPiece),
            signal,
            inspect,
          ),
        );
        // Only success shows that what was left out was to blame.
        this.#omissions = this.#omissions.and(omissions);
        this.#busyStreams = 0;
        return reply;
      } catch (error) {
        signal.throwIfAborted();
        // Leaving something out is worth a request only if the request held it.
        const sent = JSON.stringify(body);
        do {
          const more = error instanceof ReportedFailure && omissions.after(error, messages, target);
          if (!more) throw await this.#afterBackoff(toModelError(error, this.#endpoint), signal);
          omissions = more;
        } while (JSON.stringify(bodyOf(request, target, omissions)) === sent);
      }
    }
  }

  /** The agent asks again at once after an interruption, which a busy server would refuse too. */
  async #afterBackoff(failure: ModelError, signal: AbortSignal): Promise<ModelError> {
    if (failure.kind === 'interrupted' && failure.status !== undefined)
      await sleep(pauseMs(this.#busyStreams++), undefined, { signal });
    return failure;
  }
}
