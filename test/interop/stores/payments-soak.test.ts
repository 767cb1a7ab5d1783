// Checks, approvals, locks, budgets and reconciling, against a payment process, under kills and pauses.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ToolResult } from 'decotool';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Fleet, LEASE_MS, REPLICAS, SEED, upTo } from './fleet.js';
import { codeOf, Replica, ReplicaDied } from './replica.js';
import { ENGINES, useShops } from './shop.js';

const CALLS = Number(process.env.SOAK_CALLS ?? 600);
const ORDERS = Math.ceil(CALLS / 3);
const CALLERS = 8;
const CUSTOMERS = 5;
const TIMEOUT_MS = 4000;
/** Longer than a pause, after which a process may still send its request. */
const SETTLE_MS = 4000;
const RISE = 5;

// The first customer's orders come to more than the budget, and the others' fit.
const customerOf = (order: number): number => order % CUSTOMERS;
const PRICES = Array.from({ length: ORDERS }, (_, order) => (customerOf(order) === 0 ? 40 : 10));
const LIMIT = Math.ceil(ORDERS / CUSTOMERS) * (10 + RISE);

const PLAN = fc.sample(
  fc.record({
    order: upTo(ORDERS),
    session: upTo(3),
    replica: upTo(REPLICAS),
    decider: upTo(REPLICAS),
    luck: upTo(100),
    faultAfterMs: upTo(30),
  }),
  { seed: SEED, numRuns: CALLS },
);

type Payment = { order: number; session: string; cents: number };

async function startBank(onKill: (slot: number) => void) {
  const script = new URL('fixtures/bank.js', import.meta.url);
  const bank = fork(script, [JSON.stringify(PRICES)], { execArgv: [] });
  onTestFinished(() => void bank.kill());
  const url = `http://127.0.0.1:${(await once(bank, 'message'))[0].port}`;
  bank.on('message', ({ kill }: { kill: number }) => onKill(kill));
  const ask = async <Answer>(action: string, body = {}): Promise<Answer> =>
    (
      await fetch(`${url}/${action}`, { method: 'POST', body: JSON.stringify(body) })
    ).json() as Answer;
  return { url, ask };
}

const { newShop } = useShops();

test.for(ENGINES)(
  'on %s, every order is paid exactly once, at the approved price and within its budget',
  { timeout: 500 * CALLS },
  async (engine) => {
    const shop = { ...(await newShop(engine)), leaseMs: LEASE_MS, limits: { settleMs: SETTLE_MS } };
    const bank = await startBank((slot) => fleet.kill(slot, 0));
    const returns = { bank: bank.url, limit: LIMIT, timeoutMs: TIMEOUT_MS };
    const fleet: Fleet = new Fleet((slot) =>
      Replica.start({ ...shop, returns: { ...returns, slot } }),
    );
    const raised = new Map<number, Promise<number>>();
    const approved = new Set<string>();
    let askedAgain = 0;

    /** Asks for a refund, and approves whatever is shown. The price rises before the first approval. */
    async function refund(
      order: number,
      session: string,
      [asker, decider]: number[],
    ): Promise<ToolResult> {
      const scope = { session, principal: { id: `${customerOf(order)}` } };
      let result = await (await fleet.at(asker!)).call('return_order', { order }, scope);
      for (let round = 0; !result.success && result.error.code === 'APPROVAL_REQUIRED'; round++) {
        const id = result.error.approvalId!;
        if (round > 0) askedAgain++;
        if (!raised.has(order)) raised.set(order, bank.ask('raise', { order, cents: RISE }));
        await raised.get(order);
        const replica = await fleet.at(decider!);
        approved.add(
          `${order} ${session} ${(await replica.ask('findApproval', id))!.preview.cents}`,
        );
        result = await replica.ask('decide', id, { approve: true });
      }
      return result;
    }

    const outcomes: Record<string, number> = {};
    const toldPaid = new Set<number>();
    const plan = PLAN.values();
    async function caller(): Promise<void> {
      for (const { order, session, replica, decider, luck, faultAfterMs } of plan) {
        const refunding = refund(order, `${session}`, [replica, decider]).then(
          codeOf,
          (error: Error) => {
            // `decide` rejects if a pause cost it its lease.
            if (/no longer held/.test(error.message)) return 'STATE_ERROR';
            if (error instanceof ReplicaDied) return 'DIED';
            throw error;
          },
        );
        if (luck === 0) fleet.kill(replica, faultAfterMs);
        if (luck === 1) fleet.pause(replica, faultAfterMs);
        const outcome = await refunding;
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        if (outcome === 'OK') toldPaid.add(order);
      }
    }
    await Promise.all(Array.from({ length: CALLERS }, caller));
    await bank.ask('stopFaults');
    await fleet.settled();
    const paidEarly = (await bank.ask<Payment[]>('ledger')).map(({ order }) => order);

    const auditor = await fleet.at(0);
    await sleep(TIMEOUT_MS + SETTLE_MS);
    const reconciled = await auditor.ask('reconcile');
    const leftForAPerson = await auditor.ask('unknownOutcomes');

    const asked = [...new Set(PLAN.map(({ order }) => order))].sort((a, b) => a - b);
    const last = new Map<number, string>();
    for (const order of asked) last.set(order, codeOf(await refund(order, 'again', [0, 0])));

    const ledger = await bank.ask<Payment[]>('ledger');
    const paid = ledger.map(({ order }) => order).sort((a, b) => a - b);
    const spent = (customer: number): number =>
      ledger.reduce(
        (sum, { order, cents }) => sum + (customerOf(order) === customer ? cents : 0),
        0,
      );
    const refused = asked.filter((order) => last.get(order) === 'BUDGET_EXCEEDED');
    const stale = ledger.filter(
      ({ order, session, cents }) =>
        order % 3 === 0 && !approved.has(`${order} ${session} ${cents}`),
    );
    const { kills, pauses } = fleet;
    const orders = { asked: asked.length, paid: paid.length, refused: refused.length };
    const budget = { limit: LIMIT, spent: spent(0) };
    console.log(
      JSON.stringify({
        engine,
        seed: SEED,
        kills,
        pauses,
        outcomes,
        askedAgain,
        reconciled,
        orders,
        budget,
      }),
    );

    expect(leftForAPerson).toEqual([]);
    expect(paid).toEqual(asked.filter((order) => !refused.includes(order)));
    expect(paidEarly).toEqual(expect.arrayContaining([...toldPaid]));
    expect(stale).toEqual([]);
    for (let customer = 0; customer < CUSTOMERS; customer++)
      expect(spent(customer)).toBeLessThanOrEqual(LIMIT);
    // No crash has left a charge behind: an order is refused only if it really doesn't fit.
    for (const order of refused) {
      const { cents } = await bank.ask<Payment>('quote', { order });
      expect(spent(customerOf(order)) + cents).toBeGreaterThan(LIMIT);
    }
    // Each safeguard had something to do.
    expect(Math.min(refused.length, askedAgain, outcomes.DIED ?? 0)).toBeGreaterThan(0);
  },
);
