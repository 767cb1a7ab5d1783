import { expect, test } from 'vitest';
import { BANK } from '../../cli/bank.js';
import {
  button,
  dev,
  field,
  load,
  openFresh,
  openShared,
  page,
  read,
  resultOf,
  run,
  save,
  shows,
  tab,
  timeline,
} from './open-page.js';

const GALLERY = {
  'toolsets/gallery.ts': `import { Tool, toolOutput, Toolset } from 'decotool';
const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>';
@Toolset()
export class Gallery {
  @Tool('Draw a cover.') cover() {
    return toolOutput('A cover', { type: 'image', data: Buffer.from(svg), mimeType: 'image/svg+xml' });
  }
  @Tool({ description: 'Measure a cover.', returns: true, ends: 'completed', meta: { team: 'art' } })
  measure(): { width: number } { return { width: 40 }; }
  @Tool('Give too much.') everything() { return 'word '.repeat(100_000); }
}`,
};

const rows = async () =>
  (await timeline().allInnerTexts()).reverse().map((text) => text.replace(/\s+/g, ' '));

test('a validation error is listed by field, and marks the field until it is changed', async () => {
  await openShared(GALLERY);
  await button('order').click();
  await button('Add to books').click();
  await page.keyboard.type('Emma');
  await run('order');
  expect(await field('Failure').getByRole('listitem').innerText()).toMatch(
    /^books\[0\]\.binding required/,
  );
  const marked = page.locator('[aria-invalid=true]');
  expect(await marked.and(field('binding')).count()).toBe(1);
  await field('binding').selectOption('soft');
  expect(await marked.count()).toBe(0);
});

test('a repair, a cut, an image and a missing role are each made plain', async () => {
  await openShared(GALLERY);
  await run('whoami', { Roles: 'reader' });
  await shows('Failure', 'It needs the role librarian, and the caller has reader.');
  await run('everything');
  await field('Result').getByText('Cut', { exact: true }).waitFor();
  await run('cover');
  await page.waitForFunction('document.querySelector("#call img").naturalWidth === 40');
  await tab('JSON').click();
  await run('borrow', { 'Arguments as JSON': '{"title": "Emma", "copies": "2"}' });
  await field('Result').getByText('Repaired', { exact: true }).waitFor();
});

test("a tool's result schema and its newer policies are shown", async () => {
  await openShared(GALLERY);
  await button('measure').click();
  await tab('Schema').click();
  await shows('Returns', '"width"');
  expect(await field('Policy').innerText()).toMatch(
    /Ends the run\s+completed\s+Meta\s+\{"team":"art"\}/,
  );
});

test('a new approval comes into view, however many wait', async () => {
  await openFresh();
  for (const session of ['a', 'b', 'c', 'd', 'e']) await dev.call('write_off', {}, { session });
  await button('5 approvals pending').waitFor();
  const list = (await field('Pending approvals and questions').boundingBox())!;
  const newest = (await button('Approve').last().boundingBox())!;
  expect(newest.y + newest.height).toBeLessThan(list.y + list.height);
});

test('a preview stays text, is asked about again when it changes, and can be edited', async () => {
  await openFresh({ ...BANK, 'payee.txt': '<b>Ann</b>\u202e' });
  await run('pay', { cents: '5000' });
  await shows('Policy', 'pay: 1,000 in 24 h, then asks');
  await shows('Preview', '<b>Ann</b>\\u202e');
  await shows('Approval of pay', 'over its budget');
  save('payee.txt', 'Bob');
  expect(await resultOf(() => button('Approve').click())).toContain('APPROVAL_REQUIRED');
  await shows('Preview', 'Bob');

  await button('Edit').click();
  await field('Edited arguments').fill('{"cents": 0}');
  expect(await resultOf(() => button('Approve').click())).toContain('TOO_LITTLE');
  await field('Edited arguments').fill('{"cents": 300}');
  expect(await resultOf(() => button('Approve').click())).toContain('Paid.');
  expect(read('effects.log')).toBe('300 to Bob\n');
  expect((await rows()).join('\n')).toMatch(
    /asked again.*\n.*still pending.*\n.*edited and approved/,
  );
});

test('an unknown outcome is listed, and Reconcile settles it', async () => {
  await openFresh({ ...BANK, 'bank.txt': '7' });
  expect(await run('wire', { cents: '7' })).toContain('OUTCOME_UNKNOWN');
  await shows('Unknown outcomes', 'wire 7');
  await button('Reconcile').click();
  await shows('Unknown outcomes', '1 happened, 0 freed, 0 still unknown');
  expect(await run('wire')).toBe('Wired.');
});

test("a chat's steps, calls, approvals and tokens go to the timeline", async () => {
  await openFresh();
  await button('Chat').click();
  await shows('Messages', 'No model is configured');
  await load(BANK);
  await shows('Messages', 'Talk to the agent');
  await field('Message').fill('Pay <b>Ann</b>');
  await page.keyboard.press('Enter');
  await shows('Messages', 'waiting for an approval');
  await button('Approve').click();
  await shows('Messages', 'I read: Paid.');
  await shows('Timeline', '2 calls · 2 steps · 280 tokens');
  expect(await rows()).toEqual([
    expect.stringMatching(/Step 1 · scripted Replied .*Pay <b>Ann<\/b> 120 tokens/),
    expect.stringMatching(/pay APPROVAL_REQUIRED .*"cents":900/),
    expect.stringMatching(/pay OK .*approved .*1 attempt/),
    expect.stringMatching(/Step 2 · scripted Replied .*160 tokens/),
  ]);

  await page.reload();
  await shows('Messages', 'Pay <b>Ann</b>');
  await field('Message').fill('And again');
  await button('Send').click();
  await button('Stop').click();
  await button('Resume').waitFor();
  await button('New chat').click();
  await shows('Messages', 'Talk to the agent');
  expect(read('effects.log')).toBe('900 to Ann\n');
});
