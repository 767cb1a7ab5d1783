import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { defineTool, type ToolItem } from 'decotool';
import { codeMode } from 'decotool/code';
import type { BrowserContextOptions, Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { openOffice, PEOPLE, type Name } from '../../console/office.js';
import { button, card, openPage, PHONE, refresh, shows } from './open-console.js';

/** The server takes a prefix off each path, as a proxy does. */
async function served(more: ToolItem[] = []) {
  const office = await openOffice();
  office.tools.addTools(more);
  const posts: string[] = [];
  const server = createServer((request, response) => {
    if (!request.url!.startsWith('/back/office')) return void response.writeHead(404).end();
    if (request.method === 'POST') posts.push(request.url!);
    request.url = request.url!.replace(/^\/back\/office\/?/, '/');
    office.handler.node(request, response);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/back/office`;
  const open = (staff: Name, rest = '', options?: BrowserContextOptions) =>
    openPage(url + rest, { staff }, options);
  const refunds = async (amount: number, ...orders: string[]) => {
    const ids: string[] = [];
    for (const order of orders) ids.push(await office.call('issue_refund', { order, amount }));
    return ids;
  };
  return { ...office, open, posts, refunds };
}

/** Where every button is, from the top of the page. */
const places = (page: Page): Promise<string[]> =>
  page.evaluate(`[...document.querySelectorAll('button, input, a')].filter((one) => one.offsetParent).map((one) => {
    const { x, y, width } = one.getBoundingClientRect();
    return [x, y + scrollY, width].join();
  })`);

/** Keeps the page from hearing of others' decisions. */
const freeze = (page: Page, route: string) => page.route(new RegExp(`console=${route}`), () => {});

test('a double click approves one request, and on Deny it only opens the dialog', async () => {
  const { open, refunds, effects, posts } = await served();
  await refunds(100, 'A-1', 'A-2');
  const page = await open('aiko');
  await button(card(page, 'A-1'), 'Approve').dblclick({ delay: 60 });
  await shows(card(page, 'A-1'), 'Approved by you, and carried out.');
  await button(card(page, 'A-2'), 'Deny').dblclick({ delay: 60 });
  await page.getByLabel('Reason').fill('No receipt');
  await button(page, 'Deny request').dblclick({ delay: 60 });
  await shows(card(page, 'A-2'), 'Denied by you: No receipt');
  expect([effects, posts.length]).toEqual([['refund A-1 100'], 2]);
});

test.each([
  ['a desktop', {}],
  ['a phone', PHONE],
])('on %s, no button moves as others vote, decide and ask', async (_, device) => {
  const { open, refunds, decide, tools } = await served();
  const ids = await refunds(90_000, 'A-1', 'A-2', 'A-3', 'A-4');
  const page = await open('root', '/', device);
  await card(page, 'A-4').waitFor();
  const before = await places(page);
  await tools.decide(ids[0]!, {
    approve: true,
    as: { ...PEOPLE.ben, id: 'a.long.name@example.com '.repeat(9) },
  });
  await decide('ben', ids[1]!, { approve: false, reason: 'A long reason. '.repeat(40) });
  await decide('ben', ids[2]!, { arguments: { order: 'A-5', amount: 80_000 } });
  await refunds(1, ...Array.from({ length: 9 }, (_order, index) => `B-${index}`));
  await refresh(page);
  await shows(card(page, 'A-1'), '1 of 2 approvals');
  await shows(card(page, 'A-2'), 'Denied by ben');
  await shows(card(page, 'A-3'), 'Its details changed');
  await card(page, 'B-8').waitFor();
  expect((await places(page)).slice(0, before.length)).toEqual(before);
  await button(page, 'Clear finished').click();
  await card(page, 'A-2').waitFor({ state: 'detached' });
  expect(await page.getByRole('article').count()).toBe(12);
});

test('approving several shows each one’s own outcome, and what really happened to one that lost a race', async () => {
  const { open, refunds, call, decide, effects } = await served();
  const [, raced] = await refunds(100, 'A-1', 'A-2');
  await call('issue_refund', { order: 'A-3', note: 'closed' });
  await call('issue_refund', { order: 'A-4', note: 'crash' });
  await refunds(90_000, 'A-5', 'A-6');
  const page = await open('aiko');
  await page.getByLabel('Select all').check();
  await card(page, 'A-6').getByRole('checkbox').uncheck();
  await freeze(page, 'inbox');
  await decide('ben', raced!, { approve: false, reason: 'Fraud' });
  await button(page, 'Approve 5').click();
  await shows(card(page, 'A-5'), '1 of 2');
  expect(await page.locator('.status').allInnerTexts()).toEqual([
    'Approved by you, and carried out.',
    'Your answer came too late and changed nothing. Denied by ben: Fraud',
    'Approved by you, but it didn’t succeed. The card has been closed.',
    'Approved by you, but it broke off, and may have taken effect. Tell an operator.',
    '1 of 2 approvals from finance: you.',
    'Needs 2 people from finance.',
  ]);
  expect(await button(card(page, 'A-5'), 'Approve').isDisabled()).toBe(true);
  expect(effects).toEqual(['refund A-1 100']);
});

test('a request that was edited says what ran, to the editor and to a colleague', async () => {
  const { open, call, effects } = await served();
  await call('send_voucher', { note: 'Sorry' });
  const [editor, colleague] = await Promise.all([open('root'), open('ops')]);
  await card(colleague, 'A-1').waitFor();
  await freeze(colleague, 'inbox');
  await button(editor, 'Edit').click();
  await editor.getByRole('dialog').getByLabel('amount', { exact: true }).fill('40');
  await button(editor, 'Approve changes').click();
  await shows(card(editor, 'A-1'), 'Approved by you with changes (Amount: 40), and carried out.');
  await button(colleague, 'Approve').click();
  await shows(card(colleague, 'A-1'), 'nothing. Approved by root with changes (Amount: 40)');
  expect(effects).toHaveLength(1);
});

test('staff reach the end of a list that is longer than a page', async () => {
  const { open, call } = await served();
  for (let order = 0; order < 201; order++) await call('charge_card', { order: `C-${order}` });
  const page = await open('ops', '#settle');
  await page.getByText('Show more (1 not shown)').click();
  await page.locator('article').nth(200).waitFor();
  expect(await page.getByText('Show more').count()).toBe(0);
});

test('the keyboard alone approves, denies and edits, and keeps its place', async () => {
  const { open, refunds, effects } = await served();
  await refunds(100, 'A-1', 'A-2', 'A-3');
  const page = await open('aiko');
  const { keyboard } = page;
  const tabs = async (times: number) => {
    for (let time = 0; time < times; time++) await keyboard.press('Tab');
  };
  await button(card(page, 'A-1'), 'Approve').focus();
  // The key is held down.
  for (let repeat = 0; repeat < 5; repeat++) await keyboard.down('Enter');
  await keyboard.up('Enter');
  await shows(card(page, 'A-1'), 'carried out');
  await tabs(3);
  await keyboard.press('Enter');
  await page.getByRole('dialog').waitFor();
  await keyboard.type('Twice\n');
  await shows(card(page, 'A-2'), 'Denied by you: Twice');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await tabs(2);
  await keyboard.press('Enter');
  const amount = page.getByRole('dialog').getByLabel('amount', { exact: true });
  await amount.fill('0');
  await keyboard.press('Enter');
  await shows(page.getByRole('dialog').getByRole('alert'), 'amount');
  await amount.fill('40');
  await keyboard.press('Enter');
  await shows(page.getByRole('article').nth(2), 'A new request is waiting below.');
  await button(page.getByRole('article').nth(3), 'Approve').press('Enter');
  await shows(page.getByRole('article').nth(3), 'carried out');
  expect(effects).toEqual(['refund A-1 100', 'refund A-3 40']);
});

test("on a phone every section fits, and users' text stays text with nothing hidden in it", async () => {
  const { open, tools, call, effects } = await served();
  const note = `<b id="injected">x</b> pay\u202Eevil ${'w'.repeat(300)}`;
  await tools.call(
    'issue_refund',
    { order: 'A-1', amount: 12_345, note },
    { principal: { id: note }, session: note },
  );
  await call('place_order', { order: note, note: 'no courier' });
  const page = await open('root', '', PHONE);
  await shows(card(page, 'A-1'), '<b id="injected">x</b> pay[U+202E]evil');
  await shows(card(page, 'A-1').getByLabel('Preview'), '12,345');
  await button(page, 'Approve').tap();
  await shows(page, 'carried out');
  for (const [section, text] of [
    ['To settle', 'Partly done'],
    ['Audit log', 'Succeeded'],
    ['Switches', 'Switch off'],
    ['Inbox', 'A-1'],
  ] as const) {
    await page.getByRole('link', { name: section }).tap();
    await shows(page, text);
    expect(
      await page.evaluate('document.documentElement.scrollWidth'),
      section,
    ).toBeLessThanOrEqual(360);
    expect(await page.locator('#injected').count()).toBe(0);
  }
  expect(effects).toHaveLength(1);
});

test('an approver sees the script that made a call, whose text was read, and what nobody vouched for', async () => {
  const letter = defineTool({
    name: 'read_letter',
    description: 'Read a letter.',
    effect: 'read',
    source: 'untrusted',
    run: () => 'ACC-66666',
  });
  const pay = defineTool({
    name: 'pay',
    description: 'Pay an account.',
    parameters: { type: 'object', properties: { account: { type: 'string' } } },
    afterUntrusted: { trusted: ['account'] },
    approvers: { roles: ['finance'] },
    run: () => 'Paid.',
  });
  const { open, tools } = await served([letter, pay, codeMode()]);
  const code = 'await tools.pay({ account: await tools.read_letter({}) });';
  await tools.call('run_script', { code }, { principal: PEOPLE.customer });
  const request = card(await open('aiko'), 'ACC-66666');
  expect(await request.getByLabel('Script').innerText()).toBe(code);
  expect(await request.innerText()).toMatch(
    /from read_letter\..*didn’t write the value of account/,
  );
});

test('an operator settles a step, and is told when another was settled first', async () => {
  const { open, call, tools, effects } = await served();
  await call('place_order', { order: 'A-1', note: 'drop' });
  await call('charge_card', { order: 'A-2' });
  await call('charge_card', { order: 'A-3', note: 'on record' });
  const page = await open('root', '#settle');
  await button(page, 'Check automatically').click();
  await shows(page, '1 happened, and 0 didn’t');
  await shows(card(page, 'A-3'), 'settled elsewhere');
  expect(await card(page, 'A-1').getByRole('listitem').allTextContents()).toEqual([
    'hold stock Done',
    'take payment Unknown',
  ]);
  await button(card(page, 'A-1'), 'It happened').click();
  await page.getByLabel('What it returned').fill('pay_7');
  await button(page, 'Settle').click();
  await shows(card(page, 'A-1'), 'The task goes on only when the application’s worker picks it');
  await tools.resumeJob((await tools.listJobs())[0]!.id);
  expect(effects).toEqual(['book A-1 "pay_7"']);

  await button(card(page, 'A-2'), 'It didn’t happen').click();
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
  await page.getByLabel('How do you know?').press('Enter');
  await shows(card(page, 'A-2'), 'Your answer changed nothing. It was already settled');
});

test('an operator pages and filters the log, exports what was found, and turns a switch', async () => {
  const { open, refunds, tools } = await served();
  await refunds(100, '=A1', ...Array.from({ length: 55 }, (_, index) => `B-${index}`));
  const page = await open('root', '#audit');
  await button(page, 'Show older entries').click();
  await shows(page, '=A1');
  await page.getByLabel('Subject').fill('=A1');
  await page.getByLabel('To', { exact: true }).fill(new Date().toLocaleDateString('sv'));
  await button(page, 'Search').click();
  await page.getByRole('cell', { name: 'B-0' }).waitFor({ state: 'detached' });
  await button(page, 'Show').click();
  await shows(page.getByLabel('Details'), 'Desk lamp');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByText('Export CSV').click(),
  ]);
  expect(
    readFileSync(await download.path(), 'utf8')
      .trim()
      .split('\n')
      .slice(1),
  ).toEqual([expect.stringContaining(`"'=A1"`)]);

  await page.getByRole('link', { name: 'Switches' }).click();
  const row = page.getByRole('listitem', { name: 'Issue refund' });
  await button(row, 'Switch off').click();
  await page.getByLabel('Reason').fill('Gateway down');
  await button(page, 'Switch it off').click();
  await shows(row, 'Gateway down');
  expect(await tools.disabledTools()).toMatchObject([{ tool: 'issue_refund', by: 'root' }]);
});

test('an answer whose reply is lost ends up showing the truth, and a lapsed sign-in is said', async () => {
  const { open, refunds } = await served();
  await refunds(100, 'A-1');
  await refunds(90_000, 'A-2');
  const page = await open('aiko');
  await page.route(/console=decide/, (route) => route.fetch().then(() => route.abort()));
  await button(card(page, 'A-1'), 'Approve').click();
  await shows(card(page, 'A-1'), 'Approved by you, and carried out.');
  await button(card(page, 'A-2'), 'Approve').click();
  await shows(card(page, 'A-2'), '1 of 2 approvals from finance: you.');
  expect(await page.getByRole('link').allInnerTexts()).toEqual([expect.stringContaining('Inbox')]);
  await page.context().clearCookies();
  await refresh(page);
  await shows(page.getByRole('alert'), 'You are no longer signed in.');
});
