// The replies here are written, not recorded.
import { Agent, defineTool, ToolManager } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { describe, expect, test, vi } from 'vitest';
import { asEvents, failure, raw, stall } from '../../adapters/openai/loopback.js';
import { ask } from './ask.js';
import { anthropic, anthropicEvents, anthropicReply, google, googleReply } from './providers.js';

const said = (text: string, stop_reason = 'end_turn') => ({
  content: [{ type: 'text', text }],
  stop_reason,
});
const use = (input: object) => ({ type: 'tool_use', id: 'toolu_1', name: 'double', input });
const gemini = (...parts: object[]) => ({
  candidates: [{ content: { parts }, finishReason: 'STOP' }],
});
const IMAGE = { type: 'image', data: 'AQID', mimeType: 'image/png' } as const;

async function doubling() {
  const run = vi.fn(({ n }: Record<string, unknown>) => 2 * Number(n));
  const parameters = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
  const double = defineTool({ name: 'double', description: 'Double.', parameters, run });
  return { run, tools: await ToolManager.create({ tools: [double] }) };
}

describe.each([false, true])('with stream: %s', (stream) => {
  test('reasoning and its signature go back to the model that gave them, and to no other', async () => {
    const thinking = [
      { type: 'thinking', thinking: 'Twice 2.', signature: 'signed' },
      { type: 'redacted_thinking', data: 'opaque' },
    ];
    const usage = { input_tokens: 3, cache_read_input_tokens: 7, output_tokens: 5 };
    const claude = await anthropic(
      anthropicReply(
        { content: [...thinking, use({ n: '2' })], stop_reason: 'tool_use', usage },
        stream,
      ),
      anthropicReply(said('It is 4.'), stream),
    );
    const { tools } = await doubling();
    const pieces: string[] = [];
    const settings = { maxOutputTokens: 99 };
    const agent = new Agent({
      tools,
      instructions: 'Be brief.',
      model: fromAiSdkModel(claude.model, { stream, settings }),
    });
    const run = await agent.run('Double 2.', {
      session: 's',
      onEvent: (event) => event.type === 'text' && pieces.push(event.text),
    });

    expect(pieces).toEqual(stream ? ['It', ' is', ' 4.'] : ['It is 4.']);
    expect(run).toMatchObject({
      results: [{ data: 4 }],
      usage: { inputTokens: 11, outputTokens: 6 },
    });
    expect(claude.requests[1]!.body).toMatchObject({
      max_tokens: 99,
      system: [{ text: 'Be brief.' }],
      messages: [{}, { content: [...thinking, use({ n: '2' })] }, { content: [{ content: '4' }] }],
    });

    const other = await google(googleReply(gemini({ text: 'Yes.' }), stream));
    await new Agent({ tools, model: fromAiSdkModel(other.model, { stream }) }).run('Sure?', {
      session: 's',
    });
    expect(JSON.stringify(other.requests[0]!.body)).toMatch(
      /^(?!.*(signed|opaque|Twice)).*It is 4/,
    );
  });

  test('a reply that was cut off runs no call, and a failed call is marked', async () => {
    const { model, requests } = await anthropic(
      anthropicReply({ content: [use({ n: 1 })], stop_reason: 'max_tokens' }, stream),
      anthropicReply({ content: [use({})], stop_reason: 'tool_use' }, stream),
      anthropicReply(said('Sorry.'), stream),
    );
    const { tools, run } = await doubling();
    await new Agent({ tools, model: fromAiSdkModel(model, { stream }) }).run('Go.');
    expect(run).not.toHaveBeenCalled();
    expect(requests[2]!.body.messages.at(-1).content).toMatchObject([
      { is_error: true, content: expect.stringContaining('VALIDATION_ERROR') },
    ]);
  });

  test.each<[number, string, object, number]>([
    [401, 'invalid x-api-key', { kind: 'rejected', contextFull: false }, 1],
    [400, 'prompt is too long: 300000 tokens', { kind: 'rejected', contextFull: true }, 1],
    [529, 'Overloaded', { kind: 'unavailable' }, 3],
  ])('HTTP %i (%s) gives %j after %i requests', async (status, message, expected, count) => {
    const { model, requests } = await anthropic(
      ...Array(3).fill(failure(status, { type: 'error', message })),
    );
    await expect(ask(fromAiSdkModel(model, { stream }))).rejects.toMatchObject({
      ...expected,
      status,
      message: expect.stringContaining(message),
    });
    expect(requests).toHaveLength(count);
  });
});

test('a stream that breaks off or reports an error runs nothing, and is asked for again', async () => {
  const events = anthropicEvents({ content: [use({ n: 1 })], stop_reason: 'tool_use' }).slice(
    0,
    -2,
  );
  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  const call = { content: { parts: [{ functionCall: { name: 'double', args: { n: 1 } } }] } };
  for (const { model } of [
    await anthropic(raw(asEvents(events)), anthropicReply(said('Fine.'), true)),
    await anthropic(raw(asEvents([...events, overloaded])), anthropicReply(said('Fine.'), true)),
    await google(
      googleReply({ candidates: [call] }, true),
      googleReply(gemini({ text: 'Fine.' }), true),
    ),
  ]) {
    const { tools, run } = await doubling();
    expect(await new Agent({ tools, model: fromAiSdkModel(model) }).run('Go.')).toMatchObject({
      text: 'Fine.',
    });
    expect(run).not.toHaveBeenCalled();
  }
});

test("a day's Retry-After isn't waited for, and a signal ends a silent stream", async () => {
  const { model, requests } = await anthropic(
    (response) => response.writeHead(429, { 'retry-after': '86400' }).end('{}'),
    stall(),
  );
  await expect(ask(fromAiSdkModel(model))).rejects.toMatchObject({ kind: 'unavailable' });
  const controller = new AbortController();
  const asking = ask(fromAiSdkModel(model), { signal: controller.signal });
  await expect.poll(() => requests.length, { timeout: 20_000 }).toBe(2);
  controller.abort(new Error('Stop.'));
  await expect(asking).rejects.toThrow('Stop.');
});

test("a user's and a tool's media, and the tool choice, reach the provider", async () => {
  const { model, requests } = await anthropic(anthropicReply(said('Nice.'), true));
  const pdf = {
    type: 'resource',
    uri: 'file:///a.pdf',
    mimeType: 'application/pdf',
    data: 'BA==',
  } as const;
  const link = { type: 'image', url: 'https://photos.example/a.png' } as const;
  await ask(fromAiSdkModel(model), {
    tools: [{ name: 'draw', description: 'Draw.', parameters: { type: 'object' } }],
    toolChoice: { name: 'draw' },
    messages: [
      { role: 'user', content: 'unused', parts: [IMAGE, pdf, link] },
      { role: 'assistant', content: '', toolCalls: [{ id: 'a', name: 'draw', arguments: '{}' }] },
      {
        role: 'tool',
        content: 'Drawn.',
        toolCallId: 'a',
        name: 'draw',
        success: true,
        parts: [IMAGE],
      },
    ],
  });
  const image = { type: 'image', source: { media_type: 'image/png', data: 'AQID' } };
  expect(requests[0]!.body).toMatchObject({
    tool_choice: { type: 'tool', name: 'draw' },
    messages: [
      {
        content: [
          image,
          { type: 'document', source: { data: 'BA==' } },
          { source: { url: link.url } },
        ],
      },
      { content: [{ type: 'tool_use' }] },
      { content: [{ type: 'tool_result', content: 'Drawn.' }, { type: 'text' }, image] },
    ],
  });
});

test("each provider gets its own dialect of a tool's schema", async () => {
  const schema = {
    type: 'object' as const,
    anyOf: [{ required: ['a'] }, { required: ['b'] }],
    properties: { a: { type: 'string' }, b: { type: 'string' } },
  };
  const tools = [
    { name: 'pick', description: 'Pick.', parameters: { type: 'object' as const }, schema },
  ];
  const claude = await anthropic(anthropicReply(said('A.'), true));
  const other = await google(googleReply(gemini({ text: 'A.' }), true));
  for (const { model } of [claude, other]) await ask(fromAiSdkModel(model), { tools });
  const sent = claude.requests[0]!.body.tools[0].input_schema;
  expect([sent.anyOf, sent.properties]).toEqual([undefined, schema.properties]);
  expect(JSON.stringify(other.requests[0]!.body.tools)).toContain('anyOf');
});

test("a model of the specification's version 2 gets bare file data, and its flat usage is read", async () => {
  const doGenerate = vi.fn(async () => ({
    content: [{ type: 'text', text: 'Long' }],
    finishReason: 'length',
    usage: { inputTokens: 5, outputTokens: 2, cachedInputTokens: 4 },
  }));
  const old = {
    specificationVersion: 'v2',
    provider: 'old',
    modelId: 'm',
    supportedUrls: {},
    doGenerate,
    doStream: vi.fn(),
  };
  const parts = [IMAGE, { type: 'image', url: 'https://photos.example/a.png' } as const];
  const model = fromAiSdkModel(old as never, { stream: false });
  expect(await ask(model, { messages: [{ role: 'user', content: '', parts }] })).toMatchObject({
    cutOff: true,
    usage: { totalTokens: 7, cachedInputTokens: 4 },
  });
  expect(doGenerate.mock.calls).toMatchObject([
    [
      {
        prompt: [{ content: [{ data: 'AQID' }, { text: expect.stringContaining("can't fetch") }] }],
      },
    ],
  ]);
});

test('reasoning that was stored in version 1 of its format still goes back', async () => {
  const { model, requests } = await anthropic(anthropicReply(said('Yes.'), true));
  const reasoning = {
    type: 'reasoning',
    text: 'Hm.',
    providerOptions: { anthropic: { signature: 's' } },
  };
  const parts = [reasoning, { type: 'text', text: 'Hello.' }];
  const native = { aiSdk: 1, provider: 'anthropic.messages', model: 'claude-sonnet-4-5', parts };
  await ask(fromAiSdkModel(model), {
    messages: [
      { role: 'user', content: 'Hi.' },
      { role: 'assistant', content: 'Hello.', toolCalls: [], native },
      { role: 'user', content: 'There?' },
    ],
  });
  expect(requests[0]!.body.messages[1].content).toEqual([
    { type: 'thinking', thinking: 'Hm.', signature: 's' },
    { type: 'text', text: 'Hello.' },
  ]);
});

test('what is no model, and a misspelt option, are refused', async () => {
  const { model } = await anthropic();
  expect(() => fromAiSdkModel(model, { timeoutMs: 0 })).toThrow('`timeoutMs` must be');
  expect(() => fromAiSdkModel(model, { promptCache: 'no' as never })).toThrow('true or false');
  expect(() => fromAiSdkModel({} as never)).toThrow('pass a language model');
  expect(() => fromAiSdkModel(model, { settings: { temprature: 0 } })).toThrow('`temperature`?');
});

test.each([false, true])(
  'reasoning in think tags is no part of the answer, with stream: %s',
  async (stream) => {
    const { model, requests } = await anthropic(
      anthropicReply(
        {
          content: [...said('<think>Use it.</think>').content, use({ n: 2 })],
          stop_reason: 'tool_use',
        },
        stream,
      ),
      anthropicReply(said('<think>Say it all.</think> It is 4.'), stream),
    );
    const { tools } = await doubling();
    let shown = '';
    const run = await new Agent({ tools, model: fromAiSdkModel(model, { stream }) }).run('Go.', {
      onEvent: (event) => event.type === 'text' && (shown += event.text),
    });
    expect([run.text, shown]).toEqual(['It is 4.', 'It is 4.']);
    expect(requests[1]!.body.messages[1].content[0].text).toBe('<think>Use it.</think>');
  },
);

test("a server that can't call tools is reported with the fix", async () => {
  const message = 'tools param requires --jinja flag';
  const { model, requests } = await anthropic(failure(500, { type: 'error', message }));
  await expect(ask(fromAiSdkModel(model))).rejects.toThrow('Start llama-server with --jinja.');
  expect(requests).toHaveLength(1);
});

test("Anthropic's rate limit, as a stream's first event, is an outage", async () => {
  const error = { type: 'rate_limit_error', message: 'Later.' };
  const { model } = await anthropic(raw(asEvents([{ type: 'error', error }])));
  await expect(ask(fromAiSdkModel(model, { maxRetries: 0 }))).rejects.toMatchObject({
    kind: 'unavailable',
  });
});

describe('timeoutMs', () => {
  const events = anthropicEvents(said('Hi.'));
  const options = { timeoutMs: 1000, maxRetries: 0 };

  test('ends a stream of keep-alives, and closes its connection', async () => {
    const closed = vi.fn();
    const { model } = await anthropic((response) => {
      stall(events[0])(response);
      const timer = setInterval(
        () => response.write(`: hi\n\n${asEvents([{ type: 'ping' }])}`),
        20,
      );
      response.on('close', () => closed(clearInterval(timer)));
    });
    await expect(ask(fromAiSdkModel(model, options))).rejects.toMatchObject({
      kind: 'interrupted',
      message: expect.stringContaining('nothing came for 1000 ms'),
    });
    await expect.poll(() => closed).toHaveBeenCalled();
  });

  test.each([false, true])(
    'counts a reply that never begins as an outage, with stream: %s',
    async (stream) => {
      const { model } = await anthropic(() => {});
      await expect(ask(fromAiSdkModel(model, { ...options, stream }))).rejects.toMatchObject({
        kind: 'unavailable',
        unreachable: true,
      });
    },
  );

  test('keeps a whole reply whose stream is left open', async () => {
    const { model } = await anthropic(stall(...events));
    expect(await ask(fromAiSdkModel(model, options))).toMatchObject({ text: 'Hi.' });
  });

  test("isn't outwaited by a Retry-After", async () => {
    const { model, requests } = await anthropic((response) =>
      response.writeHead(429, { 'retry-after': '50' }).end('{}'),
    );
    await expect(ask(fromAiSdkModel(model, { timeoutMs: 40_000 }))).rejects.toMatchObject({
      status: 429,
    });
    expect(requests).toHaveLength(1);
  });
});
