import { describe, expect, test } from 'vitest';
import { openOffice, type Name } from './office.js';

/** One refund that `aiko`, of finance, has asked for and `ben` has approved, and one unknown charge. */
async function busyOffice() {
  const office = await openOffice();
  const id = await office.call('issue_refund', { order: 'ACME-1', amount: 90_000 }, 'aiko');
  await office.decide('ben', id);
  await office.call('charge_card', { order: 'ACME-2', note: 'on record' });
  const [outcome] = await office.outcomes('root');
  const { tools, effects } = office;
  const requests: Record<string, [route: string, body?: object]> = {
    page: [''],
    script: ['script'],
    styles: ['styles'],
    inbox: ['inbox'],
    request: [`request&id=${id}`],
    schema: [`schema&id=${id}`],
    approve: ['decide', { id, approve: true }],
    edit: ['decide', { id, approve: true, arguments: { order: 'ACME-1', amount: 90_001 } }],
    deny: ['decide', { id, approve: false }],
    outcomes: ['outcomes'],
    settle: ['settle', { id: outcome!.id, startedAt: outcome!.startedAt, happened: false }],
    reconcile: ['reconcile', {}],
    audit: ['audit&tenant=acme'],
    csv: ['audit.csv&tenant=acme'],
    switches: ['switches'],
    switch: ['switch', { tool: 'issue_refund', on: false }],
  };
  const state = async () =>
    JSON.stringify([
      effects,
      await tools.listApprovals(),
      await tools.unknownOutcomes(),
      await tools.disabledTools(),
    ]);
  return { ...office, id, requests, state };
}

// Each cell is a status. "+" marks a change to what is stored, and "sees" an answer with the tenant's data.
const WHO = [
  'no sign-in',
  'another tenant',
  'the wrong role',
  'the asker',
  'a second vote',
  'an approver',
  "the tenant's operator",
  'an operator of all',
];
const NAMES = [undefined, 'outsider', 'support', 'aiko', 'ben', 'cleo', 'ops', 'root'] as const;
const TABLE = `
  page      | 401 | 200 | 200 | 200 | 200      | 200      | 200      | 200
  script    | 401 | 200 | 200 | 200 | 200      | 200      | 200      | 200
  styles    | 401 | 200 | 200 | 200 | 200      | 200      | 200      | 200
  inbox     | 401 | 200 | 200 | 200 | 200 sees | 200 sees | 200 sees | 200 sees
  request   | 401 | 404 | 404 | 404 | 200      | 200      | 200      | 200
  schema    | 401 | 404 | 404 | 404 | 200      | 200      | 200      | 200
  approve   | 401 | 404 | 404 | 404 | 200      | 200 sees + | 403    | 200 sees +
  edit      | 401 | 404 | 404 | 404 | 200 +    | 200 +    | 403      | 200 +
  deny      | 401 | 404 | 404 | 404 | 200 +    | 200 +    | 403      | 200 +
  outcomes  | 401 | 200 | 403 | 403 | 403      | 403      | 200 sees | 200 sees
  settle    | 401 | 404 | 403 | 403 | 403      | 403      | 200 +    | 200 +
  reconcile | 401 | 403 | 403 | 403 | 403      | 403      | 403      | 200 +
  audit     | 401 | 200 | 403 | 403 | 403      | 403      | 200 sees | 200 sees
  csv       | 401 | 200 | 403 | 403 | 403      | 403      | 200 sees | 200 sees
  switches  | 401 | 403 | 403 | 403 | 403      | 403      | 403      | 200
  switch    | 401 | 403 | 403 | 403 | 403      | 403      | 403      | 200 +`;
const ROWS = TABLE.trim()
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()));

async function attempt(route: string, name: Name | undefined, headers?: Record<string, string>) {
  const { send, requests, state } = await busyOffice();
  const before = await state();
  const [address, body] = requests[route]!;
  const response = await send(name, address, body, headers);
  const sees = (await response.text()).includes('ACME-');
  return `${response.status}${sees ? ' sees' : ''}${before === (await state()) ? '' : ' +'}`;
}

describe.each(ROWS)('%s', (route, ...cells) => {
  test.each(WHO.map((who, index) => [who, cells[index], NAMES[index]] as const))(
    'answers %s with %s',
    async (_who, expected, name) => expect(await attempt(route!, name)).toBe(expected),
  );

  test.each<Record<string, string>>([
    { origin: 'https://other.example' },
    { origin: 'null' },
    { origin: 'https://admin.example.com:8443' },
    { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'empty' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'iframe' },
  ])('refuses a signed-in browser that sends %j', async (headers) => {
    expect(await attempt(route!, 'root', headers)).toBe('403');
  });
});

test('a link on another site opens the page, but starts no download', async () => {
  const link = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };
  expect(await attempt('page', 'root', link)).toBe('200');
  expect(await attempt('csv', 'root', link)).toBe('403');
});

test("another tenant's id gets the very answer that a made-up id gets, also once it is decided", async () => {
  const { send, id, decide } = await busyOffice();
  const answerFor = async (guess: string) =>
    (await send('outsider', 'decide', { id: guess, approve: true })).text();
  expect(await answerFor(id)).toBe(await answerFor('made-up'));
  await decide('cleo', id);
  expect(await answerFor(id)).toBe(await answerFor('made-up'));
});

test('a request without approvers is for operators, who may withdraw their own but not approve it', async () => {
  const { call, inbox, send, decide, effects } = await openOffice();
  const own = await call('send_voucher', { order: 'A-1' }, 'ops');
  const other = await call('send_voucher', { order: 'A-2' });
  expect(await inbox('aiko')).toEqual([]);
  expect((await send('aiko', 'decide', { id: other, approve: true })).status).toBe(404);
  expect((await send('customer', 'decide', { id: other, approve: true })).status).toBe(404);
  expect((await send('ops', 'decide', { id: own, approve: true })).status).toBe(403);
  expect(await decide('ops', own, { approve: false })).toMatchObject({ status: 'denied' });
  expect(await decide('ops', other)).toMatchObject({ status: 'approved', by: ['ops'] });
  expect(effects).toEqual(['voucher A-2']);
});

test('staff of a tenant see nothing of users who have none', async () => {
  const { call, inbox, outcomes, read } = await openOffice();
  await call('issue_refund', {}, 'root');
  await call('charge_card', {}, 'root');
  expect([await inbox('ops'), await inbox('aiko'), await outcomes('ops')]).toEqual([[], [], []]);
  expect(await read('ops', 'audit')).toEqual({ entries: [], hasMore: false });
});
