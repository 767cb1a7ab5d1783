// Questions and late answers. The page's replica has no worker: another manager on the store has.
import type { UIMessage } from 'ai';
import { Agent, createWorker, defineTool, MemoryStore, type DurableContext } from 'decotool';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { PATIENT } from '../../adapters/mcp/official-client.js';
import { gate } from '../../manager/kit.js';
import { jobShop, ORDER, TASK } from '../frameworks/job-shop.js';
import { replying, serving, type Chat } from './chat-client.js';

const HOUR = 3_600_000;
const SCOPE = { session: 'chat', principal: { id: 'ann' } };
const schema = { type: 'object', properties: { day: { enum: ['Mon', 'Fri'] } }, required: ['day'] };
const SLOT = { question: 'When?', schema, data: { free: ['Fri'] } };

afterEach(() => void vi.useRealTimers());

async function setUp(...replies: Parameters<typeof replying>) {
  const [store, model, effects, exported] = [
    new MemoryStore(),
    replying(...replies),
    [] as string[],
    gate(),
  ];
  const job = (name: string, run: (context: DurableContext) => Promise<unknown>) =>
    defineTool({ name, description: 'A job.', durable: true, run: (_, context) => run(context) });
  async function replica() {
    const { tools } = await jobShop({ store, effects, asks: ['charge'] });
    const inner = replying([['deliver']], 'Arranged.');
    tools.addTools([
      job('deliver', async ({ step, ask }) => {
        await step('hold', () => effects.push('hold'), { undo: () => effects.push('release') });
        return ask('slot', SLOT);
      }),
      job('survey', async ({ ask }) => [await ask('first', SLOT), await ask('second', SLOT)]),
      job('brew', async ({ sleep }) => (await sleep('steep', HOUR), 'Tea.')),
      job(
        'pack',
        async ({ ask, sleep }) => (await ask('slot', SLOT), await sleep('box', HOUR), 'Packed.'),
      ),
      job('ask_later', async ({ ask, sleep }) => (await sleep('wait', HOUR), ask('slot', SLOT))),
      job(
        'pay_later',
        async ({ call, sleep }) => (await sleep('wait', HOUR), call('pay', 'charge', ORDER)),
      ),
      defineTool({
        name: 'export',
        description: 'Exports.',
        background: true,
        run: () => exported.opened.then(() => 'orders.csv'),
      }),
      new Agent({ tools, model: inner }).asTool({ name: 'aide', description: 'Helps.' }),
    ]);
    return { tools, agent: new Agent({ tools, model }) };
  }
  const [here, there] = [await replica(), await replica()];
  const server = await serving(here.agent, { askUser: true });
  const worker = createWorker(there);
  const later = (ms = HOUR) => vi.setSystemTime(Date.now() + ms);
  const work = async () => (later(), worker.runDue());
  const chat = await server.load();
  await chat.sendMessage({ text: 'Go.' });

  /** The page and a reload show the same. */
  async function expectShown(shown: string[]) {
    for (const page of [chat, await server.load()])
      expect([page.error, outputs(page.lastMessage!)]).toEqual([undefined, shown]);
  }
  return { ...server, ...here, chat, model, effects, exported, later, work, expectShown };
}

function outputs({ parts }: UIMessage): string[] {
  return parts.flatMap((part) => {
    if (part.type === 'text') return part.text;
    if (!('toolCallId' in part)) return [];
    const { status, day } = Object(part.output);
    return `${part.type.slice(5)}: ${status ?? day ?? part.output ?? part.state}`;
  });
}

function waits({ lastMessage }: Chat) {
  type Waits = { status?: string; questions?: { id: string }[]; pendingJobs?: { tool: string }[] };
  const { status, questions = [], pendingJobs = [] } = (lastMessage?.metadata ?? {}) as Waits;
  return { status, questions, jobs: pendingJobs.map(({ tool }) => tool) };
}

function answer(chat: Chat, value: unknown = { day: 'Fri' }, id = waits(chat).questions[0]!.id) {
  return chat.sendMessage(undefined, { body: { questionAnswer: { id, value } } });
}

/** Does what a page does with an `EventSource`, and gives the ids of the events. */
async function listen(url: string, chat: Chat, more: Record<string, string> = {}) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const headers = { accept: 'text/event-stream', 'x-user': 'ann', ...more };
  const { body } = await fetch(`${url}?id=chat`, { headers, signal: controller.signal });
  const ids: string[] = [];
  const read = async () => {
    let text = '';
    for await (const chunk of body!.pipeThrough(new TextDecoderStream())) {
      const events = [...(text += chunk).matchAll(/^id: (.*)\ndata: (.*)\n\n/gm)];
      for (const [, id, data] of events.slice(ids.length)) {
        chat.messages = JSON.parse(data!);
        ids.push(id!);
      }
    }
  };
  read().catch(() => {});
  return ids;
}

test('a page gets a question with its schema and data, also after a reload, and answers it', async () => {
  const { chat, load, expectShown } = await setUp([['deliver']], 'Friday it is.');
  await expectShown(['deliver: waiting-for-answer']);
  const question = {
    ...SLOT,
    id: expect.any(String),
    tool: 'deliver',
    expiresAt: expect.any(String),
  };
  for (const page of [chat, await load()])
    expect(waits(page)).toEqual({
      status: 'paused',
      questions: [{ ...question, schema: expect.objectContaining(schema) }],
      jobs: [],
    });

  await answer(chat);
  await expectShown(['deliver: Fri', 'Friday it is.']);
  expect(waits(chat)).toEqual({ status: 'completed', questions: [], jobs: [] });
});

test("a sub-agent's question is answered in the same way", async () => {
  const { chat, expectShown } = await setUp([['aide', TASK]], 'Done.');
  await answer(chat);
  await expectShown(['aide: Arranged.', 'Done.']);
});

test('a question beside an approval keeps the run paused until both are answered', async () => {
  const { chat, load, effects, expectShown } = await setUp(
    [['deliver'], ['charge', ORDER]],
    'Done.',
  );
  await answer(chat);
  expect(waits(await load())).toMatchObject({ status: 'paused', questions: [] });
  await chat.answer(true);
  await expectShown(['deliver: Fri', 'charge: Paid.', 'Done.']);
  expect(effects).toEqual(['hold', 'charge']);
});

test('a wrong, foreign or repeated answer changes nothing, and says why', async () => {
  const { chat, load, tools, agent, expectShown } = await setUp(
    [['deliver']],
    'Hi.',
    'Hi.',
    'Done.',
  );
  const { id } = waits(chat).questions[0]!;
  const [stale, bo, other] = [await load(), await load('bo'), await load('ann', 'other')];
  for (const page of [bo, other]) await page.sendMessage({ text: 'Hi.' });
  const before = await agent.history(SCOPE);
  for (const [page, value, asked, why] of [
    [chat, { day: 'Sun' }, id, 'day'],
    [chat, 'Fri', id, '{ id, value }'],
    [chat, { day: 'Mon' }, 'none', 'no question with this id'],
    [bo, { day: 'Mon' }, id, 'Only the user who was asked'],
    [other, { day: 'Mon' }, id, 'another conversation'],
  ] as const) {
    await answer(page, value, asked);
    expect(page.error?.message).toContain(why);
  }
  await other.sendMessage({ text: 'Hi.' }, { body: { questionAnswer: { id, value: {} } } });
  expect(other.error?.message).toContain('no new message');
  expect([await agent.history(SCOPE), await tools.pendingQuestions()]).toMatchObject([
    before,
    [{ id }],
  ]);

  await answer(chat);
  await answer(stale, { day: 'Mon' });
  expect(stale.error?.message).toContain('answered already');
  await expectShown(['deliver: Fri', 'Done.']);
});

test('an answer after a stop or after expiry is refused, and the job is undone', async () => {
  const stopped = await setUp([['deliver']]);
  await stopped.stop();
  await answer(stopped.chat);
  expect(stopped.chat.error?.message).toContain('no longer waits');
  expect(waits(await stopped.load())).toEqual({ status: 'stopped', questions: [], jobs: [] });

  const { chat, load, later, effects } = await setUp([['deliver']], 'Too late.');
  later(365 * 24 * HOUR);
  await answer(chat);
  expect(chat.error?.message).toContain('expired');
  expect(waits(await load())).toEqual({ status: 'unfinished', questions: [], jobs: [] });
  await chat.sendMessage();
  expect([stopped.effects, effects]).toEqual(Array(2).fill(['hold', 'release']));
});

test("an open page and a reload show the late answer of another replica's worker", async () => {
  const { chat, url, load, work, expectShown } = await setUp(
    [['pack']],
    'Packing.',
    'Sent.',
    'Bye.',
  );
  await answer(chat);
  await expectShown(['pack: in-progress', 'Packing.']);
  expect(waits(chat).jobs).toEqual(['pack']);

  const ids = await listen(url, chat);
  const stranger = await load('bo');
  await listen(url, stranger, { 'x-user': 'bo' });
  await expect.poll(() => ids, PATIENT).toHaveLength(1);
  const again = await listen(url, await load(), { 'last-event-id': ids[0]! });
  await work();
  await expect.poll(() => [chat.shown.at(-1), again.length > 0], PATIENT).toEqual(['Sent.', true]);
  await expectShown(['pack: in-progress', 'Packing.', 'pack: Packed.', 'Sent.']);
  expect([waits(chat).jobs, stranger.messages, again.includes(ids[0]!)]).toEqual([[], [], false]);
});

test('an open page sees the next question of the first of several calls', async () => {
  const { chat, url, tools, agent } = await setUp([['survey'], ['brew'], ['export']]);
  const ids = await listen(url, chat);
  await expect.poll(() => ids, PATIENT).toHaveLength(1);
  const { id } = waits(chat).questions[0]!;
  await tools.answer(id, { day: 'Fri' }, SCOPE);
  await agent.resume(SCOPE);
  const [next] = await tools.pendingQuestions(SCOPE);
  expect(next!.id).not.toBe(id);
  await expect.poll(() => waits(chat).questions, PATIENT).toMatchObject([{ id: next!.id }]);
});

test.each([
  ['answer', 'deliver', 'deliver: Fri'],
  ['decide', 'charge', 'charge: Paid.'],
] as const)(
  "a page gets the reply once if a worker resumes the run just after the handler's %s",
  async (method, name, result) => {
    const call: [string, object] = [name, name === 'charge' ? ORDER : {}];
    const { chat, tools, model, work, expectShown } = await setUp([call], 'Done.');
    const original = tools[method].bind(tools) as (...args: unknown[]) => Promise<never>;
    let asked = 0;
    vi.spyOn(tools, method).mockImplementation(async (...args: unknown[]) => {
      const outcome = await original(...args);
      await work();
      asked = model.requests.length;
      return outcome;
    });
    await (method === 'answer' ? answer(chat) : chat.answer(true));
    await expectShown([result, 'Done.']);
    expect([asked, model.requests.length]).toEqual([2, 2]);
  },
);

test('with no worker, going on brings late results, and so does a new message', async () => {
  const { chat, later, tools, exported, expectShown } = await setUp(
    [['brew'], ['export']],
    'Wait.',
    'Ready.',
    'Hello.',
  );
  later();
  await chat.sendMessage();
  await expectShown(['brew: in-progress', 'export: in-progress', 'Wait.', 'brew: Tea.', 'Ready.']);
  expect(waits(chat).jobs).toEqual(['export']);

  exported.open();
  await expect.poll(() => tools.listJobs({ status: 'finished' }), PATIENT).toHaveLength(2);
  await chat.sendMessage({ text: 'Well?' });
  await expectShown(['export: orders.csv', 'Hello.']);
});

test('a question that a job asks later is on the last message', async () => {
  const { chat, work, expectShown } = await setUp(
    [['ask_later']],
    'Wait.',
    'Please choose.',
    'Hello.',
    'Thanks.',
  );
  await work();
  await chat.sendMessage({ text: 'Hi.' });
  await answer(chat);
  await expectShown(['Hello.', 'ask_later: Fri', 'Thanks.']);
  expect(waits(chat)).toEqual({ status: 'completed', questions: [], jobs: [] });
});

test('text that the page has whole is not taken back and sent again, which ai 6 would show twice', async () => {
  const { load, post, work } = await setUp([['ask_later']], 'Wait.', 'Please choose.', 'Thanks.');
  await work();
  const chat = await load();
  const questionAnswer = { id: waits(chat).questions[0]!.id, value: { day: 'Fri' } };
  const chunks = await (await post({ messages: chat.messages, questionAnswer })).text();
  expect(chunks).toContain('Thanks.');
  expect(chunks).not.toMatch(/reset-step|Please choose/);
});

test.each([0, 1])('an approval that a job needs later is given, %i messages on', async (count) => {
  const hellos = Array<string>(count).fill('Hello.');
  const { load, work, effects } = await setUp(
    [['pay_later']],
    'Wait.',
    'Please confirm.',
    ...hellos,
    'Thanks.',
  );
  await work();
  if (count > 0) await (await load()).sendMessage({ text: 'Hi.' });
  const chat = await load();
  await chat.answer(true);
  for (const page of [chat, await load()])
    expect(outputs(page.lastMessage!).slice(-2)).toEqual(['pay_later: Paid.', 'Thanks.']);
  expect(effects).toEqual(['charge']);
});

test('regenerating and stopping leave a sleeping job alone, and its result comes once', async () => {
  const half = ({ onText }: { onText: (text: string) => void }) => (
    onText('Half'),
    new Promise<never>(() => {})
  );
  const { load, stop, work, model } = await setUp([['brew']], 'Wait.', half, 'Ready.');
  const retried = await load();
  await retried.regenerate();
  expect(retried.error?.message).toContain('brew may have changed something');

  const chat = await load();
  const sending = chat.sendMessage({ text: 'Talk.' });
  await expect.poll(() => chat.shown, PATIENT).toEqual(['Half']);
  await stop();
  await sending;
  await work();
  expect([waits(chat), model.requests.length]).toMatchObject([
    { status: 'stopped', jobs: ['brew'] },
    3,
  ]);

  await chat.sendMessage();
  const reloaded = await load();
  for (const page of [chat, reloaded]) {
    expect(outputs(page.lastMessage!)).toEqual(['Half', 'brew: Tea.', 'Ready.']);
    expect(waits(page).status).not.toBe('stopped');
  }
  await reloaded.regenerate();
  expect(reloaded.error?.message).toContain("a task's result has come since");
});

test("a stop reaches a late answer that another replica's worker is writing", async () => {
  const writing = gate();
  const { load, stop, work } = await setUp(
    [['brew']],
    'Wait.',
    ({ onText }) => (onText('Half'), writing.open(), new Promise<never>(() => {})),
  );
  const working = work();
  await writing.opened;
  await stop();
  await working;
  const chat = await load();
  expect([chat.shown.at(-1), waits(chat).status]).toEqual(['Half', 'stopped']);
});

test('a page that reloads during a run gets the rest of it before the late answer', async () => {
  const [asked, answered] = [gate(), gate()];
  const slow = async () => (asked.open(), await answered.opened, { text: 'Wait.' });
  const { chat, load, later, agent } = await setUp('Hello.', [['brew']], slow, 'Ready.');
  const resume = vi.spyOn(agent, 'resume');
  const sending = chat.sendMessage({ text: 'Tea.' });
  await asked.opened;
  const reloaded = await load();
  const goingOn = reloaded.sendMessage();
  await expect.poll(() => resume, PATIENT).toHaveBeenCalled();
  later();
  answered.open();
  await Promise.all([sending, goingOn]);
  expect(outputs(reloaded.lastMessage!)).toEqual([
    'brew: in-progress',
    'Wait.',
    'brew: Tea.',
    'Ready.',
  ]);
});

test('a listening page gets a late answer that came just before its next message', async () => {
  const { chat, url, work } = await setUp([['brew']], 'Wait.', 'Ready.', 'Hello.');
  await work();
  await chat.sendMessage({ text: 'Hi.' });
  expect([waits(chat).jobs, outputs(chat.messages[1]!).at(-1)]).toEqual([[], 'Wait.']);
  await listen(url, chat);
  await expect.poll(() => outputs(chat.messages[1]!).at(-1), PATIENT).toBe('Ready.');
});

test('a tool that asks the browser gives the model what the page has', async () => {
  const readSetting = defineTool({
    name: 'read_setting',
    description: "Read a setting from the user's browser.",
    parameters: z.object({ key: z.string() }),
    durable: true,
    run: ({ key }, { ask }) =>
      ask('read', { question: 'Which?', schema: z.object({ value: z.string() }), data: { key } }),
  });
  const { chat, tools, model } = await setUp(
    'Hello.',
    [['read_setting', { key: 'theme' }]],
    'Dark.',
  );
  tools.addTools([readSetting]);
  await chat.sendMessage({ text: 'Which theme?' });
  const { questions } = chat.lastMessage!.metadata as { questions: { id: string }[] };
  expect(questions).toMatchObject([{ tool: 'read_setting', data: { key: 'theme' } }]);
  const questionAnswer = { id: questions[0]!.id, value: { value: 'dark' } };
  await chat.sendMessage(undefined, { body: { questionAnswer } });
  expect(chat.shown).toEqual(['tool-read_setting output-available', 'Dark.']);
  expect(model.requests[2]!.messages.at(-1)!.content).toBe('{"value":"dark"}');
});
