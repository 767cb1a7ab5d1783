import { Agent, defineTool, type Model, type ModelRequest } from 'decotool';
import { expect, test } from 'vitest';
import { PATIENT } from '../../adapters/mcp/official-client.js';
import { gate } from '../../manager/kit.js';
import { jobShop, ORDER, TASK, type JobShopOptions } from '../frameworks/job-shop.js';
import { replying, serving } from './chat-client.js';

const never = () => new Promise<never>(() => {});
const STOPPED = { metadata: { status: 'stopped' } };

/** The chat is served by one handler, and stopped through another. */
async function setUp(model: Model, options: JobShopOptions = {}) {
  const shop = await jobShop(options);
  const started = gate();
  const signals: AbortSignal[] = [];
  shop.tools.addTools([
    defineTool({
      name: 'draft',
      description: 'Never finishes.',
      approval: options.asks?.includes('draft'),
      run: (_, { signal }) => (signals.push(signal), started.open(), never()),
    }),
  ]);
  const serve = () => serving(new Agent({ tools: shop.tools, model }), { askUser: true });
  const [{ load }, { stop }] = [await serve(), await serve()];
  return { ...shop, load, stop, signals, drafting: started.opened, chat: await load() };
}

test('a stop aborts the running tool, and nothing follows it, even after a reload', async () => {
  const model = replying([['draft']], [['charge', ORDER]]);
  const { chat, load, stop, drafting, signals, effects } = await setUp(model);
  const sending = chat.sendMessage({ text: 'Go.' });
  await drafting;
  expect(await stop()).toBe(204);
  expect(signals[0]!.aborted).toBe(true);
  await sending;

  const reloaded = await load();
  await reloaded.sendMessage();
  for (const page of [chat, reloaded]) {
    expect([page.status, page.shown]).toEqual(['ready', ['tool-draft output-error']]);
    expect(page.lastMessage).toMatchObject(STOPPED);
    expect(JSON.stringify(page.lastMessage)).toContain('OUTCOME_UNKNOWN');
  }
  expect([effects, model.requests.length]).toEqual([[], 1]);
});

test.each([true, false])(
  'text that was read stays, for a reload and for the model (connection closed: %s)',
  async (closes) => {
    const half = ({ onText }: ModelRequest) => (onText('We open '), onText('at'), never());
    const model = replying([['charge', ORDER]], half, 'Nine.');
    const { chat, load, stop } = await setUp(model);
    const shown = ['tool-charge output-available', 'We open at'];
    const sending = chat.sendMessage({ text: 'When?' });
    await expect.poll(() => chat.shown, PATIENT).toEqual(shown);
    if (closes) await chat.stop();
    await stop();
    await sending;

    const reloaded = await load();
    expect([chat.shown, reloaded.shown]).toEqual([shown, shown]);
    expect(reloaded.lastMessage).toMatchObject(STOPPED);
    await chat.sendMessage({ text: 'Go on.' });
    expect(chat.shown).toEqual(['Nine.']);
    expect(model.requests[2]!.messages).toContainEqual(
      expect.objectContaining({ role: 'assistant', content: 'We open at' }),
    );
  },
);

test("a stop doesn't reach another user's run, another chat's, or a later one", async () => {
  const [asked, answer] = [gate(), gate()];
  const slow = async () => {
    asked.open();
    await answer.opened;
    return { toolCalls: [{ name: 'charge', arguments: ORDER }] };
  };
  const { chat, stop, effects } = await setUp(replying('Hello.', slow, 'Done.'));
  expect(await stop()).toBe(204);
  await chat.sendMessage({ text: 'Hi.' });
  expect(await stop()).toBe(204);

  const sending = chat.sendMessage({ text: 'Go.' });
  await asked.opened;
  expect([await stop('bo'), await stop('ann', 'other')]).toEqual([204, 204]);
  answer.open();
  await sending;
  expect([chat.shown.at(-1), effects]).toEqual(['Done.', ['charge']]);
});

test('a chat whose id needs escaping is stopped, and a bad request stops nothing', async () => {
  const { tools } = await jobShop({ asks: ['charge'] });
  const { load, stop, url } = await serving(new Agent({ tools, model: replying([['charge']]) }));
  const id = 'a/b %é?';
  await (await load('ann', id)).sendMessage({ text: 'Go.' });
  const remove = async (headers: Record<string, string>) =>
    (await fetch(`${url}/${encodeURIComponent(id)}/stream`, { method: 'DELETE', headers })).status;
  expect(await remove({})).toBe(401);
  expect(await remove({ 'x-user': 'ann', origin: 'https://page.example' })).toBe(403);
  expect(await stop('ann', 'x'.repeat(201))).toBe(400);
  expect(await tools.pendingApprovals()).toHaveLength(1);
  await stop('ann', id);
  expect(await tools.pendingApprovals()).toEqual([]);
});

test.each([
  ['charge', ORDER, []],
  ['place', ORDER, ['hold', 'release']],
  ['clerk', TASK, []],
])('a stop withdraws what %s waits for, and a late yes runs nothing', async (name, args, ran) => {
  const model = replying([[name, args]]);
  const { chat, load, stop, tools, effects } = await setUp(model, { asks: ['charge'] });
  await chat.sendMessage({ text: 'Go.' });
  expect(await stop()).toBe(204);
  expect([await tools.pendingApprovals(), (await load()).questions]).toEqual([[], []]);

  await chat.answer(true);
  expect(chat.lastMessage).toMatchObject(STOPPED);
  expect([effects, model.requests.length]).toEqual([ran, 1]);
});

test('a stop reaches a call that the user approved, and the next approved one never runs', async () => {
  const model = replying([['draft'], ['charge', ORDER]]);
  const { chat, stop, drafting, signals, effects } = await setUp(model, {
    asks: ['draft', 'charge'],
  });
  await chat.sendMessage({ text: 'Go.' });
  const answering = chat.answer(true);
  await drafting;
  expect(await stop()).toBe(204);
  await answering;
  expect(chat.shown).toEqual(['tool-draft output-error', 'tool-charge output-denied']);
  expect([signals[0]!.aborted, effects]).toEqual([true, []]);
});

test.each([[[]], [['pack']]])(
  "a job's running step finishes and is undone, and its next never starts (approval: %j)",
  async (asks: string[]) => {
    const [packing, packed] = [gate(), gate()];
    const { chat, load, stop, tools, effects } = await setUp(replying([['pack']]));
    tools.addTools([
      defineTool({
        name: 'pack',
        description: 'Pack and charge.',
        durable: true,
        approval: asks.length > 0,
        async run(_, { step, call }) {
          const pack = async () => (packing.open(), await packed.opened, effects.push('pack'));
          await step('pack', pack, { undo: () => effects.push('unpack') });
          return call('charge', 'charge', ORDER);
        },
      }),
    ]);
    const sending = chat.sendMessage({ text: 'Go.' }).then(() => chat.answer(true));
    await packing.opened;
    expect(await stop()).toBe(202);
    packed.open();
    await sending;
    expect(effects).toEqual(['pack', 'unpack']);
    for (const page of [chat, await load()]) expect(page.lastMessage).toMatchObject(STOPPED);
  },
);

test("an approval that a stopped job's undo asks for can still be given", async () => {
  const { chat, load, stop, tools, effects } = await setUp(replying([['trip']]), {
    asks: ['place', 'refund'],
  });
  tools.addTools([
    defineTool({
      name: 'trip',
      description: 'Pay, then order.',
      durable: true,
      async run(_, { call }) {
        await call('pay', 'charge', ORDER, { undo: () => call('back', 'refund', ORDER) });
        return call('order', 'place', ORDER);
      },
    }),
  ]);
  await chat.sendMessage({ text: 'Go.' });
  await stop();
  await (await load()).answer(true);
  expect(effects).toEqual(['charge', 'refund']);
  expect(await tools.listJobs()).toMatchObject([{ status: 'finished' }]);
});

test('a sub-agent stops with its caller', async () => {
  const { chat, stop, tools, drafting, signals, effects } = await setUp(replying([['aide', TASK]]));
  const inner = replying([['draft']], [['charge', ORDER]]);
  tools.addTools([
    new Agent({ tools, model: inner }).asTool({ name: 'aide', description: 'Helps.' }),
  ]);
  const sending = chat.sendMessage({ text: 'Go.' });
  await drafting;
  expect(await stop()).toBe(204);
  await sending;
  expect([signals[0]!.aborted, inner.requests.length, effects]).toEqual([true, 1, []]);
  expect(await tools.listJobs()).toMatchObject([{ status: 'finished' }]);
});
