import type { Model, ModelReply, ModelRequest } from '../../agent/model.js';
import { digest } from '../../core/crypto.js';
import { ChatReader } from './chat-reply.js';
import { chatRequest } from './chat-request.js';
import { openEndpoint, type Endpoint } from './endpoint.js';
import { exchange } from './exchange.js';
import { checkOptions, type OpenAIModelOptions } from './options.js';
import { ResponsesReader } from './responses-reply.js';
import { responsesRequest } from './responses-request.js';
import type { Target } from './wire.js';

const PROTOCOLS = {
  chat: { bodyOf: chatRequest, Reader: ChatReader },
  responses: { bodyOf: responsesRequest, Reader: ResponsesReader },
};

/** A model at OpenAI, or at a server that speaks its API, such as Ollama, vLLM or llama.cpp. */
export class OpenAIModel implements Model {
  /** The model's name. */
  readonly name: string;
  readonly provider: string = 'openai';
  /** The API that it speaks. */
  readonly api: 'responses' | 'chat';
  readonly #endpoint: Endpoint;
  readonly #target: Target;

  constructor(options: OpenAIModelOptions) {
    checkOptions(options);
    const { model, stream = false, strict = false, settings } = options;
    this.#endpoint = openEndpoint(options);
    const { label, isOpenAI } = this.#endpoint;
    this.name = model;
    this.api = options.api ?? (isOpenAI ? 'responses' : 'chat');
    // This goes into stored conversations, so the way it is made must not change.
    const origin = digest(JSON.stringify([this.api, label, model])).slice(0, 16);
    const isMistral = /(mi|mini|code|dev|magi)stral|mixtral|pixtral/i.test(`${label} ${model}`);
    this.#target = {
      model,
      origin,
      isOpenAI,
      isMistral,
      stream,
      strict,
      settings: { ...settings },
    };
  }

  /** Makes one request. An agent calls this for each step. */
  async respond(request: ModelRequest): Promise<ModelReply> {
    const { bodyOf, Reader } = PROTOCOLS[this.api];
    const reader = new Reader(this.#target.origin, request.onText);
    return exchange(
      this.#endpoint,
      this.api,
      bodyOf(request, this.#target),
      reader,
      request.signal,
    );
  }
}
