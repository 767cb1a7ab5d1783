import { Agent, MemoryStore, type Model, type Store } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { calling, clerk, decideAll, dropped, job, pay, replying, TASK } from '../jobs/kit.js';
import { codeOf, managerOf, tool } from '../manager/kit.js';
import { entries, HOUR, later, mortal, statuses, work } from './kit.js';

afterEach(() => void vi.useRealTimers());

const scope = { session: 's', principal: { id: 'ada', roles: ['buyer'] } };
const other = tool('other', () => 'Ran.');

async function setUp(model: Model, all: object[] = [pay], store: Store = new MemoryStore()) {
  const tools = await managerOf(all, { store });
  const respond = vi.fn(model.respond.bind(model));
  return { tools, store, respond, agent: new Agent({ tools, model: { respond } }) };
}

test('a run goes on after its decision, as it was started, and is reported once', async () => {
  const { tools, agent, store } = await setUp(replying([['pay']], [['other']]), [pay, other]);
  await agent.run('Pay.', { ...scope, only: ['pay'] });
  expect(await work(tools, { agent })).toEqual([]);
  await decideAll(tools);
  await work(tools);
  const onRun = vi.fn();
  await work(tools, { agent: () => agent, onRun });
  await work(tools, { agent, onRun });
  expect(onRun.mock.calls).toMatchObject([[{ status: 'completed' }, scope]]);
  expect(onRun.mock.calls[0]![0].results.map(codeOf)).toEqual(['ok', 'UNKNOWN_TOOL']);
  expect(await entries(store)).toEqual([]);
});

test('a run is reported at a new pause, but not while it waits for the rest of an old one', async () => {
  const model = replying(
    [
      ['pay', { n: 1 }],
      ['pay', { n: 2 }],
    ],
    [['pay', { n: 3 }]],
  );
  const { tools, agent } = await setUp(model);
  const { approvals } = await agent.run('Pay.', scope);
  await tools.decide(approvals[0]!.id, { approve: true });
  expect(await work(tools, { agent })).toEqual([]);
  await decideAll(tools);
  expect(await work(tools, { agent })).toMatchObject([{ approvals: [{ args: { n: 3 } }] }]);
});

test.each(['job', 'sub-agent'])('a run goes on with its %s', async (kind) => {
  const all = kind === 'job' ? [calling('clerk', 'pay'), pay] : [await clerk()];
  const { tools, agent } = await setUp(replying([['clerk', TASK]]), all);
  await agent.run('Pay.', scope);
  await decideAll(tools);
  const runs = await work(tools, { agent });
  expect(runs).toMatchObject([{ status: 'completed', results: [{ success: true }] }]);
});

test('a run goes on when its approval expires', async () => {
  const { tools, agent } = await setUp(replying([['pay']]));
  const { approvals } = await agent.run('Pay.', scope);
  later(HOUR / 2);
  expect(await work(tools, { agent })).toEqual([]);
  vi.setSystemTime(+approvals[0]!.expiresAt + HOUR);
  const [run] = await work(tools, { agent });
  expect(run.results.map(codeOf)).toEqual(['APPROVAL_DENIED']);
});

test('a run goes on after the decision on a request that it shares with a plain call', async () => {
  const { tools, agent } = await setUp(replying([['pay']]));
  await tools.call('pay', {}, scope);
  await agent.run('Pay.', scope);
  await decideAll(tools);
  later(2001);
  expect(await work(tools, { agent })).toMatchObject([{ status: 'completed' }]);
});

test('a run whose process died is finished, with the `output` that `options` gives', async () => {
  const store = new MemoryStore();
  const first = mortal(store);
  const output = { type: 'object', properties: { ok: { type: 'boolean' } } } as const;
  const dying = await setUp({ respond: first.die }, [], first.store);
  void dying.agent.run('Go.', { ...scope, output });
  await first.died;
  const { tools, agent } = await setUp(replying([['final_answer', { ok: true }]]), [], store);
  const runs = await work(tools, { agent, options: () => ({ output }) });
  expect(runs).toMatchObject([{ output: { ok: true } }]);
  expect(await entries(store)).toEqual([]);
});

test('a run that its caller has resumed is not reported', async () => {
  const { tools, agent, respond } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  await agent.resume(scope);
  expect(await work(tools, { agent })).toEqual([]);
  expect(respond).toHaveBeenCalledTimes(2);
});

test('the model is not asked for a run that was cancelled, until its caller resumes it', async () => {
  const controller = new AbortController();
  const { tools, agent, respond, store } = await setUp(replying([['pay']]));
  const onEvent = ({ type }: { type: string }) => type === 'result' && controller.abort();
  await expect(agent.run('Pay.', { ...scope, signal: controller.signal, onEvent })).rejects.toThrow(
    'abort',
  );
  expect(await work(tools, { agent })).toEqual([]);
  expect(respond).toHaveBeenCalledOnce();
  expect(await entries(store)).toEqual([]);
  expect((await agent.resume(scope)).status).toBe('completed');
});

test('the model is not asked again for a run that threw to its caller', async () => {
  const { tools, agent, respond } = await setUp({ respond: dropped });
  await expect(agent.run('Pay.', scope)).rejects.toThrow('dropped');
  await work(tools, { agent });
  expect(respond).toHaveBeenCalledOnce();
});

test('the model is not asked for a run that has been due for a day, but its job ends', async () => {
  const { tools, agent, respond } = await setUp(replying([['order']]), [
    calling('order', 'pay'),
    pay,
  ]);
  await agent.run('Pay.', scope);
  await decideAll(tools);
  later(25 * HOUR);
  expect(await work(tools, { agent })).toEqual([]);
  expect(await statuses(tools)).toEqual(['finished']);
  expect(respond).toHaveBeenCalledOnce();
});

test('a run that fails under the worker is tried ten times, and then left', async () => {
  const { tools, agent, respond } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  respond.mockClear().mockImplementation(dropped);
  for (let hour = 0; hour < 13; hour++, later(HOUR)) await work(tools, { agent });
  expect(respond).toHaveBeenCalledTimes(10);
  expect(String(tools.errors.at(-1))).toContain('Call resume');
});

test("a worker leaves a run that isn't its agent's, or whose tool it lacks", async () => {
  const { tools, agent, store } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  const lacking = await setUp(replying(), [other], store);
  expect(await work(tools, { agent: () => undefined })).toEqual([]);
  expect(await work(lacking.tools, { agent: lacking.agent })).toEqual([]);
  expect(await work(tools, { agent })).toHaveLength(1);
});

test('a message that arrives as the worker sets out is not resumed with the old `only`', async () => {
  const { tools, agent, respond } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  const options = async () => {
    respond.mockClear().mockImplementation(dropped);
    await agent.run('No.', { ...scope, only: [] }).catch(() => {});
    return {};
  };
  await work(tools, { agent, options });
  expect(respond).toHaveBeenCalledOnce();
});

test('a failure in onRun is reported, and the run is not repeated', async () => {
  const { tools, agent, store } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  await work(tools, { agent, onRun: dropped });
  expect(tools.errors).toHaveLength(1);
  expect(await entries(store)).toEqual([]);
});

test.each(['prune', 'deleteSession'])('%s leaves nothing of a paused run', async (how) => {
  const { tools, agent, store } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  await (how === 'prune' ? tools.prune({ olderThanMs: 0 }) : tools.deleteSession(scope));
  for (const kind of ['claim', 'decision', 'conversation'] as const)
    expect(await store.list({ kind })).toEqual([]);
});

test('a run that was stopped is not resumed', async () => {
  const { tools, agent, store, respond } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await agent.stop(scope);
  expect(await work(tools, { agent })).toEqual([]);
  expect(respond).toHaveBeenCalledOnce();
  expect([await entries(store), tools.errors]).toEqual([[], []]);
});

test('a regenerated run goes on with its own `only`', async () => {
  const { tools, agent } = await setUp(replying([['pay']], [['other']]), [pay, other]);
  await agent.run('Pay.', { ...scope, messageId: 'm' });
  await agent.run('Pay.', { ...scope, messageId: 'm', regenerate: true, only: ['pay'] });
  await decideAll(tools);
  const [run] = await work(tools, { agent });
  expect(run.results.map(codeOf)).toEqual(['ok', 'UNKNOWN_TOOL']);
});

test('a turn that a released replica has added is not resumed', async () => {
  const { tools, agent, store, respond } = await setUp(replying([['pay']]));
  await agent.run('Pay.', scope);
  await decideAll(tools);
  const [first] = await store.list({ kind: 'conversation', key: '0' });
  await store.write([{ ...first!, key: '1' }], []);
  later(HOUR);
  await work(tools, { agent });
  expect(respond).toHaveBeenCalledOnce();
  expect(await entries(store)).toEqual([]);
});

test('an agent whose runs the worker could never find is refused', async () => {
  const { agent } = await setUp(replying());
  await expect(work(await managerOf([]), { agent })).rejects.toThrow('Pass `agent.tools`');
});

test.each([
  ['sleeps', {}, false],
  ['sleeps in the background', { background: true }, false],
  ['is at work in the background', { background: true }, true],
])('a run hears from a job that it only joined, and that %s', async (_, options, isAtWork) => {
  let finish!: () => void;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const slow = job(
    'slow',
    async (_args, { step, sleep }) => {
      await (isAtWork ? step('work', () => finished) : sleep('nap', HOUR));
      return 'Ready.';
    },
    options,
  );
  const { tools, agent } = await setUp(replying([['slow']]), [slow]);
  await tools.call('slow', {}, scope);
  await vi.waitFor(async () => expect((await tools.listJobs())[0]!.steps).toHaveLength(1));
  await agent.run('Is it ready?', scope);
  expect(await work(tools, { agent })).toEqual([]);
  finish();
  later(HOUR);
  await tools.resumeJob((await tools.listJobs())[0]!.id);
  expect(await work(tools, { agent })).toMatchObject([{ results: [{ content: 'Ready.' }] }]);
});

test('a late result is left to a worker that has its tool', async () => {
  const nap = job('nap', (_args, { sleep }) => sleep('nap', HOUR));
  const { tools, agent, store } = await setUp(replying([['nap']]), [nap]);
  const stranger = await setUp(replying(), [other], store);
  await agent.run('Rest.', scope);
  later(HOUR);
  await work(tools);
  await work(stranger.tools, { agent: stranger.agent });
  expect(stranger.respond).not.toHaveBeenCalled();
  expect(await work(tools, { agent })).toHaveLength(1);
});
