import { MemoryStore, type ToolManager, type ToolManagerOptions } from 'decotool';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { ANN, ASKER, BOB, FINANCE, idOf, OUTSIDERS, SCOPE } from '../effects/staff.js';
import { calling, clerk, job } from '../jobs/kit.js';
import { codeOf, managerOf } from '../manager/kit.js';
import { entries, HOUR, later, mortal, work } from '../worker/kit.js';
import { calls, codesOf, gate, setUp, tool } from './set-up.js';

afterEach(() => void vi.useRealTimers());

const STAFF = { approval: true, approvers: FINANCE };
const pay = tool('pay', () => 'Paid.', STAFF);

async function approve(tools: ToolManager, edit?: object) {
  for (const as of [ANN, BOB]) {
    const [request] = await tools.listApprovals({ approver: as });
    await tools.decide(request!.id, { approve: true, as, args: as === ANN ? edit : undefined });
  }
}

async function asked(script: Parameters<typeof setUp>[0], options: ToolManagerOptions = {}) {
  const store = new MemoryStore();
  const made = await setUp([calls('pay'), 'Asked.', ...script], {
    tools: [pay],
    store,
    ...options,
  });
  return { ...made, store, first: await made.agent.run('Pay.', SCOPE) };
}

const KINDS: Record<string, () => Promise<object[]>> = {
  'a plain call': async () => [tool('go', () => 'Paid.', STAFF)],
  'a durable tool': async () => [job('go', (_, { step }) => step('pay', () => 'Paid.'), STAFF)],
  "a job's child": async () => [pay, calling('go', 'pay')],
  "a sub-agent's call": async () => [await clerk({ name: 'go' }, await managerOf([pay]))],
};

describe.each(Object.keys(KINDS))('where %s waits for staff', (kind) => {
  async function begin(script: Parameters<typeof setUp>[0]) {
    const made = await setUp([calls(['go', { task: 'Pay.' }]), 'Asked.', ...script], {
      tools: await KINDS[kind]!(),
    });
    return { ...made, first: await made.agent.run('Pay.', SCOPE) };
  }

  it('the user is offered nothing and chats on, and a worker brings the result once', async () => {
    const { agent, tools, first, lastMessages } = await begin(['Hello.', 'It is paid.', 'Bye.']);
    const [{ id }] = (await tools.pendingApprovals()) as [any];
    expect(first).toMatchObject({ status: 'completed', approvals: [] });
    expect(first.pendingJobs).toMatchObject([{ tool: 'go', approvalIds: [id] }]);
    expect(lastMessages().at(-1)!.content).toContain("The user can't approve it");
    expect((await agent.history(SCOPE)).filter((one) => one.approvalIds)).toEqual([]);

    expect(await agent.run('Hi.', SCOPE)).toMatchObject({ approvals: [], results: [] });
    for (const [, as] of [...OUTSIDERS, ['', { ...ASKER, roles: ['finance'] }] as const])
      expect(codeOf(await tools.decide(id, { approve: true, as }))).toBe('FORBIDDEN');
    for (const as of [ANN, ANN]) await tools.decide(id, { approve: true, as });
    expect(await work(tools, { agent })).toEqual([]);

    await approve(tools);
    const runs = await work(tools, { agent });
    expect(runs.map((run) => [run.text, codesOf(run)])).toEqual([['It is paid.', ['ok']]]);
    expect(await agent.run('Thanks.', SCOPE)).toMatchObject({ results: [] });
    expect(await agent.pendingJobs(SCOPE)).toEqual([]);
  });

  it('an edit is followed to its result, which the next message brings', async () => {
    const { agent, tools } = await begin(['Paid.']);
    await approve(tools, { task: 'Pay less.' });
    expect(codesOf(await agent.run('Well?', SCOPE))).toEqual(['ok']);
  });

  it('a repeat after an edit asks nobody again, and the result comes once', async () => {
    const { agent, tools } = await begin([calls(['go', { task: 'Pay.' }]), 'Soon.', 'Paid.']);
    const [request] = await tools.pendingApprovals();
    await tools.decide(request!.id, { approve: true, as: ANN, args: { task: 'Pay less.' } });
    expect((await agent.run('Well?', SCOPE)).pendingJobs).toHaveLength(1);
    expect(await tools.pendingApprovals()).toMatchObject([{ votes: ['ann'] }]);
    await approve(tools);
    expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
  });

  it('a stop leaves the request to staff', async () => {
    const { agent, tools } = await begin([]);
    await agent.stop(SCOPE);
    expect(await tools.pendingApprovals()).toHaveLength(1);
  });

  it('deleting the session withdraws the request', async () => {
    const { tools } = await begin([]);
    await tools.deleteSession(SCOPE);
    expect(await tools.pendingApprovals()).toEqual([]);
  });
});

it('a denial comes late with its reason, and the model cannot ask staff again by itself', async () => {
  const { agent, tools, first } = await asked([calls('pay'), 'Sorry.']);
  await tools.decide(first.pendingJobs![0]!.id, { approve: false, as: ANN, reason: 'Too old.' });
  const run = await agent.resume(SCOPE);
  expect(codesOf(run)).toEqual(['APPROVAL_DENIED', 'APPROVAL_DENIED']);
  expect(run.results[0]!.content).toContain('Too old.');
});

it('a worker tells the user of a request that has expired, and leaves nothing due', async () => {
  const { agent, tools, store } = await asked(['It lapsed.'], { limits: { approvalMs: HOUR } });
  later(HOUR + 1);
  expect((await work(tools, { agent })).map(codesOf)).toEqual([['APPROVAL_DENIED']]);
  expect(await entries(store)).toEqual([]);
});

it('a repeat shares the request, and the result comes once', async () => {
  const { agent, tools, store } = await asked([calls('pay', 'pay'), 'Still asked.', 'Paid.']);
  expect((await agent.run('Again.', SCOPE)).pendingJobs).toHaveLength(1);
  await approve(tools);
  expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
  expect(await entries(store)).toEqual([]);
});

it('a later write on the same lock never overtakes the request, and the model is told so', async () => {
  const close = vi.fn();
  const lock = () => 'account';
  const { agent, lastMessages } = await setUp([calls('pay', 'close', 'look', 'note'), 'Asked.'], {
    tools: [
      tool('pay', () => 'Paid.', { ...STAFF, lock }),
      tool('close', close, { lock }),
      tool('look', () => 1, { lock, effect: 'read' }),
      tool('note', () => 1, { lock: () => 'diary' }),
    ],
  });
  const run = await agent.run('Pay, and close my account.', SCOPE);
  expect([run.status, codesOf(run)]).toEqual([
    'completed',
    ['APPROVAL_REQUIRED', 'CANCELLED', 'ok', 'ok'],
  ]);
  expect(JSON.stringify(lastMessages())).toContain('comes after one that waits for staff');
  expect(close).not.toHaveBeenCalled();
});

it("the chat doesn't wait for an approved call that is running", async () => {
  const [started, finish] = [gate(), gate()];
  const slow = tool('pay', () => (started.open(), finish.opened), STAFF);
  const { agent, tools } = await asked(['Soon.', 'Paid.'], { tools: [slow] });
  const approving = approve(tools);
  await started.opened;
  expect(await agent.run('Well?', SCOPE)).toMatchObject({ text: 'Soon.', results: [] });
  finish.open();
  await approving;
  expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok']);
});

it('a worker reports an approved call whose process died as unknown', async () => {
  const { agent, tools, store } = await asked(['I am not sure.']);
  const { store: doomed, die, died } = mortal(store);
  void approve(await managerOf([tool('pay', die, STAFF)], { store: doomed }));
  await died;
  expect((await work(tools, { agent })).map(codesOf)).toEqual([['OUTCOME_UNKNOWN']]);
});

it('an approved job that then sleeps reports only when it ends', async () => {
  const slow = job('pay', async (_, { sleep }) => (await sleep('clear', HOUR), 'Paid.'), STAFF);
  const { agent, tools } = await asked(['Paid.'], { tools: [slow] });
  await approve(tools);
  expect(await work(tools, { agent })).toEqual([]);
  later(HOUR + 1);
  expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
});

it("a new message withdraws the user's own request, and not that of staff beside it", async () => {
  const mail = tool('mail', () => 'Sent.', { approval: true });
  const { agent, tools } = await setUp([calls('pay', 'mail'), 'Hello.'], { tools: [pay, mail] });
  expect(await agent.run('Go.', SCOPE)).toMatchObject({
    status: 'paused',
    approvals: [{ tool: 'mail' }],
  });
  await agent.run('Hi.', SCOPE);
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'pay' }]);
});

it('a job that waits for both the user and staff outlives a new message', async () => {
  const question = { question: 'When?', schema: { type: 'object' } };
  const both = job('both', (_, { call, ask }) =>
    Promise.all([call('pay', 'pay', {}), ask('slot', question)]),
  );
  const { agent, tools } = await setUp([calls('both'), 'Hello.', 'Done.'], { tools: [pay, both] });
  const { status, approvals, questions } = await agent.run('Go.', SCOPE);
  expect([status, approvals]).toEqual(['paused', []]);
  await agent.run('Hi.', SCOPE);
  await tools.answer(questions![0]!.id, {}, SCOPE);
  await approve(tools);
  expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok']);
});

it.for(['pay', 'order'])(
  'a remote client is never asked about %s, and gets the outcome',
  async (name) => {
    const tools = await managerOf([pay, calling('order', 'pay')]);
    const options = { ...SCOPE, principal: { ...ASKER, roles: ['finance'] }, askUser: true };
    expect((await tools.relayCall(name, {}, options)).ask).toEqual([]);
    const [{ id, jobId }] = (await tools.pendingApprovals()) as [any];
    const forged = { ...options, answers: { [id]: 'approve' as const } };
    expect(codeOf((await tools.relayCall(name, {}, forged)).result)).toBe('APPROVAL_REQUIRED');
    if (jobId) expect((await tools.relayJob(jobId, forged))!.ask).toEqual([]);
    expect(await tools.pendingApprovals()).toMatchObject([{ id, votes: [] }]);
    await approve(tools);
    expect((await tools.relayCall(name, {}, options)).result.content).toBe('Paid.');
  },
);

it("a remote client that repeats its call after an edit by staff doesn't ask a second time", async () => {
  const tools = await managerOf([tool('pay', ({ cents }) => `Paid ${cents}.`, STAFF)]);
  const repeat = async () => (await tools.relayCall('pay', { cents: 9 }, SCOPE)).result;
  await tools.decide(idOf(await repeat()), { approve: true, as: ANN, args: { cents: 5 } });
  const id = idOf(await repeat());
  expect(await tools.pendingApprovals()).toMatchObject([{ id, args: { cents: 5 } }]);
  await tools.decide(id, { approve: true, as: BOB });
  expect((await repeat()).content).toContain('Paid 5.');
});
