import { Agent, MemoryStore, type Store, type ToolManager, type ToolResult } from 'decotool';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { calling, clerk, decideAll, job, once, replying, TASK } from '../jobs/kit.js';
import { mortal, statuses, work, wrapped } from '../worker/kit.js';
import { codeOf, managerOf, never, tool } from './kit.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const pass = (ms: number) => vi.advanceTimersByTime(ms);
const errorOf = (result: ToolResult) => (result.success ? undefined : result.error)!;
const outcomeOf = async (tools: ToolManager, name = 'pay', args = {}) =>
  codeOf(await tools.call(name, args));

/** Two managers that share nothing but their database. `read` stands in for the second one's read of the switches. */
async function replicas(list: object[] = [tool('pay', () => 'Paid.')]) {
  const store = new MemoryStore();
  const read = vi.fn<Store['read']>((id) => store.read(id));
  const view = wrapped(store, {
    read: (id) => (id.group === 'switches' ? read(id) : store.read(id)),
  });
  const [here, there] = [await managerOf(list, { store }), await managerOf(list, { store: view })];
  read.mockClear();
  return { here, there, read, store };
}

describe('a call', () => {
  test('is refused while its tool is off, and uses up neither its key nor its budget', async () => {
    const run = vi.fn(() => 'Paid.');
    const budget = { limit: 1, windowMs: 60_000 };
    const tools = await managerOf([tool('pay', run, { once, budget }), tool('look', () => 1)]);
    await tools.disable(['pay'], { by: 'dana', reason: 'The gateway pays twice.' });
    const refused = await tools.call('pay', { cart: 'A' });
    expect([codeOf(refused), await outcomeOf(tools, 'look')]).toEqual(['TOOL_DISABLED', 'ok']);
    expect(refused.content).not.toMatch(/dana|gateway/);
    await tools.enable('pay');
    expect(await outcomeOf(tools, 'pay', { cart: 'A' })).toBe('ok');
    expect(run).toHaveBeenCalledOnce();
  });

  test('starts at once in a manager with no store, however long that has been idle', async () => {
    const run = vi.fn();
    const tools = await managerOf([tool('pay', run)]);
    pass(60_000);
    const result = tools.call('pay');
    expect(run).toHaveBeenCalledOnce();
    await result;
  });

  test('that is aborted while the switches are read never starts', async () => {
    const run = vi.fn();
    const { there } = await replicas([tool('pay', run)]);
    const controller = new AbortController();
    pass(60_000);
    const result = there.call('pay', {}, { signal: controller.signal });
    controller.abort();
    expect([codeOf(await result), run.mock.calls]).toEqual(['CANCELLED', []]);
  });

  test('that was waiting for a lock is refused too', async () => {
    const run = vi.fn(async () => tools.disable('pay'));
    const tools: ToolManager = await managerOf([tool('pay', run, { lock: () => 'till' })]);
    expect(await Promise.all([outcomeOf(tools), outcomeOf(tools)])).toEqual([
      'ok',
      'TOOL_DISABLED',
    ]);
  });

  test('asks nobody, and an earlier approval stays pending but can be denied', async () => {
    const tools = await managerOf([tool('pay', () => 'Paid.', { approval: true })]);
    const ask = async (n: number) => errorOf(await tools.call('pay', { n })).approvalId!;
    const [first, second] = [await ask(1), await ask(2)];
    await tools.disable('pay');
    expect(await outcomeOf(tools, 'pay', { n: 3 })).toBe('TOOL_DISABLED');
    expect(codeOf(await tools.decide(first, { approve: true }))).toBe('TOOL_DISABLED');
    expect(codeOf(await tools.decide(second, { approve: false }))).toBe('APPROVAL_DENIED');
    expect((await tools.pendingApprovals()).map(({ id }) => id)).toEqual([first]);
    await tools.enable('pay');
    expect(codeOf(await tools.decide(first, { approve: true }))).toBe('ok');
  });
});

test('the last vote of staff runs nothing while the tool is off, and the first is kept', async () => {
  const approvers = { roles: ['finance'], count: 2 };
  const tools = await managerOf([tool('pay', () => 'Paid.', { approval: true, approvers })]);
  const { approvalId } = errorOf(await tools.call('pay'));
  const vote = async (id: string) =>
    codeOf(await tools.decide(approvalId!, { approve: true, as: { id, roles: ['finance'] } }));
  await vote('dana');
  await tools.disable('pay');
  expect(await vote('eli')).toBe('TOOL_DISABLED');
  await tools.enable('pay');
  expect(await vote('eli')).toBe('ok');
});

describe('the switches', () => {
  test('are listed with who turned them first, outlive prune, and lose nothing to a race', async () => {
    const { here, there, store } = await replicas([tool('a', () => 1), tool('b', () => 2)]);
    await Promise.all([here.disable('a', { by: 'dana', reason: 'Why.' }), there.disable('b')]);
    await there.disable(['a', 'a'], { by: 'eli' });
    await store.prune(0);
    expect(await here.disabledTools()).toEqual([
      { tool: 'a', by: 'dana', reason: 'Why.', disabledAt: new Date() },
      { tool: 'b', disabledAt: new Date() },
    ]);
    expect(await here.unknownOutcomes()).toEqual([]);
    here.deleteTools(['a']);
    await here.enable(['a', 'b']);
    expect(await store.list({ kind: 'claim' })).toEqual([]);
  });

  test('add an audit entry for each tool that they really turn', async () => {
    const tools = await managerOf([tool('a', () => 1), tool('b', () => 2)], { audit: true });
    await tools.disable('a', { by: 'dana', reason: 'Why.' });
    await tools.disable('a', { by: 'eli' });
    await tools.enable(['a', 'b'], { by: 'fay' });
    expect(await tools.audit()).toMatchObject([
      { event: 'enabled', tool: 'a', by: 'fay' },
      { event: 'disabled', tool: 'a', by: 'dana', reason: 'Why.' },
    ]);
  });

  test('refuse bad input, and change nothing', async () => {
    const { here } = await replicas();
    await expect(here.disable(['pay', 'pya'])).rejects.toThrow('no tool named `pya`');
    await expect(here.enable('pya')).rejects.toThrow('The nearest are: pay');
    await expect(here.disable(undefined as any)).rejects.toThrow("pass the tools' names");
    await expect(here.disable('pay', { reasn: '' } as any)).rejects.toThrow('`reason`?');
    await expect(here.disable('pay', { by: {} } as any)).rejects.toThrow('must be a string');
    expect(await here.disabledTools()).toEqual([]);
  });

  test('reach a busy replica within two seconds, for one read a second', async () => {
    const { here, there, read } = await replicas();
    await here.disable('pay');
    const codes = [];
    for (let tick = 0; tick < 50; tick++) {
      pass(100);
      codes.push(...(await Promise.all([outcomeOf(there), outcomeOf(there)])));
    }
    expect(new Set(codes.slice(38))).toEqual(new Set(['TOOL_DISABLED']));
    expect(read).toHaveBeenCalledTimes(5);
  });

  test("stop an idle replica's first call, and a new replica's", async () => {
    const { here, there, store } = await replicas();
    await here.disable('pay');
    expect(
      await outcomeOf(await managerOf([tool('pay', () => 1)], { store: wrapped(store, {}) })),
    ).toBe('TOOL_DISABLED');
    pass(2000);
    expect(await outcomeOf(there)).toBe('TOOL_DISABLED');
  });

  test.each([
    ['fails', () => Promise.reject(new Error('The connection was refused.'))],
    ['stalls', never],
  ])('hold as they were last known while their read %s', async (_, fault) => {
    const { here, there, read } = await replicas([tool('pay', () => 1), tool('look', () => 1)]);
    await there.disable('pay');
    await here.enable('pay');
    vi.useFakeTimers();
    read.mockImplementation(fault);
    pass(60_000);
    const first = Promise.all([outcomeOf(there), outcomeOf(there, 'look')]);
    await vi.advanceTimersByTimeAsync(500);
    expect(await first).toEqual(['TOOL_DISABLED', 'ok']);
    pass(600);
    expect(await outcomeOf(there, 'look')).toBe('ok');
    expect(vi.getTimerCount()).toBe(0);
    read.mockResolvedValue(undefined);
    pass(2000);
    expect(await outcomeOf(there)).toBe('ok');
  });
});

describe('a job', () => {
  test('stops before its next step, and a worker on another replica goes on after enable', async () => {
    const ran: string[] = [];
    const ship = job('ship', async (_, { step }) => {
      await step('pack', () => {
        ran.push('pack');
        return here.disable('ship');
      });
      await step('send', () => void ran.push('send'));
    });
    const { here, there } = await replicas([ship]);
    const { code, jobId } = errorOf(await here.call('ship'));
    expect(code).toBe('IN_PROGRESS');
    pass(3_600_000);
    await work(there);
    expect(errorOf(await there.resumeJob(jobId!))).toMatchObject({ code, jobId });
    expect([ran, await statuses(here), await here.unknownOutcomes()]).toEqual([
      ['pack'],
      ['waiting'],
      [],
    ]);
    await here.enable('ship');
    await work(there);
    pass(2000);
    await work(there);
    expect(ran).toEqual(['pack', 'send']);
  });

  test("that a run has left behind wakes the run with its result, once it's enabled", async () => {
    const run = vi.fn(() => 'Paid.');
    const tools = await managerOf([calling('buy', 'pay'), tool('pay', run, { background: true })]);
    const agent = new Agent({ tools, model: replying([['buy']]) });
    await tools.disable('pay');
    expect((await agent.run('Buy.')).pendingJobs).toMatchObject([{ tool: 'buy' }]);
    pass(60_000);
    expect(await work(tools, { agent })).toEqual([]);
    await tools.enable('pay');
    expect(await work(tools, { agent })).toMatchObject([{ status: 'completed' }]);
    expect(run).toHaveBeenCalledOnce();
  });

  test('waits for a disabled child, and undoes nothing', async () => {
    const undo = vi.fn();
    const buy = job('buy', async (_, { step, call }) => {
      await step('reserve', () => 1, { undo });
      return call('pay', 'pay', {});
    });
    const tools = await managerOf([buy, tool('pay', () => 'Paid.')]);
    await tools.disable('pay');
    const { code, jobId } = errorOf(await tools.call('buy'));
    await tools.enable('pay');
    await work(tools);
    expect(await tools.findJob(jobId!)).toMatchObject({ result: { data: 'Paid.' } });
    expect([code, undo.mock.calls]).toEqual(['IN_PROGRESS', []]);
  });

  test.each(['buy', 'pay'])("keeps its child's approval pending while %s is off", async (name) => {
    const run = vi.fn(() => 'Paid.');
    const tools = await managerOf([calling('buy', 'pay'), tool('pay', run, { approval: true })]);
    const { approvalId, jobId } = errorOf(await tools.call('buy'));
    await tools.disable(name);
    expect(codeOf(await tools.decide(approvalId!, { approve: true }))).toBe('TOOL_DISABLED');
    await tools.resumeJob(jobId!);
    expect(run).not.toHaveBeenCalled();
    await tools.enable(name);
    await tools.decide(approvalId!, { approve: true });
    expect(await tools.resumeJob(jobId!)).toMatchObject({ data: 'Paid.' });
  });

  test('can be cancelled while it is off, and an undo waits for a tool that it calls', async () => {
    const refund = vi.fn(() => 'Refunded.');
    const buy = job('buy', async (_, { step, call, sleep }) => {
      await step('charge', () => 1, { undo: () => call('refund', 'refund', {}) });
      await sleep('cool off', 60_000);
    });
    const tools = await managerOf([buy, tool('refund', refund)]);
    const { jobId } = errorOf(await tools.call('buy'));
    await tools.disable(['buy', 'refund']);
    expect(codeOf(await tools.cancelJob(jobId!))).toBe('IN_PROGRESS');
    expect(refund).not.toHaveBeenCalled();
    await tools.enable('refund');
    await work(tools);
    expect(codeOf((await tools.findJob(jobId!))!.result!)).toBe('CANCELLED');
    expect(refund).toHaveBeenCalledOnce();
  });

  test('whose process died in a write is still listed as unknown while it is off', async () => {
    const store = new MemoryStore();
    const process = mortal(store);
    const ship = job('ship', (_, { step }) => step('send', process.die));
    void (await managerOf([ship], { store: process.store })).call('ship');
    await process.died;
    const tools = await managerOf([ship], { store, onError() {} });
    await tools.disable('ship');
    await work(tools);
    expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'ship', step: 'send' }]);
  });
});

describe('a sub-agent', () => {
  test("obeys the outer manager's switch for its tool, though it has a store of its own", async () => {
    const run = vi.fn(() => 'Paid.');
    const inner = await managerOf([tool('pay', run)]);
    const model = replying([['pay']]);
    const agent = new Agent({ tools: inner, model });
    const tools = await managerOf([agent.asTool({ name: 'clerk', description: 'Pays.' })]);
    await tools.disable('pay');
    await tools.call('clerk', TASK);
    expect(model.read).toEqual([expect.stringContaining('TOOL_DISABLED')]);
    expect(run).not.toHaveBeenCalled();
  });

  test('that is paused keeps its approval pending, and its run goes on after enable', async () => {
    const tools = await managerOf([await clerk()]);
    const agent = new Agent({ tools, model: replying([['clerk', TASK]]) });
    const { session } = await agent.run('Pay.');
    await tools.disable('clerk');
    await decideAll(tools);
    expect((await agent.resume({ session })).status).toBe('paused');
    await tools.enable('clerk');
    await decideAll(tools);
    expect((await agent.resume({ session })).status).toBe('completed');
  });
});
