// All access to the parts of an `openai` client that its types keep private.
import { untimedDispatcher, type Dispatcher } from '../../core/untimed-fetch.js';
import type { OpenAIClient } from './options.js';
import { fieldsOf } from './wire.js';

type MakeError = (status: number, json: unknown, text: unknown, ...rest: unknown[]) => object;

const bodies = new WeakMap<object, unknown>();
const watched = new WeakSet<object>();

/**
 * Version 6 keeps only a body's `error` field, which many servers don't send. This notes each whole
 * body as the client makes its error, and leaves that error as it is. A copy of the client with
 * another `fetch` would lose whatever the user has wrapped it in.
 */
export function keepErrorBodies(client: OpenAIClient): void {
  const makeError = Reflect.get(client, 'makeStatusError') as MakeError | undefined;
  if (!makeError || watched.has(client)) return;
  watched.add(client);
  const value: MakeError = (status, json, text, ...rest) => {
    const error = makeError.call(client, status, json, text, ...rest);
    bodies.set(error, json ?? text);
    return error;
  };
  Reflect.defineProperty(client, 'makeStatusError', { value, configurable: true, writable: true });
}

/** The body of the response that an error of the client stands for. */
export function bodyOf(error: object): unknown {
  const { error: field, message } = fieldsOf(error);
  return bodies.has(error) ? bodies.get(error) : (field ?? message);
}

/** Request options that lift the time limits of Node's `fetch`. Another `fetch` is left alone. */
export function withoutFetchTimeouts(client: OpenAIClient): object {
  const own = fieldsOf(Reflect.get(client, 'fetchOptions')).dispatcher as Dispatcher | undefined;
  if (!own && Reflect.get(client, 'fetch') !== fetch) return {};
  return { fetchOptions: { dispatcher: untimedDispatcher(own) } };
}
