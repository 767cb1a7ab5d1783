/** Where Node's `fetch` keeps its dispatcher, which may be a proxy that the program has set. */
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** What Node's `fetch` sends its requests through. */
export interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

/** Sends through `inner`, or the global dispatcher, without its limit of 300 s on silence. */
export function untimedDispatcher(inner?: Dispatcher): Dispatcher {
  return {
    dispatch: (options, handler) =>
      (inner ?? (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher)).dispatch(
        { ...options, headersTimeout: 0, bodyTimeout: 0 },
        handler,
      ),
  };
}

/** `fetch` without Node's own limit of 300 s on silence, for a caller whose signal keeps the time. */
export function untimedFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  return fetch(input, Object.assign({ dispatcher: untimedDispatcher() }, init));
}
