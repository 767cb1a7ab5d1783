import { defineTool, ToolManager, type ToolFailure } from 'decotool';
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

  test('gives the id of its question, and is finished by a repeat after the answer', async () => {
    const deliver = defineTool({
      name: 'deliver',
      description: 'Deliver.',
      durable: true,
      run: (_args, { ask }) => ask('slot', { question: 'When?', schema: { type: 'object' } }),
    });
    const tools = await ToolManager.create({ tools: [deliver] });
    const { code, questionIds } = (await driver.failure(tools, ['deliver'])) as ToolFailure;
    expect(code).toBe('INPUT_REQUIRED');
    await tools.answer(questionIds![0]!, { day: 'Friday' });
    expect(await driver.run(tools, [['deliver']])).toMatchObject([{ content: '{"day":"Friday"}' }]);
  });

  test('in the background gives its id, and a repeat gets its result', async () => {
    const slow = defineTool({
      name: 'slow',
      description: 'Work.',
      background: true,
      run: () => 'Done.',
    });
    const tools = await ToolManager.create({ tools: [slow] });
    const { code, jobId } = (await driver.failure(tools, ['slow'])) as ToolFailure;
    expect(code).toBe('IN_PROGRESS');
    await tools.resumeJob(jobId!);
    expect(await driver.run(tools, [['slow']])).toMatchObject([{ content: 'Done.' }]);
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
