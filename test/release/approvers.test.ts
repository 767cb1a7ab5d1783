// A rolling upgrade: a replica of the release, which can't count votes, meets a request that has `approvers`.
import { describe, expect, test } from 'vitest';
import { codeOf } from '../manager/kit.js';
import { newWorld, openRefunds, SCOPE } from '../upgrade/fixtures/shop.js';
import { useDatabases } from './databases.js';
import { released, today } from './release.js';

const DATABASES = useDatabases();

describe.each(['SQLite', 'Postgres'])('on %s', (kind) => {
  async function deployment() {
    const open = await DATABASES[kind]!();
    const world = newWorld({ onError() {} });
    const { tools } = await openRefunds(today, () => open(today), world);
    const { tools: old } = await openRefunds(released, () => open(released), world, {
      isRelease: true,
    });
    const vote = (id: string, name: string) =>
      tools.decide(id, { approve: true, as: { id: name, roles: ['finance'] } });
    return { tools, old, vote, world };
  }

  test('the release lists the request, and refuses to decide it', async () => {
    const { tools, old, vote, world } = await deployment();
    const id = (await tools.call('refund', { order: 'A' }, SCOPE)).error.approvalId;
    for (const name of ['ann', 'bob']) {
      expect(await old.pendingApprovals()).toMatchObject([{ id }]);
      for (const approve of [true, false])
        await expect(old.decide(id, { approve })).rejects.toThrow(/Upgrade decotool/);
      expect(world.effects).toEqual([]);
      await vote(id, name);
    }
    expect(world.effects).toEqual(['refund A']);
  });

  test("the release's own request is held to today's rule, and is refused there after a vote", async () => {
    const { tools, old, vote, world } = await deployment();
    const id = (await old.call('refund', { order: 'A' }, SCOPE)).error.approvalId;
    expect(codeOf(await tools.decide(id, { approve: true }))).toBe('FORBIDDEN');
    await vote(id, 'ann');
    await expect(old.decide(id, { approve: true })).rejects.toThrow(/Upgrade decotool/);
    await vote(id, 'bob');
    expect(world.effects).toEqual(['refund A']);
  });

  test("votes that race on two of today's replicas all count, and pay once", async () => {
    const open = await DATABASES[kind]!();
    const world = newWorld({});
    const replicas = await Promise.all(
      [0, 1].map(() => openRefunds(today, () => open(today), world)),
    );
    for (const order of ['A', 'B', 'C']) {
      const id = (await replicas[0].tools.call('refund', { order }, SCOPE)).error.approvalId;
      const votes = replicas.map(({ tools }, n) =>
        tools.decide(id, { approve: true, as: { id: `staff-${n}`, roles: ['finance'] } }),
      );
      expect((await Promise.all(votes)).map(codeOf).sort()).toEqual(['APPROVAL_REQUIRED', 'ok']);
    }
    expect(world.effects).toEqual(['refund A', 'refund B', 'refund C']);
  });
});
