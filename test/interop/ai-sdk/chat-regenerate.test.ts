import {
  Agent,
  defineTool,
  ModelError,
  ToolError,
  type Middleware,
  type Model,
  type ModelRequest,
} from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { PATIENT } from '../../adapters/mcp/official-client.js';
import { jobShop, ORDER, TASK, type JobShopOptions } from '../frameworks/job-shop.js';
import { replying, serving } from './chat-client.js';

type Call = [string, object?];
const SCOPE = { session: 'chat', principal: { id: 'ann' } };

class Cart {
  views = 0;
}

const middleware: Middleware = async (call, next) => {
  if (call.name === 'renamed') return next({ ...call, name: 'charge' });
  const refusal = { code: 'FORBIDDEN', message: 'No.' };
  const refused = { toolCallId: call.id, name: call.name, content: 'No.', error: refusal };
  if (call.name === 'masked') await next();
  return ['masked', 'barred'].includes(call.name) ? { ...refused, success: false } : next();
};

async function setUp(model: Model, options: JobShopOptions = {}) {
  const shop = await jobShop({ middleware: [middleware], ...options });
  const { tools } = shop;
  const about = (name: string) => ({ name, description: `The ${name} tool.`, run: () => 'Done.' });
  const read = (name: string) => ({ ...about(name), effect: 'read' as const });
  const aide = (name: string, call: Call) =>
    new Agent({ tools, model: replying([call], 'Did it.') }).asTool({
      name,
      description: 'Helps.',
    });
  tools.addTools([
    defineTool(read('look')),
    defineTool(read('renamed')),
    defineTool({ ...read('view_cart'), state: Cart, run: (_, { state }) => state.views }),
    defineTool({ ...read('count_view'), state: Cart, run: (_, { state }) => ++state.views }),
    defineTool({ ...read('hand_over'), ends: 'escalated' }),
    defineTool(about('masked')),
    defineTool(about('barred')),
    defineTool({ ...about('pay_once'), once: () => 'key' }),
    defineTool({ ...about('set_flag'), effect: 'idempotent' }),
    defineTool({ ...about('declines'), run: () => Promise.reject(new ToolError('NO', 'No.')) }),
    defineTool({ ...about('breaks'), run: () => Promise.reject(new Error('Broken.')) }),
    defineTool({ ...about('hangs'), timeoutMs: 1, run: () => new Promise(() => {}) }),
    aide('reader', ['look']),
    aide('counter', ['count_view']),
  ]);
  const agent = new Agent({ tools, model });
  const server = await serving(agent, { askUser: true });
  return { ...shop, ...server, agent, chat: await server.load() };
}

afterEach(() => void vi.restoreAllMocks());

test.each<Call>([
  ['look'],
  ['view_cart'],
  ['declines'],
  ['barred'],
  ['no_such_tool'],
  ['charge', { cart: { not: 'text' } }],
  ['place', { cart: { not: 'text' } }],
  ['reader', TASK],
])('an answer that called %s is replaced, and the model never sees it again', async (...call) => {
  const model = replying('Hello.', [call], 'Old.', 'New.', 'Newer.');
  const { chat, load } = await setUp(model);
  await chat.sendMessage({ text: 'Hi.' });
  await chat.sendMessage({ text: 'Go.' });
  await chat.regenerate();
  expect([chat.error, chat.shown]).toEqual([undefined, ['New.']]);
  expect(model.requests[3]!.messages).toEqual(model.requests[1]!.messages);

  const reloaded = await load();
  await reloaded.regenerate({ messageId: reloaded.lastMessage!.id });
  for (const page of [reloaded, await load()])
    expect([page.messages.length, page.shown]).toEqual([4, ['Newer.']]);
});

test.each<Call>([
  ['charge', ORDER],
  ['count_view'],
  ['pay_once'],
  ['set_flag'],
  ['breaks'],
  ['hangs'],
  ['masked'],
  ['renamed'],
  ['place', ORDER],
  ['clerk', TASK],
  ['counter', TASK],
])('an answer that called %s is kept, and the refusal names the tool', async (...call) => {
  const model = replying([call], [['look']], 'Old.');
  const { chat, agent } = await setUp(model);
  await chat.sendMessage({ text: 'Go.' });
  const before = await agent.history(SCOPE);
  await chat.regenerate();
  expect(chat.error?.message).toContain(`regenerated: ${call[0]} may have changed something`);
  expect([await agent.history(SCOPE), model.requests.length]).toEqual([before, 3]);
});

test('a hand-over to a person is kept', async () => {
  const { chat } = await setUp(replying([['hand_over']]));
  await chat.sendMessage({ text: 'Go.' });
  await chat.regenerate();
  expect(chat.error?.message).toContain('over to a person');
});

test.each(['rejected', 'unavailable'] as const)('a run is tried again: %s', async (kind) => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const failing = () => Promise.reject(new ModelError(kind, 'Not now.', { status: 401 }));
  const { chat, load } = await setUp(replying([['look']], failing, 'Nine.'));
  await chat.sendMessage({ text: 'When?' });
  await chat.regenerate();
  for (const page of [chat, await load()])
    expect([page.status, page.messages.length, page.shown]).toEqual(['ready', 2, ['Nine.']]);
});

test("a stopped answer is replaced, and that stop doesn't reach the new run", async () => {
  const half = ({ onText }: ModelRequest) => (onText('Half'), new Promise<never>(() => {}));
  const { chat, load, stop } = await setUp(replying(half, [['charge', ORDER]], 'Whole.'), {
    asks: ['charge'],
  });
  void chat.sendMessage({ text: 'Go.' });
  await expect.poll(() => chat.shown, PATIENT).toEqual(['Half']);
  await chat.stop();
  await stop();
  await chat.regenerate();
  await chat.answer(true);
  for (const page of [chat, await load()])
    expect(page.shown).toEqual(['tool-charge output-available', 'Whole.']);
});

test('a message that never reached the server is sent, and an earlier answer is kept', async () => {
  const { chat, load } = await setUp(replying('One.', 'Two.'));
  for (const id of ['first', 'second']) {
    chat.messages = [...chat.messages, { id, role: 'user', parts: [{ type: 'text', text: id }] }];
    await chat.regenerate();
  }
  await chat.regenerate({ messageId: 'first' });
  expect(chat.error?.message).toContain("isn't the chat's latest");
  const reloaded = await load();
  expect([reloaded.messages.length, reloaded.shown]).toEqual([4, ['Two.']]);
});

test("a message that the application's own code ran isn't run again as a new one", async () => {
  const { agent, load, effects } = await setUp(replying([['charge', ORDER]], 'Paid.'));
  await agent.run('Pay.', SCOPE);
  const chat = await load();
  await chat.regenerate();
  expect([chat.status, effects]).toEqual(['error', ['charge']]);
});

test.each(['pending', 'denied'])('a request that is %s is no effect', async (state) => {
  const model = replying([['charge', ORDER]], ...(state === 'denied' ? ['No.'] : []), 'New.');
  const { chat, tools, effects } = await setUp(model, { asks: ['charge'] });
  await chat.sendMessage({ text: 'Go.' });
  const { id } = chat.questions[0]!;
  if (state === 'denied') await chat.answer(false);
  await chat.regenerate();
  await tools.decide(id, { approve: true });
  expect([chat.shown, effects]).toEqual([['New.'], []]);
});

test('a call that staff have approved is an effect, and the refusal withdraws nothing', async () => {
  const model = replying([['charge'], ['refund']]);
  const { chat, tools } = await setUp(model, { asks: ['charge', 'refund'] });
  await chat.sendMessage({ text: 'Go.' });
  await tools.decide(chat.questions[0]!.id, { approve: true });
  await chat.regenerate();
  expect(chat.error?.message).toContain('charge may have');
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'refund' }]);
});

test('a job that waits for approval is left waiting', async () => {
  const { chat, tools, effects } = await setUp(replying([['place', ORDER]]), { asks: ['charge'] });
  await chat.sendMessage({ text: 'Go.' });
  await chat.regenerate();
  expect(chat.error?.message).toContain('place may have');
  expect([effects, (await tools.pendingApprovals()).length]).toEqual([['hold'], 1]);
});

test('a yes that races with regenerating either runs and is kept, or never runs', async () => {
  const model = replying([['charge', ORDER]], 'New.');
  const { chat, tools, agent, effects } = await setUp(model, { asks: ['charge'] });
  await chat.sendMessage({ text: 'Go.' });
  const again = { ...SCOPE, messageId: chat.messages[0]!.id, regenerate: true };
  const [run] = await Promise.allSettled([
    agent.run('Go.', again),
    tools.decide(chat.questions[0]!.id, { approve: true }),
  ]);
  expect(effects).toEqual(run.status === 'rejected' ? ['charge'] : []);
});
