import { Readable } from 'node:stream';
import { execFileSync } from 'node:child_process';
import { getEventListeners } from 'node:events';
import { ConfigError, ToolError, ToolManager, type Middleware, type ToolProgress } from 'decotool';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chatCall, codeOf, dataOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';

const echo = tool('echo', (args) => args);

describe('a batch', () => {
  test('runs in parallel and answers in call order', async () => {
    const second = gate();
    const tools = await managerOf([
      tool('first', () => second.opened.then(() => 1)),
      tool('second', async () => (second.open(), 2)),
    ]);
    const results = await tools.callTools([
      chatCall('first'),
      chatCall('nope'),
      chatCall('second'),
    ]);
    expect(results.map((result) => [result.toolCallId, codeOf(result)])).toEqual([
      ['call_first', 'ok'],
      ['call_nope', 'UNKNOWN_TOOL'],
      ['call_second', 'ok'],
    ]);
    expect(await tools.callTools([])).toEqual([]);
  });

  test('keeps to the concurrency limit, and refuses the calls beyond its size', async () => {
    let running = 0;
    let most = 0;
    const busy = tool('busy', async () => {
      most = Math.max(most, ++running);
      await sleep();
      running--;
    });
    const tools = await managerOf([busy], { limits: { concurrency: 3, callsPerBatch: 10 } });
    const results = await tools.callTools(Array.from({ length: 12 }, () => chatCall('busy')));
    expect(most).toBe(3);
    expect(results.map(codeOf)).toEqual([
      ...Array(10).fill('ok'),
      'LIMIT_EXCEEDED',
      'LIMIT_EXCEEDED',
    ]);
  });

  test('gives one result for anything that is passed as a call', async () => {
    const tools = await managerOf([echo]);
    const anyCall = fc.oneof(
      fc.anything(),
      fc.record({
        id: fc.string(),
        function: fc.record({
          name: fc.oneof(fc.constant('echo'), fc.anything()),
          arguments: fc.anything(),
        }),
      }),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(anyCall), async (calls) => {
        const results = await tools.callTools(calls as never);
        expect(results.filter((result) => result.content.length > 0)).toHaveLength(calls.length);
      }),
      { seed: 7, numRuns: 200 },
    );
  });

  test.each([
    { principal: {} },
    { principal: { id: 7 } },
    { principal: { id: 'a', roles: 'admin' } },
    { session: 1 },
    { only: 'echo' },
  ])('rejects the malformed options %j', async (options) => {
    await expect((await managerOf([echo])).call('echo', {}, options as never)).rejects.toThrow(
      ConfigError,
    );
  });
});

describe('tool names', () => {
  test.each([
    'functions.echo',
    'default_api.echo',
    'echo<|channel|>commentary',
    ' echo\n',
    'functions.echo:0',
    'functions.echo<|call|>',
  ])('%j is repaired', async (name) => {
    const result = await (await managerOf([echo])).call(name);
    expect(result).toMatchObject({
      success: true,
      name: 'echo',
      repairs: [expect.stringContaining('echo')],
    });
  });

  test.each([
    'ech',
    'multi_tool_use.parallel',
    'constructor',
    '__proto__',
    'billing.echo',
    '',
    'x'.repeat(900_000),
  ])('unknown name %# gets the nearest tools that the caller may use', async (name) => {
    const tools = await managerOf([
      echo,
      tool('echo_admin', () => 1, { roles: ['admin'] }),
      tool('echo_hidden', () => 1),
    ]);
    const result = await tools.call(name, {}, { only: ['echo', '*_admin'] });
    expect(codeOf(result)).toBe('UNKNOWN_TOOL');
    expect(result.content).toContain('nearest are: echo.');
    expect(JSON.stringify(result).length).toBeLessThan(4096);
  });

  test('roles and `only` hold when listing and when calling', async () => {
    const tools = await managerOf([echo, tool('wipe', () => 1, { roles: ['admin', 'owner'] })]);
    const names = (options = {}) => tools.listTools(options).map((entry) => entry.function.name);
    const principal = { id: 'a', roles: ['owner'] };
    expect([
      names(),
      names({ principal }),
      names({ principal, only: ['w*'] }),
      names({ only: [] }),
    ]).toEqual([['echo'], ['echo', 'wipe'], ['wipe'], []]);
    expect(codeOf(await tools.call('wipe'))).toBe('FORBIDDEN');
    expect(
      codeOf(await tools.call('functions.wipe', {}, { principal: { id: 'b', roles: ['user'] } })),
    ).toBe('FORBIDDEN');
    expect(codeOf(await tools.call('wipe', {}, { principal }))).toBe('ok');
    expect(
      codeOf(await tools.call('functions.wipe', {}, { principal, only: ['{echo,other}'] })),
    ).toBe('UNKNOWN_TOOL');
  });
});

describe('options', () => {
  test('a misspelt one is refused, where it would share a session or list the wrong tools', async () => {
    const tools: any = await managerOf([echo]);
    await expect(tools.call('echo', {}, { sesion: 'a' })).rejects.toThrow('Did you mean `session`');
    await expect(tools.callTools([], { sessionId: 'a' })).rejects.toThrow('Did you mean `session`');
    await expect(tools.deleteSession({ principle: { id: 'a' } })).rejects.toThrow('`principal`?');
    expect(() => tools.listTools({ formats: 'gemini' })).toThrow('Did you mean `format`');
    expect(() => tools.findTools(['echo'], { Strict: true })).toThrow('Did you mean `strict`');
    expect(() => tools.listTools('gemini')).toThrow('pass an object, such as { format:');
    expect(() => new (ToolManager as any)({})).toThrow('await ToolManager.create(');
  });

  test("other keys pass, so a tool's context or a request's own object can be the scope", async () => {
    const tools = await managerOf([
      tool('inner', (_, { session }) => session),
      tool('outer', async (_, context) => dataOf(await tools.call('inner', {}, context))),
    ]);
    const scope = { session: 'a', sessionId: 7, version: 2, format: 'mcp' as const };
    expect(dataOf(await tools.call('outer', {}, scope))).toBe('a');
    expect(tools.listTools(scope)).toHaveLength(2);
  });

  test('a listed entry can be added to, and the next list is as it was', async () => {
    const tools = await managerOf([echo]);
    const lists = () => [tools.listTools(), tools.listTools({ format: 'anthropic' })] as const;
    const before = structuredClone(lists());
    const [[chat], [anthropic]] = lists();
    chat!.function.description = 'Changed.';
    Object.assign(anthropic!, { cache_control: { type: 'ephemeral' } });
    expect(() => Object.assign(anthropic!.input_schema, { title: 'x' })).toThrow(TypeError);
    expect(lists()).toEqual(before);
  });
});

describe('results', () => {
  const cycle: Record<string, unknown> = { a: 1 };
  cycle.self = cycle;
  const shared = { n: 1 };

  test.each([
    ['plain text', 'plain text'],
    ['', '""'],
    [undefined, '{"success":true}'],
    [null, 'null'],
    [NaN, '"NaN"'],
    [new Date(0), '"1970-01-01T00:00:00.000Z"'],
    [{ map: new Map([['a', new Set([1n])]]) }, '{"map":{"a":["1"]}}'],
    [new Map([[{ id: 1 }, 2]]), '[[{"id":1},2]]'],
    [new Map([['a', 1]]).values(), '[1]'],
    [cycle, '{"a":1,"self":"[circular]"}'],
    [[shared, shared, 1n], '[{"n":1},{"n":1},"1"]'],
    [
      {
        get broken() {
          throw new Error('secret');
        },
      },
      '{"broken":"[unreadable]"}',
    ],
    [{ order: Promise.resolve(1) }, '{"order":"[a promise that was not awaited]"}'],
    [new Response('abc'), '"[a stream that was not read]"'],
    [new Blob(['abc']).stream(), '"[a stream that was not read]"'],
    [Readable.from(['abc']), '"[a stream that was not read]"'],
    [{ page: [1], async *[Symbol.asyncIterator]() {} }, '{"page":[1]}'],
    [Buffer.from('abc'), '"[3 bytes of binary data]"'],
  ])('value %# gives sound content', async (value, content) => {
    const result = await (await managerOf([tool('give', () => value)])).call('give');
    expect([result.success, result.content]).toEqual([true, content]);
  });

  test('a huge result is cut on a code point with a notice, and its data stays whole', async () => {
    let bomb: unknown = '😀';
    for (let level = 0; level < 60; level++) bomb = [bomb, bomb];
    for (const [value, resultChars] of [
      ['😀'.repeat(5000), 1000],
      ['😀'.repeat(5000), 1001],
      [bomb, 1000],
    ] as const) {
      const result = await (
        await managerOf([tool('give', () => value)], { limits: { resultChars } })
      ).call('give');
      expect(dataOf(result) === value).toBe(true);
      expect(result.content.length).toBeLessThanOrEqual(resultChars);
      expect(result.content.isWellFormed()).toBe(true);
      expect(result.content).toContain('[truncated');
    }
  });

  test.each([
    ['sync', (error: Error) => error],
    ['async', async (error: Error) => error],
  ])('a ToolError that a %s tool returns counts as thrown', async (_, give) => {
    const spend = tool(
      'spend',
      ({ refuse }, { state }) => {
        state.spent++;
        return refuse ? give(new ToolError('NO_FUNDS', 'Too little is left.')) : state.spent;
      },
      { state: { spent: 0 } },
    );
    const tools = await managerOf([spend]);
    expect(codeOf(await tools.call('spend', { refuse: true }))).toBe('NO_FUNDS');
    expect(dataOf(await tools.call('spend'))).toBe(1);
  });

  test('a ToolError reaches the model as written, within 4 KB', async () => {
    const tools = await managerOf([
      tool('fail', ({ text }) =>
        Promise.reject(new ToolError('NOT_FOUND', text, { suggestion: text })),
      ),
    ]);
    expect((await tools.call('fail', { text: 'No.' })).content).toBe(
      '{"error":{"code":"NOT_FOUND","message":"No.","suggestion":"No."}}',
    );
    const { content } = await tools.call('fail', { text: '語\u0001'.repeat(50_000) });
    expect(Buffer.byteLength(content)).toBeLessThanOrEqual(4096);
    expect(JSON.parse(content).error.code).toBe('NOT_FOUND');
    expect(tools.errors).toEqual([]);
  });

  test.each([new Error('secret'), 'secret', { secret: 1 }, null, undefined])(
    'a thrown %o is hidden from the model',
    async (thrown) => {
      const tools = await managerOf([tool('fail', () => Promise.reject(thrown))]);
      const result = await tools.call('fail');
      expect(dataOf(result)).toMatchObject({ code: 'INTERNAL_ERROR', cause: thrown });
      expect(result.content).not.toContain('secret');
      expect(tools.errors).toEqual([thrown]);
    },
  );
});

describe('control', () => {
  test('an abort cancels a read, leaves a started write unknown, and starts nothing more', async () => {
    const controller = new AbortController();
    const signals: AbortSignal[] = [];
    const hang = (_args: unknown, { signal }: { signal: AbortSignal }) => (
      signals.push(signal),
      never()
    );
    const tools = await managerOf([tool('read', hang, { effect: 'read' }), tool('write', hang)], {
      limits: { concurrency: 2 },
    });
    const pending = tools.callTools([chatCall('read'), chatCall('write'), chatCall('write')], {
      signal: controller.signal,
    });
    controller.abort('stop');
    expect((await pending).map(codeOf)).toEqual(['CANCELLED', 'OUTCOME_UNKNOWN', 'CANCELLED']);
    expect(signals.map(({ reason }) => reason)).toEqual(['stop', 'stop']);
  });

  test('a signal that many calls share is left with no listener', async () => {
    const { signal } = new AbortController();
    const tools = await managerOf([tool('wait', () => sleep(), { state: {} })]);
    await tools.callTools(Array(50).fill(chatCall('wait')), { signal });
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test('progress reaches the caller until the call ends, and a failing listener is only reported', async () => {
    let late = () => {};
    const tools = await managerOf([
      tool('work', (_args, { progress }) => {
        progress('started');
        progress({ progress: 1, total: 2 });
        late = () => progress('late');
      }),
    ]);
    const seen: ToolProgress[] = [];
    const onProgress = (update: ToolProgress) => (
      seen.push(update),
      Promise.reject(new Error('listener'))
    );
    expect((await tools.callTools([chatCall('work')], { onProgress })).map(codeOf)).toEqual(['ok']);
    late();
    const call = { toolCallId: 'call_work', name: 'work' };
    expect(seen).toEqual([
      { ...call, message: 'started' },
      { ...call, progress: 1, total: 2 },
    ]);
    expect(tools.errors).toHaveLength(2);
  });

  test('a copy of the context keeps its signal, key, progress and state', async () => {
    let original: any, copy: any;
    const work = (_args: unknown, context: any) => {
      [original, copy] = [context, { ...context }];
      copy.progress(`count ${copy.state.count}`);
      return never();
    };
    const tools = await managerOf([tool('work', work, { state: { count: 7 }, timeoutMs: 5 })]);
    const seen: unknown[] = [];
    await tools.call('work', {}, { onProgress: ({ message }) => seen.push(message) });
    expect([copy.signal.aborted, seen]).toEqual([true, ['count 7']]);
    expect(copy.idempotencyKey).toBe(original.idempotencyKey);
    expect(copy.idempotencyKey).toMatch(/^[\da-f-]{36}$/);
  });

  test('middleware wraps every call in order, and can change it', async () => {
    const log: string[] = [];
    const outer: Middleware = async (call, next) => {
      const result = await next();
      log.push(`${call.name}:${codeOf(result)}`);
      return result;
    };
    const inner: Middleware = (call, next) => next({ ...call, arguments: { changed: true } });
    const tools = await managerOf([echo], { middleware: [outer, inner] });
    expect(dataOf(await tools.call('functions.echo'))).toEqual({ changed: true });
    await tools.call('nope');
    expect(log).toEqual(['echo:ok', 'nope:UNKNOWN_TOOL']);
  });

  test('a middleware that throws or gives nothing fails only its call', async () => {
    const middleware = (async (call, next) => {
      if (call.id === 'refused') throw new ToolError('QUOTA', 'No more.');
      return call.id === 'forgotten' ? undefined : next();
    }) as Middleware;
    const tools = await managerOf([echo], { middleware: [middleware] });
    const results = await tools.callTools(
      ['refused', 'forgotten', 'fine'].map((id) => chatCall('echo', {}, id)),
    );
    expect(results.map(codeOf)).toEqual(['QUOTA', 'INTERNAL_ERROR', 'ok']);
  });

  test('close waits for a call under way, which may still call others, and then refuses calls', async () => {
    const release = gate();
    const tools = await managerOf([
      echo,
      tool('slow', async (): Promise<unknown> =>
        codeOf(await release.opened.then(() => tools.call('echo'))),
      ),
    ]);
    const pending = tools.call('slow');
    let closed = false;
    const closing = tools.close().then(() => (closed = true));
    await sleep(5);
    expect(closed).toBe(false);
    release.open();
    await closing;
    expect(dataOf(await pending)).toBe('ok');
    expect(codeOf(await tools.call('echo'))).toBe('CANCELLED');
  });

  test('a hung tool keeps the process alive until its timeout, and nothing does afterwards', () => {
    const program = `
      import { defineTool, ToolManager } from 'decotool';
      const tools = await ToolManager.create({ tools: [
        defineTool({ name: 'hang', description: 'd', timeoutMs: 30, run: () => new Promise(() => {}) }),
        defineTool({ name: 'wait', description: 'd', state: {}, run: () => new Promise((r) => setTimeout(r, 5)) }),
      ] });
      await Promise.all([tools.call('wait'), tools.call('wait')]);
      const { error } = await tools.call('hang');
      setImmediate(() => console.log(error.code, process.getActiveResourcesInfo().includes('Timeout')));`;
    expect(
      execFileSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' }),
    ).toBe('OUTCOME_UNKNOWN false\n');
  });
});

describe('changing the set of tools', () => {
  test('every change is all or nothing', async () => {
    const tools = await managerOf([tool('a', () => 1), tool('b', () => 1)]);
    const before = tools.listTools();
    expect(() => tools.addTools([tool('c', () => 1), tool('a', () => 2)])).toThrow(/`a` is taken/);
    expect(() => tools.updateTools([tool('a', () => 2), tool('c', () => 1)])).toThrow(
      /no tool named `c`/,
    );
    expect(() => tools.deleteTools(['a', 'c'])).toThrow(ConfigError);
    expect(() => tools.findTools(['c'])).toThrow(ConfigError);
    expect(tools.listTools()).toEqual(before);
    expect(dataOf(await tools.call('a'))).toBe(1);
    expect(tools.findTools(['b', 'a'])).toEqual(before.toReversed());
  });

  test('an update keeps the state, and a call under way outlives a delete', async () => {
    const release = gate();
    const tools = await managerOf([
      tool('count', (_args, { state }) => ++state.n, { state: { n: 0 } }),
    ]);
    await tools.call('count');
    tools.updateTools([
      tool('count', (_args, { state }) => release.opened.then(() => (state.n += 10)), {
        state: { n: 0 },
      }),
    ]);
    const pending = tools.call('count');
    tools.deleteTools(['count']);
    release.open();
    expect(dataOf(await pending)).toBe(11);
    expect(codeOf(await tools.call('count'))).toBe('UNKNOWN_TOOL');
  });
});
