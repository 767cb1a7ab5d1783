// On revision 2025-11-25 a server asks in the middle of a call, in a request that doesn't name the call.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client';

export type Asker = (params: ElicitRequestParams) => Promise<ElicitResult>;

/** Over HTTP, a call's stream is read in the async context that sent the call. */
const sender = new AsyncLocalStorage<Asker>();

/** Leads the questions that come over one link to their calls. */
export class Elicitations {
  readonly #askers = new Set<Asker>();

  async during<T>(asker: Asker, call: () => Promise<T>): Promise<T> {
    this.#askers.add(asker);
    try {
      return await sender.run(asker, call);
    } finally {
      this.#askers.delete(asker);
    }
  }

  /** It never guesses, since the calls may be different users'. */
  async route(params: ElicitRequestParams): Promise<ElicitResult> {
    const [only, ...others] = this.#askers;
    const asker = sender.getStore() ?? (others.length === 0 ? only : undefined);
    if (asker && this.#askers.has(asker)) return asker(params);
    throw new Error("The client can't tell which of its calls this question belongs to.");
  }
}
