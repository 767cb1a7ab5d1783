import { defineTool } from 'decotool';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openOffice, PEOPLE, SECRET } from './office.js';

test('the inbox says what is asked, for whom, with its preview, its votes and its end', async () => {
  const { tools, inbox, decide } = await openOffice();
  const principal = { ...PEOPLE.customer, accessToken: 'private' };
  await tools.call(
    'issue_refund',
    { order: 'A-1', amount: 90_000 },
    { principal, session: 'chat' },
  );
  await decide('aiko', (await inbox('aiko'))[0]!.id);
  const [item] = await inbox('ben');
  expect(item).toMatchObject({
    tool: 'issue_refund',
    session: 'chat',
    approvers: { roles: ['finance'], count: 2, votes: ['aiko'] },
    may: 'decide',
  });
  expect(item!.asker).toEqual(PEOPLE.customer);
  expect(JSON.parse(item!.preview!)).toMatchObject({ amount: 90_000 });
  expect(item!.expiresAt).toBeGreaterThan(Date.now());
});

test('the second of two people runs the call, with the locals of their request', async () => {
  const { call, decide, effects } = await openOffice({
    locals: (_, { id }) => ({ desk: ` at ${id}` }),
  });
  const id = await call('issue_refund', { amount: 90_000 });
  expect(await decide('aiko', id)).toEqual({ status: 'pending', by: ['aiko'] });
  expect(await decide('aiko', id)).toEqual({ status: 'pending', by: ['aiko'] });
  expect(await decide('ben', id)).toEqual({
    status: 'approved',
    by: ['aiko', 'ben'],
    arguments: '{"order":"A-1","amount":90000}',
    isLate: false,
  });
  expect(effects).toEqual(['refund A-1 90000 at ben']);
});

const EDIT = { arguments: { order: 'A-1', amount: 7 } };
const DENY = { approve: false, reason: 'No receipt' };

test.each([
  ['an approval', 'a denial', {}, DENY, 'denied', 0],
  ['a denial', 'an approval', DENY, {}, 'approved', 1],
  ['an approval', 'an approval', {}, {}, 'approved', 1],
  ['a denial', 'a denial', DENY, DENY, 'denied', 0],
  ['an edit', 'an approval', EDIT, {}, 'approved', 1],
])(
  '%s that loses to %s is told whose answer counted',
  async (_, __, loser, winner, status, runs) => {
    const { call, decide, effects } = await openOffice();
    const id = await call('issue_refund');
    const [won, lost] = await Promise.all([decide('aiko', id, winner), decide('ben', id, loser)]);
    expect(won).toMatchObject({ status, by: ['aiko'], isLate: false });
    expect(lost).toEqual({ ...won, isLate: true });
    expect(await decide('cleo', id, loser)).toEqual(lost);
    expect(effects).toHaveLength(runs);
  },
);

test('an edit is checked, and its new request starts the votes again', async () => {
  const { call, decide, inbox, effects } = await openOffice();
  const id = await call('issue_refund', { amount: 90_000 });
  await decide('aiko', id);
  expect(await decide('ben', id, { arguments: '{"order":"A-1","amount":0}' })).toMatchObject({
    status: 'pending',
    by: ['aiko'],
    problem: expect.stringContaining('amount'),
  });
  expect(await decide('ben', id, { arguments: '{"order":"A-1","amount":80000}' })).toMatchObject({
    status: 'replaced',
    isLate: false,
  });
  expect(await inbox('aiko')).toMatchObject([{ approvers: { votes: [] } }]);
  expect(effects).toEqual([]);
});

test("an edit that needs only its editor's vote says what ran", async () => {
  const { call, decide, effects } = await openOffice();
  const id = await call('issue_refund');
  const edit = { arguments: { order: 'A-2', amount: 100 } };
  expect(await decide('aiko', id, edit)).toEqual({
    status: 'approved',
    by: ['aiko'],
    arguments: JSON.stringify(edit.arguments),
    isLate: false,
  });
  expect(effects).toEqual(['refund A-2 100']);
});

test("a call that fails says why in the tool's words, and never in an exception's", async () => {
  const { call, decide, send } = await openOffice();
  const closed = await call('issue_refund', { order: 'A-1', note: 'closed' });
  const crash = await call('issue_refund', { order: 'A-2', note: 'crash' });
  expect((await decide('aiko', closed)).failure).toEqual({
    code: 'CARD_CLOSED',
    message: 'The card has been closed.',
  });
  const crashed = await decide('aiko', crash);
  expect(crashed.failure!.code).toBe('INTERNAL_ERROR');
  await call('place_order', { note: 'drop' });
  const texts = ['outcomes', 'audit', 'audit.csv'].map(async (route) =>
    (await send('root', route)).text(),
  );
  expect(JSON.stringify([crashed, await Promise.all(texts)])).not.toContain(SECRET);
});

test('a request stays pending while its tool is off or gone, and the approver is told', async () => {
  const { tools, call, decide, send, inbox } = await openOffice();
  const id = await call('issue_refund');
  await tools.disable(['issue_refund']);
  expect(await decide('aiko', id)).toMatchObject({
    status: 'pending',
    problem: expect.stringContaining('issue_refund'),
  });
  tools.deleteTools(['issue_refund']);
  expect((await send('aiko', 'decide', { id, approve: true })).status).toBe(409);
  expect(await inbox('aiko')).toMatchObject([{ id, toolIsGone: true }]);
});

test('an answer after the request has expired says so', async () => {
  const { call, decide, inbox, effects } = await openOffice();
  const id = await call('issue_refund');
  vi.useFakeTimers({ toFake: ['Date'], now: (await inbox('aiko'))[0]!.expiresAt });
  onTestFinished(() => void vi.useRealTimers());
  expect(await decide('aiko', id)).toEqual({ status: 'expired', by: [], isLate: true });
  expect(effects).toEqual([]);
});

test("a job's request names the job's tool, and a script's carries the script", async () => {
  const { tools, inbox } = await openOffice();
  const script = defineTool({
    name: 'run_script',
    description: 'Stands in for code mode.',
    durable: true,
    parameters: { type: 'object', properties: { code: { type: 'string' } } },
    run: (_, { call }) => call('refund', 'issue_refund', { order: 'A-1', amount: 5 }),
  });
  tools.addTools([script]);
  await tools.call(script, { code: 'await refund()' }, { principal: PEOPLE.customer });
  expect(await inbox('aiko')).toMatchObject([{ partOf: 'run_script', script: 'await refund()' }]);
});

test("hundreds of users' own confirmations don't hide a request that waits for the operator", async () => {
  const { call, read } = await openOffice();
  for (let order = 0; order < 205; order++) await call('send_voucher', { order: `V-${order}` });
  const id = await call('issue_refund');
  expect(await read('root', 'inbox')).toMatchObject({
    more: 6,
    requests: { 0: { id }, length: 200 },
  });
  expect(await read('root', 'inbox&pages=2')).toMatchObject({ more: 0, requests: { length: 206 } });
});
