import { expect, test } from 'vitest';
import { DRIVERS } from './drivers.js';
import { staffShop } from './staff-shop.js';

test.for(DRIVERS)('inside $name, a call waits for its approvers', async (driver) => {
  const { tools, paid, approve } = await staffShop();
  const scope = { session: 's', principal: { id: 'ann', roles: ['finance'] } };
  const make = async () => (await driver.run(tools, [['order', {}]], scope))[0]!.content;
  for (const content of [await make(), await make()])
    expect(content).toContain('APPROVAL_REQUIRED');
  await approve();
  expect([await make(), paid]).toEqual(['Paid.', [['fay', 'gus']]]);
});
