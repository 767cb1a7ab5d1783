import { Agent, MemoryStore, type Principal, type ToolManagerOptions } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { clerk, job, replying } from '../jobs/kit.js';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';
import { HOUR, later, mortal, work } from '../worker/kit.js';
import { ASKER, idOf, SCOPE } from './staff.js';

afterEach(() => void vi.useRealTimers());

async function setUp(more: object[] = [], options: ToolManagerOptions = {}) {
  const done: string[] = [];
  const doing = (name: string, policy = {}) =>
    tool(name, (_, { principal }) => (done.push(name), principal.roles), {
      roles: ['buyer'],
      ...policy,
    });
  const order = job('order', async (_, { call, sleep }) => {
    await call('hold', 'hold', {}, { undo: () => call('release', 'release', {}) });
    await sleep('wait', HOUR);
    return call('ship', 'ship', {});
  });
  const lookUp = vi.fn((user: Principal): Principal | undefined => user);
  const plain = ['hold', 'release', 'ship'].map((name) => doing(name));
  const tools = await managerOf([doing('pay', { approval: true }), order, ...plain, ...more], {
    refreshPrincipal: lookUp,
    ...options,
  });
  const ask = async (name = 'pay', args = {}) => idOf(await tools.call(name, args, SCOPE));
  return { tools, done, lookUp, ask };
}

const PROMOTED = { ...ASKER, roles: ['buyer', 'lead'] };

test('an approved call runs as its user is now, for middleware too', async () => {
  const seen: unknown[] = [];
  const { tools, lookUp, ask } = await setUp([], {
    middleware: [(call, next) => (seen.push(call.principal?.roles), next())],
  });
  const id = await ask();
  expect(lookUp).not.toHaveBeenCalled();
  lookUp.mockReturnValue(PROMOTED);
  expect(dataOf(await tools.decide(id, { approve: true }))).toEqual(PROMOTED.roles);
  expect(seen).toEqual([ASKER.roles, PROMOTED.roles]);
});

test.for([
  ['is gone', undefined],
  ['has lost the role', { ...ASKER, roles: [] }],
] as const)("the approved call of a user who %s doesn't run", async ([, now]) => {
  const { tools, done, lookUp, ask } = await setUp();
  const id = await ask();
  lookUp.mockReturnValue(now);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('FORBIDDEN');
  expect([done, await tools.pendingApprovals()]).toEqual([[], []]);
});

test.for([
  ['fails', () => Promise.reject(new Error('The directory is down.'))],
  ['returns someone else', () => ({ id: 'ada' })],
] as const)('a look-up that %s uses nothing up', async ([, answer]) => {
  const { tools, done, lookUp, ask } = await setUp();
  const id = await ask();
  lookUp.mockImplementationOnce(answer as never);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('SERVICE_UNAVAILABLE');
  expect([done, tools.errors.length]).toEqual([[], 1]);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('ok');
});

test("a call that a crash cut short isn't run again for a user who is gone, and stays unknown", async () => {
  const store = new MemoryStore();
  const { store: doomed, die, died } = mortal(store);
  const policy = { approval: true, effect: 'idempotent' };
  const first = await setUp([tool('sync', die, policy)], { store: doomed });
  const id = await first.ask('sync');
  void first.tools.decide(id, { approve: true });
  await died;
  const again = vi.fn();
  const { tools, lookUp } = await setUp([tool('sync', again, policy)], { store });
  lookUp.mockReturnValue(undefined);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('OUTCOME_UNKNOWN');
  expect(again).not.toHaveBeenCalled();
});

test.for(['resumeJob', 'a worker', 'an equal call', 'a relayed call'])(
  'through %s, the job of a user who is gone is undone',
  async (way) => {
    const { tools, done, lookUp } = await setUp();
    await tools.call('order', {}, SCOPE);
    const [{ id }] = (await tools.listJobs()) as [any];
    lookUp.mockReturnValue(undefined);
    later(HOUR);
    if (way === 'resumeJob') await tools.resumeJob(id);
    else if (way === 'a worker') await work(tools);
    else
      await (way === 'an equal call'
        ? tools.call('order', {}, SCOPE)
        : tools.relayCall('order', {}, SCOPE));
    expect([done, codeOf((await tools.findJob(id))!.result)]).toEqual([
      ['hold', 'release'],
      'FORBIDDEN',
    ]);
  },
);

test("a job waits out a failed look-up, and its children then have today's roles", async () => {
  const { tools, done, lookUp } = await setUp();
  await tools.call('order', {}, SCOPE);
  const [{ id }] = (await tools.listJobs()) as [any];
  later(HOUR);
  lookUp.mockImplementationOnce(() => Promise.reject(new Error('Down.')) as never);
  await tools.resumeJob(id);
  expect(done).toEqual(['hold']);
  lookUp.mockReturnValue(PROMOTED);
  expect(dataOf(await tools.resumeJob(id))).toEqual(PROMOTED.roles);
});

test("a user who is gone can't answer", async () => {
  const question = { question: 'When?', schema: { type: 'object' } };
  const { tools, lookUp } = await setUp([job('book', (_, { ask }) => ask('slot', question))]);
  await tools.call('book', {}, SCOPE);
  const [{ id }] = (await tools.pendingQuestions()) as [any];
  lookUp.mockReturnValue(undefined);
  expect(codeOf(await tools.answer(id, {}, SCOPE))).toBe('FORBIDDEN');
});

test("a sub-agent's call is looked up by the manager above it", async () => {
  const { tools, lookUp, ask } = await setUp([await clerk()]);
  const id = await ask('clerk', { task: 'Pay.' });
  lookUp.mockReturnValue(undefined);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('FORBIDDEN');
});

test('the run of a user who is gone is resumed by nobody', async () => {
  const { tools, done, lookUp } = await setUp();
  const agent = new Agent({ tools, model: replying([['pay']], [['ship']]) });
  const { approvals } = await agent.run('Pay.', SCOPE);
  await tools.decide(approvals[0]!.id, { approve: true });
  lookUp.mockReturnValue(undefined);
  expect(await work(tools, { agent })).toEqual([]);
  await expect(agent.resume(SCOPE)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  expect([done, tools.errors]).toEqual([['pay'], []]);
});

test('a worker resumes a run with the roles that its user has now', async () => {
  const { tools, lookUp } = await setUp();
  const agent = new Agent({ tools, model: replying([['pay']], [['ship']]) });
  const { approvals } = await agent.run('Pay.', SCOPE);
  await tools.decide(approvals[0]!.id, { approve: true });
  lookUp.mockReturnValue({ ...ASKER, roles: [] });
  const [run] = await work(tools, { agent });
  expect(run.results.map(codeOf)).toEqual(['ok', 'FORBIDDEN']);
});
