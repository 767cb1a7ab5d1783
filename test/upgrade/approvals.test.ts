// Requests and decisions that decotool 0.2.0 stored.
import { describe, expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import { HOUR, reopen, SCOPE, wait } from './reopen.js';

describe('a previewed request', () => {
  test('is listed as it was, is shared by an equal call, and runs once', async () => {
    const { tools, approve, shown, id, effects } = await reopen('previewed');
    expect(shown).toMatchObject([{ args: { order: 'A', count: 2 }, preview: { cents: 2000 } }]);
    expect(await tools.pendingApprovals(SCOPE)).toMatchObject(shown);
    expect(await tools.call('buy', shown[0]!.args, SCOPE)).toMatchObject({
      error: { approvalId: id },
    });
    expect(dataOf(await approve(id))).toBe('Did buy A 2 2000.');
    expect(dataOf(await approve(id))).toBe('Did buy A 2 2000.');
    expect(await tools.pendingApprovals()).toEqual([]);
    expect(effects).toEqual(['buy A 2 2000']);
  });

  test('is asked again if its price has changed', async () => {
    const { tools, world, approve, id, effects } = await reopen('previewed');
    world.price = 9000;
    expect(codeOf(await approve(id))).toBe('APPROVAL_REQUIRED');
    const pending = await tools.pendingApprovals();
    expect(pending).toMatchObject([{ preview: { cents: 18_000 } }]);
    expect(effects).toEqual([]);
    await approve(pending[0]!.id);
    expect(effects).toEqual(['buy A 2 18000']);
  });

  test('takes an edit', async () => {
    const { approve, id, effects } = await reopen('previewed');
    expect(codeOf(await approve(id, { order: 'A', count: 1 }))).toBe('ok');
    expect(effects).toEqual(['buy A 1 1000']);
  });
});

describe('an edit', () => {
  test('that ran keeps its result, and the model is told of it', async () => {
    const { agent, tools, approve, id, effects } = await reopen('edit-ran');
    expect(await tools.findApproval(id)).toMatchObject({
      status: 'approved',
      by: 'bob',
      args: { order: 'A', count: 1 },
      preview: { cents: 1000 },
      result: { data: 'Did buy A 1 1000.' },
    });
    expect(dataOf(await approve(id))).toBe('Did buy A 1 1000.');
    expect((await agent.resume(SCOPE)).text).toMatch(/Did buy A 1 1000.*changed.*"count":1/s);
    expect(effects).toEqual(['buy A 1 1000']);
  });

  test('that went over its budget waits as a new request, and then runs as edited', async () => {
    const { agent, approve, id, effects } = await reopen('edit-asks-again');
    expect((await agent.resume(SCOPE)).approvals).toMatchObject([
      { id, args: { cents: 150 }, overBudget: true },
    ]);
    await approve(id);
    expect((await agent.resume(SCOPE)).text).toMatch(/Did lend 150.*changed/s);
    expect(effects).toEqual(['lend 150']);
  });

  test('that was decided but not run runs as edited, if the tool is idempotent', async () => {
    const { tools, approve, id, effects } = await reopen('edit-not-run');
    expect(await tools.pendingApprovals()).toEqual([]);
    expect(await tools.findApproval(id)).toMatchObject({ status: 'approved', args: { count: 1 } });
    expect((await approve(id)).content).toMatch(/Did reserve A 1 1000.*changed/s);
    await approve(id);
    expect(effects).toEqual(['reserve A 1 1000']);
  });

  test('that was decided but not run runs as edited, once its key is known to be free', async () => {
    const { tools, approve, id, effects } = await reopen('edit-not-run-once');
    expect(await tools.unknownOutcomes()).toMatchObject([{ tool: 'buy_once', args: { count: 1 } }]);
    wait(HOUR);
    expect(dataOf(await approve(id))).toBe('Did buy_once A 1 1000.');
    expect(await tools.unknownOutcomes()).toEqual([]);
    expect(effects).toEqual(['buy_once A 1 1000']);
  });
});

describe('an approved call whose process was killed', () => {
  test("in a write has an unknown outcome, and isn't repeated", async () => {
    const { agent, tools, approve, id, effects } = await reopen('approved-killed');
    expect(await tools.pendingApprovals()).toEqual([]);
    expect((await agent.resume(SCOPE)).results.map(codeOf)).toEqual(['OUTCOME_UNKNOWN']);
    expect(codeOf(await approve(id))).toBe('OUTCOME_UNKNOWN');
    expect(effects).toEqual(['buy A 2 2000']);
  });

  test("can't be denied as if it hadn't run", async () => {
    const { tools, id } = await reopen('approved-killed');
    expect(codeOf(await tools.decide(id, { approve: false }))).toBe('OUTCOME_UNKNOWN');
  });

  test.for(['approved-killed-once', 'approved-killed-committed'])(
    'gives its result if it has a `once` key (%s)',
    async (scene) => {
      const { tools, approve, id, effects } = await reopen(scene);
      expect(dataOf(await approve(id))).toBe('Did buy_once A 2 2000.');
      expect(await tools.unknownOutcomes()).toEqual([]);
      expect(effects).toEqual(['buy_once A 2 2000']);
    },
  );
});

describe('an argument that was transformed from 12.5 to 1250', () => {
  test('runs as it was shown', async () => {
    const { tools, approve, id, effects } = await reopen('transformed');
    expect(await tools.pendingApprovals()).toMatchObject([{ args: { amount: 1250, to: 'Cy' } }]);
    await approve(id);
    expect(effects).toEqual(['transfer 1250 Cy']);
  });

  test("isn't transformed again when another is edited", async () => {
    const { approve, id, effects } = await reopen('transformed');
    await approve(id, { amount: 1250, to: 'Di' });
    expect(effects).toEqual(['transfer 1250 Di']);
  });

  test("isn't transformed again when a stored edit runs after a crash", async () => {
    const { approve, id, effects } = await reopen('transformed-edit-not-run');
    await approve(id);
    expect(effects).toEqual(['set_limit 1250 Di']);
  });
});

test('twenty requests in one session are listed, shared by equal calls, and run once', async () => {
  const { tools, approve, shown, effects } = await reopen('many-requests');
  const ask = async (order: unknown) => {
    const result = await tools.call('refund', { order }, SCOPE);
    return result.success ? undefined : result.error.approvalId;
  };
  expect(shown).toHaveLength(20);
  expect(await tools.pendingApprovals()).toMatchObject(shown);
  for (const { id, args } of shown) expect(await ask(args.order)).toBe(id);
  const added = await ask(20);
  expect(await ask(20)).toBe(added);
  expect(await tools.pendingApprovals(SCOPE)).toMatchObject([...shown, { id: added }]);

  for (const { id } of await tools.pendingApprovals()) await approve(id);
  expect(effects).toEqual(Array.from({ length: 21 }, (_, order) => `refund ${order}`));
  expect(await tools.pendingApprovals()).toEqual([]);
  const again = await ask(0);
  expect(again).not.toBe(shown[0]!.id);
  expect(await tools.pendingApprovals()).toMatchObject([{ id: again }]);
});
