import {
  Agent,
  MemoryStore,
  Tool,
  ToolError,
  Toolset,
  type Middleware,
  type Store,
} from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { inject } from 'tsyringe';
import { describe, expect, test, vi } from 'vitest';
import { faultyStore } from '../faults/faulty-store.js';
import { chatCall, codeOf, gate, managerOf, sleep, tool } from '../manager/kit.js';

const idOf = (result: any): string => result.error.approvalId;
const calling = (name: string, args = {}) => ({ toolCalls: [{ name, arguments: args }] });

test.each([
  ['state', { state: {} }],
  ['no state', {}],
])(
  "a repeat with %s gets the receipt, though its check saw the first call's effect",
  async (_name, policy) => {
    let isRefunded = false;
    const ran = gate();
    const refund = tool(
      'refund',
      () => ((isRefunded = true), ran.open(), sleep().then(() => 'Done.')),
      {
        ...policy,
        once: () => 'A-7',
        async check(_: unknown, { callId }: { callId: string }) {
          if (callId === 'second') await ran.opened;
          if (isRefunded) throw new ToolError('NOT_ELIGIBLE', 'It has nothing left to refund.');
        },
      },
    );
    const tools = await managerOf([refund]);
    const results = await tools.callTools(
      ['first', 'second'].map((id) => chatCall('refund', {}, id)),
    );
    expect(results.map(({ content }) => content)).toEqual(['Done.', 'Done.']);
  },
);

test('an edit that is answered from a receipt is told to the model', async () => {
  const run = vi.fn(() => 'Refunded.');
  const tools = await managerOf([tool('refund', run, { approval: true, once: () => 'A-7' })]);
  const asked = [
    await tools.call('refund', { cents: 2500 }, { session: 'a' }),
    await tools.call('refund', { cents: 2500 }, { session: 'b' }),
  ];
  for (const id of asked.map(idOf)) {
    const { content } = await tools.decide(id, { approve: true, args: { cents: 500 } });
    expect(content).toMatch(/^Refunded.*changed the arguments.*"cents":500/s);
    expect((await tools.findApproval(id))!.args).toEqual({ cents: 500 });
  }
  expect(run).toHaveBeenCalledOnce();
});

test("an approval stays pending when every retry fails in the tool's dependencies", async () => {
  let isDown = true;
  @Toolset()
  class Bank {
    constructor(@inject('Api') readonly api: string) {}

    @Tool({ description: 'Pays.', approval: true, retry: { retries: 1, baseDelayMs: 1 } })
    pay() {
      return this.api;
    }
  }
  const useFactory = () => {
    if (isDown) throw new ToolError('SERVICE_UNAVAILABLE', 'No token.');
    return 'Paid.';
  };
  const tools = await managerOf([], {
    toolsets: [Bank],
    providers: [{ token: 'Api', scope: 'call', useFactory }],
  });
  const id = idOf(await tools.call('pay'));
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('MAX_RETRIES_EXCEEDED');
  isDown = false;
  expect((await tools.decide(id, { approve: true })).content).toBe('Paid.');
});

test('an approval is one run, though middleware answered before the method started', async () => {
  const run = vi.fn(() => Promise.reject(new Error('Broken.')));
  const impatient: Middleware = (call, next) =>
    call.approval ? (void next(), Promise.reject(new ToolError('TOO_SLOW', 'Gave up.'))) : next();
  const sync = tool('sync', run, { approval: true, effect: 'idempotent', check: () => sleep() });
  const tools = await managerOf([sync], { middleware: [impatient] });
  const id = idOf(await tools.call('sync'));
  await tools.decide(id, { approve: true });
  await tools.decide(id, { approve: true });
  expect(run).toHaveBeenCalledOnce();
});

test("a crash in middleware's second try isn't reported as the first try's failure", async () => {
  const store = new MemoryStore();
  const again: Middleware = (_call, next) =>
    next().then((result) => (result.success ? result : next()));
  const start = async (given: Store, run: () => unknown, replies: any[]) => {
    const pay = tool('pay', run, {
      once: () => 'A-7',
      reconcile: () => ({ happened: true, result: 'Paid.' }),
    });
    const tools = await managerOf([pay], { store: given, middleware: [again] });
    return new Agent({ tools, model: new ScriptedModel(replies) });
  };
  const fault = { at: Infinity, kind: 'dies before it' as const };
  const dying = faultyStore(store, fault);
  const run = vi
    .fn(() => (fault.at = dying.operations.length))
    .mockRejectedValueOnce(new ToolError('BUSY', 'Nothing was paid.'));
  void (await start(dying.store, run, [calling('pay')])).run('Go', { session: 's' });
  await dying.died;
  const { results } = await (await start(store, run, ['Done.'])).resume({ session: 's' });
  expect([results[0]!.content, run.mock.calls.length]).toEqual(['Paid.', 2]);
});

test("an approved call that resume reports as refused can't be run by a later decide", async () => {
  const store = new MemoryStore();
  const check = vi.fn();
  const start = async (given: Store, run: () => unknown, replies: any[]) => {
    const pay = tool('pay', run, { approval: true, once: () => 'A-7', check });
    const tools = await managerOf([pay], { store: given });
    return { tools, agent: new Agent({ tools, model: new ScriptedModel(replies) }) };
  };
  const fault = { at: Infinity, kind: 'dies before it' as const };
  const dying = faultyStore(store, fault);
  const first = await start(dying.store, () => (fault.at = dying.operations.length), [
    calling('pay'),
  ]);
  const { session, approvals } = await first.agent.run('Go');
  void first.tools.decide(approvals[0]!.id, { approve: true });
  await dying.died;

  const run = vi.fn();
  const { tools, agent } = await start(store, run, ['It failed.']);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: false });
  check.mockRejectedValueOnce(new ToolError('SERVICE_UNAVAILABLE', 'No prices.'));
  expect((await agent.resume({ session })).results.map(codeOf)).toEqual(['SERVICE_UNAVAILABLE']);
  await tools.decide(approvals[0]!.id, { approve: true });
  expect(run).not.toHaveBeenCalled();
});

describe('a sub-agent', () => {
  const budget = { limit: 1, windowMs: 3_600_000 };

  async function delegating(policy: object, replies: any[], options: object = {}) {
    const inner = new Agent({
      tools: await managerOf([
        tool('mail', () => 'Sent.'),
        tool('pay', () => 1, { approval: true }),
      ]),
      model: new ScriptedModel(replies),
      ...options,
    });
    const tools = await managerOf([
      inner.asTool({ name: 'help', description: 'Helps.', ...policy }),
    ]);
    const model = new ScriptedModel([calling('help', { task: 'Go' }), 'Done.']);
    return { tools, agent: new Agent({ tools, model }) };
  }

  test.each([
    ['budget', { budget }, 'BUDGET_EXCEEDED'],
    ['once key', { once: () => 'A-7' }, 'OUTCOME_UNKNOWN'],
  ])('that gives up part of the way does not get its %s back', async (_name, policy, code) => {
    const { tools } = await delegating(policy, [calling('mail'), calling('mail')], { maxSteps: 1 });
    expect(codeOf(await tools.call('help', { task: 'Go' }))).toBe('ESCALATED');
    expect(codeOf(await tools.call('help', { task: 'Go' }))).toBe(code);
  });

  test('stays charged while it is paused, and goes on without another charge', async () => {
    const { tools, agent } = await delegating({ budget }, [calling('pay'), 'Paid.']);
    const { session, approvals } = await agent.run('Go');
    expect(codeOf(await tools.call('help', { task: 'More' }))).toBe('BUDGET_EXCEEDED');
    await tools.decide(approvals[0]!.id, { approve: true });
    expect((await agent.resume({ session })).results.at(-1)!.content).toBe('Paid.');
  });

  test('that a person let exceed its budget goes on after a pause', async () => {
    const { tools, agent } = await delegating(
      { budget: { ...budget, amount: () => 2, over: 'approval' } },
      [calling('pay'), 'Paid.'],
    );
    let run = await agent.run('Go');
    while (run.status === 'paused') {
      await tools.decide(run.approvals[0]!.id, { approve: true });
      run = await agent.resume({ session: run.session });
    }
    expect(run.results.at(-1)!.content).toBe('Paid.');
  });
});
