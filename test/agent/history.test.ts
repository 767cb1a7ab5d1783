import { readFileSync } from 'node:fs';
import {
  MemoryStore,
  ModelError,
  RepeatedMessageError,
  toolOutput,
  toToolMessages,
  type NewMessage,
  type Part,
} from 'decotool';
import { describe, expect, test } from 'vitest';
import { calls, gate, setUp, tool } from './set-up.js';

const scope = { session: 's', principal: { id: 'ann' } };
const bytes = Buffer.from('a picture of a parcel');
const data = bytes.toString('base64');
const photo = { type: 'image', data, mimeType: 'image/png' } as const;
const camera = (options = {}) => tool('camera', () => toolOutput('Card 4111.', photo), options);
const contents = (messages: readonly { content: string }[]) =>
  messages.map(({ content }) => content);

async function storeWith(fixture: string): Promise<MemoryStore> {
  const store = new MemoryStore();
  await store.write(
    JSON.parse(readFileSync(new URL(`fixtures/${fixture}`, import.meta.url), 'utf8')),
    [],
  );
  return store;
}

describe('history', () => {
  test('gives what was said with ids and times, and nothing that is private to the model', async () => {
    const { agent } = await setUp(
      [
        { text: 'Cut', cutOff: true },
        { ...calls('echo'), native: 'opaque' },
      ],
      {},
      { maxSteps: 2, escalationMessage: 'Call us.' },
    );
    await agent.run('Go', { ...scope, messageId: 'm1' });
    const at = expect.any(Date);
    expect(await agent.history(scope)).toEqual([
      { id: '0', at, role: 'user', content: 'Go', messageId: 'm1' },
      {
        id: '0.1',
        at,
        role: 'assistant',
        content: '',
        toolCalls: [{ id: 'call_1', name: 'echo', arguments: '{}' }],
      },
      {
        id: '0.1.0',
        at,
        role: 'tool',
        content: '{}',
        toolCallId: 'call_1',
        name: 'echo',
        success: true,
      },
      { id: '0.end', at, role: 'assistant', content: 'Call us.', toolCalls: [] },
    ]);
    expect(await agent.history({ ...scope, principal: { id: 'bob' } })).toEqual([]);
  });

  test.each([1, 3, 50])(
    'pages back %i at a time through a conversation that has been cut',
    async (limit) => {
      const script = Array.from({ length: 40 }, (_, n) =>
        n % 3 ? [`re ${n}`] : [calls('echo'), `re ${n}`],
      ).flat();
      const { agent } = await setUp(script, {}, { historyChars: 60 });
      for (let n = 0; n < 40; n++) await agent.run(`${n}`, scope);
      let paged = await agent.history(scope, { limit });
      for (let page = paged; page.length > 0; paged = [...page, ...paged])
        page = await agent.history(scope, { limit, before: paged[0]!.id });
      expect(paged).toHaveLength(108);
      expect(paged).toEqual(await agent.history(scope));
    },
  );

  test("doesn't wait for a run", async () => {
    const [started, finish] = [gate(), gate()];
    const { agent } = await setUp([calls('slow'), 'Done.'], {
      tools: [tool('slow', () => (started.open(), finish.opened))],
    });
    const running = agent.run('Go', scope);
    await started.opened;
    expect((await agent.history(scope)).map(({ role }) => role)).toEqual(['user', 'assistant']);
    finish.open();
    await running;
  });

  test.each([{ limit: -1 }, { before: 'nope' }, { before: '7.0' }, { limt: 1 }])(
    'refuses %j',
    async (options) => {
      const { agent } = await setUp([]);
      await expect(agent.history(scope, options as object)).rejects.toThrow('Agent.history');
    },
  );

  test('opens a conversation of decotool 0.1.0', async () => {
    const { agent } = await setUp([], { store: await storeWith('conversation-v1.json') });
    expect((await agent.history({ session: 's' })).map(({ id }) => id)).toEqual([
      '0',
      '0.end',
      '1',
      '2',
      '2.0',
      '2.0.0',
      '2.0.1',
    ]);
  });

  test('opens a stored conversation whose typed answer was written as text', async () => {
    const { agent } = await setUp([], {
      store: await storeWith('conversation-v1-written-answer.json'),
    });
    expect(await agent.resume({ session: 's' })).toMatchObject({
      status: 'completed',
      output: { n: 7 },
    });
  });

  test('opens a stored conversation with an import, media and a summary', async () => {
    const { agent, lastMessages } = await setUp(['Fine.'], {
      store: await storeWith('conversation-v1-media.json'),
    });
    const stored = await agent.history({ session: 's' });
    expect(contents(stored).slice(0, 2)).toEqual(['Hello', 'Hi.']);
    expect(stored.flatMap((message) => ('parts' in message ? message.parts : []))).toEqual([
      photo,
      photo,
    ]);
    await expect(agent.run('Again', { session: 's', messageId: 'm1' })).rejects.toThrow(
      RepeatedMessageError,
    );
    await agent.run('Next', { session: 's' });
    expect(lastMessages()[0]!.content).toContain('They said hello.');
  });
});

test('a message id is refused the second time, even after its turn was cut', async () => {
  const { agent, model } = await setUp(['1', '2', '3'], {}, { historyChars: 0 });
  for (const messageId of ['a', 'b']) await agent.run('Go', { ...scope, messageId });
  for (const messageId of ['a', 'b'])
    await expect(agent.run('Go', { ...scope, messageId })).rejects.toThrow(RepeatedMessageError);
  expect(model.requests).toHaveLength(2);
});

describe('append', () => {
  test("imports another session's history, which the model then sees", async () => {
    const { agent, model, lastMessages } = await setUp(
      [calls('camera'), 'A parcel.', 'Yes.', 'Yes.'],
      { tools: [camera()] },
    );
    model.toolMedia = true;
    await agent.run(['Look', photo], scope);
    await agent.append({ session: 'copy' }, await agent.history(scope));
    await agent.run('Sure?', scope);
    await agent.run('Sure?', { session: 'copy' });
    expect(lastMessages()).toEqual(model.requests.at(-2)!.messages);
  });

  test("adds a person's reply, and denies what was pending", async () => {
    const { agent, tools, lastMessages } = await setUp([calls('refund'), 'Welcome.'], {
      tools: [tool('refund', () => 1, { approval: true })],
    });
    await agent.run('Refund', scope);
    await agent.append(scope, [{ role: 'assistant', content: 'Sam here. It is done.' }]);
    expect(await tools.pendingApprovals()).toEqual([]);
    expect(await agent.resume(scope)).toMatchObject({
      status: 'completed',
      text: 'Sam here. It is done.',
    });
    await agent.run('Thanks', scope);
    expect(contents(lastMessages()).slice(-2)).toEqual(['Sam here. It is done.', 'Thanks']);
  });

  const call = { id: 'a', name: 'echo', arguments: '{}' };
  test.each([
    [{ role: 'assistant', content: '', toolCalls: [call] }, 'has no result'],
    [{ role: 'assistant', content: '', toolCalls: [call, call] }, 'an id of its own'],
    [{ role: 'tool', content: 'x', toolCallId: 'a' }, "doesn't follow"],
    [{ role: 'system', content: 'x' }, 'the role "system"'],
    [{ role: 'assistant', content: ' ' }, 'is empty'],
    [null, '`role`'],
  ])('refuses %j, and stores none of the messages', async (message, problem) => {
    const { agent } = await setUp([]);
    await expect(
      agent.append(scope, [{ role: 'user', content: 'Hi' }, message as NewMessage]),
    ).rejects.toThrow(problem);
    expect(await agent.history(scope)).toEqual([]);
  });
});

describe('media', () => {
  test("a user's reaches the model as base64, however it was given", async () => {
    const { agent, lastMessages } = await setUp(['Seen.']);
    const linked = { type: 'image', url: 'https://example.com/a.png' } as const;
    await agent.run([
      'Look',
      { ...photo, data: bytes },
      { type: 'image', url: `data:image/png;base64,${data}` },
      linked,
    ]);
    expect(lastMessages()).toEqual([
      {
        role: 'user',
        content: expect.stringMatching(/^Look\n/),
        parts: [{ type: 'text', text: 'Look' }, photo, photo, linked],
      },
    ]);
  });

  test.each([false, true])(
    "a tool's goes to a model with toolMedia: %s, and its text is `content`",
    async (toolMedia) => {
      const { agent, model, lastMessages } = await setUp([calls('camera'), 'Seen.'], {
        tools: [camera()],
        middleware: [
          (_call, next) =>
            next().then((result) => ({
              ...result,
              content: result.content.replace('4111', '****'),
            })),
        ],
      });
      model.toolMedia = toolMedia;
      await agent.run('Look');
      expect(Reflect.get(lastMessages().at(-1)!, 'parts')).toEqual(toolMedia ? [photo] : undefined);
      expect(JSON.stringify(lastMessages())).not.toContain('4111');
    },
  );

  test('is stored once, and erased with its session', async () => {
    const store = new MemoryStore();
    const { agent, tools } = await setUp([calls('camera', 'camera'), 'Seen.'], {
      store,
      tools: [camera({ state: {} })],
    });
    const run = await agent.run([photo, photo], scope);
    expect(JSON.stringify(await store.list({ kind: 'conversation' })).split(data)).toHaveLength(2);
    expect(await agent.resume(scope)).toEqual(run);
    await tools.deleteSession(scope);
    expect(await store.list({ kind: 'conversation' })).toEqual([]);
  });

  test("past the limit is refused from a user, and left out of a tool's result", async () => {
    const { agent, model, lastMessages } = await setUp(
      [calls('camera'), 'Too big.'],
      { tools: [camera()] },
      { mediaBytes: 20 },
    );
    model.toolMedia = true;
    await expect(agent.run([photo], scope)).rejects.toThrow(/21 bytes.*`mediaBytes`/);
    await agent.run('Look', scope);
    expect(lastMessages()).toHaveLength(3);
    expect(lastMessages()[2]).toMatchObject({
      success: true,
      content: expect.stringContaining('left out'),
    });
    expect(lastMessages()[2]).not.toHaveProperty('parts');
  });

  test.each([
    [[]],
    [[{ ...photo, data: 'not base64!' }]],
    [[{ ...photo, data: new Uint8Array() }]],
    [[{ ...photo, mimeType: undefined }]],
    [[{ type: 'image', url: 'photo.png' }]],
    [[{ type: 'video' }]],
  ])('%j is refused', async (parts) => {
    const { agent } = await setUp([]);
    await expect(agent.run(parts as Part[])).rejects.toThrow(/^Agent\.run: /);
  });

  test.each([400, 500])(
    "that the provider refuses with %i doesn't spoil the session",
    async (status) => {
      const { agent, lastMessages } = await setUp([
        new ModelError('rejected', 'No images.', { status }),
        'Hello.',
      ]);
      await expect(agent.run([photo], scope)).rejects.toThrow('No images.');
      await agent.run('Hi', scope);
      expect(contents(lastMessages())).toEqual(['Hi']);
    },
  );

  test('of earlier turns is left out once the provider refuses it', async () => {
    const expired = new ModelError('rejected', 'The image could not be fetched.', { status: 400 });
    const { agent, model } = await setUp(['Seen.', expired, 'Hello.', 'Seen.']);
    for (const input of [[photo], 'Hi', [photo]]) await agent.run(input, scope);
    const withMedia = model.requests.map(({ messages }) =>
      messages.findIndex((one) => 'parts' in one),
    );
    expect(withMedia).toEqual([0, 0, -1, 4]);
  });

  test('goes through toToolMessages to the formats that take it', async () => {
    const { tools } = await setUp([], { tools: [camera()] });
    const result = await tools.call('camera');
    const results = [{ ...result, content: result.content.replace('4111', '****') }];
    const text = 'Card ****.';
    expect(toToolMessages(results)[0]!.content).toBe(results[0]!.content);
    expect(toToolMessages(results, 'openai-responses')[0]!.output).toEqual([
      { type: 'input_text', text },
      { type: 'input_image', image_url: `data:image/png;base64,${data}` },
    ]);
    expect(toToolMessages(results, 'anthropic')[0]!.content[0]!.content).toEqual([
      { type: 'text', text },
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data } },
    ]);
    expect(toToolMessages(results, 'gemini')[0]!.parts[0]!.functionResponse.parts).toEqual([
      { inlineData: { mimeType: 'image/png', data } },
    ]);
    expect(toToolMessages(results, 'mcp')[0]!.content).toEqual([{ type: 'text', text }, photo]);
  });
});
