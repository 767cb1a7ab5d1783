// A rolling upgrade: a replica of the release and one of today's share their databases.
import type { Agent, Store, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import {
  HOUR,
  newWorld,
  openBudgets,
  openDesk,
  openOrders,
  openTill,
  SCOPE,
  TASK,
} from '../upgrade/fixtures/shop.js';
import { useDatabases } from './databases.js';
import { IS_FIRST, type Package, released, today } from './release.js';

interface Shop {
  tools: ToolManager;
  mail: ToolManager;
  agent: Agent;
}

const DATABASES = useDatabases();
const ALL_ONCE = ['ticket A', 'note A', 'refund A'];
const ELSEWHERE = { ...SCOPE, session: 'other' };
const SIXTY = { order: 'A', cents: 60 };

const call = async (tools: ToolManager, name: string, args = {}, scope = SCOPE) =>
  codeOf(await tools.call(name, args, scope));
const approve = (tools: ToolManager, id: string, args?: object) =>
  tools.decide(id, { approve: true, args });

async function pendingId(tools: ToolManager): Promise<string> {
  const pending = await tools.pendingApprovals(SCOPE);
  expect(pending).toHaveLength(1);
  return pending[0]!.id;
}

describe.for(['SQLite', 'Postgres'])('on %s', (kind) => {
  /** New databases, and one outside world, on which either package can open a part of the shop. */
  async function deployment(layout = 'one store') {
    const front = await DATABASES[kind]!();
    const inner = layout === 'one store' ? front : await DATABASES[kind]!();
    const world = newWorld({ onError() {} });
    const start = (pkg: Package, open: Function, options?: object): Promise<Shop> => {
      const outer = front(pkg);
      const others: Store = inner === front ? outer : inner(pkg);
      return open(pkg, (name: string) => (name === 'front' ? outer : others), world, options);
    };
    return { start, front, world, effects: world.effects as string[] };
  }

  /** Makes the world lose the answer of a call that has had its effect. */
  function loseAnswer(world: { reach(point: string): void }, tool: string): void {
    world.reach = (point) => {
      if (point === `after ${tool}`) throw new Error('The connection was reset.');
    };
  }

  describe.skipIf(IS_FIRST).each([
    ["the release begins and today's goes on", released, today],
    ["today's begins and the release goes on", today, released],
  ] as const)('where %s', (_name, firstPackage, secondPackage) => {
    async function replicas(open: Function, options?: object) {
      const { start, ...rest } = await deployment();
      const first = await start(firstPackage, open, options);
      return { ...rest, first, second: await start(secondPackage, open, options) };
    }

    test('a previewed request is shared, asked again at a new price, and runs once', async () => {
      const { first, second, world, effects } = await replicas(openTill);
      for (const { tools } of [first, second]) await call(tools, 'buy', { count: 2 });
      world.price = 9000;
      const stale = await approve(second.tools, await pendingId(second.tools));
      expect(codeOf(stale)).toBe('APPROVAL_REQUIRED');
      const id = await pendingId(first.tools);
      const results = await Promise.all([first, second].map(({ tools }) => approve(tools, id)));
      expect(results.map(codeOf)).toEqual(['ok', 'ok']);
      expect(effects).toEqual(['buy 2 18000']);
    });

    test("a run's transformed arguments are edited, and run as they were shown", async () => {
      const plan = [['transfer', { amount: 12.5, to: 'Cy' }]];
      const { first, second, effects } = await replicas(openTill, { plan });
      const { approvals } = await first.agent.run('Go.', SCOPE);
      const edit = { amount: 1250, to: 'Di' };
      await approve(second.tools, approvals[0]!.id, edit);
      expect(await first.tools.findApproval(approvals[0]!.id)).toMatchObject({ args: edit });
      for (const { agent } of [first, second])
        expect((await agent.resume(SCOPE)).text).toMatch(/Did transfer 1250 Di.*changed/s);
      expect(effects).toEqual(['transfer 1250 Di']);
    });

    test('a transformed request runs as it was shown', async () => {
      const { first, second, effects } = await replicas(openTill);
      await call(first.tools, 'transfer', { amount: 12.5, to: 'Cy' });
      await approve(second.tools, await pendingId(second.tools));
      expect(effects).toEqual(['transfer 1250 Cy']);
    });

    test('an approval waives the budget that its request showed', async () => {
      const { first, second, effects } = await replicas(openTill);
      await call(first.tools, 'lend', { cents: 150 });
      expect(codeOf(await approve(second.tools, await pendingId(second.tools)))).toBe('ok');
      expect(effects).toEqual(['lend 150']);
    });

    test('equal requests share an approval in a session that has many', async () => {
      const { first, second } = await replicas(openTill);
      for (const { tools } of [first, second])
        for (let order = 0; order < 20; order++) await call(tools, 'refund', { order });
      for (const { tools } of [first, second])
        expect(await tools.pendingApprovals(SCOPE)).toHaveLength(20);
    });

    test('an unknown key blocks, stays charged, and is reconciled', async () => {
      const { first, second, world, effects } = await replicas(openTill);
      loseAnswer(world, 'pay');
      await call(first.tools, 'pay', SIXTY);
      expect(await second.tools.unknownOutcomes()).toMatchObject([{ tool: 'pay', args: SIXTY }]);
      expect(await call(second.tools, 'pay', { ...SIXTY, order: 'B' })).toBe('BUDGET_EXCEEDED');
      expect(await second.tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
      for (const { tools } of [first, second])
        expect(dataOf(await tools.call('pay', SIXTY, ELSEWHERE))).toBe('Did pay A 60.');
      expect(effects).toEqual(['pay A 60']);
    });

    test('freeing an unknown key gives its charge back', async () => {
      const { first, second, world } = await replicas(openTill);
      loseAnswer(world, 'pay_blind');
      await call(first.tools, 'pay_blind', SIXTY);
      world.reach = () => {};
      expect(await call(second.tools, 'pay_blind', SIXTY)).toBe('OUTCOME_UNKNOWN');
      const [unknown] = await second.tools.unknownOutcomes();
      await second.tools.resolveOutcome(unknown!.id, { happened: false });
      expect(await call(first.tools, 'pay_blind', SIXTY)).toBe('ok');
    });

    test('each kind of budget counts what both have spent', async () => {
      const { first, second } = await replicas(openBudgets);
      for (const [manager, tool] of [
        ['tools', 'credit'],
        ['tools', 'tip'],
        ['tools', 'top_up'],
        ['mail', 'letter'],
      ] as const) {
        const spend = (shop: Shop, cents: number) =>
          call(shop[manager], tool, { card: 'X', cents });
        const codes = [
          await spend(first, 60),
          await spend(second, 41),
          await spend(second, 40),
          await spend(first, 1),
        ];
        expect(codes, tool).toEqual(['ok', 'BUDGET_EXCEEDED', 'ok', 'BUDGET_EXCEEDED']);
      }
      const codes = [];
      for (const { tools } of [first, second, first, second])
        codes.push(await call(tools, 'small_voucher'));
      expect(codes).toEqual(['ok', 'ok', 'ok', 'BUDGET_EXCEEDED']);
    });
  });

  test.skipIf(IS_FIRST)('racing calls never exceed a budget, nor pay an order twice', async () => {
    const { start, effects } = await deployment();
    const both = [await start(released, openTill), await start(today, openTill)];
    const calls = Array.from({ length: 20 }, (_, order) =>
      both.map(({ tools }) => call(tools, 'pay', { order: `${order}`, cents: 10 })),
    );
    expect(new Set(await Promise.all(calls.flat()))).toEqual(new Set(['ok', 'BUDGET_EXCEEDED']));
    expect([effects.length, new Set(effects).size]).toEqual([10, 10]);
  });

  describe.skipIf(IS_FIRST).each(['one store', 'separate stores'])('with %s', (layout) => {
    async function desks(policy?: string) {
      const { start, effects } = await deployment(layout);
      const old = await start(released, openDesk, { policy });
      return { old, fresh: await start(today, openDesk, { policy }), effects };
    }
    const POLICIES = [undefined, 'approval', 'limits'];

    /** Runs until the innermost agent waits for its refund, and gives that request's id. */
    async function pause({ agent, tools }: Shop): Promise<string> {
      const [request] = (await agent.run('Go.', SCOPE)).approvals;
      if (request!.tool === 'support') await approve(tools, request!.id);
      return (await agent.resume(SCOPE)).approvals[0]!.id;
    }

    /** The release may refuse today's sub-agent, by rejecting. What it leaves is checked after. */
    const orRefusal = <T>(work: Promise<T>) => work.catch(() => undefined);

    test.for(POLICIES)("today's finishes the release's sub-agent (policy: %s)", async (policy) => {
      const { old, fresh, effects } = await desks(policy);
      const id = await pause(old);
      expect(await pendingId(fresh.tools)).toBe(id);
      expect(dataOf(await approve(fresh.tools, id))).toBe('Did refund A.');
      expect((await fresh.agent.resume(SCOPE)).text).toBe('Did refund A.');
      await orRefusal(old.agent.resume(SCOPE));
      expect(effects).toEqual(ALL_ONCE);
    });

    test.for(POLICIES)(
      "the release neither repeats nor loses its sub-agent once today's has resumed it (policy: %s)",
      async (policy) => {
        const { old, fresh, effects } = await desks(policy);
        const id = await pause(old);
        expect((await fresh.agent.resume(SCOPE)).status).toBe('paused');
        await orRefusal(approve(old.tools, id));
        await orRefusal(old.agent.resume(SCOPE));
        expect(dataOf(await approve(fresh.tools, id))).toBe('Did refund A.');
        expect((await fresh.agent.resume(SCOPE)).text).toBe('Did refund A.');
        expect(effects).toEqual(ALL_ONCE);
      },
    );

    test.for(POLICIES)(
      "the release neither repeats nor loses today's sub-agent (policy: %s)",
      async (policy) => {
        const { old, fresh, effects } = await desks(policy);
        const id = await pause(fresh);
        expect((await orRefusal(old.agent.resume(SCOPE)))?.status ?? 'paused').toBe('paused');
        await orRefusal(approve(old.tools, id));
        await orRefusal(old.agent.resume(SCOPE));
        expect(dataOf(await approve(fresh.tools, id))).toBe('Did refund A.');
        expect((await fresh.agent.resume(SCOPE)).text).toBe('Did refund A.');
        expect(await fresh.tools.pendingApprovals()).toEqual([]);
        expect(effects).toEqual(ALL_ONCE);
      },
    );

    test("the release doesn't start a task whose key today's holds in a pause", async () => {
      const { old, fresh, effects } = await desks('limits');
      await pause(fresh);
      await orRefusal(call(old.tools, 'support', TASK, ELSEWHERE));
      expect(effects).toEqual(['ticket A', 'note A']);
    });

    test("today's finishes what the release paused outside an agent", async () => {
      const { old, fresh, effects } = await desks();
      expect(await call(old.tools, 'support', TASK)).toBe('APPROVAL_REQUIRED');
      await approve(fresh.tools, await pendingId(fresh.tools));
      expect(dataOf(await fresh.tools.call('support', TASK, SCOPE))).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
    });

    test("the release neither repeats nor loses what today's paused outside an agent", async () => {
      const { old, fresh, effects } = await desks();
      expect(await call(fresh.tools, 'support', TASK)).toBe('APPROVAL_REQUIRED');
      expect(await orRefusal(call(old.tools, 'support', TASK))).not.toBe('ok');
      await approve(fresh.tools, await pendingId(fresh.tools));
      const tried = await orRefusal(old.tools.call('support', TASK, SCOPE));
      const done = tried?.success ? tried : await fresh.tools.call('support', TASK, SCOPE);
      expect(dataOf(done)).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
    });
  });

  describe.skipIf(IS_FIRST)("the release, beside today's job,", () => {
    const ORDER = { order: 'A' };
    const DONE = ['hold A', 'charge A', 'wrap A', 'book A'];

    /** The job has charged, and waits for a child's approval. The release has the same tools, as plain ones. */
    async function pausedOrder(loses?: string) {
      const { start, world, effects } = await deployment();
      const { tools: old } = await start(released, openOrders, { durable: false });
      const { tools } = await start(today, openOrders);
      if (loses) loseAnswer(world, loses);
      await call(tools, 'place', ORDER);
      const finish = async () => {
        await approve(tools, await pendingId(tools));
        return [await call(tools, 'place', ORDER), effects];
      };
      return { old, tools, effects, finish };
    }

    test("runs nothing under the job's key, nor under its child's", async () => {
      const { old, finish } = await pausedOrder();
      for (const name of ['place', 'charge'])
        expect(await call(old, name, ORDER, ELSEWHERE)).toBe('STATE_ERROR');
      expect(await old.unknownOutcomes()).toEqual([]);
      expect(await finish()).toEqual(['ok', DONE]);
    });

    test("can't list or free the key of a child whose outcome is unknown", async () => {
      const { old, tools, finish } = await pausedOrder('charge');
      const [unknown] = await tools.unknownOutcomes();
      expect(await old.unknownOutcomes()).toEqual([]);
      expect(await old.reconcile()).toEqual({ happened: 0, freed: 0, unknown: 0 });
      await expect(old.resolveOutcome(unknown!.id, { happened: false })).rejects.toThrow(
        /resolveOutcome|Upgrade/,
      );
      expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
      await tools.resumeJob(unknown!.jobId!);
      expect(await finish()).toEqual(['ok', DONE]);
    });

    test("can't run or deny a child's request", async () => {
      const { old, tools, effects, finish } = await pausedOrder();
      const id = await pendingId(tools);
      for (const isApproved of [true, false])
        await expect(old.decide(id, { approve: isApproved })).rejects.toThrow(/Upgrade decotool/);
      expect(effects).toEqual(DONE.slice(0, 2));
      expect(await finish()).toEqual(['ok', DONE]);
    });

    test('prunes nothing of it, however old', async () => {
      const { old, tools, finish } = await pausedOrder();
      await old.prune({ olderThanMs: 0 });
      expect(await call(tools, 'charge', ORDER, ELSEWHERE)).toBe('IN_PROGRESS');
      expect(await finish()).toEqual(['ok', DONE]);
    });
  });

  describe("the release's housekeeping, beside today's data,", () => {
    async function housekeeping() {
      const deployed = await deployment();
      const old = await released.ToolManager.create({ store: deployed.front(released) });
      return { ...deployed, old };
    }

    test('lists only what is unknown, and prunes neither that nor a ledger', async () => {
      const { start, old, world } = await housekeeping();
      const [till, { tools }] = [await start(today, openTill), await start(today, openBudgets)];
      await call(tools, 'tip', { cents: 100 });
      loseAnswer(world, 'pay_blind');
      await call(till.tools, 'pay_blind', SIXTY);

      await old.prune({ olderThanMs: 0 });
      expect(await old.unknownOutcomes()).toMatchObject([{ tool: 'pay_blind', key: 'A' }]);
      expect(await call(till.tools, 'pay_blind', SIXTY)).toBe('OUTCOME_UNKNOWN');
      expect(await call(tools, 'tip', { cents: 1 })).toBe('BUDGET_EXCEEDED');
    });

    test('neither lists nor erases the work that is due', async () => {
      const { start, old, effects } = await housekeeping();
      const { tools } = await start(today, openOrders);
      await call(tools, 'place', { order: 'A' });
      await approve(tools, await pendingId(tools));
      expect(await old.unknownOutcomes()).toEqual([]);
      await old.prune({ olderThanMs: 0 });
      await today.createWorker({ tools }).runDue();
      expect(effects.at(-1)).toBe('book A');
    });

    test('spares a paused sub-agent, however old', async () => {
      const { start, old, effects } = await housekeeping();
      const { agent, tools } = await start(today, openDesk);
      await agent.run('Go.', SCOPE);
      await old.prune({ olderThanMs: 0 });
      await approve(tools, await pendingId(tools));
      expect((await agent.resume(SCOPE)).text).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
    });

    test("doesn't take a paused sub-agent's key for an unknown one", async () => {
      const { start, old, effects } = await housekeeping();
      const { agent, tools } = await start(today, openDesk, { policy: 'limits' });
      await agent.run('Go.', SCOPE);
      expect(await old.unknownOutcomes()).toEqual([]);
      await old.prune({ olderThanMs: HOUR });
      await approve(tools, await pendingId(tools));
      expect((await agent.resume(SCOPE)).text).toBe('Did refund A.');
      expect(effects).toEqual(ALL_ONCE);
    });
  });
});
