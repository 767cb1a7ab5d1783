// Jobs with steps, approvals and undo, while their processes are killed in the middle of orders.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'decotool';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Fleet, LEASE_MS, REPLICAS, SEED, upTo } from './fleet.js';
import { codeOf, Replica, ReplicaDied } from './replica.js';
import { ENGINES, useShops } from './shop.js';

const ORDERS = Number(process.env.SOAK_ORDERS ?? 80);
const CALLERS = 8;
const DONE = ['hold', 'charge', 'book'];
const UNDONE = ['hold', 'charge', 'repay', 'release'];
const IDEMPOTENT = ['hold', 'release'];

const PLAN = fc
  .sample(fc.record({ slot: upTo(REPLICAS), luck: upTo(40), afterMs: upTo(60) }), {
    seed: SEED,
    numRuns: ORDERS,
  })
  .map((drawn, order) => ({ ...drawn, order }));

/** Every seventh order dies just before or after one of its effects. Other kills come at any moment. */
const DIES_AT = PLAN.filter(({ order }) => order % 7 === 0).map(({ order, afterMs }, index) => {
  const services = order % 4 === 0 ? UNDONE.slice(2) : DONE;
  return `${afterMs % 3 ? 'after' : 'before'} ${services[index % services.length]} ${order}`;
});

const { newShop } = useShops();

test.for(ENGINES)(
  'on %s, every order is shipped and paid, or else undone, and nothing happens twice',
  { timeout: 120_000 + 2000 * ORDERS },
  async (engine) => {
    const shop = { ...(await newShop(engine)), leaseMs: LEASE_MS, orders: { diesAt: DIES_AT } };
    const fleet = new Fleet(() => Replica.start(shop));
    const ledger = () =>
      readFileSync(shop.ledger, 'utf8')
        .split('\n')
        .map((line) => line.split(' '));
    const replaced = new Set<Replica>();
    const told = new Map<number, string>();
    let cutShort = 0;

    /** Gives undefined if the replica died. One that killed itself is replaced. */
    async function on<Value>(slot: number, work: (replica: Replica) => Promise<Value>) {
      const replica = await fleet.at(slot);
      try {
        return await work(replica);
      } catch (error) {
        if (/no longer held/.test(`${error as Error}`)) return undefined;
        if (!(error instanceof ReplicaDied)) throw error;
        cutShort++;
        if (replica === (await fleet.at(slot)) && !replaced.has(replica)) {
          replaced.add(replica);
          fleet.kill(slot, 0);
        }
        return undefined;
      }
    }

    /** The customer asks once, and whichever replica is next takes the job further. */
    async function place({ order, slot, luck, afterMs }: (typeof PLAN)[number]): Promise<void> {
      const scope = { session: `${order}` };
      const asking = on(slot, (replica) => replica.call('place_order', { order }, scope));
      if (luck < 3) fleet.kill(slot, afterMs);
      let result = await asking;
      for (let next = slot + 1; result && !result.success && result.error.approvalId; next++) {
        const { approvalId, jobId } = result.error;
        result = await on(next % REPLICAS, async (replica) => {
          if (luck >= 34 && next === slot + 1) return replica.ask('cancelJob', jobId!);
          await replica.ask('decide', approvalId, { approve: true });
          return replica.ask('resumeJob', jobId!);
        });
      }
      if (result) told.set(order, codeOf(result));
    }

    const plan = PLAN.values();
    await Promise.all(
      Array.from({ length: CALLERS }, async () => {
        for (const drawn of plan) await place(drawn);
      }),
    );
    await fleet.settled();

    // An operator resumes what the deaths left, and looks up in the ledger what nothing else can tell.
    const byHand = { happened: 0, not: 0 };
    let open: Job[] | undefined;
    for (let round = 0; open?.length !== 0; round++) {
      expect(round, `these never end: ${JSON.stringify(open)}`).toBeLessThan(20 + DIES_AT.length);
      await sleep(LEASE_MS / 2);
      open = await on(round % REPLICAS, async (replica) => {
        await replica.ask('reconcile');
        for (const { id, step, args } of await replica.ask('unknownOutcomes')) {
          expect(step, 'no job is left partly done').toBeDefined();
          const happened = ledger().some(
            ([service, order]) => service === step && Number(order) === args.order,
          );
          await replica.ask('resolveOutcome', id, { happened });
          byHand[happened ? 'happened' : 'not']++;
        }
        for (const { id } of await replica.ask('pendingApprovals'))
          await replica.ask('decide', id, { approve: true });
        const jobs = await replica.ask('listJobs', { limit: Infinity });
        const unfinished = jobs.filter(({ status }) => status !== 'finished');
        await Promise.all(unfinished.map(({ id }) => replica.ask('resumeJob', id)));
        return unfinished;
      });
    }

    const auditor = await Replica.start(shop);
    const jobs = await auditor.ask('listJobs', { limit: Infinity });
    const entries = ledger();
    const outcomes: Record<string, number> = {};
    for (const { order } of PLAN) {
      const own = jobs.filter(({ args }) => args.order === order);
      const code = own[0] ? codeOf(own[0].result!) : 'NEVER_STARTED';
      outcomes[code] = (outcomes[code] ?? 0) + 1;
      // An idempotent service may be asked again, but only with the same key.
      const effects = entries
        .filter(([, number]) => number === `${order}`)
        .filter(
          ([service, , key], index, all) =>
            !IDEMPOTENT.includes(service!) || index === all.findIndex((one) => one[2] === key),
        )
        .map(([service]) => service);
      const allowed = { OK: [DONE], NO_COURIER: [UNDONE], NEVER_STARTED: [[]] }[code] ?? [
        [],
        ['hold', 'release'],
        UNDONE,
      ];
      expect(own.length, `order ${order} has one job`).toBeLessThanOrEqual(1);
      expect(allowed, `order ${order} ended with ${code}`).toContainEqual(effects);
      expect(
        [code, 'OUTCOME_UNKNOWN', 'STATE_ERROR', undefined],
        `order ${order} was told the truth`,
      ).toContain(told.get(order));
    }
    console.log(
      JSON.stringify({ engine, seed: SEED, kills: fleet.kills, cutShort, byHand, outcomes }),
    );

    expect(await auditor.ask('unknownOutcomes')).toEqual([]);
    // Each safeguard had something to do.
    const deaths = entries.filter(([word]) => word === 'died').length;
    expect(Math.min(deaths, outcomes.OK ?? 0, outcomes.NO_COURIER ?? 0)).toBeGreaterThan(0);
  },
);
