import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Fleet, LEASE_MS, REPLICAS, SEED, upTo } from './fleet.js';
import { codeOf, Replica, ReplicaDied } from './replica.js';
import { ENGINES, paidOrders, useShops } from './shop.js';

const CALLS = Number(process.env.SOAK_CALLS ?? 3000);
const CALLERS = 12;
const SESSIONS = 16;

const PLAN = fc.sample(
  fc.record({
    refund: fc.boolean(),
    order: upTo(Math.ceil(CALLS / 5)),
    session: upTo(SESSIONS),
    replica: upTo(REPLICAS),
    luck: upTo(300),
    faultAfterMs: upTo(15),
  }),
  { seed: SEED, numRuns: CALLS },
);

const { newShop } = useShops();

test.for(ENGINES)(
  'a soak with random kills and pauses on %s loses no update and repeats no effect',
  { timeout: 200 * CALLS },
  async (engine) => {
    const shop = await newShop(engine);
    const fleet = new Fleet(() => Replica.start({ ...shop, leaseMs: LEASE_MS, workMs: 5 }));
    const outcomes: Record<string, number> = {};
    const counted: { session: number; label: string; count: number }[] = [];
    const refunded: { order: string; content: string }[] = [];

    const plan = PLAN.entries();
    async function caller(): Promise<void> {
      for (const [index, step] of plan) {
        const replica = await fleet.at(step.replica);
        const [label, order, scope] = [
          `${index}`,
          `ORD-${step.order}`,
          { session: `${step.session}` },
        ];
        const call = step.refund
          ? replica.call('refund', { order }, scope)
          : replica.call('count', { label }, scope);
        if (step.luck < 4) fleet.kill(step.replica, step.faultAfterMs);
        if (step.luck === 4) fleet.pause(step.replica, step.faultAfterMs);

        const result = await call.catch((error: unknown) => {
          if (!(error instanceof ReplicaDied)) throw error;
        });
        const outcome = result ? codeOf(result) : 'DIED';
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        if (!result?.success) continue;
        if (step.refund) refunded.push({ order, content: result.content });
        else counted.push({ session: step.session, label, count: Number(result.content) });
      }
    }
    await Promise.all(Array.from({ length: CALLERS }, caller));
    await fleet.settled();
    // The leases of the last processes to die have to run out.
    await sleep(LEASE_MS);

    const auditor = await Replica.start(shop);
    const sessions = Array.from({ length: SESSIONS }, (_, session) => ({ session: `${session}` }));
    const states = await Promise.all(sessions.map((scope) => auditor.counted(scope)));
    const snapshots = await Promise.all(sessions.map((scope) => auditor.ask('exportState', scope)));
    const committed = JSON.stringify(snapshots).match(/ORD-\d+/g) ?? [];
    const unknown = (await auditor.ask('unknownOutcomes')).map(({ key }) => key);
    const paid = paidOrders(shop);

    const lost = counted.filter(
      ({ session, label, count }) => states[session]!.labels[count - 1] !== label,
    );
    const repeated = paid.filter((order, index) => order === paid[index - 1]);
    const counts = {
      engine,
      seed: SEED,
      calls: CALLS,
      kills: fleet.kills,
      pauses: fleet.pauses,
      outcomes,
      acknowledgedUpdates: counted.length,
      lostUpdates: lost.length,
      refundsAsked: PLAN.filter((step) => step.refund).length,
      refundsPaid: paid.length,
      repeatedRefunds: repeated.length,
      unknown: unknown.length,
      unknownButPaid: unknown.filter((order) => paid.includes(order)).length,
    };
    console.log(JSON.stringify(counts));

    expect(lost).toEqual([]);
    expect(repeated).toEqual([]);
    for (const { count, labels } of states) expect(new Set(labels).size).toBe(count);
    // Each payment is either committed with its state or listed as unknown, and never both.
    expect([...committed, ...unknown.filter((order) => paid.includes(order))].sort()).toEqual(paid);
    expect(committed).toEqual(expect.arrayContaining(refunded.map(({ order }) => order)));
    expect(new Set(refunded.map(({ content }) => content)).size).toBe(
      new Set(refunded.map(({ order }) => order)).size,
    );
    // The faults hit calls, and most calls still got through.
    expect(outcomes.DIED).toBeGreaterThan(0);
    expect(outcomes.OK).toBeGreaterThan(CALLS / 2);
    expect(['OK', 'DIED', 'OUTCOME_UNKNOWN', 'STATE_ERROR']).toEqual(
      expect.arrayContaining(Object.keys(outcomes)),
    );
  },
);
