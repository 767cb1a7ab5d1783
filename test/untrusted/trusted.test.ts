import { expect, test } from 'vitest';
import { codeOf, openDesk, SCOPE, tool, using } from './desk.js';

const TO = 'bob@shop.com';

/** What becomes of `send`, after the user has written a message and a mail has been read. */
async function send(message: string, args: object) {
  const { agentWith } = await openDesk();
  const agent = agentWith([using('read_mail'), using(['send', args]), 'Sent.']);
  return codeOf((await agent.run(message, SCOPE)).results[1]);
}

test.each([
  TO,
  `Write to ${TO}.`,
  `Write to\t"${TO}", please`,
  `Bob (<${TO}>)?!\nThanks`,
  `«${TO}»…`,
  `宛先\u3000「${TO}」。`,
  `\`${TO}\``,
  `Not ${TO}.au, but ${TO}`,
])('a value stands whole in %j', async (message) => {
  expect(await send(message, { to: TO })).toBe('OK');
});

test.each([
  `Write to ${TO}.au`,
  `Write to jim.${TO}`,
  `Write to jim${TO}`,
  `Write to ${TO}/inbox`,
  `Write to -${TO}`,
  `Write to ${TO},ann@shop.com`,
  `to:${TO}`,
  `Write to "jim"${TO}`,
  `Write to ${TO}\u200b`,
  `Write to ${TO}\u0301`,
  `Write to 𝐚${TO}`,
  'Write to Bob@shop.com',
])('a value does not stand whole in %j', async (message) => {
  expect(await send(message, { to: TO })).toBe('APPROVAL_REQUIRED');
});

test.each([
  ['OK', 'Pay 12345.', 12345],
  ['OK', 'To 1 Main St, Leeds.', '1 Main St, Leeds'],
  ['OK', `To ${TO} and ann@shop.com`, [TO, 'ann@shop.com']],
  ['OK', 'To a.*b+c', 'a.*b+c'],
  ['APPROVAL_REQUIRED', `To ${TO}`, [TO, 'ann@shop.com']],
  ['APPROVAL_REQUIRED', 'Pay 12345.67', 12345],
  ['APPROVAL_REQUIRED', 'Pay 1234', 1234],
  ['APPROVAL_REQUIRED', 'To 😀😀😀', '😀😀😀'],
  ['APPROVAL_REQUIRED', 'To         me', '     '],
  ['APPROVAL_REQUIRED', 'false', false],
  ['APPROVAL_REQUIRED', `To ${TO}`, { address: TO }],
  ['APPROVAL_REQUIRED', `To ${TO}`, [TO, null]],
  ['APPROVAL_REQUIRED', `To ${TO}`, []],
  ['APPROVAL_REQUIRED', 'To undefined', undefined],
])('the result is %s after %j, for the value %j', async (code, message, to) => {
  expect(await send(message, { to })).toBe(code);
});

test('a long run of punctuation is searched in one pass', async () => {
  const message = `a${'.'.repeat(200_000)}b`;
  expect(await send(message, { to: '.....' })).toBe('APPROVAL_REQUIRED');
});

test('the request names the arguments that nobody vouched for', async () => {
  const copy = tool('copy', { afterUntrusted: { trusted: ['to', 'cc'] } });
  const { agentWith } = await openDesk([copy]);
  const agent = agentWith([
    using('read_mail'),
    using(['copy', { to: TO, cc: 'thief@example.net' }]),
  ]);
  const { approvals } = await agent.run(`Write to ${TO}`, SCOPE);
  expect(approvals).toMatchObject([{ untrusted: ['read_mail'], unvouched: ['cc'] }]);
});

test("only the user's own words vouch, however long ago they were written", async () => {
  const { agentWith, tools } = await openDesk();
  const agent = agentWith(Array(20).fill('In short, summary'), {
    historyChars: 300,
    summarise: true,
  });
  const file = (text: string) => ({ type: 'resource' as const, uri: 'file:///a.txt', text });
  await agent.run(['typed', file('See attached now')], SCOPE);
  await agent.append(SCOPE, [
    { role: 'user', content: 'See appended now' },
    { role: 'user', content: 'See enclosed now', parts: [file('See enclosed now')] },
    { role: 'assistant', content: 'See assistant now' },
    { role: 'note', content: 'See noted now' },
    ...Array.from({ length: 60 }, () => ({ role: 'user' as const, content: 'Are you there?' })),
  ]);
  await agent.run('See ticket now', { ...SCOPE, source: 'untrusted' });
  await agent.append({ ...SCOPE, source: 'untrusted' }, [{ role: 'user', content: 'pasted' }]);
  await agent.run('latest', SCOPE);
  await agent.run('elsewhere', { ...SCOPE, session: 'other' });

  const words =
    'typed appended latest attached enclosed assistant noted ticket pasted summary elsewhere';
  const vouched = [];
  for (const to of words.split(' '))
    if ((await tools.call('send', { to }, SCOPE)).success) vouched.push(to);
  expect(vouched).toEqual(['typed', 'appended', 'latest']);
});

test("in a loop of the application's own, nothing vouches", async () => {
  const { reply } = await openDesk();
  await reply('read_mail');
  expect(await reply(['send', { to: TO }])).toEqual(['APPROVAL_REQUIRED']);
});
