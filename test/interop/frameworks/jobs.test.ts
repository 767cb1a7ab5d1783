import { describe, expect, test } from 'vitest';
import { jobShop, noCourier, ORDER, PLACED, TASK, type JobShopOptions } from './job-shop.js';
import { DRIVERS, type Call } from './drivers.js';

const PLACE: Call = ['place', ORDER];
const WAITS = expect.stringContaining('APPROVAL_REQUIRED');

describe.each(DRIVERS)('a job inside $name', (driver) => {
  async function setUp(options?: JobShopOptions) {
    const shop = await jobShop(options);
    const scope = { session: 's', principal: { id: 'ann' } };
    const make = async (call = PLACE) => (await driver.run(shop.tools, [call], scope))[0]!.content;
    return { ...shop, make };
  }

  test('runs to its end, and an equal call afterwards is a new job', async () => {
    const { make, effects } = await setUp();
    expect([await make(), await make()]).toEqual(['Booked.', 'Booked.']);
    expect(effects).toEqual([...PLACED, ...PLACED]);
  });

  test.each(['a repeated call', 'resumeJob'])(
    "waits for its child's approval, and is finished by %s",
    async (how) => {
      const { make, effects, decide, tools } = await setUp({ asks: ['charge'] });
      expect([await make(), await make(), effects]).toEqual([WAITS, WAITS, ['hold']]);
      await decide('charge');
      if (how === 'resumeJob') {
        await tools.resumeJob((await tools.listJobs())[0]!.id);
        expect(effects).toEqual(PLACED);
      }
      expect([await make(), effects]).toEqual(['Booked.', PLACED]);
    },
  );

  test.each([
    [false, 'APPROVAL_DENIED', ['hold', 'release']],
    [true, 'NO_COURIER', ['hold', 'charge', 'refund', 'release']],
  ])('is undone when it fails (approved: %s, then %s)', async (approve, code, expected) => {
    const { make, effects, decide } = await setUp({ asks: ['charge'], courier: noCourier });
    await make();
    await decide('charge', approve);
    expect([await make(), effects]).toEqual([expect.stringContaining(code), expected]);
  });

  test('that needs approval itself gives its result to one repeat', async () => {
    const { make, effects, decide } = await setUp({ asks: ['place'] });
    await make();
    await decide('place');
    expect([await make(), await make(), effects]).toEqual(['Booked.', WAITS, PLACED]);
  });

  test('of a sub-agent may need approval itself, and then pause', async () => {
    const { make, effects, decide } = await setUp({ asks: ['clerk', 'charge'] });
    for (const name of ['clerk', 'charge']) {
      expect(await make(['clerk', TASK])).toEqual(WAITS);
      await decide(name);
    }
    expect([await make(['clerk', TASK]), effects]).toEqual(['The clerk is done.', ['charge']]);
  });
});
