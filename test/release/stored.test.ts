// What the release stored opens whole, and its replicas can share a database with today's.
import { join } from 'node:path';
import type { Store, ToolManager } from 'decotool';
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf, sleep } from '../manager/kit.js';
import { scratchFolder } from '../scratch-folder.js';
import { useDatabases } from './databases.js';
import { IS_FIRST, type Package, released, today } from './release.js';

const SCOPE = { session: 'chat é', principal: { id: 'alice', tenant: 'acme', roles: ['buyer'] } };
const KEEPSAKES = {
  when: new Date(5),
  big: 2n ** 70n,
  map: new Map([[1, new Set(['a'])]]),
  odd: [NaN, -0, undefined, { $type: 'mine' }, 'nul \0 lone \ud800'],
};

const DATABASES = useDatabases();

/** The same shop on either package. `more` has options that only today's knows. */
async function shop(pkg: Package, store?: Store, more: Record<string, object> = {}) {
  const paid: string[] = [];
  const errors: unknown[] = [];
  const define = (name: string, options: object, run: (args: any, context: any) => unknown) =>
    pkg.defineTool({
      name,
      description: `The ${name} tool.`,
      parameters: { type: 'object' },
      ...options,
      ...more[name],
      run,
    });
  const pay = async ({ order }: { order: string }) => {
    paid.push(order);
    await sleep(order === 'slow' ? 200 : 1);
    return { order, at: new Date(7) };
  };
  const once = ({ order }: { order: string }) => order;
  const tools = await pkg.ToolManager.create({
    store,
    onError: (error) => errors.push(error),
    tools: [
      define('keep', { state: { gift: 1 } }, ({ fill }, { state }) => {
        if (fill) delete Object.assign(state, KEEPSAKES).gift;
        return state;
      }),
      define('count', { state: { count: 0 } }, async (_, { state }) => {
        const before = state.count;
        await sleep(1);
        return (state.count = before + 1);
      }),
      define('refund', { once, state: { any: 0 } }, pay),
      define('hurried_refund', { once, timeoutMs: 1 }, pay),
      define('big_refund', { approval: true }, pay),
    ],
  });
  return Object.assign(tools, { paid, errors });
}

async function ask(tools: ToolManager, order: string): Promise<string> {
  const result = await tools.call('big_refund', { order }, SCOPE);
  if (result.success || !result.error.approvalId) throw new Error(result.content);
  return result.error.approvalId;
}

const refunding = (name: string, order: string) => ({
  toolCalls: [{ name, arguments: { order } }],
});

describe.for(Object.keys(DATABASES))('on %s', (kind) => {
  test('state, receipts, unknown keys, requests and decisions open whole', async () => {
    const open = await DATABASES[kind]!();
    const old = await shop(released, open(released));
    await old.call('keep', { fill: true }, SCOPE);
    const receipt = await old.call('refund', { order: 'A' }, SCOPE);
    await old.call('hurried_refund', { order: 'slow' }, SCOPE);
    const [approved, denied, pending] = [
      await ask(old, 'B'),
      await ask(old, 'C'),
      await ask(old, 'D'),
    ];
    const approval = await old.decide(approved, { approve: true, by: 'bob' });
    const denial = await old.decide(denied, { approve: false, reason: 'Too much.' });
    const [unknown, waiting] = [await old.unknownOutcomes(), await old.pendingApprovals()];
    expect([unknown.length, waiting.length]).toEqual([1, 1]);

    const reconcile = () => ({ happened: true });
    const tools = await shop(today, open(today), { hurried_refund: { reconcile } });
    expect(await tools.exportState(SCOPE)).toEqual(await old.exportState(SCOPE));
    expect(dataOf(await tools.call('keep', {}, SCOPE))).toStrictEqual(KEEPSAKES);
    const repeat = await tools.call('refund', { order: 'A' }, SCOPE);
    expect([repeat.content, dataOf(repeat)]).toEqual([receipt.content, dataOf(receipt)]);
    expect(await tools.unknownOutcomes()).toEqual(unknown);
    expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
    expect(await tools.pendingApprovals()).toEqual(waiting);
    expect(await ask(tools, 'D')).toBe(pending);
    expect(await tools.decide(approved, { approve: true })).toEqual(approval);
    expect(await tools.decide(denied, { approve: true })).toEqual(denial);
    expect(await tools.findApproval(approved)).toMatchObject({ status: 'approved', by: 'bob' });
    expect(codeOf(await tools.decide(pending, { approve: true }))).toBe('ok');
    expect(tools.paid).toEqual(['D']);
  });

  test('a conversation that was paused for an approval goes on', async () => {
    const open = await DATABASES[kind]!();
    const script = [refunding('refund', 'A'), 'Refunded.', refunding('big_refund', 'B')];
    const before = new released.ScriptedModel(script);
    const old = new released.Agent({ tools: await shop(released, open(released)), model: before });
    await old.run('Refund A.', SCOPE);
    expect((await old.run('And B.', SCOPE)).status).toBe('paused');

    const tools = await shop(today, open(today));
    const model = new today.ScriptedModel(['Both are refunded.']);
    await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
    expect((await new today.Agent({ tools, model }).resume(SCOPE)).text).toBe('Both are refunded.');
    const earlier = before.requests.at(-1)!.messages;
    expect(model.requests[0]!.messages.slice(0, -2)).toEqual(earlier);
    expect(model.requests[0]!.messages.at(-1)!.content).toContain('"order":"B"');
    expect(tools.paid).toEqual(['B']);
  });
});

describe.for(['SQLite', 'Postgres'])('with replicas of both on %s', (kind) => {
  async function replicas(more?: Record<string, object>) {
    const open = await DATABASES[kind]!();
    return [await shop(released, open(released)), await shop(today, open(today), more)] as const;
  }

  test('no update is lost, and no order is refunded twice', async () => {
    const both = await replicas();
    const orders = Array.from({ length: 30 }, (_, index) => `${index}`);
    const calls = both.flatMap((tools, index) =>
      orders.flatMap((order) => [
        tools.call('count'),
        tools.call('refund', { order }, { session: `${index}` }),
      ]),
    );
    expect((await Promise.all(calls)).map(codeOf)).toEqual(Array(120).fill('ok'));
    expect(dataOf(await both[0].call('count'))).toBe(61);
    expect(both.flatMap((tools) => tools.paid).sort()).toEqual(orders.sort());
  });

  test("each decides the other's requests, once", async () => {
    const both = await replicas();
    const ids: string[] = [];
    for (let order = 0; order < 40; order++) ids.push(await ask(both[order % 2]!, `${order}`));
    for (const tools of both) expect(await tools.pendingApprovals()).toHaveLength(40);
    const results = await Promise.all(
      both.flatMap((tools) => ids.map((id) => tools.decide(id, { approve: true }))),
    );
    expect(results.map(codeOf)).toEqual(Array(80).fill('ok'));
    expect(both.flatMap((tools) => tools.paid)).toHaveLength(40);
    for (const tools of both) expect(await tools.pendingApprovals()).toEqual([]);
  });

  test('they take turns in one conversation', async () => {
    const [old, tools] = await replicas();
    const turns = [
      [today, tools],
      [released, old],
      [today, tools],
      [released, old],
    ] as const;
    for (const [turn, [pkg, manager]] of turns.entries()) {
      const model = new pkg.ScriptedModel([refunding('refund', `${turn}`), 'Done.']);
      expect((await new pkg.Agent({ tools: manager, model }).run('Go.', SCOPE)).text).toBe('Done.');
      expect(model.requests[0]!.messages).toHaveLength(turn * 4 + 1);
    }
  });

  test("the release neither lists nor prunes a budget's ledger", async () => {
    const [old, tools] = await replicas({ refund: { budget: { limit: 1, windowMs: 3_600_000 } } });
    await tools.call('refund', { order: 'A' });
    expect(await old.unknownOutcomes()).toEqual([]);
    await old.prune({ olderThanMs: 0 });
    expect(codeOf(await tools.call('refund', { order: 'B' }))).toBe('BUDGET_EXCEEDED');
  });

  test('the release refuses migrated state, and leaves it as it is', async () => {
    const migrations = [({ count }: { count: number }) => ({ count: count * 10 })];
    const [old, tools] = await replicas({ count: { migrations } });
    await old.call('count');
    expect(dataOf(await tools.call('count'))).toBe(11);
    expect(codeOf(await old.call('count'))).toBe('STATE_ERROR');
    // The first release knows of no migrations. Later ones see that their tool lacks one.
    const advice = IS_FIRST ? /upgrade decotool/i : /migration/;
    expect(String(old.errors)).toMatch(advice);
    await expect(old.importState(await tools.exportState())).rejects.toThrow(advice);
    expect(dataOf(await tools.call('count'))).toBe(12);
  });
});

test('a snapshot file opens whole', async () => {
  const file = join(scratchFolder(), 'state.json');
  const old = await shop(released);
  await old.call('keep', { fill: true });
  await old.saveState(file);
  const tools = await shop(today);
  await tools.loadState(file);
  expect(dataOf(await tools.call('keep'))).toStrictEqual(KEEPSAKES);
});

test('a recording replays', async () => {
  const file = join(scratchFolder(), 'recording.json');
  const model = released.recordModel(
    new released.ScriptedModel([refunding('refund', 'A'), 'Done.']),
    file,
  );
  await new released.Agent({ tools: await shop(released), model, instructions: 'Help.' }).run(
    'Go.',
  );
  const tools = await shop(today);
  const agent = new today.Agent({ tools, model: today.replayModel(file), instructions: 'Help.' });
  expect((await agent.run('Go.')).text).toBe('Done.');
  expect(tools.paid).toEqual(['A']);
});
