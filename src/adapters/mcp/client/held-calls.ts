// A request that outlives its step, because its server waits in the middle of it for an answer. Only
// the process that sent it can go on with it.
import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client';
import { onAbort } from '../../../core/abort.js';
import type { Asker } from './elicitations.js';

/** How long a request is kept for its job, which may have gone on elsewhere. */
const KEPT_MS = 24 * 3_600_000;

export type Heard<T> = { readonly response: T } | { readonly asked: ElicitRequestParams };

interface Held<T> {
  readonly controller: AbortController;
  readonly asked: { params: ElicitRequestParams; reply: (result: ElicitResult) => void }[];
  readonly response: Promise<{ response: T }>;
  onAsked?: () => void;
  timer?: NodeJS.Timeout;
}

export class HeldCalls<T> {
  readonly #calls = new Map<string, Held<T>>();

  /** Sends a request, and gives its response or its first question. */
  start(
    key: string,
    signal: AbortSignal,
    send: (asker: Asker, signal: AbortSignal) => Promise<T>,
  ): Promise<Heard<T>> {
    const controller = new AbortController();
    const asker: Asker = (params) =>
      new Promise((reply) => {
        held.asked.push({ params, reply });
        held.onAsked?.();
      });
    const response = send(asker, controller.signal).then((value) => ({ response: value }));
    const held: Held<T> = { controller, asked: [], response };
    this.#calls.set(key, held);
    return this.#next(key, held, signal);
  }

  /** Answers a request's question, and gives what follows. It gives nothing if the request isn't here. */
  async answer(
    key: string,
    signal: AbortSignal,
    result: ElicitResult,
  ): Promise<Heard<T> | undefined> {
    const held = this.#calls.get(key);
    held?.asked.shift()?.reply(result);
    return held && this.#next(key, held, signal);
  }

  /** Dismisses a request's questions, and cancels it. */
  drop(key: string): void {
    const held = this.#forget(key);
    held?.controller.abort();
    for (const { reply } of held?.asked ?? []) reply({ action: 'cancel' });
  }

  async #next(key: string, held: Held<T>, signal: AbortSignal): Promise<Heard<T>> {
    clearTimeout(held.timer);
    const stopWatching = onAbort(signal, () => this.drop(key));
    const asked = new Promise<Heard<T>>((resolve) => {
      held.onAsked = () => held.asked[0] && resolve({ asked: held.asked[0].params });
      held.onAsked();
    });
    let heard: Heard<T> | undefined;
    try {
      return (heard = await Promise.race([held.response, asked]));
    } finally {
      stopWatching();
      if (heard && 'asked' in heard) held.timer = setTimeout(() => this.drop(key), KEPT_MS).unref();
      else this.#forget(key);
    }
  }

  #forget(key: string): Held<T> | undefined {
    const held = this.#calls.get(key);
    clearTimeout(held?.timer);
    this.#calls.delete(key);
    return held;
  }
}
