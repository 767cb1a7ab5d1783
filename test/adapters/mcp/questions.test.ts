import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  isInputRequiredResult,
  type ElicitRequestFormParams,
  type ElicitResult,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Agent, defineTool, MemoryStore } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ANN, as, deliveries, FRIDAY, replicas, said } from './deliveries.js';
import { connect, http, manage, PATIENT, REVISIONS, type Revision } from './official-client.js';

const PROMPTS = { capabilities: { elicitation: {} } };

/** The official client, whose user gives these replies in turn. */
async function user(url: string, revision: Revision, ...replies: ElicitResult[]) {
  const client = await connect(http(url, as(ANN)), revision, PROMPTS);
  const shown: ElicitRequestFormParams[] = [];
  client.setRequestHandler('elicitation/create', ({ params }) => {
    shown.push(params as ElicitRequestFormParams);
    return replies.shift()!;
  });
  return {
    shown,
    call: async (name = 'deliver', args = {}) =>
      said(await client.callTool({ name, arguments: args })),
  };
}

describe.each(REVISIONS)('on %s, with each request on another replica', (revision) => {
  test('a question is a prompt, which comes again with the reason if the answer is refused', async () => {
    const { tools, effects } = deliveries();
    const { url } = await replicas({ tools });
    const full = { action: 'accept', content: { day: 'Sunday' } } as const;
    const { call, shown } = await user(url, revision, full, FRIDAY);
    expect([await call(), effects]).toEqual(['It comes on Friday.', ['hold', 'book Friday']]);
    expect(shown).toMatchObject([
      { message: 'When?', requestedSchema: { properties: { day: { type: 'string' } } } },
      { message: expect.stringMatching(/^When\?.*That day is full/s) },
    ]);
  });

  test('an answer that only the job can refuse is asked for again', async () => {
    const { tools, effects } = deliveries();
    const full = { action: 'accept', content: { day: 'Sunday' } } as const;
    const { call, shown } = await user((await replicas({ tools })).url, revision, full, FRIDAY);
    await expect.poll(() => call('lend'), PATIENT).toBe('NO_VAN');
    expect([shown.length, effects]).toEqual([2, ['lend', 'fetch Friday']]);
  });

  test('declining makes `ask` throw, so the job is undone', async () => {
    const { tools, effects } = deliveries();
    const { call } = await user((await replicas({ tools })).url, revision, { action: 'decline' });
    expect([await call(), effects]).toEqual(['CANCELLED', ['hold', 'release']]);
  });

  test('a dismissed question stays open, and the same call asks it again', async () => {
    const { tools, effects } = deliveries();
    const { url } = await replicas({ tools });
    const { call } = await user(url, revision, { action: 'cancel' }, FRIDAY);
    expect([await call(), await call()]).toEqual(['INPUT_REQUIRED', 'It comes on Friday.']);
    expect(effects).toEqual(['hold', 'book Friday']);
  });

  test("a client that can't prompt gets the result once the app has the answer", async () => {
    const { url, manager } = await replicas({ tools: deliveries().tools });
    const client = await connect(http(url, as(ANN)), revision);
    const first = await client.callTool({ name: 'deliver' });
    const [question] = await manager.pendingQuestions();
    expect(first.structuredContent).toMatchObject({
      error: {
        code: 'INPUT_REQUIRED',
        questionIds: [question!.id],
        suggestion: expect.stringContaining('Repeat the same call'),
      },
    });
    await manager.answer(question!.id, { day: 'Friday' }, { principal: ANN });
    expect(said(await client.callTool({ name: 'deliver' }))).toBe('It comes on Friday.');
  });

  test("a field that a form can't hold is asked for as JSON text", async () => {
    const schema = z.object({
      to: z.object({ town: z.string() }),
      floor: z.number().int().min(0).nullable(),
      extras: z.array(z.enum(['bag', 'card'])),
    });
    const address = defineTool({
      name: 'address',
      description: 'Ask where.',
      durable: true,
      run: async (_, { ask }) => (await ask('where', { question: 'Where?', schema })).to.town,
    });
    const content = { to: '{"town":"York"}', floor: 2, extras: ['bag'] };
    const { url } = await replicas({ tools: [address] });
    const { call, shown } = await user(url, revision, { action: 'accept', content });
    expect(await call('address')).toBe('York');
    expect(shown[0]!.requestedSchema.properties).toMatchObject({
      to: { type: 'string', description: expect.stringContaining('JSON') },
      floor: { type: 'integer', minimum: 0 },
      extras: { type: 'array', items: { enum: ['bag', 'card'] } },
    });
  });

  test('a client without tasks is told to repeat long work, and that starts nothing', async () => {
    const { tools, effects } = deliveries();
    const client = await connect(http((await replicas({ tools })).url, as(ANN)), revision);
    const call = () => client.callTool({ name: 'pack', arguments: { ms: 50 } });
    expect((await call()).structuredContent).toMatchObject({
      error: { code: 'IN_PROGRESS', suggestion: expect.stringContaining('repeat the same call') },
    });
    await expect.poll(async () => said(await call()), { timeout: 20_000 }).toBe('Packed.');
    expect(effects).toEqual(['box', 'seal']);
  });
});

test.each(REVISIONS)('on stdio and %s, a question is a prompt too', async (revision) => {
  const args = [fileURLToPath(new URL('fixtures/question-server.js', import.meta.url))];
  const transport = new StdioClientTransport({ command: process.execPath, args });
  const client = await connect(transport, revision, PROMPTS);
  const replies: ElicitResult[] = [{ action: 'accept', content: { day: 'Sunday' } }, FRIDAY];
  client.setRequestHandler('elicitation/create', () => replies.shift()!);
  expect(said(await client.callTool({ name: 'deliver' }))).toBe('Friday');
});

test("a sub-agent's question reaches the client's user", async () => {
  const { tools, effects } = deliveries();
  const store = new MemoryStore();
  const model = new ScriptedModel([
    { toolCalls: [{ name: 'deliver', arguments: {} }] },
    'Arranged.',
  ]);
  const clerk = new Agent({ tools: await manage({ tools, store }), model });
  const { url } = await replicas({
    store,
    tools: [clerk.asTool({ name: 'clerk', description: 'Delegate.' })],
  });
  const { call } = await user(url, '2025-11-25', FRIDAY);
  expect([await call('clerk', { task: 'Deliver.' }), effects]).toEqual([
    'Arranged.',
    ['hold', 'book Friday'],
  ]);
});

test("a reply counts only for its own user and call, and a repeated one doesn't start another job", async () => {
  const { tools, effects } = deliveries();
  const { url } = await replicas({ tools });
  const send = async (who: typeof ANN, name: string, inputResponses?: object) => {
    const client = await connect(http(url, as(who)), '2026-07-28', PROMPTS);
    const params = { name, ...(inputResponses && { inputResponses }) };
    const result = await client.callTool(params, { allowInputRequired: true });
    return isInputRequiredResult(result) ? Object.keys(result.inputRequests!)[0]! : said(result);
  };
  const key = await send(ANN, 'deliver');
  const monday = { [key]: { action: 'accept', content: { day: 'Monday' } } };
  expect(await send({ id: 'bo' }, 'deliver', monday)).toMatch(/^question:/);
  expect(await send(ANN, 'hello', monday)).toBe('Hello.');
  expect(await send(ANN, 'deliver', { [key]: FRIDAY })).toBe('It comes on Friday.');
  expect(await send(ANN, 'deliver', monday)).toBe('It comes on Friday.');
  expect(effects).toEqual(['hold', 'hold', 'book Friday']);
});

test('on 2025-11-25, a call that shows a prompt goes on when the app answers instead', async () => {
  const { url, manager } = await replicas({ tools: deliveries().tools });
  const client = await connect(http(url, as(ANN)), '2025-11-25', PROMPTS);
  client.setRequestHandler('elicitation/create', async () => {
    const [question] = await manager.pendingQuestions();
    await manager.answer(question!.id, { day: 'Monday' }, { principal: ANN });
    return delay(60_000, FRIDAY, { ref: false });
  });
  expect(said(await client.callTool({ name: 'deliver' }))).toBe('It comes on Monday.');
});

test('a background job takes a decision that comes with answers, and says why one is refused', async () => {
  const { tools, effects } = deliveries();
  const { url } = await replicas({ tools }, { askUser: true });
  const [yes, full, floor] = [{ approve: true }, { day: 'Sunday' }, {}].map(
    (content) => ({ action: 'accept', content }) as ElicitResult,
  );
  const { call, shown } = await user(url, '2026-07-28', yes!, full!, floor!, FRIDAY);
  await expect.poll(() => call('ship'), PATIENT).toBe('It comes on Friday.');
  expect(shown.map(({ message }) => message)).toEqual([
    expect.stringContaining('Run insure?'),
    'When?',
    'Which floor?',
    expect.stringContaining('That day is full'),
  ]);
  expect(effects).toEqual(['insure']);
});
