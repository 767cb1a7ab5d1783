/** What Node's `fetch` sends its requests through. */
export interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

/**
 * The dispatcher that `fetch` uses by default, which may be a proxy that the program has set.
 * It is out of reach in a sandbox such as Jest's, whose `fetch` comes from another realm.
 */
export async function defaultDispatcher(): Promise<Dispatcher | undefined> {
  // This also makes Node set up its own dispatcher, before the package can put one in its place.
  const isSandboxed = !(new Headers() instanceof Object);
  const { Agent, getGlobalDispatcher } = await import(/* webpackMode: 'eager' */ 'undici');
  const found = getGlobalDispatcher();
  return isSandboxed && found instanceof Agent ? undefined : found;
}

/** Sends through `inner`, without its limit of 300 s on silence. */
export function untimed(inner: Dispatcher): Dispatcher {
  return {
    dispatch: (options, handler) =>
      inner.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
  };
}

/** `fetch` without Node's own limit of 300 s on silence, for a caller whose signal keeps the time. */
export async function untimedFetch(
  input: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  const usual = await defaultDispatcher();
  return fetch(input, Object.assign({}, usual && { dispatcher: untimed(usual) }, init));
}
