// What runs inside QuickJS, before any script. It is sent there as text, so it imports nothing.
// A script can spoil all of this, and so harm only itself: machine.ts keeps the limits.

export type Way = 'call' | 'log' | 'succeed' | 'fail';

/** `host` is the only way out. It takes text, and returns `true` once the script has ended. */
export function guest(host: (way: Way, ...texts: string[]) => unknown): object {
  interface Pending {
    tool: string;
    /** It is made as the call is, for its line. */
    error: Error;
    resolve: (value: unknown) => void;
    reject: (error: unknown) => void;
  }
  const { parse, stringify } = JSON;
  const pending = new Map<number, Pending>();
  const failedCalls = new WeakMap<object, string>();
  let calls = 0;
  let end: { value: unknown } | { error: unknown } | undefined;
  let lastThrow = '';

  function plain(_key: string, value: unknown): unknown {
    if (typeof value !== 'object') return typeof value === 'bigint' ? String(value) : value;
    if (value instanceof Promise) throw new TypeError('a promise is in place of a value. Await it');
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return value instanceof Error ? Object.assign({}, value, { message: value.message }) : value;
  }

  function show(value: unknown): string {
    const isOwnError = value instanceof Error && !failedCalls.has(value);
    if (typeof value !== 'object' || isOwnError) return String(value as Error);
    try {
      return stringify(value, plain);
    } catch {
      return value instanceof Promise ? '[a promise]' : '[not JSON]';
    }
  }

  /** It halts by itself, since QuickJS looks for an interrupt only every so many operations. */
  function send(way: 'call' | 'log', ...texts: string[]): void {
    if (host(way, ...texts)) for (;;);
  }

  const caller = (tool: string) => (args?: unknown) => {
    const error = new Error();
    send('call', tool, stringify(args ?? {}, plain) ?? 'null');
    return new Promise((resolve, reject) => pending.set(calls++, { tool, error, resolve, reject }));
  };
  const isTool = (name: unknown): name is string =>
    typeof name === 'string' && name !== 'then' && name !== 'toJSON';
  const tools = new Proxy({}, { get: (_, name) => (isTool(name) ? caller(name) : undefined) });

  // A script has awaited the losers of a race, and the others of a `Promise.all` that failed.
  let awaited = 0;
  const excuse = () => void (awaited = calls);
  for (const name of ['all', 'any', 'race'] as const) {
    const combine = Promise[name].bind(Promise) as (all: unknown) => Promise<unknown>;
    Promise[name] = ((items: unknown) =>
      name === 'all'
        ? combine(items).catch((error) => (excuse(), Promise.reject(error)))
        : combine(items).finally(excuse)) as never;
  }

  const print = (...values: unknown[]) => send('log', values.map(show).join(' '));
  Object.assign(globalThis, {
    tools,
    console: new Proxy({}, { get: () => print }),
    /** forgive.ts puts this in a `throw`, since only an `Error` knows its line. */
    __throwing: () => (lastThrow = new Error().stack!),
  });

  function failWith(error: unknown): unknown {
    const { stack = lastThrow, code, message, suggestion = '' } = Object(error);
    const tool = failedCalls.get(error as object);
    if (!tool) return host('fail', show(error), String(stack));
    return host('fail', `${tool} failed with ${code}: ${message}`, `${stack}`, `${suggestion}`);
  }

  return {
    start(body: () => Promise<unknown>, a: number, b: number, c: number, d: number): void {
      // The generator sfc32.
      Math.random = () => {
        const next = (a + b + d++) | 0;
        [a, b, c] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + next) | 0];
        return (next >>> 0) / 2 ** 32;
      };
      // A whole function may take `tools`, or `{ tools }`.
      const given = Object.create(tools, { tools: { value: tools } });
      body()
        .then((value) => (typeof value === 'function' && calls === 0 ? value(given) : value))
        .then(
          (value) => (end = { value }),
          (error) => (end = { error }),
        );
    },

    deliver(id: number, isSuccess: boolean, json: string): void {
      const { tool, error, resolve, reject } = pending.get(id)!;
      pending.delete(id);
      if (isSuccess) return resolve(parse(json));
      failedCalls.set(error, tool);
      reject(Object.assign(error, parse(json)));
    },

    /** Says how the script has ended, if it has. `unheard` is an error that nothing has caught. */
    check(...unheard: unknown[]): unknown {
      if (end && 'error' in end) return failWith(end.error);
      const stray = end ? [...pending].filter(([id]) => id >= awaited) : [];
      const count = stray.length > 1 ? `${stray.length} calls, first ` : '';
      for (const [, { tool, error }] of stray)
        return host('fail', `The script ended without awaiting ${count}${tool}.`, error.stack!);
      if (pending.size > 0) return undefined;
      if (unheard.length > 0) return failWith(unheard[0]);
      if (!end) return host('fail', 'The script waits for a promise that nothing will settle.');
      try {
        return host('succeed', stringify(end.value, plain) ?? 'null');
      } catch (error) {
        return host('fail', `What the script returned can't be written as JSON: ${show(error)}.`);
      }
    },
  };
}
