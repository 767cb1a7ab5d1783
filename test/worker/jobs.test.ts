import { createWorker, MemoryStore, type Store } from 'decotool';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { calling, clerk, decideAll, dropped, job, once, pay, TASK } from '../jobs/kit.js';
import { codeOf, gate, managerOf, tool } from '../manager/kit.js';
import { entries, HOUR, later, mortal, statuses, work, wrapped } from './kit.js';

afterEach(() => void vi.useRealTimers());

const order = calling('order', 'pay');

async function waiting(store: Store = new MemoryStore(), options = {}) {
  const tools = await managerOf([order, pay], { store, ...options });
  await tools.call('order', { cart: 'A' });
  return { tools, store };
}

describe('a job goes on', () => {
  test.each([true, false])('once its child is decided (%s), and not before', async (approve) => {
    const passes: string[] = [];
    const count = (call: any, next: any) => (passes.push(call.name), next());
    const { tools, store } = await waiting(undefined, { middleware: [count] });
    await work(tools);
    expect(passes).toEqual(['order', 'pay']);
    await decideAll(tools, { approve });
    await work(tools);
    expect(codeOf((await tools.listJobs())[0]!.result)).toBe(approve ? 'ok' : 'APPROVAL_DENIED');
    expect(await entries(store)).toEqual([]);
  });

  test('after its process has died, with the locals that `options` gives', async () => {
    const store = new MemoryStore();
    const first = mortal(store);
    const hold = vi.fn();
    const shop = (ship: (locals: object) => unknown) =>
      job('order', async (_args, { step, locals }) => {
        await step('hold', hold);
        return step('ship', () => ship(locals), { effect: 'idempotent' });
      });
    const scope = { session: 's', principal: { id: 'ada' } };
    void (await managerOf([shop(first.die)], { store: first.store })).call('order', {}, scope);
    await first.died;
    const tools = await managerOf([shop((locals) => locals)], { store });
    await work(tools, { options: (given) => ({ locals: { given } }) });
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: { given: scope } });
    expect(hold).toHaveBeenCalledOnce();
  });

  test('after the process that ran its approved child has died', async () => {
    const store = new MemoryStore();
    const first = mortal(store);
    const payWith = (run: () => unknown) =>
      tool('pay', run, { approval: true, effect: 'idempotent' });
    const dying = await managerOf([order, payWith(first.die)], { store: first.store });
    await dying.call('order');
    void decideAll(dying);
    await first.died;
    const tools = await managerOf([order, payWith(() => 'Paid.')], { store });
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Paid.' });
  });

  test('once a person has settled its step', async () => {
    const tools = await managerOf([job('order', (_args, { step }) => step('book', dropped))]);
    await tools.call('order');
    await work(tools);
    const [lost] = await tools.unknownOutcomes();
    await tools.resolveOutcome(lost!.id, { happened: true, result: 'Booked.' });
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Booked.' });
  });

  test('once a person has settled its step while another process was looking at it', async () => {
    const store = new MemoryStore();
    const order = job('order', (_args, { step }) => step('book', dropped));
    const tools = await managerOf([order], { store });
    await tools.call('order');
    const tryLock = vi.spyOn(store, 'tryLock');
    const [lost] = await tools.unknownOutcomes();
    const [jobLock] = tryLock.mock.calls[0]!;
    const looking = await store.tryLock(jobLock, () => {});
    setTimeout(() => void looking!.release(), 200);
    await tools.resolveOutcome(lost!.id, { happened: true, result: 'Booked.' });
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Booked.' });
  });

  test("once the worker has reconciled its child's key", async () => {
    const reconcile = () => ({ happened: true, result: 'Found.' });
    const tools = await managerOf([order, tool('pay', dropped, { once, reconcile })]);
    expect(codeOf(await tools.call('order', { cart: 'A' }))).toBe('OUTCOME_UNKNOWN');
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Found.' });
  });

  test('when middleware has refused the pass that would cancel it', async () => {
    let isRefusing = false;
    const refuse = (_call: any, next: any) => (isRefusing ? dropped() : next());
    const { tools } = await waiting(undefined, { middleware: [refuse] });
    isRefusing = true;
    await tools.cancelJob((await tools.listJobs())[0]!.id);
    isRefusing = false;
    await work(tools);
    expect(codeOf((await tools.listJobs())[0]!.result)).toBe('CANCELLED');
  });

  test('when its sub-agent, on another store, has had its decision', async () => {
    const inner = await managerOf([pay]);
    const tools = await managerOf([calling('order', 'clerk'), await clerk({}, inner)]);
    await tools.call('order', TASK);
    await decideAll(tools);
    // A process that has only the sub-agent's store leaves the job's wake-up alone.
    await work(inner);
    await inner.prune({ olderThanMs: HOUR });
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Done.' });
  });

  test('though the decision arrives just as a pass ends', async () => {
    const real = new MemoryStore();
    let beforePause: (() => Promise<unknown>) | undefined;
    const store = wrapped(real, {
      async write(changes, leases) {
        const job: any = changes.find(({ key }) => key === 'job')?.value;
        if (job?.body.phase === 'waiting' && beforePause) await beforePause();
        return real.write(changes, leases);
      },
    });
    const both = job('order', (_args, { call }) =>
      Promise.all([call('a', 'pay', { n: 1 }), call('b', 'pay', { n: 2 })]),
    );
    const tools = await managerOf([both, pay], { store });
    await tools.call('order');
    const [a, b] = await tools.pendingApprovals();
    await tools.decide(a!.id, { approve: true });
    beforePause = vi.fn(() => tools.decide(b!.id, { approve: true }));
    await work(tools);
    expect(beforePause).toHaveBeenCalledOnce();
    expect(await statuses(tools)).toEqual(['finished']);
  });

  test('after its answer, and then after its sleep', async () => {
    const asking = job('order', async (_args, { ask, sleep }) => {
      const { slot } = await ask('slot', { question: 'When?', schema: { type: 'object' } });
      await sleep('rest', HOUR);
      return slot;
    });
    const store = new MemoryStore();
    const tools = await managerOf([asking], { store });
    await tools.call('order');
    await tools.answer((await tools.pendingQuestions())[0]!.id, { slot: 'Noon.' }, {});
    await work(tools);
    later(HOUR - 1000);
    await work(tools);
    expect(await statuses(tools)).toEqual(['waiting']);
    expect(await entries(store)).toHaveLength(1);
    later(1000);
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Noon.' });
    expect(await entries(store)).toEqual([]);
  });

  test("when its child's approval expires, however deep", async () => {
    const tools = await managerOf([calling('outer', 'order'), order, pay]);
    await tools.call('outer');
    vi.setSystemTime((await tools.pendingApprovals())[0]!.expiresAt);
    await work(tools);
    expect(codeOf((await tools.listJobs())[0]!.result)).toBe('APPROVAL_DENIED');
  });

  test('once another job has let go of the key that it waits for', async () => {
    const first = job('first', async (args, { call }) => {
      await call('hold', 'hold', args, { undo: () => {} });
      await call('pay', 'pay', {});
    });
    const hold = tool('hold', () => 'Held.', { once });
    const second = job('second', (args, { call, sleep }) =>
      Promise.race([call('hold', 'hold', args), sleep('deadline', HOUR)]),
    );
    const tools = await managerOf([first, second, hold, pay]);
    await tools.call('first', { cart: 'A' });
    expect(codeOf(await tools.call('second', { cart: 'A' }))).toBe('IN_PROGRESS');
    await decideAll(tools, { approve: false });
    await work(tools);
    later(2000);
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Held.' });
  });

  test('in the background, once its tool has found that the method happened', async () => {
    const reconcile = vi.fn<() => unknown>();
    const tools = await managerOf([tool('wire', dropped, { background: true, once, reconcile })]);
    await tools.call('wire', { cart: 'A' });
    await vi.waitUntil(async () => (await statuses(tools))[0] === 'unknown', { interval: 1 });
    await work(tools);
    expect(reconcile).toHaveBeenCalledOnce();
    reconcile.mockReturnValue({ happened: true, result: 'Found.' });
    later(HOUR);
    await work(tools);
    expect((await tools.listJobs())[0]!.result).toMatchObject({ data: 'Found.' });
  });

  test('on a store that ignores the bounds of a list', async () => {
    const real = new MemoryStore();
    const list: Store['list'] = ({ kind, group, key }) => real.list({ kind, group, key });
    const { tools } = await waiting(wrapped(real, { list }));
    await decideAll(tools);
    await work(tools);
    expect(await statuses(tools)).toEqual(['finished']);
  });
});

test('a key that did not happen is freed once it has settled', async () => {
  const reconcile = vi.fn(() => ({ happened: false }));
  const store = new MemoryStore();
  const tools = await managerOf([tool('pay', dropped, { once, reconcile })], { store });
  await tools.call('pay', { cart: 'A' });
  await work(tools);
  await work(tools);
  expect(reconcile).toHaveBeenCalledOnce();
  expect(await tools.unknownOutcomes()).toHaveLength(1);
  later(HOUR);
  await work(tools);
  expect(await tools.unknownOutcomes()).toEqual([]);
  expect(await entries(store)).toEqual([]);
});

test('work that is still running is left to its process, and holds nothing up', async () => {
  const [started, end] = [gate(), gate()];
  const slow = vi.fn(() => (started.open(), end.opened));
  const tools = await managerOf([order, tool('pay', slow, { approval: true })]);
  await tools.call('order');
  const deciding = decideAll(tools);
  await started.opened;
  await work(tools);
  end.open();
  await deciding;
  await work(tools);
  expect(await statuses(tools)).toEqual(['finished']);
  expect(slow).toHaveBeenCalledOnce();
});

test("a worker leaves a job whose tool or child it lacks, and does what's behind it", async () => {
  const { tools, store } = await waiting();
  await decideAll(tools);
  for (const own of [[pay], [order]]) {
    const other = await managerOf(
      [...own, calling('other', 'ok'), tool('ok', () => 1, { approval: true })],
      { store },
    );
    await other.call('other', { n: own[0]!.name });
    await decideAll(other);
    await work(other, { concurrency: 1 });
    expect((await statuses(tools))[0]).toBe('finished');
    expect((await statuses(tools)).at(-1)).toBe('waiting');
  }
  await work(tools);
  expect(await statuses(tools)).toEqual(['finished', 'finished', 'finished']);
});

test('a job that fails to go on is tried again, ever later, by any worker', async () => {
  const { tools } = await waiting();
  await decideAll(tools);
  later(0);
  const options = vi.fn(dropped);
  const tries: number[] = [];
  for (let second = 0; second < 8; second++, later(1000)) {
    await work(tools, { options });
    tries.push(options.mock.calls.length);
  }
  expect(tries).toEqual([1, 2, 2, 3, 3, 3, 3, 4]);
  expect(tools.errors).toHaveLength(4);
  later(HOUR);
  await work(tools);
  expect(await statuses(tools)).toEqual(['finished']);
});

test('a job that keeps killing workers becomes unknown, loudly, and can be resumed', async () => {
  const store = new MemoryStore();
  const shop = (run: () => unknown) =>
    job('order', (_args, { step }) => step('ship', run, { effect: 'idempotent' }));
  for (let life = 0; life < 6; life++) {
    const process = mortal(store);
    const dying = await managerOf([shop(process.die)], { store: process.store });
    void (life === 0 ? dying.call('order') : work(dying));
    await process.died;
  }
  const tools = await managerOf([shop(() => 'Shipped.')], { store });
  await work(tools);
  expect(await statuses(tools)).toEqual(['unknown']);
  expect(String(tools.errors)).toMatch(/died 5 times.*is now unknown/);
  expect(await entries(store)).toEqual([]);
  const [lost] = await tools.unknownOutcomes();
  expect((await tools.resumeJob(lost!.jobId!)).content).toBe('Shipped.');
});

test('two workers share the jobs, within their concurrency, and make one pass over each', async () => {
  const store = new MemoryStore();
  const running = [0, 0];
  const passes: number[] = [];
  const shop = (index: number) =>
    job('order', async (args, { call, step }) => {
      await call('pay', 'pay', args);
      passes.push(index);
      await step('ship', async () => {
        expect(++running[index]!).toBeLessThanOrEqual(2);
        await new Promise(setImmediate);
        running[index]!--;
      });
    });
  const managers = await Promise.all([0, 1].map((n) => managerOf([shop(n), pay], { store })));
  for (let n = 0; n < 20; n++) await managers[0]!.call('order', { n });
  await decideAll(managers[0]!);
  await Promise.all(managers.map((tools) => work(tools, { concurrency: 2 })));
  expect(passes).toHaveLength(20);
  expect(new Set(passes).size).toBe(2);
  const jobs = await managers[0]!.listJobs();
  expect(jobs.map(({ result }) => codeOf(result))).toEqual(Array(20).fill('ok'));
});

describe('a started worker', () => {
  test('makes one query a second while idle, and rides out an outage', async () => {
    const { tools, store } = await waiting();
    vi.useFakeTimers();
    const spies = (['list', 'read', 'tryLock', 'write'] as const).map((m) => vi.spyOn(store, m));
    const worker = createWorker({ tools });
    worker.start();
    await vi.advanceTimersByTimeAsync(9500);
    expect(spies.map((spy) => spy.mock.calls.length)).toEqual([10, 0, 0, 0]);

    await decideAll(tools);
    vi.spyOn(store, 'list').mockRejectedValue(new Error('Down.'));
    await vi.advanceTimersByTimeAsync(5000);
    vi.restoreAllMocks();
    await vi.advanceTimersByTimeAsync(9000);
    expect(await statuses(tools)).toEqual(['finished']);
    expect(tools.errors).toHaveLength(1);
    await worker.close();
    expect(vi.getTimerCount()).toBe(0);
  });

  test('seldom reads a heap of work that is not its own, and still starts its own at once', async () => {
    const { tools, store } = await waiting();
    const reconcile = () => undefined;
    const other = await managerOf([tool('wire', dropped, { once, reconcile })], { store });
    for (let cart = 0; cart < 1600; cart++) await other.call('wire', { cart });
    vi.useFakeTimers();
    const list = vi.spyOn(store, 'list');
    const worker = createWorker({ tools });
    worker.start();
    await vi.advanceTimersByTimeAsync(19_500);
    expect(list.mock.calls.length).toBeLessThan(35);
    await decideAll(tools);
    await vi.advanceTimersByTimeAsync(1000);
    expect(await statuses(tools)).toEqual(['finished']);
    await worker.close();
  });

  test('waits at close for the work under way, and then refuses more', async () => {
    const [started, end] = [gate(), gate()];
    const slow = job('order', async (_args, { call, step }) => {
      await call('pay', 'pay', {});
      await step('ship', () => (started.open(), end.opened));
    });
    const tools = await managerOf([slow, pay]);
    await tools.call('order');
    await decideAll(tools);
    const worker = createWorker({ tools });
    worker.start();
    await started.opened;
    setImmediate(end.open);
    await worker.close();
    expect(await statuses(tools)).toEqual(['finished']);
    await expect(worker.runDue()).rejects.toThrow('the worker is closed');
  });
});

describe('the index', () => {
  test('gets nothing from plain calls, and keeps nothing of a call or a job that has ended', async () => {
    const store = new MemoryStore();
    const all = [
      pay,
      tool('plain', () => 1, { once, state: {} }),
      tool('checked', () => 1, { once, reconcile: () => undefined }),
      calling('order', 'checked'),
    ];
    const tools = await managerOf(all, { store });
    const write = vi.spyOn(store, 'write');
    await tools.call('plain', { cart: 'A' });
    await tools.call('pay');
    await decideAll(tools);
    expect(JSON.stringify(write.mock.calls)).not.toContain('due:');
    write.mockClear();
    await tools.call('checked', { cart: 'A' });
    expect(write).toHaveBeenCalledTimes(2);
    await tools.call('order', { cart: 'B' });
    expect(await entries(store)).toEqual([]);
  });

  test.each(['prune', 'deleteSession'])('is emptied by %s where no worker runs', async (how) => {
    const { tools, store } = await waiting();
    await decideAll(tools);
    await tools.prune({ olderThanMs: 0 });
    expect(await entries(store)).not.toEqual([]);
    await tools.resumeJob((await tools.listJobs())[0]!.id);
    await (how === 'prune' ? tools.prune({ olderThanMs: 0 }) : tools.deleteSession({}));
    expect(await store.list({ kind: 'claim' })).toEqual([]);
  });
});

test.each([
  [{ concurrency: 0 }, '`concurrency` must be a whole number'],
  [{ onrun: () => {} }, 'Did you mean `onRun`?'],
  [{ onRun: () => {} }, 'Pass that too'],
  [{ options: { locals: {} } }, '`options` must be a function'],
  [{ agent: {} }, 'Expected an agent'],
  [{ tools: undefined }, 'Expected a ToolManager'],
])('createWorker refuses %j', async (options, message) => {
  const tools = await managerOf([]);
  expect(() => createWorker({ tools, ...(options as object) })).toThrow(message);
});
