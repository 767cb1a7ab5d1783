// The `openai` client keeps only the `error` field of an error's body, which many servers don't
// send. So the body is read on its way to the client, which may be the app's and is never changed.
import { defaultDispatcher, untimed, type Dispatcher } from '../../network/untimed-fetch.js';
import type { Endpoint } from './endpoint.js';
import { redact } from './failures.js';
import type { OpenAIClient, Resource } from './options.js';
import type { Target } from './wire.js';

/** How long Node's `fetch` waits by itself. */
const FETCH_TIMEOUT_MS = 300_000;

/** The way by which one request is sent. */
export interface Route {
  readonly resource: Resource;
  /** More options for the request. */
  readonly options?: object | undefined;
  /** The body of the response that the client threw for, if it was seen. */
  errorText(): Promise<string | undefined>;
}

/** What a real client has besides. A wrapper may have none of it. */
interface RealClient extends OpenAIClient {
  readonly fetch: typeof fetch;
  readonly fetchOptions?: { dispatcher?: Dispatcher };
  withOptions(options: { fetch: typeof fetch }): RealClient;
}

export async function openRoute(endpoint: Endpoint, api: Target['api']): Promise<Route> {
  const client = endpoint.client as RealClient;
  const copy = throughCopy(client, api);
  const isLong = endpoint.timeoutMs > FETCH_TIMEOUT_MS;
  if (copy && !isLong) return copy;

  // A `fetch` of the app's own may choose its dispatcher, so it is given none.
  const usual =
    client.fetchOptions?.dispatcher ?? (client.fetch === fetch && (await defaultDispatcher()));
  if (!usual)
    return copy ?? { resource: resourceOf(client, api), errorText: async () => undefined };
  const dispatcher = isLong ? untimed(usual) : usual;
  if (copy) return { ...copy, options: { fetchOptions: { dispatcher } } };
  return throughDispatcher(resourceOf(client, api), dispatcher);
}

/** A copy of the client with another `fetch`, unless that would lose a subclass or a wrapper. */
function throughCopy(client: RealClient, api: Target['api']): Route | undefined {
  if (Reflect.get(client.constructor ?? Object, 'OpenAI') !== client.constructor) return undefined;
  const { fetch: send, ...state } = client;
  let text: Promise<string | undefined> | undefined;
  let copy: RealClient;
  try {
    copy = client.withOptions({
      async fetch(input, init) {
        const response = await send(input, init);
        if (!response.ok) text = readCopy(response, copy).catch(() => undefined);
        return response;
      },
    });
  } catch {
    // A client that signs in with a certificate takes no other `fetch`.
    return undefined;
  }
  const resource = resourceOf(copy, api);
  if (resource.create !== resourceOf(client, api).create) return undefined;
  // `withOptions` starts from the first options, and the app may have set a new key since.
  Object.assign(copy, state);
  return { resource, errorText: async () => text };
}

/** Only the copy learns a key that a function gives, so it is masked here. */
async function readCopy(response: Response, client: OpenAIClient): Promise<string> {
  return redact(await response.clone().text(), client);
}

/** The client itself, with a dispatcher that keeps the bytes which it hands to `fetch`. */
function throughDispatcher(resource: Resource, inner: Dispatcher): Route {
  const chunks: Buffer[] = [];
  const dispatch: Dispatcher['dispatch'] = (options, handler) => {
    chunks.length = 0;
    // Node 26 has the second name.
    const name = 'onData' in handler ? 'onData' : 'onResponseData';
    const take = Reflect.get(handler, name) as (...args: unknown[]) => unknown;
    const keep = function (this: unknown, ...args: unknown[]): unknown {
      chunks.push(Buffer.from(args.at(-1) as Uint8Array));
      return take.apply(this, args);
    };
    return inner.dispatch(options, { ...handler, [name]: keep });
  };
  return {
    resource,
    options: {
      fetchOptions: { dispatcher: { dispatch } },
      headers: { 'accept-encoding': 'identity' },
    },
    errorText: async () => Buffer.concat(chunks).toString() || undefined,
  };
}

function resourceOf(client: OpenAIClient, api: Target['api']): Resource {
  return api === 'chat' ? client.chat.completions : client.responses;
}
