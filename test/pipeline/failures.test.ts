import { Agent, MemoryStore, ToolError, type Middleware, type Store } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { faultyStore } from '../faults/faulty-store.js';
import { chatCall, codeOf, dataOf, gate, managerOf, sleep, tool } from '../manager/kit.js';

const idOf = (result: any): string => result.error.approvalId;

describe('an approval', () => {
  test.each([
    ['throws', () => Promise.reject(new Error('audit log is down'))],
    ['refuses', () => Promise.reject(new ToolError('QUOTA', 'Later.'))],
  ])('stays pending when middleware %s before the call', async (_name, refuse) => {
    const run = vi.fn();
    const middleware = vi.fn<Middleware>((_call, next) => next());
    const tools = await managerOf([tool('pay', run, { approval: true })], {
      middleware: [middleware],
    });
    const id = idOf(await tools.call('pay'));
    middleware.mockImplementationOnce(refuse);
    expect((await tools.decide(id, { approve: true })).success).toBe(false);
    expect(await tools.pendingApprovals()).toHaveLength(1);
    expect([codeOf(await tools.decide(id, { approve: true })), run.mock.calls.length]).toEqual([
      'ok',
      1,
    ]);
  });

  test('stays pending when its decision is cancelled before the method starts', async () => {
    const release = gate();
    const lock = () => 'order';
    const tools = await managerOf([
      tool('hold', () => release.opened, { lock }),
      tool('pay', () => 1, { lock, approval: true }),
    ]);
    const id = idOf(await tools.call('pay'));
    const holding = tools.call('hold');
    expect(codeOf(await tools.decide(id, { approve: true, signal: AbortSignal.timeout(50) }))).toBe(
      'CANCELLED',
    );
    release.open();
    await holding;
    expect((await tools.findApproval(id))?.status).toBe('pending');
  });

  test('is one run, however often middleware calls next', async () => {
    const run = vi.fn(() => sleep());
    const thrice: Middleware = (_call, next) => Promise.all([next(), next()]).then(() => next());
    const tools = await managerOf([tool('pay', run, { approval: true })], { middleware: [thrice] });
    expect(codeOf(await tools.decide(idOf(await tools.call('pay')), { approve: true }))).toBe('ok');
    expect(run).toHaveBeenCalledOnce();
  });

  test('that two equal calls share is one success', async () => {
    const tools = await managerOf([tool('pay', () => 'Paid.', { approval: true })]);
    const model = new ScriptedModel([{ toolCalls: [{ name: 'pay' }, { name: 'pay' }] }, 'Done.']);
    const agent = new Agent({ tools, model });
    const { approvals, session } = await agent.run('Pay twice');
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await agent.resume({ session })).results.map(codeOf)).toEqual(['ok', 'ALREADY_DONE']);
  });

  test('that a new message ends is not said to be denied by a person', async () => {
    const tools = await managerOf([tool('pay', () => 1, { approval: true })]);
    const agent = new Agent({
      tools,
      model: new ScriptedModel([{ toolCalls: [{ name: 'pay' }] }, 'Fine.']),
    });
    const { approvals, session } = await agent.run('Pay');
    await agent.run('Never mind', { session });
    const { result, by } = (await tools.findApproval(approvals[0]!.id))!;
    expect([codeOf(result), by]).toEqual(['APPROVAL_DENIED', undefined]);
    expect(result!.content).toContain('new message');
    expect(result!.content).not.toContain('person');
  });

  test('is shared among hundreds without reading them, until it is decided', async () => {
    const store = new MemoryStore();
    const tools = await managerOf([tool('pay', () => 1, { approval: true })], { store });
    const ask = async (n: number) => idOf(await tools.call('pay', { n }));
    const ids = [];
    for (let n = 0; n < 200; n++) ids.push(await ask(n));
    const list = vi.spyOn(store, 'list');
    expect([await ask(0), await ask(199), list.mock.calls]).toEqual([ids[0], ids[199], []]);
    await tools.decide(ids[0]!, { approve: true });
    expect(await ask(0)).not.toBe(ids[0]);
    expect(await tools.pendingApprovals()).toHaveLength(200);
    await tools.deleteSession({});
    expect(await store.list({ kind: 'approval' })).toEqual([]);
  });
});

describe('a commit', () => {
  const pay = (run: () => unknown) =>
    tool('pay', (_, { state }) => (state.n++, run()), { state: { n: 0 }, once: () => 'k' });

  test('waits out an outage, and leaves no key unknown', async () => {
    const store = new MemoryStore();
    const outage = () => {
      const spies = (['read', 'write'] as const).map((method) =>
        vi.spyOn(store, method).mockRejectedValue(new Error('down')),
      );
      setTimeout(() => spies.forEach((spy) => spy.mockRestore()), 100);
    };
    const tools = await managerOf([pay(outage)], { store });
    expect(codeOf(await tools.call('pay'))).toBe('ok');
    expect([await tools.unknownOutcomes(), (await tools.exportState()).states]).toEqual([
      [],
      { pay: { n: 1 } },
    ]);
  });

  test('whose acknowledgement never comes is read back', async () => {
    const store = new MemoryStore();
    const write = store.write.bind(store);
    const deafen = () =>
      void vi
        .spyOn(store, 'write')
        .mockImplementation((...args) =>
          write(...args).then(() => Promise.reject(new Error('reset'))),
        );
    const tools = await managerOf([pay(deafen)], { store });
    expect(codeOf(await tools.call('pay'))).toBe('ok');
  });
});

test('a replayed call keeps its idempotency key', async () => {
  const store = new MemoryStore();
  const keys: string[] = [];
  const start = async (given: Store, run: () => unknown, replies: any[]) => {
    const sync = tool('sync', (_, { idempotencyKey }) => (keys.push(idempotencyKey), run()), {
      effect: 'idempotent',
      timeoutMs: Infinity,
    });
    return new Agent({
      tools: await managerOf([sync], { store: given }),
      model: new ScriptedModel(replies),
    });
  };
  const fault = { at: Infinity, kind: 'dies before it' as const };
  const dying = faultyStore(store, fault);
  void (
    await start(dying.store, () => (fault.at = dying.operations.length), [
      { toolCalls: [{ name: 'sync' }] },
    ])
  ).run('Go', { session: 's' });
  await dying.died;
  await (await start(store, () => 1, ['Done.'])).resume({ session: 's' });
  expect(keys).toEqual([expect.stringMatching(/^[\da-f-]{36}$/), keys[0]]);
});

describe('tools that wait for each other', () => {
  /** Each holds its own state or key, and once all do, calls the next. */
  function circle(
    names: string[],
    policy: (name: string) => object,
    managerFor: (name: string) => any,
  ) {
    const everyone = gate();
    let arrived = 0;
    return names.map((name, index) =>
      tool(
        name,
        async ({ inner }) => {
          if (inner) return 'ok';
          if (++arrived === names.length) everyone.open();
          await everyone.opened;
          return codeOf(
            await managerFor(name).call(names[(index + 1) % names.length], { inner: true }),
          );
        },
        { timeoutMs: Infinity, ...policy(name) },
      ),
    );
  }

  test.each([
    ['two states', ['a', 'b'], () => ({ state: {} })],
    ['three states', ['a', 'b', 'c'], () => ({ state: {} })],
    [
      'a state and a lock',
      ['a', 'b'],
      (name: string) => (name === 'a' ? { state: {} } : { lock: () => 'k' }),
    ],
  ])('in a circle of %s lose one inner call, at once', async (_name, names, policy) => {
    const tools: any = await managerOf(circle(names, policy, () => tools));
    const results = await tools.callTools(names.map((name) => chatCall(name)));
    expect(results.map(dataOf).sort()).toEqual(['STATE_ERROR', ...names.slice(1).map(() => 'ok')]);
  });

  test('in two processes lose one inner call too', async () => {
    const store = new MemoryStore();
    const pair = circle(
      ['a', 'b'],
      () => ({ state: {} }),
      (name) => replicas[name],
    );
    const replica = () => managerOf(pair, { store: faultyStore(store).store });
    const replicas: any = { a: await replica(), b: await replica() };
    const results = await Promise.all([replicas.a.call('a'), replicas.b.call('b')]);
    expect(results.map((result) => dataOf(result) as string).sort()).toEqual(['STATE_ERROR', 'ok']);
  });
});

test('a result whose objects all refer to each other is stored in proportion to its size', async () => {
  const nodes = Array.from({ length: 16 }, (_, id) => ({ id, links: [] as unknown[] }));
  for (const node of nodes) node.links.push(...nodes);
  let doubling: unknown = 'leaf';
  for (let level = 0; level < 60; level++) doubling = [doubling, doubling];
  for (const value of [nodes[0], doubling]) {
    const store = new MemoryStore();
    const tools = await managerOf([tool('give', () => value, { once: () => 'k' })], {
      store,
      limits: { resultChars: 1000 },
    });
    const [first, second] = [await tools.call('give'), await tools.call('give')];
    expect(second.content).toBe(first.content);
    expect(JSON.stringify(await store.list({ kind: 'receipt' })).length).toBeLessThan(10_000);
  }
});
