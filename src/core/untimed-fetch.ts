/** Where Node's `fetch` keeps its dispatcher, which may be a proxy that the program has set. */
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1');

interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

const dispatcher: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

/** `fetch` without Node's own limit of 300 s on silence, for a caller whose signal keeps the time. */
export function untimedFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  return fetch(input, Object.assign({ dispatcher }, init));
}
