import { MemoryStore, Param, Tool, ToolError, Toolset } from 'decotool';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { faultyStore } from '../faults/faulty-store.js';
import { codeOf, dataOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';

const HOUR = 3600_000;
const idOf = (result: any): string => result.error.approvalId;
const budget = { limit: 100, windowMs: HOUR, amount: ({ cents }: any) => cents };
const wait = (ms: number) => vi.setSystemTime(Date.now() + ms);

afterEach(() => void vi.useRealTimers());

async function payments(policy = {}, run: (args: any) => unknown = () => 'Paid.', options = {}) {
  const tools = await managerOf([tool('pay', run, { budget, ...policy })], options);
  const pay = async (cents: unknown, scope = {}, more = {}) =>
    codeOf(await tools.call('pay', { cents, ...more }, scope));
  return { tools, pay };
}

describe('a lock', () => {
  test('runs calls one at a time across tools, sessions and replicas, but not across tenants', async () => {
    const store = new MemoryStore();
    const status = new Map<string, string>();
    const refund = async (_: unknown, { principal }: any) => {
      const before = status.get(principal.tenant);
      await sleep(5);
      status.set(principal.tenant, 'refunded');
      return before ?? 'pending';
    };
    const both = ['cancel', 'return'].map((name) => tool(name, refund, { lock: () => 'order:1' }));
    const replicas = [
      await managerOf(both, { store: faultyStore(store).store }),
      await managerOf(both, { store }),
    ];
    const results = await Promise.all(
      ['t', 't', 't', 't', 'u'].map((tenant, n) =>
        replicas[n % 2]!.call(
          n < 2 ? 'cancel' : 'return',
          {},
          { session: `${n}`, principal: { id: `${n}`, tenant } },
        ),
      ),
    );
    expect(results.filter((result) => dataOf(result) === 'pending')).toHaveLength(2);
  });

  test('refuses re-entry at once, and is released at a timeout', async () => {
    const lock = () => 'k';
    const tools: any = await managerOf([
      tool('inner', () => 1, { lock }),
      tool('outer', async () => codeOf(await tools.call('inner')), { lock }),
      tool('stuck', never, { lock, timeoutMs: 5 }),
    ]);
    expect([codeOf(await tools.call('stuck')), dataOf(await tools.call('outer'))]).toEqual([
      'OUTCOME_UNKNOWN',
      'STATE_ERROR',
    ]);
  });
});

describe('a budget', () => {
  test('holds under parallel calls on two replicas', async () => {
    const store = new MemoryStore();
    const replicas = await Promise.all(
      [1, 2].map(() => payments({}, () => sleep(), { store: faultyStore(store).store })),
    );
    const codes = await Promise.all(
      Array.from({ length: 40 }, (_, n) => replicas[n % 2]!.pay(7, { session: `${n}` })),
    );
    expect(codes.filter((code) => code === 'ok')).toHaveLength(14);
  });

  test('says when there will be room, if ever', async () => {
    vi.setSystemTime('2026-01-01T00:00:00Z');
    const { tools, pay } = await payments();
    await pay(60);
    wait(HOUR / 2);
    await pay(40);
    expect((await tools.call('pay', { cents: 50 })).content).toMatch(
      /BUDGET_EXCEEDED.*2026-01-01T01:00:00/,
    );
    expect((await tools.call('pay', { cents: 101 })).content).toContain('never');
    wait(HOUR / 2);
    expect([await pay(61), await pay(60)]).toEqual(['BUDGET_EXCEEDED', 'ok']);
  });

  test('is never exceeded in any window, and refuses little that would fit', async () => {
    const steps = fc.array(fc.record({ gap: fc.nat(HOUR / 200), cents: fc.nat(3) }), {
      minLength: 900,
      maxLength: 900,
    });
    const property = fc.asyncProperty(steps, async (calls) => {
      const store = new MemoryStore();
      const { pay } = await payments({ budget: { ...budget, limit: 400 } }, undefined, { store });
      const paid: { at: number; cents: number }[] = [];
      const within = (ms: number) =>
        paid.reduce((sum, { at, cents }) => sum + (at > Date.now() - ms ? cents : 0), 0);
      for (const { gap, cents } of calls) {
        wait(gap);
        if ((await pay(cents)) === 'ok') paid.push({ at: Date.now(), cents });
        else expect(within(HOUR * 1.02) + cents).toBeGreaterThan(400);
        expect(within(HOUR)).toBeLessThanOrEqual(400);
      }
      expect(JSON.stringify(await store.list({ kind: 'claim' })).length).toBeLessThan(6000);
    });
    await fc.assert(property, { seed: 15, numRuns: 3, endOnFailure: true });
  });

  test('belongs to a principal within a tenant, or to what `per` gives', async () => {
    const scopes = [{ id: 'a' }, { id: 'b' }, { id: 'a', tenant: 't' }, { id: 'a' }].map(
      (principal) => ({ principal }),
    );
    const spend = async (policy: object) => {
      const { pay } = await payments(policy);
      const codes = [];
      for (const scope of scopes) codes.push((await pay(100, scope)) === 'ok');
      return codes;
    };
    expect(await spend({})).toEqual([true, true, true, false]);
    expect(await spend({ budget: { ...budget, per: () => 'all' } })).toEqual([
      true,
      false,
      true,
      false,
    ]);
  });

  test("of a toolset is shared by its tools, and a tool's adds to it", async () => {
    @Toolset({ budget })
    class Refunds {
      @Tool('Cancels.') cancel(@Param('cents') _cents: number) {}
      @Tool({ description: 'Returns.', budget: { limit: 1, windowMs: HOUR } }) giveBack(
        @Param('cents') _cents: number,
      ) {}
    }
    const tools = await managerOf([Refunds]);
    const fits = async (name: string, cents: number) => (await tools.call(name, { cents })).success;
    expect([
      await fits('giveBack', 30),
      await fits('giveBack', 1),
      await fits('cancel', 71),
      await fits('cancel', 70),
    ]).toEqual([true, false, false, true]);
    expect(() =>
      tools.addTools([
        tool('other', () => 1, { budget: { ...budget, name: 'Refunds', limit: 5 } }),
      ]),
    ).toThrow(/"Refunds" allows 5/);
  });

  test.each([-1, null, '5'])('fails a call whose amount is %j', async (cents) => {
    expect(await (await payments()).pay(cents)).toBe('INTERNAL_ERROR');
  });

  test.each([
    ['refuses', () => Promise.reject(new ToolError('NO', 'No.')), 'ok'],
    ['crashes', () => Promise.reject(new Error('reset')), 'BUDGET_EXCEEDED'],
    ['times out', never, 'BUDGET_EXCEEDED'],
  ])(
    'is given back only if there surely was no effect, when the tool %s',
    async (_name, fail, code) => {
      const { pay } = await payments({ timeoutMs: 20 }, vi.fn().mockImplementationOnce(fail));
      await pay(100);
      expect(await pay(100)).toBe(code);
    },
  );

  test('charges an unknown key until it is freed, and a receipt nothing', async () => {
    const run = vi.fn().mockRejectedValueOnce(new Error('reset'));
    const { tools, pay } = await payments({ once: ({ key }: any) => key }, run);
    await pay(100, {}, { key: 'a' });
    expect(await pay(1, {}, { key: 'b' })).toBe('BUDGET_EXCEEDED');
    const outcomes = await tools.unknownOutcomes();
    expect(outcomes).toHaveLength(1);
    await tools.resolveOutcome(outcomes[0]!.id, { happened: false });
    expect([await pay(100, {}, { key: 'a' }), await pay(100, {}, { key: 'a' })]).toEqual([
      'ok',
      'ok',
    ]);
  });

  test('outlives deleteSession and prune for its window', async () => {
    const store = new MemoryStore();
    const { tools, pay } = await payments({}, undefined, { store });
    await pay(100);
    await tools.deleteSession({});
    await tools.prune({ olderThanMs: 0 });
    expect(await pay(1)).toBe('BUDGET_EXCEEDED');
    wait(HOUR + 1000);
    await tools.prune({ olderThanMs: 0 });
    expect(await store.list({ kind: 'claim' })).toEqual([]);
  });

  test('that refuses asks nobody', async () => {
    const { tools, pay } = await payments({ approval: true });
    expect([await pay(101), await tools.pendingApprovals()]).toEqual(['BUDGET_EXCEEDED', []]);
  });

  test('is waived only by an approval that showed the excess, which then counts', async () => {
    const { tools } = await payments({ budget: { ...budget, over: 'approval' }, approval: true });
    const [first, second] = [
      idOf(await tools.call('pay', { cents: 70 })),
      idOf(await tools.call('pay', { cents: 80 })),
    ];
    await tools.decide(first, { approve: true });
    const again = idOf(await tools.decide(second, { approve: true }));
    expect(await tools.pendingApprovals()).toMatchObject([{ id: again, overBudget: true }]);

    const edited = idOf(await tools.decide(again, { approve: true, args: { cents: 500 } }));
    expect(await tools.pendingApprovals()).toMatchObject([
      { args: { cents: 500 }, overBudget: true },
    ]);
    expect((await tools.decide(edited, { approve: true })).content).toMatch(/^Paid.*"cents":500/s);
    expect(
      (await tools.findApproval(idOf(await tools.call('pay', { cents: 1 }))))!.overBudget,
    ).toBe(true);
  });
});

describe('reconciling', () => {
  const ann = { principal: { id: 'ann' }, locals: { token: 'of ann' } };

  /** Ann's refund has timed out. */
  async function unknown(
    reconcile: (args: any, context: any) => unknown,
    store = new MemoryStore(),
  ) {
    const run = vi.fn((): unknown => 'Paid.').mockImplementationOnce(never);
    const { tools, pay } = await payments({ once: () => 'k', timeoutMs: 20, reconcile }, run, {
      store,
    });
    expect(await pay(100, ann)).toBe('OUTCOME_UNKNOWN');
    return { tools, pay, run };
  }

  test("asks with the claim's arguments and principal, and its result is the receipt for those alone", async () => {
    const reconcile = vi.fn((_args: any, _context: any) => ({ happened: true, result: 'Found.' }));
    const { tools, pay, run } = await unknown(reconcile);
    expect(await pay(5, { principal: { id: 'bob' }, locals: { token: 'of bob' } })).toBe(
      'ALREADY_DONE',
    );
    const [args, { principal, locals, idempotencyKey }] = reconcile.mock.calls[0]!;
    expect([{ ...args }, principal, locals]).toEqual([{ cents: 100 }, ann.principal, {}]);
    expect(idempotencyKey).toBe((run.mock.calls[0] as any)[1].idempotencyKey);
    expect((await tools.call('pay', { cents: 100 }, ann)).content).toBe('Found.');
    expect([run.mock.calls.length, await tools.unknownOutcomes()]).toEqual([1, []]);
  });

  test('frees the key and its budget only once a request can no longer be in flight', async () => {
    const { tools, pay } = await unknown(() => ({ happened: false }));
    expect([await pay(100, ann), await tools.reconcile()]).toEqual([
      'OUTCOME_UNKNOWN',
      { happened: 0, freed: 0, unknown: 1 },
    ]);
    wait(5 * 60_000 + 100);
    expect([await tools.reconcile(), await pay(100, ann)]).toEqual([
      { happened: 0, freed: 1, unknown: 0 },
      'ok',
    ]);
  });

  test('goes by when the look-up began, not when it answered', async () => {
    const { pay } = await unknown(() => (wait(HOUR), { happened: false }));
    expect([await pay(100, ann), await pay(100, ann)]).toEqual(['OUTCOME_UNKNOWN', 'ok']);
  });

  test('counts a claim that has no deadline from when it is first found', async () => {
    const store = new MemoryStore();
    const { tools } = await unknown(() => ({ happened: false }), store);
    const [claim] = (await store.list({ kind: 'claim', key: '' })) as [any];
    const { tool: name, key, args, session, principal, startedAt } = claim.value.body;
    await store.write(
      [
        {
          ...claim,
          value: { version: 1, body: { tool: name, key, args, session, principal, startedAt } },
        },
      ],
      [],
    );
    const freedAfter = async (ms: number) => (wait(ms), (await tools.reconcile()).freed);
    expect([
      await freedAfter(HOUR),
      await freedAfter(4 * 60_000),
      await freedAfter(60_000),
    ]).toEqual([0, 0, 1]);
  });

  test.each([
    ["can't tell", () => undefined],
    ['throws', () => Promise.reject(new Error('down'))],
    ['hangs', never],
    ['gives something else', () => false],
  ])('leaves the key unknown if it %s', async (_name, reconcile) => {
    const { tools, pay } = await unknown(reconcile);
    wait(HOUR);
    expect([await pay(100, ann), (await tools.reconcile()).unknown]).toEqual([
      'OUTCOME_UNKNOWN',
      1,
    ]);
  });

  test('leaves a running call alone', async () => {
    const [started, release, reconcile] = [gate(), gate(), vi.fn()];
    const { tools, pay } = await payments(
      { once: () => 'k', reconcile },
      () => (started.open(), release.opened),
    );
    const running = pay(1);
    await started.opened;
    expect(await tools.reconcile()).toEqual({ happened: 0, freed: 0, unknown: 0 });
    release.open();
    expect([await running, reconcile.mock.calls]).toEqual(['ok', []]);
  });
});
