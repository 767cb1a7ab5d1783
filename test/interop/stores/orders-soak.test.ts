// Jobs with steps, approvals, questions, sleeps and undo, while their processes are killed in the middle of orders.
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

const PENDING = [
  'APPROVAL_REQUIRED',
  'INPUT_REQUIRED',
  'IN_PROGRESS',
  'OUTCOME_UNKNOWN',
  'STATE_ERROR',
];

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

type Drawn = (typeof PLAN)[number];

async function startSoak(engine: (typeof ENGINES)[number], waits: boolean) {
  const shop = {
    ...(await newShop(engine)),
    leaseMs: LEASE_MS,
    orders: { diesAt: DIES_AT, waits },
  };
  const fleet = new Fleet(() => Replica.start(shop));
  const ledger = () =>
    readFileSync(shop.ledger, 'utf8')
      .split('\n')
      .map((line) => line.split(' '));
  const replaced = new Set<Replica>();
  const byHand = { happened: 0, not: 0 };
  let cutShort = 0;

  /** Gives undefined if the replica died. One that killed itself is replaced. */
  async function on<Value>(slot: number, work: (replica: Replica) => Promise<Value>) {
    const replica = await fleet.at(slot);
    try {
      return await work(replica);
    } catch (error) {
      if (/no longer held|lost its lock/.test(`${error as Error}`)) return undefined;
      if (!(error instanceof ReplicaDied)) throw error;
      cutShort++;
      if (replica === (await fleet.at(slot)) && !replaced.has(replica)) {
        replaced.add(replica);
        fleet.kill(slot, 0);
      }
      return undefined;
    }
  }

  async function placeAll(place: (drawn: Drawn) => Promise<void>): Promise<void> {
    const plan = PLAN.values();
    await Promise.all(
      Array.from({ length: CALLERS }, async () => {
        for (const drawn of plan) await place(drawn);
      }),
    );
    await fleet.settled();
  }

  /** An operator approves all, and looks up in the ledger what nothing else can tell. */
  async function operate(replica: Replica): Promise<void> {
    for (const { id, step, args } of await replica.ask('unknownOutcomes')) {
      expect(step, 'no job is left partly done').toBeDefined();
      const happened = ledger().some(
        ([service, order]) => service === step && Number(order) === args.order,
      );
      await replica.ask('resolveOutcome', id, { happened }).then(
        () => byHand[happened ? 'happened' : 'not']++,
        (error) => {
          // A worker may have reconciled it since it was listed, or be doing so now.
          if (!waits || !/may be settled already/.test(error.message)) throw error;
        },
      );
    }
    for (const { id } of await replica.ask('pendingApprovals'))
      await replica.ask('decide', id, { approve: true });
  }

  /** Holds each job, and what its customer was told, against the ledger. */
  async function audit(told: Map<number, string>): Promise<void> {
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
      JSON.stringify({ engine, waits, seed: SEED, kills: fleet.kills, cutShort, byHand, outcomes }),
    );

    expect(await auditor.ask('unknownOutcomes')).toEqual([]);
    // Each safeguard had something to do.
    const deaths = entries.filter(([word]) => word === 'died').length;
    expect(Math.min(deaths, outcomes.OK ?? 0, outcomes.NO_COURIER ?? 0)).toBeGreaterThan(0);
  }
  return { fleet, on, placeAll, operate, audit };
}

test.for(ENGINES)(
  'on %s, every order is shipped and paid, or else undone, and nothing happens twice',
  { timeout: 120_000 + 2000 * ORDERS },
  async (engine) => {
    const { fleet, on, placeAll, operate, audit } = await startSoak(engine, false);
    const told = new Map<number, string>();

    /** The customer asks once, and whichever replica is next takes the job further. */
    async function place({ order, slot, luck, afterMs }: Drawn): Promise<void> {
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

    await placeAll(place);

    // The operator resumes what the deaths left.
    let open: Job[] | undefined;
    for (let round = 0; open?.length !== 0; round++) {
      expect(round, `these never end: ${JSON.stringify(open)}`).toBeLessThan(20 + DIES_AT.length);
      await sleep(LEASE_MS / 2);
      open = await on(round % REPLICAS, async (replica) => {
        await replica.ask('reconcile');
        await operate(replica);
        const jobs = await replica.ask('listJobs', { limit: Infinity });
        const unfinished = jobs.filter(({ status }) => status !== 'finished');
        await Promise.all(unfinished.map(({ id }) => replica.ask('resumeJob', id)));
        return unfinished;
      });
    }

    await audit(told);
  },
);

test.for(ENGINES)(
  'on %s, workers that are killed finish orders that ask and sleep, and each result comes once',
  { timeout: 240_000 + 2000 * ORDERS },
  async (engine) => {
    const { fleet, on, placeAll, operate, audit } = await startSoak(engine, true);
    const told = new Map<number, string>();
    const counts = { answers: 0, late: 0 };

    // Each customer sends one message. From then on, nobody resumes or reconciles anything.
    await placeAll(async ({ order, slot, luck, afterMs }) => {
      const saying = on(slot, (replica) => replica.ask('say', `${order}`, { session: `${order}` }));
      if (luck < 3) fleet.kill(slot, afterMs);
      await saying;
    });

    /** Whether the model has had the last word, with no result still to follow. */
    async function isOver(replica: Replica, order: number): Promise<boolean> {
      const history = await replica.ask('history', { session: `${order}` });
      const results = history.filter((message) => message.role === 'tool');
      const codes = results.map(({ success, content }): string =>
        success ? 'OK' : JSON.parse(content).error.code,
      );
      const finals = codes.filter((code) => !PENDING.includes(code));
      expect(finals.length, `order ${order} was told ${codes.join()}`).toBeLessThanOrEqual(1);
      if (history.length === 0) return true;
      if (history.at(-1)!.content !== 'Noted.') return false;
      if (codes.includes('IN_PROGRESS') && !finals[0]) return false;
      if (finals[0]) told.set(order, finals[0]);
      if (finals[0] && results.at(-1)!.late) counts.late++;
      return true;
    }

    const awaited = new Set(PLAN.map(({ order }) => order));
    let open: Job[] | undefined;
    for (let round = 0; open?.length !== 0 || awaited.size > 0; round++) {
      const left = JSON.stringify({ open, awaited: [...awaited] });
      expect(round, `these never end: ${left}`).toBeLessThan(60 + 2 * DIES_AT.length);
      await sleep(LEASE_MS / 2);
      open = await on(round % REPLICAS, async (replica) => {
        await operate(replica);
        for (const { id, session } of await replica.ask('pendingQuestions'))
          if ((await replica.ask('answer', id, { slot: Number(session) })).success)
            counts.answers++;
        const jobs = await replica.ask('listJobs', { limit: Infinity });
        const unfinished = jobs.filter(({ status }) => status !== 'finished');
        for (const order of awaited) {
          const isOpen = unfinished.some(({ args }) => args.order === order);
          if (!isOpen && (await isOver(replica, order))) awaited.delete(order);
        }
        return unfinished;
      });
      // The workers have just been given something to do.
      if (round < 8) fleet.kill(PLAN[round % ORDERS]!.slot, 10 * PLAN[round % ORDERS]!.afterMs);
    }
    await fleet.settled();
    await audit(told);
    console.log(JSON.stringify(counts));
    expect(Math.min(counts.answers, counts.late)).toBeGreaterThan(0);
  },
);
