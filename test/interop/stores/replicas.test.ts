import { describe, expect, test } from 'vitest';
import { codeOf, Replica, ReplicaDied } from './replica.js';
import { ENGINES, paidOrders, useShops } from './shop.js';

const SHORT_LEASE_MS = 2000;
const ORDER = { order: 'ORD-1' };

const { newShop } = useShops();

describe.for(ENGINES)('on %s', (engine) => {
  test('four processes that each make 50 increments to one session reach 200', async () => {
    const replicas = await Replica.startTogether(4, await newShop(engine));
    const seen: unknown[] = [];
    await Promise.all(
      replicas.map(async (replica) => {
        for (let round = 0; round < 50; round++) {
          seen.push((await replica.call('count', { label: 'one' })).content);
        }
      }),
    );
    expect((await replicas[0]!.counted()).count).toBe(200);
    expect(new Set(seen)).toEqual(new Set(Array.from({ length: 200 }, (_, n) => `${n + 1}`)));
  });

  test('four processes ask for the same ten refunds: ten happen, and all 40 get the result', async () => {
    const shop = { ...(await newShop(engine)), workMs: 20 };
    const replicas = await Replica.startTogether(4, shop);
    const orders = Array.from({ length: 10 }, (_, index) => `ORD-${index}`);
    const results = await Promise.all(
      replicas.map((replica, index) =>
        Promise.all(
          // With a session each, only the `once` key keeps the calls apart.
          orders.map((order) => replica.call('refund', { order }, { session: `${index}${order}` })),
        ),
      ),
    );
    expect(paidOrders(shop)).toEqual(orders);
    expect(results.flat().map(codeOf)).toEqual(Array(40).fill('OK'));
    const contents = results.map((ten) => ten.map((result) => result.content));
    expect(contents).toEqual(Array(4).fill(contents[0]));
    expect(contents[0]!.map((content) => JSON.parse(content).order)).toEqual(orders);
  });

  test("after a SIGKILL between effect and commit, the outcome is unknown and isn't repeated", async () => {
    const shop = { ...(await newShop(engine)), leaseMs: SHORT_LEASE_MS };
    const [doomed, survivor] = (await Replica.startTogether(2, shop)) as [Replica, Replica];
    const held = doomed.ask('held');
    const lost = doomed.call('refund', ORDER).catch((error: unknown) => error);
    await held;
    expect(await survivor.ask('unknownOutcomes')).toEqual([]);
    await doomed.kill();
    expect(await lost).toBeInstanceOf(ReplicaDied);

    expect(codeOf(await survivor.call('refund', ORDER))).toBe('OUTCOME_UNKNOWN');
    await survivor.ask('prune', { olderThanMs: 0 });
    const unknown = await survivor.ask('unknownOutcomes');
    expect(unknown).toMatchObject([{ tool: 'refund', key: 'ORD-1', args: ORDER }]);
    await survivor.ask('resolveOutcome', unknown[0]!.id, { happened: true });
    expect(codeOf(await survivor.call('refund', ORDER))).toBe('ALREADY_DONE');
    expect(paidOrders(shop)).toEqual(['ORD-1']);
  });

  test.for([true, false])(
    "a process that is paused past its lease can't commit (another took over: %s)",
    async (takenOver) => {
      const shop = { ...(await newShop(engine)), leaseMs: SHORT_LEASE_MS };
      const [sleeper, other] = (await Replica.startTogether(2, shop)) as [Replica, Replica];
      const held = sleeper.ask('held');
      const stale = sleeper.call('count', { label: 'stale' });
      await held;
      sleeper.signal('SIGSTOP');
      if (takenOver) await other.call('count', { label: 'fresh' });
      else await new Promise((resolve) => setTimeout(resolve, SHORT_LEASE_MS + 200));

      const proceeding = sleeper.ask('proceed');
      sleeper.signal('SIGCONT');
      await proceeding;
      expect(codeOf(await stale)).toBe('OUTCOME_UNKNOWN');
      await sleeper.call('count', { label: 'awake' });
      expect((await other.counted()).labels).toEqual(takenOver ? ['fresh', 'awake'] : ['awake']);
    },
  );

  test('one approval, decided by two processes at once, runs once', async () => {
    const shop = { ...(await newShop(engine)), workMs: 20 };
    const replicas = await Replica.startTogether(2, shop);
    const orders = Array.from({ length: 10 }, (_, index) => `ORD-${index}`);
    for (const order of orders) {
      await Promise.all(replicas.map((replica) => replica.call('big_refund', { order })));
      const pending = await replicas[1]!.ask('pendingApprovals');
      expect(pending).toMatchObject([{ tool: 'big_refund', args: { order } }]);
      const [first, second] = await Promise.all(
        replicas.map((replica) => replica.ask('decide', pending[0]!.id, { approve: true })),
      );
      expect(first).toMatchObject({ success: true, data: { order } });
      expect(second!.content).toBe(first!.content);
    }
    expect(paidOrders(shop)).toEqual(orders);
  });

  test("an approved call whose process is killed midway isn't run again", async () => {
    const shop = { ...(await newShop(engine)), leaseMs: SHORT_LEASE_MS };
    const [doomed, survivor] = (await Replica.startTogether(2, shop)) as [Replica, Replica];
    await doomed.call('big_refund', ORDER);
    const [approval] = await survivor.ask('pendingApprovals');
    const held = doomed.ask('held');
    doomed.ask('decide', approval!.id, { approve: true }).catch(() => {});
    await held;
    await doomed.kill();

    const result = await survivor.ask('decide', approval!.id, { approve: true });
    expect(codeOf(result)).toBe('OUTCOME_UNKNOWN');
    expect(paidOrders(shop)).toEqual(['ORD-1']);
  });

  test('a process with a long queue for a session lets another have a turn', async () => {
    const shop = { ...(await newShop(engine)), workMs: 250 };
    const [busy, other] = (await Replica.startTogether(2, shop)) as [Replica, Replica];
    const queue = Array.from({ length: 100 }, () => busy.call('count', { label: 'busy' }));
    for (const call of queue) call.catch(() => {});
    await queue[0];
    const counts: number[] = [];
    for (let turn = 0; turn < 5; turn++) {
      counts.push(Number((await other.call('count', { label: 'other' })).content));
    }
    expect(counts.at(-1)).toBeLessThan(30);
  });
});
