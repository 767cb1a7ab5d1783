import { Agent, MemoryStore, ToolError, type Middleware } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { chatCall, codeOf, dataOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';
import { jobIdOf, noCourier, ORDER, SCOPE, shop } from './shop.js';

const DONE = ['hold', 'charge', 'book'];
const UNDONE = ['hold', 'charge', 'refund', 'release 0'];
const once = ({ cart }: any) => cart;
const ELSEWHERE = { ...SCOPE, session: 'other' };
const durable = (run: (args: any, context: any) => unknown, options = {}) =>
  tool('job', run, { durable: true, ...options });
const asking = tool('ask', (args) => args.n ?? 'Yes.', { approval: true });

async function approveAll(tools: Awaited<ReturnType<typeof managerOf>>) {
  for (const { id } of await tools.pendingApprovals()) await tools.decide(id, { approve: true });
}

describe('a job', () => {
  test('runs its steps and children, and is listed with them', async () => {
    const { tools, place, effects } = await shop();
    expect([dataOf(await place()), effects]).toEqual(['Booked.', DONE]);
    expect(await tools.listJobs()).toMatchObject([
      {
        tool: 'place',
        args: ORDER,
        ...SCOPE,
        status: 'finished',
        result: { data: 'Booked.' },
        steps: DONE.map((name) => ({ name, status: 'succeeded' })),
      },
    ]);
  });

  test('waits with its child, keeps its key, and is finished by an equal call', async () => {
    const { tools, place, approve, effects } = await shop({
      order: { once },
      charge: { approval: true },
    });
    const paused = await place();
    const [approval] = await tools.pendingApprovals(SCOPE);
    expect(dataOf(paused)).toMatchObject({
      code: 'APPROVAL_REQUIRED',
      approvalIds: [approval!.id],
      jobId: approval!.jobId,
    });
    expect(dataOf(await place(ELSEWHERE))).toEqual({
      code: 'IN_PROGRESS',
      message: expect.any(String),
      suggestion: expect.any(String),
    });
    await tools.prune({ olderThanMs: 0 });
    expect(jobIdOf(await place())).toBe(jobIdOf(paused));
    await approve();
    expect([dataOf(await place()), effects]).toEqual(['Booked.', DONE]);
    expect([dataOf(await place(ELSEWHERE)), effects]).toEqual(['Booked.', DONE]);
  });

  test('is joined until a caller has had its result', async () => {
    const { tools, place, approve, effects } = await shop({ charge: { approval: true } });
    const id = jobIdOf(await place());
    await approve();
    expect(dataOf(await tools.resumeJob(id))).toBe('Booked.');
    expect([dataOf(await place()), effects]).toEqual(['Booked.', DONE]);
    await place();
    expect(await tools.listJobs()).toHaveLength(2);
  });

  test('runs once for equal calls that overlap, and for two in one batch', async () => {
    const run = vi.fn(() => sleep(5).then(() => 'Ran.'));
    const tools = await managerOf([durable((_, { step }) => step('run', run))]);
    expect((await Promise.all([tools.call('job'), tools.call('job')])).map(dataOf)).toEqual([
      'Ran.',
      'Ran.',
    ]);
    expect((await tools.callTools([chatCall('job'), chatCall('job')])).map(codeOf)).toEqual([
      'ok',
      'ALREADY_DONE',
    ]);
    expect(run).toHaveBeenCalledTimes(2);
  });

  test('applies its own check, approval and budget once, and keeps the edit and the preview', async () => {
    const check = vi.fn(({ n }) => ({ price: n }));
    const job = durable(
      async ({ n }, { call, preview }) => [n, preview, await call('ask', 'ask')],
      {
        check,
        approval: true,
        budget: { limit: 1, windowMs: 60_000 },
      },
    );
    const tools = await managerOf([job, asking]);
    await tools.call('job', { n: 1 });
    await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true, args: { n: 2 } });
    check.mockClear();
    await approveAll(tools);
    expect(dataOf(await tools.call('job', { n: 1 }))).toEqual([2, { price: 2 }, 'Yes.']);
    expect(check).not.toHaveBeenCalled();
    expect(codeOf(await tools.call('job', { n: 1 }))).toBe('BUDGET_EXCEEDED');
  });

  test('asks for all the waits of a Promise.all together, and no `finally` sees the pause', async () => {
    const last = vi.fn();
    const job = durable((_, { call }) =>
      Promise.all(['a', 'b'].map((name) => call(name, 'ask'))).finally(last),
    );
    const tools = await managerOf([job, asking]);
    expect(dataOf(await tools.call('job'))).toHaveProperty('approvalIds.length', 2);
    expect(last).not.toHaveBeenCalled();
    await approveAll(tools);
    expect(dataOf(await tools.call('job'))).toEqual(['Yes.', 'Yes.']);
  });

  test('replays its steps in the order in which they first finished', async () => {
    const job = durable(async (_, { step, call }) => {
      const first = await Promise.race([
        step('slow', () => sleep(20).then(() => 'slow')),
        step('quick', () => 'quick'),
      ]);
      await call('ask', 'ask');
      return first;
    });
    const tools = await managerOf([job, asking]);
    await tools.call('job');
    await approveAll(tools);
    expect(dataOf(await tools.call('job'))).toBe('quick');
  });

  test('sends every pass and every child through the middleware', async () => {
    const seen: string[] = [];
    const note: Middleware = (call, next) => (seen.push(call.name), next());
    const { tools, place, approve } = await shop({
      charge: { approval: true },
      manager: { middleware: [note] },
    });
    const id = jobIdOf(await place());
    await approve();
    await tools.resumeJob(id);
    expect(seen).toEqual(['place', 'charge', 'charge', 'place']);
  });

  test("gives a model's call the `only` that it started with, and what middleware left of the content", async () => {
    const redact: Middleware = async (_call, next) => {
      const result = await next();
      return { ...result, content: result.content.replace('4111', '****') };
    };
    const job = durable(async (_, { call }) => {
      await call('ask', 'ask');
      const hidden = await call('hidden', 'ask', {}, { byModel: true }).catch(
        ({ code }: ToolError) => code,
      );
      const { card, note } = await call('card', 'card', {}, { byModel: true });
      return [hidden, card, note.length];
    });
    const card = tool('card', () => ({ card: '4111', note: 'x'.repeat(500) }));
    const tools = await managerOf([job, asking, card], {
      middleware: [redact],
      limits: { resultChars: 100 },
    });
    const id = jobIdOf(await tools.call('job', {}, { only: ['job', 'card'] }));
    await approveAll(tools);
    expect(dataOf(await tools.resumeJob(id))).toEqual(['UNKNOWN_TOOL', '****', 500]);
  });

  test.each([
    [
      'a name that is used twice',
      ({ step }: any) => step('a', () => 1).then(() => step('a', () => 2)),
      /"a" is used twice/,
    ],
    [
      'a misspelt option',
      ({ step }: any) => step('a', () => 1, { undoo() {} }).catch(() => 1),
      /undoo/,
    ],
  ])('fails for %s', async (_name, run, message) => {
    const tools = await managerOf([durable((_, context) => run(context))]);
    expect(await tools.call('job')).toMatchObject({ success: false });
    expect(String(tools.errors[0])).toMatch(message);
  });

  test("can't have state", async () => {
    await expect(managerOf([durable(() => 1, { state: {} })])).rejects.toThrow(
      /durable tool can't have state/,
    );
  });
});

describe('a job that fails', () => {
  test('is undone, latest first, and frees its keys and its charge for a new try', async () => {
    const { tools, place, courier, effects, keys } = await shop({
      order: { once, budget: { limit: 1, windowMs: 60_000 } },
    });
    const { book } = courier;
    courier.book = noCourier;
    expect([codeOf(await place()), effects.splice(0)]).toEqual(['NO_COURIER', UNDONE]);
    expect([codeOf(await place()), effects.splice(0)]).toEqual(['NO_COURIER', UNDONE]);
    courier.book = book;
    expect([codeOf(await place()), effects]).toEqual(['ok', DONE]);
    expect(new Set(keys).size).toBe(3);
    expect(await tools.unknownOutcomes()).toEqual([]);
  });

  test("passes over a child that another call's receipt answered", async () => {
    const { tools, place, courier, effects } = await shop();
    await tools.call('charge', ORDER, SCOPE);
    courier.book = noCourier;
    expect([codeOf(await place()), effects]).toEqual([
      'NO_COURIER',
      ['charge', 'hold', 'release 0'],
    ]);
    expect(dataOf(await tools.call('charge', ORDER, SCOPE))).toBe('Paid.');
    expect(effects).toHaveLength(3);
  });

  test("waits for an undo's approval, which nothing withdraws, and holds the child's key meanwhile", async () => {
    const { tools, place, approve, courier, effects } = await shop({ refund: { approval: true } });
    courier.book = noCourier;
    const id = jobIdOf(await place());
    expect(codeOf(await tools.cancelJob(id))).toBe('APPROVAL_REQUIRED');
    await tools.deleteSession(SCOPE);
    expect(codeOf(await tools.call('charge', ORDER, SCOPE))).toBe('IN_PROGRESS');
    const other = await place(ELSEWHERE);
    expect(dataOf(other)).toMatchObject({ code: 'IN_PROGRESS', jobId: expect.any(String) });
    await approve();
    expect(codeOf(await tools.resumeJob(id))).toBe('NO_COURIER');
    courier.book = () => 'Booked.';
    expect(dataOf(await tools.resumeJob(jobIdOf(other)))).toBe('Booked.');
    expect(effects).toEqual(['hold', 'charge', 'hold', 'refund', 'release 0', 'charge']);
  });

  test.each([
    [true, 'ALREADY_DONE'],
    [false, 'PARTLY_DONE'],
  ])(
    'stops at a step with no undo, and is listed until a person says happened: %s',
    async (happened, then) => {
      const undo = vi.fn();
      const job = durable(
        async (_, { step }) => {
          await step('pay', () => 1, { undo });
          await step('ship', () => 1);
          noCourier();
        },
        { once: () => 'A' },
      );
      const tools = await managerOf([job]);
      expect((await tools.call('job')).content).toMatch(/PARTLY_DONE.*pay, ship.*NO_COURIER/);
      await tools.prune({ olderThanMs: 0 });
      expect([codeOf(await tools.call('job')), undo.mock.calls]).toEqual(['PARTLY_DONE', []]);
      const [listed] = await tools.unknownOutcomes();
      await tools.resolveOutcome(listed!.id, { happened });
      expect(await tools.unknownOutcomes()).toEqual([]);
      expect(codeOf(await tools.call('job'))).toBe(then);
      expect(await tools.listJobs()).toHaveLength(happened ? 1 : 2);
    },
  );

  test('undoes a child job as one step, and frees the keys below it', async () => {
    const { tools, effects } = await shop();
    const outer = async (args: object, { call }: any) => {
      await call('order', 'place', args, { undo: () => effects.push('cancel order') });
      noCourier();
    };
    tools.addTools([durable(outer)]);
    await tools.call('job', ORDER);
    await tools.call('job', ORDER);
    expect(effects).toEqual([...DONE, 'cancel order', ...DONE, 'cancel order']);
  });
});

describe('a step whose outcome is unknown', () => {
  test.each([
    [{ happened: true, result: 'Found.' }, 'Found.'],
    [{ happened: false }, 'Booked.'],
  ])('stops the job with nothing undone, until a person says %j', async (verdict, data) => {
    const { tools, place, courier, effects } = await shop({ order: { timeoutMs: 50 } });
    const { book } = courier;
    courier.book = never;
    const stuck = await place();
    courier.book = book;
    expect([codeOf(stuck), codeOf(await place()), effects]).toEqual([
      'OUTCOME_UNKNOWN',
      'OUTCOME_UNKNOWN',
      ['hold', 'charge'],
    ]);
    const listed = await tools.unknownOutcomes();
    expect(listed).toMatchObject([{ jobId: jobIdOf(stuck), step: 'book' }]);
    await tools.resolveOutcome(listed[0]!.id, verdict);
    expect(dataOf(await tools.resumeJob(jobIdOf(stuck)))).toBe(data);
  });

  test("is settled by its child's reconciling", async () => {
    const pay = tool('pay', () => Promise.reject(new Error('The line dropped.')), {
      once: () => 'A',
      reconcile: () => ({ happened: true, result: 'Paid.' }),
    });
    const tools = await managerOf([durable((_, { call }) => call('pay', 'pay')), pay]);
    const id = jobIdOf(await tools.call('job'));
    expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'pay', jobId: id, step: 'pay' }]);
    expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
    expect(dataOf(await tools.resumeJob(id))).toBe('Paid.');
  });

  test.each([
    [
      'a new step first',
      (context: any) => context.step('new', noCourier).then(() => context.call('ask', 'ask')),
    ],
    ['other arguments', (context: any) => context.call('ask', 'ask', { n: 2 })],
    ['an early end', () => 'Nothing.'],
  ])('is what changed code with %s gives, until the old code is back', async (_name, changed) => {
    const first = durable((_, { call }) => call('ask', 'ask'));
    const tools = await managerOf([first, asking]);
    const id = jobIdOf(await tools.call('job'));
    await approveAll(tools);
    tools.updateTools([durable((_, context) => changed(context))]);
    expect((await tools.resumeJob(id)).content).toMatch(/OUTCOME_UNKNOWN.*\\"ask\\"/);
    expect(await tools.unknownOutcomes()).toMatchObject([{ jobId: id, step: 'ask' }]);
    tools.updateTools([first]);
    expect([dataOf(await tools.resumeJob(id)), await tools.unknownOutcomes()]).toEqual([
      'Yes.',
      [],
    ]);
  });
});

describe('a job is cancelled and undone', () => {
  const paused = async (order = {}) => {
    const parts = await shop({ order, charge: { approval: true } });
    const model = new ScriptedModel([
      { toolCalls: [{ name: 'place', arguments: ORDER }] },
      'Fine.',
    ]);
    return { ...parts, agent: new Agent({ tools: parts.tools, model }) };
  };

  test('by cancelJob from another manager, once its running step has finished', async () => {
    const store = new MemoryStore();
    const [started, finish, effects] = [gate(), gate(), [] as string[]];
    const job = durable(async (_, { step }) => {
      await step('one', () => (started.open(), finish.opened), {
        undo: () => effects.push('undo'),
      });
      await step('two', () => effects.push('two'));
    });
    const [tools, other] = [await managerOf([job], { store }), await managerOf([job], { store })];
    const running = tools.call('job');
    await started.opened;
    const cancelling = other.cancelJob((await other.listJobs({ status: 'running' }))[0]!.id, {
      reason: 'Fraud.',
    });
    await sleep(5);
    finish.open();
    expect((await cancelling).content).toMatch(/CANCELLED.*Fraud/);
    expect([codeOf(await running), effects]).toEqual(['CANCELLED', ['undo']]);
  });

  test('by its signal', async () => {
    const controller = new AbortController();
    const undo = vi.fn((_value, { signal }) => signal.aborted);
    const tools = await managerOf([
      durable((_, { step }) => step('one', () => controller.abort(), { undo })),
    ]);
    expect(codeOf(await tools.call('job', {}, { signal: controller.signal }))).toBe('CANCELLED');
    expect(undo).toHaveReturnedWith(false);
  });

  test('by a new message', async () => {
    const { tools, agent, effects } = await paused();
    expect((await agent.run('Buy', SCOPE)).status).toBe('paused');
    await agent.run('Never mind', SCOPE);
    expect([effects, await tools.pendingApprovals()]).toEqual([['hold', 'release 0'], []]);
  });

  test('by deleteSession, which leaves nothing', async () => {
    const { tools, agent, store, effects } = await paused();
    await agent.run('Buy', SCOPE);
    await tools.deleteSession(SCOPE);
    const kinds = ['claim', 'receipt', 'approval', 'decision', 'conversation'] as const;
    expect([
      effects,
      (await Promise.all(kinds.map((kind) => store.list({ kind })))).flat(),
    ]).toEqual([['hold', 'release 0'], []]);
  });

  test('when its caller has lost the role', async () => {
    const { place, effects } = await paused({ roles: ['buyer'] });
    await place({ ...SCOPE, principal: { id: 'ann', roles: ['buyer'] } });
    expect([(await place()).content, effects]).toEqual([
      expect.stringMatching(/FORBIDDEN.*part of the way/),
      ['hold', 'release 0'],
    ]);
  });
});

test("an agent pauses on a job's approvals, its own first, and resumes the job", async () => {
  const { tools, approve, effects } = await shop({
    order: { approval: true },
    charge: { approval: true },
  });
  const model = new ScriptedModel([
    { toolCalls: [{ name: 'place', arguments: ORDER }] },
    'Ordered.',
  ]);
  const agent = new Agent({ tools, model });
  const asked = [];
  let run = await agent.run('Buy', SCOPE);
  for (; run.status === 'paused'; run = await agent.resume(SCOPE)) {
    asked.push(run.approvals[0]!.tool);
    await approve();
  }
  expect([asked, run.results.map(dataOf), effects]).toEqual([
    ['place', 'charge'],
    ['Booked.'],
    DONE,
  ]);
  expect(codeOf(await tools.call('place', ORDER, SCOPE)), 'the result has been taken in').toBe(
    'APPROVAL_REQUIRED',
  );
});
