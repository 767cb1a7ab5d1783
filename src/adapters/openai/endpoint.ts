import { OpenAI } from 'openai';
import { untimedFetch } from '../../network/untimed-fetch.js';
import { MODEL_TIMEOUT_MS } from '../../network/within.js';
import { refuse, type OpenAIClient, type OpenAIModelOptions } from './options.js';

const OPENAI_URL = 'https://api.openai.com/v1';

/** The server to ask. */
export interface Endpoint {
  readonly client: OpenAIClient;
  /** Its base URL, without anything that could be secret. */
  readonly label: string;
  readonly isOpenAI: boolean;
  readonly timeoutMs: number;
}

export function openEndpoint(options: OpenAIModelOptions): Endpoint {
  const baseURL =
    options.client?.baseURL || options.baseURL || process.env.OPENAI_BASE_URL?.trim() || OPENAI_URL;
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    refuse(
      'the base URL (`baseURL` or OPENAI_BASE_URL) must start with http:// or https:// and hold ' +
        'no password, such as http://localhost:11434/v1.',
    );
  }
  const isOpenAI = /(^|\.)api\.openai\.com$/.test(url.hostname);
  return {
    client: options.client ?? makeClient(baseURL, options.apiKey, isOpenAI),
    label: url.origin + url.pathname.replace(/\/+$/, ''),
    isOpenAI,
    timeoutMs: options.timeoutMs ?? options.client?.timeout ?? MODEL_TIMEOUT_MS,
  };
}

function makeClient(
  baseURL: string,
  givenKey: string | undefined,
  needsKey: boolean,
): OpenAIClient {
  const apiKey = (givenKey ?? process.env.OPENAI_API_KEY)?.trim();
  if (!apiKey && needsKey) {
    refuse(
      'there is no API key. Set OPENAI_API_KEY or pass `apiKey`. For a local server, set `baseURL`.',
    );
  }
  if (apiKey && /[^ -~]/.test(apiKey)) {
    refuse("the API key holds a character that a header can't carry. Copy it again.");
  }
  // The client insists on a key, but leaves out a header that is set to null.
  const credentials = apiKey
    ? { apiKey }
    : { apiKey: 'none', defaultHeaders: { Authorization: null } };
  return new OpenAI({ baseURL, fetch: untimedFetch, ...credentials });
}
