// What runs inside QuickJS, before any script. It is sent there as text, so it imports nothing.
// A script can spoil all of this, and so harm only itself: machine.ts keeps the limits.

/** The only ways out. They take text, and return `true` once the script has ended. */
export interface Host {
  call: (tool: string, json: string) => unknown;
  log: (line: string) => unknown;
  succeed: (json: string) => void;
  fail: (kind: Mistake, text: string, stack: string, advice: string) => void;
}

export type Mistake = 'thrown' | 'call' | 'unawaited' | 'result' | 'stuck';

export function guest({ call, log, succeed, fail }: Host): object {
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
    if (typeof value !== 'object' || value instanceof Error) return String(value as Error);
    try {
      return stringify(value, plain);
    } catch {
      return value instanceof Promise ? '[a promise]' : '[not JSON]';
    }
  }

  /** QuickJS looks for an interrupt only every so many operations, which may be slow ones. */
  function haltIf(hasEnded: unknown): void {
    if (hasEnded) for (;;);
  }

  const caller = (tool: string) => (args?: unknown) => {
    const error = new Error();
    haltIf(call(tool, stringify(args ?? {}, plain) ?? 'null'));
    return new Promise((resolve, reject) => pending.set(calls++, { tool, error, resolve, reject }));
  };
  const isTool = (name: unknown) =>
    typeof name === 'string' && name !== 'then' && name !== 'toJSON';
  const tools = new Proxy(
    {},
    { get: (_, name) => (isTool(name) ? caller(name as string) : undefined) },
  );

  // The losers of a race were awaited, as were the others of a `Promise.all` that failed.
  let losers = 0;
  for (const name of ['all', 'any', 'race'] as const) {
    const combine = Promise[name].bind(Promise) as (all: unknown[]) => Promise<unknown>;
    Promise[name] = ((items: Iterable<unknown>) => {
      const members = [...items].map((item) => Promise.resolve(item));
      let [open, isOver] = [members.length, false];
      const settled = () => (isOver ? losers-- : open--);
      for (const member of members) member.then(settled, settled);
      return combine(members).finally(() => {
        isOver = true;
        losers += open;
      });
    }) as never;
  }

  const print = (...values: unknown[]) => haltIf(log(values.map(show).join(' ')));
  const levels = ['log', 'info', 'warn', 'error', 'debug', 'table', 'dir'];
  Object.assign(globalThis, {
    tools,
    console: Object.fromEntries(levels.map((level) => [level, print])),
    /** forgive.ts puts this in a `throw`, since only an `Error` knows its line. */
    __throwing: () => (lastThrow = new Error().stack!),
  });

  function failWith(kind: Mistake, error: unknown): void {
    const { stack = lastThrow, code, message, suggestion = '' } = Object(error);
    const tool = failedCalls.get(error as object);
    if (!tool) return fail(kind, show(error), String(stack), '');
    fail('call', `${tool} failed with ${code}: ${message}`, String(stack), String(suggestion));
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
      const given = new Proxy(tools, {
        get: (_, key) => (key === 'tools' ? tools : Reflect.get(tools, key)),
      });
      body()
        .then((value) => (typeof value === 'function' ? value(given) : value))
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
    check(...unheard: unknown[]): void {
      if (end && 'error' in end) return failWith('thrown', end.error);
      if (pending.size > 0 && (!end || losers > 0)) return;
      if (unheard.length > 0) return failWith('thrown', unheard[0]);
      if (!end) return fail('stuck', '', '', '');
      for (const { tool, error } of pending.values())
        return fail(
          'unawaited',
          pending.size > 1 ? `${pending.size} calls, first ${tool}` : tool,
          error.stack!,
          '',
        );
      try {
        succeed(stringify(end.value, plain) ?? 'null');
      } catch (error) {
        failWith('result', error);
      }
    },
  };
}
