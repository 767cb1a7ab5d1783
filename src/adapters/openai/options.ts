import { ConfigError } from '../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../core/limits.js';
import { isRecord } from '../../core/types.js';

export interface Resource {
  create(body: never, options: never): { asResponse(): PromiseLike<unknown> };
}

/** The parts of an `openai` client that are used. The classes of 6 and 7 both fit. */
export interface OpenAIClient {
  readonly baseURL: string;
  readonly apiKey?: string | null;
  readonly timeout?: number;
  readonly maxRetries?: number;
  readonly chat: { readonly completions: Resource };
  readonly responses: Resource;
}

/** Which model to ask, where and how. */
export interface OpenAIModelOptions {
  /** The model's name, as its server knows it. */
  model: string;
  /** Default: `'responses'` for OpenAI itself, and `'chat'` for any other base URL. */
  api?: 'responses' | 'chat' | undefined;
  /** Whether text arrives piece by piece. Default: `false`. */
  stream?: boolean | undefined;
  /** A compatible server, such as `http://localhost:11434/v1`. Default: `OPENAI_BASE_URL`. */
  baseURL?: string | undefined;
  /** Default: `OPENAI_API_KEY`. A server other than OpenAI's may need none. */
  apiKey?: string | undefined;
  /**
   * An `openai` client of your own, in place of `baseURL` and `apiKey`. It is never changed. If a
   * wrapper or a subclass has its own `fetch`, or runs under Jest, Bun or Deno, an error's reason is
   * only what the `openai` package keeps.
   */
  client?: OpenAIClient | undefined;
  /** More fields for each request, as the API names them: `{ reasoning: { effort: 'low' } }`. A step's `toolChoice` wins over `tool_choice`. */
  settings?: Readonly<Record<string, unknown>> | undefined;
  /** Sends the tools in strict mode, where it can express them. Default: `false`. */
  strict?: boolean | undefined;
  /**
   * The longest wait for a reply to begin, or to go on. Default: the client's, or 5 minutes. A longer
   * one lifts the 5-minute limit of Node's `fetch`, except under Jest or with a client's own `fetch`.
   */
  timeoutMs?: number | undefined;
  /** Sends tools' images and files too, which a text-only model would refuse. Default: `false`. */
  toolMedia?: boolean | undefined;
  /** Is told, once, if the server says that it can't call tools. Default: it is printed to stderr. */
  onWarning?: ((message: string) => unknown) | undefined;
}

const OPTIONS = [
  'model',
  'api',
  'stream',
  'baseURL',
  'apiKey',
  'client',
  'settings',
  'strict',
  'timeoutMs',
  'toolMedia',
  'onWarning',
];
/** The agent keeps the conversation and the tools, so these fields aren't the caller's to set. */
const OWN_FIELDS = [
  'model',
  'stream',
  'messages',
  'input',
  'instructions',
  'tools',
  'previous_response_id',
  'conversation',
  'background',
];

export function checkOptions(options: OpenAIModelOptions): void {
  const { model, api, client, baseURL, apiKey, settings = {}, timeoutMs = 1 } = { ...options };
  if (typeof model !== 'string' || !model.trim())
    refuse("`model` is missing. Pass the model's name.");
  const stray = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (stray) refuse(`there is no option \`${stray}\`. A request's own fields go in \`settings\`.`);
  if (api !== undefined && api !== 'responses' && api !== 'chat')
    refuse("`api` must be 'responses' or 'chat'.");
  if (client && (baseURL || apiKey))
    refuse('with `client`, set `baseURL` and `apiKey` on the client.');
  if (client && typeof client.chat?.completions?.create !== 'function') {
    refuse("`client` must be a client of the 'openai' package, version 6 or 7.");
  }
  if (typeof (options.toolMedia ?? false) !== 'boolean')
    refuse('`toolMedia` must be true or false.');
  if (options.onWarning !== undefined && typeof options.onWarning !== 'function')
    refuse('`onWarning` must be a function.');
  if (!isRecord(settings)) refuse('`settings` must be an object.');
  const taken = OWN_FIELDS.find((field) => settings[field] !== undefined);
  if (taken) refuse(`\`settings.${taken}\` is managed by the agent and the model. Remove it.`);
  if (!Number.isInteger(timeoutMs) || timeoutMs < 1 || timeoutMs > LONGEST_TIMER_MS) {
    refuse(`\`timeoutMs\` must be a whole number from 1 to ${LONGEST_TIMER_MS}.`);
  }
}

export function refuse(problem: string): never {
  throw new ConfigError(`OpenAIModel: ${problem}`);
}
