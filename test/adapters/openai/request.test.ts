import { Agent, defineTool, ToolManager, toolOutput } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { describe, expect, test, vi } from 'vitest';
import { ask, converse, sentFor } from './converse.js';
import { chatReply, delta, json, messageItem, raw, responseOf, serve, stream } from './loopback.js';
import { MEDIA_MESSAGES, PNG } from './media.js';

const tools = [{ name: 'look', description: 'Looks.', parameters: { type: 'object' as const } }];
const pdf = { filename: 'bill.pdf', file_data: 'data:application/pdf;base64,JVBE' };
const note = expect.stringContaining("can't be shown");

describe('images, audio and files', () => {
  test.each([false, true])(
    "reach the server from an agent, a tool's only with toolMedia: %s",
    async (toolMedia) => {
      const { baseURL, requests } = await serve(
        chatReply(null, ['a', 'look', {}]),
        chatReply('Done.'),
      );
      const image = (data: string) => ({ type: 'image', data, mimeType: 'image/png' }) as const;
      const look = defineTool({
        name: 'look',
        description: 'Looks.',
        run: () => toolOutput(image('dG9vbA==')),
      });
      const model = new OpenAIModel({ model: 'm', baseURL, toolMedia });
      await new Agent({ tools: await ToolManager.create({ tools: [look] }), model }).run([
        'Compare.',
        image('dXNlcg=='),
      ]);
      const sent = JSON.stringify(requests[1]!.body);
      expect([sent.includes('dXNlcg=='), sent.includes('dG9vbA==')]).toEqual([true, toolMedia]);
    },
  );

  test("go to Chat Completions, a tool's after all the results", async () => {
    const { messages } = await sentFor({ messages: MEDIA_MESSAGES }, { api: 'chat' });
    const image = { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG}` } };
    expect(messages[0].content).toEqual([
      { type: 'text', text: 'What are these?' },
      image,
      { type: 'image_url', image_url: { url: 'https://example.com/a.png' } },
      { type: 'input_audio', input_audio: { data: 'UklG', format: 'mp3' } },
      { type: 'file', file: pdf },
      { type: 'text', text: '[resource a.csv]\na,b' },
      { type: 'text', text: note },
    ]);
    expect(messages.slice(2)).toEqual([
      { role: 'tool', tool_call_id: 'a', content: 'A chart' },
      { role: 'tool', tool_call_id: 'b', content: 'Words' },
      {
        role: 'user',
        content: [{ type: 'text', text: expect.stringContaining('look (call a)') }, image],
      },
    ]);
  });

  test("go to Responses, a tool's inside its result", async () => {
    const { input } = await sentFor({ messages: MEDIA_MESSAGES }, { api: 'responses' });
    const image = {
      type: 'input_image',
      image_url: `data:image/png;base64,${PNG}`,
      detail: 'auto',
    };
    expect(input[0].content).toEqual([
      { type: 'input_text', text: 'What are these?' },
      image,
      { ...image, image_url: 'https://example.com/a.png' },
      { type: 'input_text', text: note },
      { type: 'input_file', ...pdf },
      { type: 'input_text', text: '[resource a.csv]\na,b' },
      { type: 'input_text', text: note },
    ]);
    expect(input.slice(3).map((item: { output: unknown }) => item.output)).toEqual([
      [{ type: 'input_text', text: 'A chart' }, image],
      'Words',
    ]);
  });
});

test.each([
  ['chat', 'required', 'required'],
  ['chat', { name: 'look' }, { type: 'function', function: { name: 'look' } }],
  ['responses', 'none', 'none'],
  ['responses', { name: 'look' }, { type: 'function', name: 'look' }],
] as const)('on %s, the tool choice %j wins over the settings', async (api, toolChoice, sent) => {
  const options = { api, settings: { tool_choice: 'auto' } };
  expect((await sentFor({ tools, toolChoice }, options)).tool_choice).toEqual(sent);
  expect(await sentFor({ toolChoice }, options)).not.toHaveProperty('tool_choice');
});

test("a neutral schema is put into the API's dialect", async () => {
  const parameters = {
    type: 'object' as const,
    properties: { id: { type: 'string', pattern: '^\\d$' } },
  };
  const sent = await sentFor({ tools: [{ ...tools[0]!, parameters }] });
  expect(sent.tools[0].function.parameters.properties.id.pattern).toBe('^[0-9]$');
});

test.each([
  [
    'chat',
    {
      prompt_tokens: 9,
      completion_tokens: 5,
      prompt_tokens_details: { cached_tokens: 8 },
      completion_tokens_details: { reasoning_tokens: 0 },
    },
    { cachedInputTokens: 8, reasoningTokens: 0 },
  ],
  [
    'chat',
    {
      prompt_tokens: 9,
      completion_tokens: 5,
      prompt_cache_hit_tokens: 7,
      prompt_tokens_details: null,
    },
    { cachedInputTokens: 7 },
  ],
  ['chat', { prompt_tokens: 9, completion_tokens: 5 }, {}],
  [
    'responses',
    {
      input_tokens: 9,
      output_tokens: 5,
      input_tokens_details: { cached_tokens: 8 },
      output_tokens_details: { reasoning_tokens: 4 },
    },
    { cachedInputTokens: 8, reasoningTokens: 4 },
  ],
] as const)(
  'cached and reasoning tokens are given where they are reported: %#',
  async (api, usage, more) => {
    const body =
      api === 'chat'
        ? { choices: [{ message: { content: 'Hi' } }] }
        : responseOf([messageItem('Hi')]);
    const { baseURL } = await serve(json({ ...body, usage }));
    expect((await ask(new OpenAIModel({ model: 'm', baseURL, api }))).usage).toStrictEqual({
      inputTokens: 9,
      outputTokens: 5,
      totalTokens: 14,
      ...more,
    });
  },
);

describe('a long stream is parsed only in proportion to its length, with', () => {
  const PIECES = 2000;
  const call = (args: string, name?: string) =>
    delta({ tool_calls: [{ index: 0, function: { name, arguments: args } }] });

  async function parsedFor(body: string) {
    const { baseURL } = await serve(raw(body));
    const parse = vi.spyOn(JSON, 'parse');
    const reply = await ask(new OpenAIModel({ model: 'm', baseURL }));
    const parsed = parse.mock.calls.reduce((sum, [text]) => sum + text.length, 0);
    parse.mockRestore();
    expect(parsed).toBeLessThan(3 * body.length);
    return reply;
  }

  test('argument pieces that look like whole objects', async () => {
    const events = [
      call('{"a":[{}', 'look'),
      ...Array(PIECES)
        .fill([call(',"\\"}",{"b":{}'), call('},'), call('{}')])
        .flat(),
      call(']}'),
      delta({}, 'stop'),
    ];
    const reply = await parsedFor(
      events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''),
    );
    expect(JSON.parse(reply.toolCalls![0]!.arguments).a).toHaveLength(3 * PIECES + 1);
  });

  test('one event on many lines', async () => {
    const event = JSON.stringify(
      delta({ content: 'Hi', list: Array(PIECES).fill({ a: 1 }) }, 'stop'),
      null,
      1,
    );
    expect((await parsedFor(`${event.replace(/^/gm, 'data: ')}\n\n`)).text).toBe('Hi');
  });
});

test('pieces of a list are joined in order, and a key named __proto__ stays a key', async () => {
  const piece = (n: number) => delta(JSON.parse(`{"details":[${n}],"__proto__":{"n":${n}}}`));
  const calling = delta({ tool_calls: [{ id: 'a', function: { name: 'get_time' } }] }, 'stop');
  const { sent } = await converse([stream(piece(1), piece(2), calling), chatReply('Done.')]);
  expect(JSON.stringify(sent.messages[2])).toContain('"details":[1,2],"__proto__":{"n":2}');
  expect({}).not.toHaveProperty('n');
});
