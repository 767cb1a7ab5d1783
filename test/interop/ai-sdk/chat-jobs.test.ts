import { validateUIMessages } from 'ai';
import { Agent, defineTool } from 'decotool';
import { expect, test } from 'vitest';
import {
  jobShop,
  noCourier,
  ORDER,
  PLACED,
  TASK,
  type JobShopOptions,
} from '../frameworks/job-shop.js';
import { replying, serving } from './chat-client.js';

type Call = [string, object];
const PLACE: Call = ['place', ORDER];
const JOBS: [Call, string, string[]][] = [
  [PLACE, 'Booked.', PLACED],
  [['clerk', TASK], 'The clerk is done.', ['charge']],
];

async function setUp(options: JobShopOptions, call = PLACE, askUser = true) {
  const shop = await jobShop(options);
  const model = replying([call], 'Done.');
  const server = await serving(new Agent({ tools: shop.tools, model }), { askUser });
  const start = async () => {
    const chat = await server.load();
    await chat.sendMessage({ text: 'Go.' });
    return chat;
  };
  return { ...shop, ...server, start };
}

test('a job that waits for nobody is one call', async () => {
  const { start, effects } = await setUp({});
  expect([(await start()).shown, effects]).toEqual([
    ['tool-place output-available', 'Done.'],
    PLACED,
  ]);
});

test.each(JOBS)(
  "%j asks for its own approval, then for its child's, and a second page catches up",
  async (call, output, ran) => {
    const { start, load, effects } = await setUp({ asks: [call[0], 'charge'] }, call);
    const outer = `tool-${call[0]}`;
    const chat = await start();
    const early = await load();
    expect(chat.shown).toEqual([`${outer} approval-requested`]);
    await chat.answer(true);
    await early.answer(true);
    const late = await load();
    for (const { shown } of [chat, early, late])
      expect(shown).toEqual([`${outer} output-available`, 'tool-charge approval-requested']);
    expect(effects).not.toContain('charge');

    await chat.answer(true);
    await late.answer(false);
    for (const { shown, lastMessage } of [chat, late]) {
      expect(shown).toEqual([`${outer} output-available`, 'tool-charge output-available', 'Done.']);
      expect(lastMessage!.parts[1]).toMatchObject({ output });
    }
    expect(effects).toEqual(ran);
  },
);

test.each(JOBS)("another chat can't catch up on an approval of %j", async (call) => {
  const { start, post } = await setUp({ asks: ['charge'] }, call);
  const chat = await start();
  const approval = { id: chat.questions[0]!.id, approved: true };
  await chat.answer(true);
  const parts = [{ type: 'tool-charge', toolCallId: 'c', state: 'approval-responded', approval }];
  const messages = [{ id: 'a', role: 'assistant', parts }];
  expect((await post({ messages, id: 'another' })).status).toBe(403);
  expect((await post({ messages }, { 'x-user': 'bo' })).status).toBe(403);
});

test.each([
  [false, ['tool-place output-denied', 'tool-charge output-denied'], ['hold', 'release']],
  [
    true,
    ['tool-place output-error', 'tool-charge output-available'],
    ['hold', 'charge', 'refund', 'release'],
  ],
])('a job that fails is undone (approved: %s)', async (approved, shown, ran) => {
  const { start, effects } = await setUp({ asks: ['charge'], courier: noCourier });
  const chat = await start();
  await chat.answer(approved);
  expect([chat.shown, effects]).toEqual([[...shown, 'Done.'], ran]);
  if (!approved) expect(chat.lastMessage!.parts[1]).toHaveProperty('approval.id');
});

test('a child that starts a job of its own is shown as started', async () => {
  const { start, tools, effects } = await setUp({ asks: ['place', 'charge'] }, ['gift', {}]);
  tools.addTools([
    defineTool({
      name: 'gift',
      description: 'Send a gift.',
      durable: true,
      run: (_, { call }) => call('order', 'place', ORDER),
    }),
  ]);
  const chat = await start();
  await chat.answer(true);
  expect(chat.lastMessage!.parts.slice(2)).toMatchObject([
    { type: 'tool-place', output: { status: 'started' } },
    { type: 'tool-charge', state: 'approval-requested' },
  ]);
  await chat.answer(true);
  expect([chat.lastMessage!.parts[1], effects]).toMatchObject([{ output: 'Booked.' }, PLACED]);
  await validateUIMessages({ messages: chat.messages });
});

test("without `askUser` the page goes on after an operator's decisions", async () => {
  const { start, decide, effects } = await setUp({ asks: ['place', 'charge'] }, PLACE, false);
  const chat = await start();
  for (const name of ['place', 'charge']) {
    expect(chat.lastMessage).toMatchObject({ metadata: { status: 'paused' } });
    await decide(name);
    await chat.sendMessage();
  }
  expect(chat.lastMessage!.parts).toMatchObject([{}, { output: 'Booked.' }, {}, { text: 'Done.' }]);
  expect(effects).toEqual(PLACED);
});

test('a call that waits its turn is shown as waiting, until its result replaces that', async () => {
  const { tools } = await jobShop();
  const onTill = { description: 'Use the till.', lock: () => 'till' };
  tools.addTools([
    defineTool({ ...onTill, name: 'pay', approval: true, run: () => 'Paid.' }),
    defineTool({ ...onTill, name: 'close', run: () => 'Closed.' }),
  ]);
  const model = replying([['pay'], ['close']], 'Done.');
  const { load } = await serving(new Agent({ tools, model }), { askUser: true });
  const chat = await load();
  await chat.sendMessage({ text: 'Go.' });
  const other = await load();
  for (const page of [chat, other])
    expect(page.lastMessage!.parts[2]).toMatchObject({
      output: { status: 'waiting-for-approval' },
    });
  for (const page of [chat, other]) {
    await page.answer(true);
    expect(page.lastMessage!.parts.slice(1, 3)).toMatchObject([
      { output: 'Paid.' },
      { output: 'Closed.' },
    ]);
  }
});
