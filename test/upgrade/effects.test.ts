// Ledgers, keys and commits that decotool 0.2.0 stored.
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import { HOUR, reopen, SCOPE, wait } from './reopen.js';

describe.for([
  ['a named budget of two tools', 'tools', 'discount', {}],
  ["a tool's unnamed budget", 'tools', 'tip', {}],
  ['a budget with `per`', 'tools', 'top_up', { card: 'X' }],
  ['an unnamed budget in `defaults`', 'mail', 'parcel', {}],
] as const)('%s, with 60 of 100 spent,', ([, manager, tool, args]) => {
  async function spender() {
    const tools = (await reopen('budgets'))[manager];
    const spend = async (cents: number, scope = SCOPE) =>
      codeOf(await tools.call(tool, { ...args, cents }, scope));
    return { tools, spend };
  }

  test('has room for exactly 40, even after pruning', async () => {
    const { tools, spend } = await spender();
    await tools.prune({ olderThanMs: 0 });
    expect(await spend(41)).toBe('BUDGET_EXCEEDED');
    expect([await spend(30), await spend(10)]).toEqual(['ok', 'ok']);
    expect(await spend(1)).toBe('BUDGET_EXCEEDED');
  });

  test('gets the 60 back when their own window ends', async () => {
    const { spend } = await spender();
    wait(HOUR / 2);
    expect(await spend(40)).toBe('ok');
    wait(HOUR / 2);
    expect([await spend(61), await spend(60)]).toEqual(['BUDGET_EXCEEDED', 'ok']);
  });

  test('is whole for another tenant', async () => {
    const { spend } = await spender();
    expect(await spend(100, { ...SCOPE, principal: { id: 'ann', tenant: 'other' } })).toBe('ok');
  });
});

test.for([
  ["a toolset's unnamed budget", 'small_voucher'],
  ['a ledger so long that its calls are counted together', 'ping'],
] as const)('%s has room for just the one call that was left', async ([, tool]) => {
  const { codeOfCall } = await reopen('budgets');
  expect([await codeOfCall(tool), await codeOfCall(tool)]).toEqual(['ok', 'BUDGET_EXCEEDED']);
});

describe('a `once` key whose process was killed, with 60 of 100 charged,', () => {
  const A = { order: 'A', cents: 60 };
  const B = { order: 'B', cents: 60 };

  test('is listed, outlives pruning, and blocks a repeat until a person frees it', async () => {
    const { tools, codeOfCall, effects } = await reopen('unknown-blind');
    await tools.prune({ olderThanMs: 0 });
    const unknown = await tools.unknownOutcomes();
    expect(unknown).toMatchObject([{ tool: 'pay_blind', key: 'A', args: A, ...SCOPE }]);
    expect(await codeOfCall('pay_blind', A)).toBe('OUTCOME_UNKNOWN');
    expect(await codeOfCall('pay_blind', B)).toBe('BUDGET_EXCEEDED');
    expect(effects).toEqual(['pay_blind A 60']);
    await tools.resolveOutcome(unknown[0]!.id, { happened: false });
    expect(await codeOfCall('pay_blind', A)).toBe('ok');
  });

  test('stays used and charged if a person says that it happened', async () => {
    const { tools, codeOfCall, effects } = await reopen('unknown-blind');
    await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
    expect(await tools.unknownOutcomes()).toEqual([]);
    expect(await codeOfCall('pay_blind', A)).toBe('ALREADY_DONE');
    expect(await codeOfCall('pay_blind', B)).toBe('BUDGET_EXCEEDED');
    expect(effects).toEqual(['pay_blind A 60']);
  });

  test('is looked up under the idempotency key that the bank was given', async () => {
    const { tools, effects } = await reopen('unknown-paid');
    expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
    expect(dataOf(await tools.call('pay', A, SCOPE))).toBe('Did pay A 60.');
    expect(effects).toEqual(['pay A 60']);
  });

  test('is freed with its charge if it never reached the bank, but not too soon', async () => {
    const { tools, codeOfCall, effects } = await reopen('unknown-unpaid');
    expect(await tools.reconcile()).toEqual({ happened: 0, freed: 0, unknown: 1 });
    wait(HOUR / 4);
    expect(await tools.reconcile()).toEqual({ happened: 0, freed: 1, unknown: 0 });
    expect(await codeOfCall('pay', A)).toBe('ok');
    expect(effects).toEqual(['pay A 60']);
  });
});

describe.for([
  ['state', 'stamp', 'stamp'],
  ['once', 'ship', 'ship A'],
] as const)("a run that was killed between a call's commit and its message (%s)", (scene) => {
  const [kind, tool, effect] = scene;

  test('is resumed with the result that was committed', async () => {
    const { agent, tools, effects } = await reopen(`committed-${kind}`);
    expect(await agent.resume(SCOPE)).toMatchObject({
      status: 'completed',
      text: `Did ${effect}, as number 1.`,
    });
    expect(effects).toEqual([effect]);
    expect(dataOf(await tools.call(tool, { order: 'B' }, SCOPE))).toContain('number 2');
  });

  test("keeps its state after a new message, and isn't reported as not run", async () => {
    const { agent, tools, effects } = await reopen(`committed-${kind}`);
    expect((await agent.run('Stop.', SCOPE)).text).toBe('Stopped.');
    const told = (await agent.history(SCOPE)).find(({ role }) => role === 'tool')!;
    expect(told.content).toMatch(/as number 1|ALREADY_DONE|OUTCOME_UNKNOWN/);
    expect(effects).toEqual([effect]);
    expect(dataOf(await tools.call(tool, { order: 'B' }, SCOPE))).toContain('number 2');
  });
});
