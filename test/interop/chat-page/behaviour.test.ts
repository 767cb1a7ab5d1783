import { createWorker, defineTool, ModelError } from 'decotool';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { PATIENT } from '../../adapters/mcp/official-client.js';
import { IMAGE } from '../mcp/conformance-tools.js';
import { button, open, say, settled } from './browse.js';
import { gate, held, openShop } from './shop.js';

const refund = (order: string): [string, object] => ['refund', { order }];
const PNG = { name: 'a.png', mimeType: 'image/png', buffer: Buffer.from(IMAGE.data, 'base64') };

/** Clicks Approve, and the same spot again as soon as `next` is asked, as a slow double click does. */
async function approveTwice(page: Page, next: string): Promise<void> {
  await button(page, 'Approve').first().click();
  const approve = page.getByRole('group').filter({ hasText: next }).getByText('Approve');
  await approve.evaluate(async (element) => {
    while (element.closest('[aria-busy=true]')) await new Promise(requestAnimationFrame);
    (element as HTMLElement).click();
  });
  await settled(page, next);
}

test('a double click approves neither a changed price nor the next refund', async () => {
  const { page, shop } = await openShop([[refund('A')], [refund('B-2')], 'Done.']);
  await say(page, 'Refund both.');
  await settled(page, 'Confirm refund');
  shop.price = 250;
  await approveTwice(page, '250');
  expect(shop.paid).toEqual([]);
  await approveTwice(page, 'B-2');
  // However late it comes, the second click of a double click is no decision.
  await button(page, 'Approve').click({ trial: true });
  await button(page, 'Approve').dispatchEvent('click', { detail: 2 });
  await button(page, 'Deny').click();
  await settled(page, 'Done.');
  expect(shop.paid).toEqual(['A 250']);
});

test('of two confirmations, each is sent as it is answered, by keyboard too', async () => {
  const { page, shop } = await openShop([[refund('A'), refund('B')], 'Done.']);
  await say(page, 'Refund both.');
  await button(page, 'Approve').first().click({ trial: true });
  await button(page, 'Approve').first().focus();
  await page.keyboard.press('Enter');
  await page.keyboard.press('Enter');
  await settled(page, 'refund: done');
  await page.reload();
  await button(page, 'Deny').click();
  await settled(page, 'Done.');
  expect(shop.paid).toEqual(['A 100']);
});

test('after a reload, a call shows as running while it runs, and as done once it is', async () => {
  const [paying, answer] = [gate(), held('Paid', '.')];
  const { page, shop } = await openShop([[refund('A')], answer.reply]);
  shop.paying = paying.released;
  await say(page, 'Refund A.');
  await button(page, 'Approve').click();
  await page.getByText('refund: running').waitFor();
  await page.reload();
  expect(await page.getByText('refund: ').textContent()).toBe('refund: running');
  paying.release();
  await page.getByText('refund: done').waitFor();
  answer.release();
  expect(await settled(page, 'Paid.')).toEqual(['Refund A.', 'refund: done Paid.']);
});

test('a call whose question has been answered shows as running, after a reload too', async () => {
  const booking = gate();
  const book = defineTool({
    name: 'book',
    description: 'Book a table.',
    durable: true,
    async run(_, { ask, step }) {
      await ask('seats', { question: 'How many?', schema: z.object({ seats: z.number() }) });
      return step('book', () => booking.released.then(() => 'Booked.'));
    },
  });
  const { page } = await openShop([[['book']], 'Done.'], [book]);
  await say(page, 'A table.');
  await page.getByLabel('seats').fill('many');
  await button(page, 'Answer').click();
  await page.getByRole('alert').waitFor();
  expect(await page.getByLabel('seats').inputValue()).toBe('many');
  await page.getByLabel('seats').fill('2');
  await button(page, 'Answer').dblclick();
  await page.getByText('book: running').waitFor();
  await page.reload();
  await page.getByText('book: running').waitFor();
  booking.release();
  expect(await settled(page, 'Done.')).toEqual(['A table.', 'book: done Done.']);
});

test('a job shows as under way only until its result has come', async () => {
  const brewing = gate();
  const brew = defineTool({
    name: 'brew',
    description: 'Brew tea.',
    parameters: z.object({}),
    background: true,
    run: () => brewing.released.then(() => 'Tea.'),
  });
  const { page, tools, agent } = await openShop([[['brew']], 'Wait.', 'Ready.'], [brew]);
  await say(page, 'Tea.');
  await settled(page, 'Wait.');
  await page.getByText(/brew.* under way/).waitFor();
  brewing.release();
  const worker = createWorker({ tools, agent });
  await expect
    .poll(() => worker.runDue().then(() => page.getByText('Ready.').count()), PATIENT)
    .toBe(1);
  expect(await page.getByText('under way').count()).toBe(0);
});

test('a confirmation that a new message withdraws has no buttons, in either tab', async () => {
  const answer = held('All right', '.');
  const { page } = await openShop([[refund('A')], answer.reply]);
  await say(page, 'Refund A.');
  const other = await open(page.url());
  await settled(other, 'Confirm refund');
  await say(page, 'Never mind.');
  await page.getByText('All right').waitFor();
  expect(await button(page, 'Approve').count()).toBe(0);
  answer.release();
  const shown = ['Refund A.', 'refund: not approved', 'Never mind.', 'All right.'];
  expect(await settled(page, 'All right.')).toEqual(shown);
  expect(await settled(other, 'All right.')).toEqual(shown);
});

test('a failed send keeps its text and photo, through a reload, and Retry sends them once', async () => {
  const { page, shop, model, goDown } = await openShop(['Got it.']);
  await page.getByLabel('Photo', { exact: true }).setInputFiles(PNG);
  await page.getByLabel('Message').fill('It came cracked.');
  await button(page, 'Send').click({ trial: true });
  goDown();
  await button(page, 'Send').click();
  await page.getByRole('alert').waitFor();
  expect(await page.getByLabel('Message').inputValue()).toBe('It came cracked.');
  expect(await page.getByRole('article').count()).toBe(0);
  await page.reload();
  shop.isDown = false;
  await button(page, 'Retry').dblclick();
  expect(await settled(page, 'Got it.')).toEqual(['It came cracked.', 'Got it.']);
  expect(JSON.stringify(model.requests.map(({ messages }) => messages))).toContain(IMAGE.data);
  expect([model.requests.length, await page.getByLabel('Message').inputValue()]).toEqual([1, '']);
});

test('a message whose response was lost is not left to be sent again', async () => {
  const { page, model } = await openShop(['Got it.']);
  await page.route('**/api/chat', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await say(page, 'Hello.');
  expect(await settled(page, 'Got it.')).toEqual(['Hello.', 'Got it.']);
  await page.getByRole('alert').waitFor({ state: 'detached' });
  expect([model.requests.length, await page.getByLabel('Message').inputValue()]).toEqual([1, '']);
});

test("a phone's large photo is sent, and a file that is no photo is refused", async () => {
  const { page, model } = await openShop(['Got it.']);
  const data = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 3000, height: 1500 });
    const pixels = new ImageData(3000, 1500);
    new Uint32Array(pixels.data.buffer).forEach((_, at, all) => {
      all[at] = (Math.imul(at, at * 40_503) >>> 8) | 0xff_00_00_00;
    });
    canvas.getContext('2d')!.putImageData(pixels, 0, 0);
    return canvas.toDataURL('image/jpeg', 0.95).split(',')[1]!;
  });
  const photo = { name: 'a.jpg', mimeType: 'image/jpeg', buffer: Buffer.from(data, 'base64') };
  expect(photo.buffer.length).toBeGreaterThan(3_300_000);
  await page.getByLabel('Photo', { exact: true }).setInputFiles(photo);
  await say(page, 'Look.');
  await settled(page, 'Got it.');
  expect(JSON.stringify(model.requests[0]!.messages).length).toBeLessThan(2_000_000);

  await page
    .getByLabel('Photo', { exact: true })
    .setInputFiles({ ...photo, buffer: Buffer.from('Text') });
  await page.getByRole('alert').getByText('a.jpg').waitFor();
});

test('the page follows new text, unless the reader has scrolled up', async () => {
  const lines = 'A line.\n'.repeat(60);
  const answer = held(`${lines}Middle.`, `${lines}End.`);
  const { page } = await openShop([answer.reply, 'Last.']);
  const log = page.getByRole('log');
  const isAtEnd = () =>
    page
      .getByRole('article')
      .last()
      .evaluate((last) => last.getBoundingClientRect().bottom < innerHeight);
  await say(page, 'Talk.');
  await page.getByText('Middle.').waitFor();
  await expect.poll(isAtEnd, PATIENT).toBe(true);
  await log.press('Home');
  await expect.poll(() => log.evaluate(({ scrollTop }) => scrollTop), PATIENT).toBe(0);
  answer.release();
  await settled(page, 'End.');
  expect(await log.evaluate(({ scrollTop }) => scrollTop)).toBe(0);
  await say(page, 'More.');
  await settled(page, 'Last.');
  await expect.poll(isAtEnd, PATIENT).toBe(true);
  await page.reload();
  await settled(page, 'Last.');
  await expect.poll(isAtEnd, PATIENT).toBe(true);
});

test("a nested preview is readable, and a long value fits a phone's width", async () => {
  const { page } = await openShop([[refund('A'.repeat(200))]]);
  await say(page, 'Refund it.');
  const [, asked] = await settled(page, 'Confirm refund');
  expect(asked).toContain('total yen 100 items name Lamp tags red none');
  const overflow = await page.getByRole('log').evaluate((log) => log.scrollWidth - log.clientWidth);
  expect(overflow).toBe(0);
});

test('a double Enter sends once, Stop keeps the text so far, and Retry answers again', async () => {
  const { page, model } = await openShop([held('Half').reply, 'Whole.']);
  await page.getByLabel('Message').fill('Talk.');
  await button(page, 'Send').click({ trial: true });
  await page.keyboard.press('Enter');
  await page.keyboard.press('Enter');
  await page.getByText('Half').waitFor();
  await page.keyboard.type('Next');
  await page.keyboard.press('Enter');
  await button(page, 'Stop').click();
  expect(await settled(page, 'Stopped')).toEqual(['Talk.', 'Half Stopped']);
  await button(page, 'Retry').click();
  expect(await settled(page, 'Whole.')).toEqual(['Talk.', 'Whole.']);
  expect([model.requests.length, await page.getByLabel('Message').inputValue()]).toEqual([
    2,
    'Next',
  ]);
});

test('after the model fails, Retry goes on and pays nothing twice', async () => {
  const fail = () => Promise.reject(new ModelError('rejected', 'Down.'));
  const { page, shop } = await openShop([[refund('A')], fail, 'Paid.']);
  await say(page, 'Refund A.');
  await button(page, 'Approve').click();
  await button(page, 'Retry').click();
  expect(await settled(page, 'Paid.')).toEqual(['Refund A.', 'refund: done Paid.']);
  expect(shop.paid).toEqual(['A 100']);
});

test('an approval that was lost is asked again, and a broken reply comes by itself', async () => {
  const answer = held('Paid', '.');
  const { page, shop, goDown } = await openShop([[refund('A')], answer.reply, 'Bye.']);
  await say(page, 'Refund A.');
  await settled(page, 'Confirm refund');
  goDown();
  await button(page, 'Approve').click();
  await page.getByText('refund: no news').waitFor();
  shop.isDown = false;
  await button(page, 'Approve').click();
  await page.getByText('Paid', { exact: true }).waitFor();
  goDown();
  await page.getByText('Connecting').waitFor();
  shop.isDown = false;
  answer.release();
  expect(await settled(page, 'Paid.')).toEqual(['Refund A.', 'refund: done Paid.']);
  expect([shop.paid, await page.getByRole('alert').count()]).toEqual([['A 100'], 0]);
});
