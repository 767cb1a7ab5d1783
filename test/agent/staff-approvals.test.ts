import {
  MemoryStore,
  Agent,
  type Store,
  type ToolManager,
  type ToolManagerOptions,
} from 'decotool';
import { codeMode } from 'decotool/code';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { ANN, ASKER, BOB, FINANCE, idOf, OUTSIDERS, SCOPE } from '../effects/staff.js';
import { faultyStore } from '../faults/faulty-store.js';
import { calling, clerk, job, replying } from '../jobs/kit.js';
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

/** The run has paused, and a new message has left its request behind. */
async function asked(script: Parameters<typeof setUp>[0], options: ToolManagerOptions = {}) {
  const store = new MemoryStore();
  const made = await setUp([calls('pay'), 'Asked.', ...script], {
    tools: [pay],
    store,
    ...options,
  });
  await made.agent.run('Pay.', SCOPE);
  return { ...made, store, first: await made.agent.run('Hi.', SCOPE) };
}

const paid = vi.fn(() => 'Paid.');
afterEach(() => void paid.mockClear());
const child = tool('pay', paid, STAFF);
const GO = calls(['go', { task: 'Pay.' }]);

const KINDS: Record<string, (store: Store) => Promise<object[]>> = {
  'a plain call': async () => [tool('go', paid, STAFF)],
  'a durable tool': async () => [job('go', (_, { step }) => step('pay', paid), STAFF)],
  "a job's child": async () => [child, calling('go', 'pay')],
  "a sub-agent's call": async (store) => [
    await clerk({ name: 'go' }, await managerOf([child], { store })),
  ],
};

/** Whether each outcome that the model has been given came late. */
async function outcomes(agent: Agent): Promise<boolean[]> {
  return (await agent.history(SCOPE))
    .filter((one) => one.role === 'tool' && one.name === 'go' && one.success)
    .map(({ late }) => !!late);
}

describe.each(Object.keys(KINDS))('where %s waits for staff', (kind) => {
  async function open(script: Parameters<typeof setUp>[0], store: Store) {
    return setUp(script, { tools: await KINDS[kind]!(store), store });
  }

  async function begin(script: Parameters<typeof setUp>[0], store = new MemoryStore()) {
    const made = await open([GO, ...script], store);
    return { ...made, store, first: await made.agent.run('Pay.', SCOPE) };
  }

  it('the run stays paused until the last vote, and a worker goes on with the result', async () => {
    const { agent, tools, first } = await begin(['It is paid.']);
    expect(first).toMatchObject({
      status: 'paused',
      approvals: [{ approvers: FINANCE, votes: [] }],
    });
    expect(first.pendingJobs).toBeUndefined();
    await tools.decide(first.approvals[0]!.id, { approve: true, as: ANN });
    expect(await agent.resume(SCOPE)).toMatchObject({
      status: 'paused',
      approvals: [{ votes: ['ann'] }],
    });
    await approve(tools);
    expect((await work(tools, { agent })).map(({ text }) => text)).toEqual(['It is paid.']);
    expect(await outcomes(agent)).toEqual([false]);
  });

  it('a paused run follows an edit', async () => {
    const { agent, tools, first } = await begin(['Paid.']);
    const args = { task: 'Pay less.' };
    await tools.decide(first.approvals[0]!.id, { approve: true, as: ANN, args });
    expect(await agent.resume(SCOPE)).toMatchObject({ status: 'paused', approvals: [{ args }] });
    await approve(tools);
    expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok']);
  });

  it('a new message leaves the request to staff, and a worker brings the result once', async () => {
    const { agent, tools, first, lastMessages } = await begin(['Hello.', 'It is paid.', 'Bye.']);
    const { id } = first.approvals[0]!;
    expect(await agent.run('Hi.', SCOPE)).toMatchObject({
      status: 'completed',
      approvals: [],
      results: [],
      pendingJobs: [{ tool: 'go', approvalIds: [id] }],
    });
    expect(lastMessages().at(-2)!.content).toContain("The user can't approve it");
    expect((await agent.history(SCOPE)).filter((one) => one.approvalIds)).toEqual([]);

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

  it('a decision just before a new message comes with it, as a late result', async () => {
    const { agent, tools } = await begin(['Paid.']);
    await approve(tools, { task: 'Pay less.' });
    expect(codesOf(await agent.run('Well?', SCOPE))).toEqual(['ok']);
    expect(await outcomes(agent)).toEqual([true]);
  });

  it.for([undefined, { task: 'Pay less.' }])(
    'a repeat pauses on the same request, and the result comes once (edit: %j)',
    async (args) => {
      for (const writesAgain of [false, true]) {
        const { agent, tools, first } = await begin([GO, 'Soon.', 'Paid.', 'Bye.']);
        await tools.decide(first.approvals[0]!.id, { approve: true, as: ANN, args });
        expect((await agent.run('Well?', SCOPE)).status).toBe('paused');
        if (writesAgain) expect((await agent.run('Hi.', SCOPE)).pendingJobs).toHaveLength(1);
        expect(await tools.pendingApprovals()).toMatchObject([{ votes: ['ann'] }]);
        await approve(tools);
        expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
        expect((await agent.run('Thanks.', SCOPE)).pendingJobs).toBeUndefined();
        expect(await outcomes(agent)).toEqual([writesAgain]);
      }
    },
  );

  it.for(['stop', 'append'])('after %s, the result still comes late', async (how) => {
    const { agent, tools } = await begin(['Paid.']);
    if (how === 'stop') await agent.stop(SCOPE);
    else await agent.append(SCOPE, [{ role: 'assistant', content: 'One moment.' }]);
    await approve(tools);
    await agent.resume(SCOPE);
    expect(await outcomes(agent)).toEqual([true]);
  });

  it('an escalation leaves the request to staff', async () => {
    const store = new MemoryStore();
    const { agent, tools } = await setUp([calls(['go', { task: 'Pay.' }], 'human'), 'Paid.'], {
      tools: [...(await KINDS[kind]!(store)), tool('human', () => 'Wait.', { ends: 'escalated' })],
      store,
    });
    expect((await agent.run('Pay.', SCOPE)).status).toBe('escalated');
    await approve(tools);
    await work(tools, { agent });
    expect(await outcomes(agent)).toEqual([true]);
  });

  it('a cancellation or a crash at any point withdraws no request that staff have', async () => {
    for (const how of ['cancellation', 'crash'])
      for (let at = 0, isHit = true; isHit; at++) {
        const store = new MemoryStore();
        const faulty = faultyStore(
          store,
          how === 'crash' ? { at, kind: 'dies after it' } : undefined,
        );
        const controller = new AbortController();
        if (how === 'cancellation')
          faulty.onOperation = () => faulty.operations.length > at && controller.abort();
        const doomed = await open([GO], faulty.store);
        const running = doomed.agent.run('Pay.', { ...SCOPE, signal: controller.signal });
        await Promise.race([running.catch(() => {}), faulty.died]);
        isHit = faulty.operations.length > at;
        const { agent, tools } = await open(['Hello.', 'Paid.'], store);
        const { length } = await tools.listApprovals({ approver: ANN });
        if (length === 0) continue;
        await agent.run('Hi.', SCOPE);
        expect(await tools.pendingApprovals(), `${how} at ${at}`).toHaveLength(1);
        await approve(tools);
        await work(tools, { agent });
        await agent.resume(SCOPE);
        expect(await outcomes(agent), `${how} at ${at}`).toEqual([true]);
      }
  });

  it('a decision or a crash at any point of a new message pays once, and is told once', async () => {
    const said = Array<string>(4).fill('Well.');
    for (const how of ['decision', 'dies after it'] as const)
      for (let at = 0, isHit = true; isHit; at++) {
        paid.mockClear();
        const { agent, tools, store } = await begin(said);
        const faulty = faultyStore(store, how === 'decision' ? undefined : { at, kind: how });
        let deciding: Promise<unknown> | undefined;
        const decide = () => (deciding ??= approve(tools).then(() => work(tools, { agent })));
        if (how === 'decision')
          faulty.onOperation = () => faulty.operations.length > at && decide();
        const other = await open(said, faulty.store);
        await Promise.race([other.agent.run('Hi.', SCOPE), faulty.died]);
        isHit = faulty.operations.length > at;
        await decide();
        await work(tools, { agent });
        expect([await outcomes(agent), paid.mock.calls], `${how} at ${at}`).toMatchObject([
          { length: 1 },
          { length: 1 },
        ]);
        expect(await agent.pendingJobs(SCOPE)).toEqual([]);
      }
  });

  it('the answer cannot be regenerated, and stays paused', async () => {
    const { agent } = await open([GO], new MemoryStore());
    await agent.run('Pay.', { ...SCOPE, messageId: 'm' });
    await expect(agent.run('Pay.', { ...SCOPE, messageId: 'm', regenerate: true })).rejects.toThrow(
      "can't be regenerated",
    );
    expect((await agent.resume(SCOPE)).status).toBe('paused');
  });

  it('deleting the session withdraws the request', async () => {
    const { tools } = await begin([]);
    await tools.deleteSession(SCOPE);
    expect(await tools.pendingApprovals()).toEqual([]);
  });
});

it.for(['run_script', 'boss'])('a new message cancels nothing deep inside %s', async (name) => {
  const inner = await managerOf([await clerk({}, await managerOf([child]))]);
  const boss = new Agent({ tools: inner, model: replying([['clerk', { task: 'Pay.' }]]) });
  const args = name === 'boss' ? { task: 'Pay.' } : { code: 'await tools.pay()' };
  const { agent, tools } = await setUp([calls([name, args]), 'Hello.', 'Paid.'], {
    tools: [codeMode(), child, boss.asTool({ name: 'boss', description: 'Delegates.' })],
  });
  expect((await agent.run('Pay.', SCOPE)).status).toBe('paused');
  expect((await agent.run('Hi.', SCOPE)).pendingJobs).toMatchObject([{ tool: name }]);
  await approve(tools);
  expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok']);
  expect(paid).toHaveBeenCalledOnce();
  await tools.close();
});

it.for(['go', 'order'])(
  'a request of %s from before its tool had approvers is left to them too',
  async (name) => {
    const { agent, tools } = await setUp([calls(name), 'Hello.', 'Paid.'], {
      tools: [tool('go', paid, { approval: true }), calling('order', 'go')],
    });
    await agent.run('Pay.', SCOPE);
    tools.updateTools([tool('go', paid, STAFF)]);
    expect(await agent.run('Hi.', SCOPE)).toMatchObject({ approvals: [], results: [] });
    await approve(tools);
    expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok']]);
  },
);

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
  const { agent, tools, store } = await asked([calls('pay', 'pay'), 'Paid.']);
  expect((await agent.run('Again.', SCOPE)).pendingJobs).toHaveLength(1);
  await approve(tools);
  expect((await work(tools, { agent })).map(codesOf)).toEqual([['ok', 'ALREADY_DONE']]);
  expect(await agent.pendingJobs(SCOPE)).toEqual([]);
  expect(await entries(store)).toEqual([]);
});

describe('a later write on the same lock', () => {
  const lock = () => 'account';
  const close = vi.fn(() => 'Closed.');
  afterEach(() => void close.mockClear());
  const open = (script: Parameters<typeof setUp>[0], store: Store) =>
    setUp(script, {
      tools: [tool('pay', paid, { ...STAFF, lock }), tool('close', close, { lock })],
      store,
    });

  it('waits its turn', async () => {
    const { agent, tools } = await open([calls('pay', 'close'), 'Done.'], new MemoryStore());
    await agent.run('Pay, and close my account.', SCOPE);
    expect(close).not.toHaveBeenCalled();
    await approve(tools);
    expect(codesOf(await agent.resume(SCOPE))).toEqual(['ok', 'ok']);
  });

  it('never runs after a new message, wherever that crashes, and the model is told so', async () => {
    for (let at = 0, isHit = true; isHit; at++) {
      const store = new MemoryStore();
      const { agent, lastMessages } = await open([calls('pay', 'close'), 'A.', 'B.'], store);
      await agent.run('Pay, and close my account.', SCOPE);
      const faulty = faultyStore(store, { at, kind: 'dies after it' });
      const doomed = await open(['Hello.'], faulty.store);
      await Promise.race([doomed.agent.run('Hi.', SCOPE), faulty.died]);
      isHit = faulty.dead;
      await agent.resume(SCOPE);
      await agent.run('Hi.', SCOPE);
      expect(close).not.toHaveBeenCalled();
      expect(JSON.stringify(lastMessages())).toContain("This call didn't run");
    }
  });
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
    approvals: [{ tool: 'pay' }, { tool: 'mail' }],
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
  expect([status, approvals]).toMatchObject(['paused', [{ tool: 'pay' }]]);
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
