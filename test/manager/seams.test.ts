import {
  MemoryStore,
  Param,
  Tool,
  ToolError,
  Toolset,
  defineToolSource,
  type Around,
  type Middleware,
} from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { codeOf, dataOf, gate, managerOf, sleep, tool } from './kit.js';

const namesOf = (infos: { name: string }[]) => infos.map(({ name }) => name);
const idOf = (result: any): string => result.error.approvalId;

describe('describeTools', () => {
  test('gives every tool unless it is asked to filter', async () => {
    const tools = await managerOf([
      tool('open', () => 1),
      tool('wipe', () => 1, { roles: ['admin'] }),
    ]);
    const filters = [
      undefined,
      { only: ['w*'] },
      { principal: undefined },
      { principal: { id: 'a', roles: ['admin'] } },
    ];
    expect(filters.map((options) => namesOf(tools.describeTools(options)))).toEqual([
      ['open', 'wipe'],
      ['wipe'],
      ['open'],
      ['open', 'wipe'],
    ]);
  });

  test('merges meta and policy, which middleware sees too and nobody can change', async () => {
    @Toolset({ name: 'bank', meta: { team: 'billing', level: 1 }, roles: ['clerk'] })
    class Bank {
      @Tool({ description: 'Pays.', meta: { level: 2 }, effect: 'idempotent' })
      pay(@Param('cents') _cents: number) {}
    }
    const seen: unknown[] = [];
    const middleware: Middleware = (call, next) => (seen.push(call.tool), next());
    const tools = await managerOf([Bank], {
      middleware: [middleware],
      defaults: { timeoutMs: 5000 },
    });
    const [info] = tools.describeTools();
    expect(info).toMatchObject({
      toolset: 'bank',
      parameters: { required: ['cents'] },
      policy: { effect: 'idempotent', timeoutMs: 5000, roles: ['clerk'], approval: false },
      meta: { team: 'billing', level: 2 },
    });
    await tools.call('pay');
    await tools.call('nope');
    expect(seen).toEqual([info, undefined]);
    expect(() => (info!.policy.roles as string[]).push('guest')).toThrow(TypeError);
  });
});

describe('a tool source', () => {
  async function watched() {
    const [close, stop, changed] = [vi.fn(), vi.fn(), vi.fn()];
    let update!: (tools: any[]) => void;
    const source = defineToolSource({
      name: 'crm',
      tools: [tool('a', () => 1), tool('b', () => 1)],
      close,
      watch: (given) => ((update = given), stop),
    });
    const tools = await managerOf([source, tool('own', () => 1)]);
    return { tools, update, close, stop, changed, unsubscribe: tools.onToolsChanged(changed) };
  }

  test('replaces its list in one change, or not at all', async () => {
    const { tools, update, changed, unsubscribe } = await watched();
    update([tool('b', () => 2), tool('c', () => 3)]);
    expect(() => update([tool('own', () => 2)])).toThrow(/`own` is taken/);
    expect(() => update([{ name: 'plain' }])).toThrow(/defineTool/);
    expect([namesOf(tools.describeTools()), dataOf(await tools.call('b'))]).toEqual([
      ['b', 'own', 'c'],
      2,
    ]);
    unsubscribe();
    update([]);
    expect([namesOf(tools.describeTools()), changed.mock.calls.length]).toEqual([['own'], 1]);
  });

  test('cannot bring back a tool that the program deleted, or undo a replacement', async () => {
    const { tools, update } = await watched();
    tools.deleteTools(['a']);
    tools.updateTools([tool('b', () => 1, { approval: true })]);
    for (const _ of [1, 2]) update([tool('a', () => 2), tool('b', () => 2)]);
    expect([codeOf(await tools.call('a')), codeOf(await tools.call('b'))]).toEqual([
      'UNKNOWN_TOOL',
      'APPROVAL_REQUIRED',
    ]);
  });

  test('is closed once with its manager, and no longer heard', async () => {
    const { tools, update, close, stop, changed } = await watched();
    await tools.close();
    update([]);
    expect([close, stop, changed].map((spy) => spy.mock.calls.length)).toEqual([1, 1, 0]);
  });
});

describe('around', () => {
  test('of defaults, toolset and tool wraps each attempt, in that order', async () => {
    const log: string[] = [];
    const named =
      (name: string): Around =>
      async ({ tool: info, args, context }, next) => {
        log.push(`${name} ${info.name} ${JSON.stringify(args)} ${context.attempt}`);
        return `${name}(${String(await next())})`;
      };
    @Toolset({ around: named('toolset') })
    class Flaky {
      @Tool({ description: 'Fails once.', around: named('tool'), retry: { baseDelayMs: 0 } })
      fetch() {
        return log.length > 3 ? 'value' : new ToolError('RATE_LIMITED', 'Later.');
      }
    }
    const tools = await managerOf([Flaky], { defaults: { around: named('defaults') } });
    expect(dataOf(await tools.call('fetch'))).toBe('defaults(toolset(tool(value)))');
    expect(log).toEqual(
      [1, 2].flatMap((n) => ['defaults', 'toolset', 'tool'].map((name) => `${name} fetch {} ${n}`)),
    );
  });

  test.each([
    [new ToolError('CONFLICT', 'Rolled back.'), 'CONFLICT', 'CONFLICT'],
    [new Error('commit lost'), 'INTERNAL_ERROR', 'OUTCOME_UNKNOWN'],
  ])("that throws %s counts as the tool's throw", async (error, ...codes) => {
    const around: Around = (_attempt, next) => next().then(() => Promise.reject(error));
    const tools = await managerOf([
      tool('pay', (_, { state }) => ++state.n, { around, state: { n: 0 }, once: () => 'k' }),
    ]);
    expect([codeOf(await tools.call('pay')), codeOf(await tools.call('pay'))]).toEqual(codes);
    expect((await tools.exportState()).states).toEqual({});
  });

  test('cannot run the method twice, or after the timeout', async () => {
    const [run, late] = [vi.fn(), gate()];
    const tools = await managerOf([
      tool('twice', run, { around: (_: unknown, next: any) => next().then(next) }),
      tool('late', run, {
        timeoutMs: 1,
        around: (_: unknown, next: any) => late.opened.then(next),
      }),
    ]);
    expect([codeOf(await tools.call('twice')), codeOf(await tools.call('late'))]).toEqual([
      'INTERNAL_ERROR',
      'OUTCOME_UNKNOWN',
    ]);
    late.open();
    await sleep();
    expect(run).toHaveBeenCalledOnce();
  });
});

test('findApproval says what became of an approval', async () => {
  const tools = await managerOf([tool('pay', () => 'Paid.', { approval: true })]);
  const ids: string[] = [];
  for (const n of [0, 1, 2]) ids.push(idOf(await tools.call('pay', { n })));
  const paid = await tools.decide(ids[0]!, { approve: true, by: 'sam' });
  const refused = await tools.decide(ids[1]!, { approve: false, reason: 'No.' });
  expect(await Promise.all([...ids, 'nope'].map((id) => tools.findApproval(id)))).toMatchObject([
    { status: 'approved', by: 'sam', args: { n: 0 }, result: paid },
    { status: 'denied', reason: 'No.', result: refused },
    { status: 'pending', tool: 'pay' },
    undefined,
  ]);
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 25 * 3600_000);
  const before = await tools.findApproval(ids[2]!);
  await tools.decide(ids[2]!, { approve: true });
  now.mockRestore();
  expect([before?.status, (await tools.findApproval(ids[2]!))?.status]).toEqual([
    'expired',
    'expired',
  ]);
});

test('locals reach the tool, come from decide for an approved call, and are neither stored nor logged', async () => {
  const store = new MemoryStore();
  const write = vi.spyOn(store, 'write');
  const log: string[] = [];
  const copying: Middleware = (call, next) => (log.push(JSON.stringify(call)), next({ ...call }));
  const tokens: unknown[] = [];
  const run = (_: unknown, { locals }: any) => void tokens.push(locals.token);
  const tools = await managerOf(
    [tool('plain', run), tool('pay', run, { approval: true, once: () => 'k' })],
    { store, middleware: [copying] },
  );
  await tools.call('plain');
  await tools.call('plain', {}, { locals: { token: 'secret-a' } });
  const id = idOf(await tools.call('pay', {}, { locals: { token: 'secret-b' } }));
  await tools.decide(id, { approve: true, locals: { token: 'secret-c' } });
  expect(tokens).toEqual([undefined, 'secret-a', 'secret-c']);
  expect(JSON.stringify([write.mock.calls.map(([changes]) => changes), log])).not.toContain(
    'secret',
  );
});
