// Switches, blanked receipts and sessions' names as they are stored, and erasure of what 0.2.0 stored.
import { expect, test } from 'vitest';
import { dump } from '../manager/erasure-shop.js';
import { SCENES } from './fixtures/scenes.js';
import { reopen, SCOPE } from './reopen.js';

test('a stored switch, a blanked receipt and a long session name are all still read', async () => {
  const { tools, codeOfCall } = await reopen('operated');
  expect(await tools.disabledTools()).toMatchObject([{ tool: 'refund', by: 'dana' }]);
  expect(await codeOfCall('refund')).toBe('TOOL_DISABLED');
  expect(await codeOfCall('ship', { order: 'A' })).toBe('ALREADY_DONE');
  expect(await tools.listSessions(SCOPE.principal)).toEqual(['long'.repeat(70)]);
});

test.each(Object.keys(SCENES))(
  'erase leaves only what it counts of the scene %s',
  async (scene) => {
    const { tools, stores } = await reopen(scene);
    const left = await tools.erase(SCOPE.principal);
    const unknown = await tools.unknownOutcomes();
    expect(left).toBeGreaterThanOrEqual(unknown.length);
    for (const { id } of unknown) await tools.resolveOutcome(id, { happened: true });
    // An undo that waits for a person is all that can be left now.
    if ((await tools.erase(SCOPE.principal)) > 0)
      return expect([
        ...(await tools.pendingApprovals()),
        ...(await tools.unknownOutcomes()),
      ]).not.toEqual([]);
    const records = (await Promise.all(stores.map(dump))).flat();
    expect(records.filter((record) => /\bann\b|chat é/.test(record))).toEqual([]);
  },
);
