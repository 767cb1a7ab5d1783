// Recorded replies of real providers, served on loopback to the real `openai` client.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { connect, converse, sentFor } from '../adapters/openai/converse.js';
import {
  chatReply,
  json,
  messageItem,
  raw,
  responseOf,
  stream,
  type Reply,
} from '../adapters/openai/loopback.js';
import { MEDIA_MESSAGES } from '../adapters/openai/media.js';
import { specErrors } from './recordings-spec.js';

type Api = 'chat' | 'responses';
type Exchange = { url: string; request: any; response: any };

const FOLDER = join(process.env.PUBLIC_DATA!, 'recordings');
const END = { chat: chatReply('End.'), responses: json(responseOf([messageItem('End.')])) };
const read = (path: string) => readFileSync(join(FOLDER, path), 'utf8');
const linesOf = (path: string) =>
  read(path)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const eventsOf = (body: string) =>
  [...body.matchAll(/^data: (\{.*)$/gm)].map((match) => JSON.parse(match[1]!));

async function replay(api: Api, replies: Reply[], names: string[], options: object = {}) {
  const outcome = await converse([...replies, END[api]], { api, ...options }, names);
  for (const { body } of outcome.requests) expect(specErrors(api, body)).toEqual([]);
  return outcome;
}

/** What a recorded reply says, read the plain way, which these well-behaved replies allow. */
function contentOf(
  api: Api,
  response: any,
): { text: string; calls: { name: string; arguments: string }[] } {
  if (api === 'responses') {
    const { output } = typeof response === 'string' ? eventsOf(response).at(-1).response : response;
    const texts = output
      .filter((item: any) => item.type === 'message')
      .map((item: any) => item.content[0].text);
    return {
      text: texts.join('\n\n'),
      calls: output.filter((item: any) => item.type === 'function_call'),
    };
  }
  const pieces =
    typeof response === 'string'
      ? eventsOf(response).map((event) => event.choices[0]?.delta ?? {})
      : [response.choices[0].message];
  const calls: { name: string; arguments: string }[] = [];
  for (const call of pieces.flatMap((piece) => piece.tool_calls ?? [])) {
    if (call.function.name) calls.push({ ...call.function });
    else calls.at(-1)!.arguments += call.function.arguments;
  }
  return { text: pieces.map((piece) => piece.content ?? '').join(''), calls };
}

/** The ids and opaque values that a request carries back, from its own turn's replies. */
function carriedBy(request: any): string[] {
  const found: string[] = [];
  JSON.stringify(request.messages ?? request.input, (key, value) => {
    const carried = ['id', 'call_id', 'tool_call_id', 'encrypted_content', 'phase'].includes(key);
    if (carried && typeof value === 'string') found.push(value);
    return value;
  });
  return found;
}

test('the specification refuses requests that are wrong', () => {
  expect(
    specErrors('chat', { model: 'm', messages: [{ role: 'tool', content: 'x' }] }),
  ).not.toEqual([]);
  expect(
    specErrors('responses', { model: 'm', input: [{ type: 'function_call', name: 'x' }] }),
  ).not.toEqual([]);
  expect(
    specErrors('responses', { model: 'm', input: 'x', tools: [{ type: 'function', name: 'x' }] }),
  ).not.toEqual([]);
});

describe.each([
  ['chat', 'pydantic-ai/test_openai'],
  ['responses', 'pydantic-ai/test_openai_responses'],
] as const)('%s conversations', (api, folder) => {
  test.each(readdirSync(join(FOLDER, folder)))('%s', async (file) => {
    const all: Exchange[] = JSON.parse(read(`${folder}/${file}`));
    const exchanges = all.filter(({ url }) => /(completions|responses)$/.test(url));
    const contents = exchanges.map(({ response }) => contentOf(api, response));
    const calls = contents.flatMap((content) => content.calls);
    const replies = exchanges.map(({ response }) =>
      typeof response === 'string' ? raw(response) : json(response),
    );
    const { model, stream: streamed = false } = exchanges[0]!.request;
    const names = [...new Set(calls.map((call) => call.name))];
    const { agent, ran, requests } = await connect(
      [...replies, END[api]],
      { api, model, stream: streamed },
      names,
    );

    const answers: string[] = [];
    while (requests.length < exchanges.length)
      answers.push((await agent.run('Go', { session: 's' })).text);

    const expected = contents
      .filter((content) => content.calls.length === 0)
      .map((content) => content.text);
    expect(answers).toEqual(contents.at(-1)!.calls.length > 0 ? [...expected, 'End.'] : expected);
    expect(ran).toEqual(calls.map((call) => [call.name, JSON.parse(call.arguments)]));
    for (const { body } of requests) expect(specErrors(api, body)).toEqual([]);
    for (let index = 1; index < exchanges.length; index++) {
      const previous = JSON.stringify(exchanges[index - 1]!.response);
      // The recording's client made up some ids, and those can't be expected.
      const owed = carriedBy(exchanges[index]!.request).filter((value) => previous.includes(value));
      // One client sent a call's item id as its call_id, so only presence is compared.
      expect(carriedBy(requests[index]!.body)).toEqual(expect.arrayContaining(owed));
      if (contents[index - 1]!.calls.length > 0 && !file.includes('without_id'))
        expect(owed).not.toEqual([]);
    }
  });
});

describe('Chat Completions streams', () => {
  const sse = (name: string) => raw(read(`openai-python/${name}.sse`));
  const names = ['get_weather', 'GetWeatherArgs', 'get_stock_price'];

  test.each(['2018feb6', 'a247c49c', 'c6aa7e39', 'f82268f2'])('%s runs its calls', async (name) => {
    const body = read(`openai-python/${name}.sse`);
    const { ran, sent } = await replay('chat', [raw(body)], names, { stream: true });
    expect(ran).toEqual(
      contentOf('chat', body).calls.map((call) => [call.name, JSON.parse(call.arguments)]),
    );
    expect(sent.messages.slice(3).map((message: any) => message.tool_call_id)).toEqual(
      body.match(/call_\w{20,}/g),
    );
  });

  test.each([
    ['173417d5', "I'm sorry, I can't assist with that request."],
    ['569c877e', "I'm very sorry, but I can't assist with that."],
  ])('%s is a refusal', async (name, text) => {
    expect((await replay('chat', [sse(name)], names, { stream: true })).run.text).toBe(text);
  });

  test('4cc50a61 is cut off', async () => {
    const { sent } = await replay('chat', [sse('4cc50a61')], names, { stream: true });
    expect(sent.messages.at(-1).content).toContain('cut off');
  });
});

describe('compatible servers', () => {
  const weather = [['weather', { location: 'San Francisco' }]];

  test("Gemini's signature goes back, with a minted id", async () => {
    const [{ response }] = JSON.parse(
      read('pydantic-ai/test_openai/test_compatible_api_with_tool_calls_without_id.json'),
    );
    const { extra_content, thought_signature } = response.choices[0].message;
    const { sent } = await replay('chat', [json(response)], ['get_current_time']);
    expect(sent.messages[2]).toMatchObject({
      extra_content,
      thought_signature,
      tool_calls: [{ id: expect.stringMatching(/^\w{9}$/) }],
    });
  });

  test('Mistral gives no index or type', async () => {
    for (const reply of [
      stream(...linesOf('vercel-ai/mistral-tool-call.chunks.txt')),
      json(JSON.parse(read('vercel-ai/mistral-tool-call.json'))),
    ]) {
      const { ran, sent } = await replay('chat', [reply], ['weather'], { stream: true });
      expect([ran, sent.messages[3].tool_call_id]).toEqual([weather, 'gSIMJiOkT']);
    }
  });

  test("DeepSeek's reasoning goes back whole", async () => {
    const chunks = linesOf('vercel-ai/deepseek-tool-call.chunks.txt');
    const whole = JSON.parse(read('vercel-ai/deepseek-tool-call.json'));
    const cases = [
      [stream(...chunks), chunks.map((chunk) => chunk.choices[0].delta.reasoning_content).join('')],
      [json(whole), whole.choices[0].message.reasoning_content],
    ];
    for (const [reply, reasoning] of cases) {
      const { ran, sent } = await replay('chat', [reply], ['weather'], { stream: true });
      expect([ran, sent.messages[2].reasoning_content]).toEqual([weather, reasoning]);
    }
  });

  test("Anthropic's index starts at 1", async () => {
    const { ran, sent } = await replay(
      'chat',
      [raw(read('vercel-ai/anthropic-fallback-tool-call.sse'))],
      ['read_file'],
      { stream: true },
    );
    expect([ran, sent.messages[2].content]).toEqual([
      [['read_file', { path: 'a.txt' }]],
      'Reading it.',
    ]);
  });
});

describe('Responses', () => {
  test('a streamed run of four steps replays its encrypted reasoning', async () => {
    const events = linesOf('vercel-ai/openai-reasoning-encrypted-content.1.chunks.txt');
    const starts = [...events.keys()].filter((index) => events[index].type === 'response.created');
    const replies = starts.map((start, step) => stream(...events.slice(start, starts[step + 1])));
    const { run, ran, sent } = await replay('responses', replies, ['calculator'], { stream: true });
    expect(run.text).toBe('The final result is **570**.');
    expect(ran.map(([, args]) => Object.values(args as object).join())).toEqual([
      '12,7,add',
      '19,3,multiply',
      '57,10,multiply',
    ]);
    expect(sent.input[1]).toEqual(
      events.find((event) => event.type === 'response.output_item.done').item,
    );
  });

  test("an answer's reasoning is replayed in the next turn", async () => {
    const response = JSON.parse(read('vercel-ai/openai-reasoning-encrypted-content.1.json'));
    const { agent, run, requests } = await replay('responses', [json(response)], []);
    await agent.run('More', { session: run.session });
    expect(requests[1]!.body.input.slice(1, 3)).toEqual(response.output);
    expect(specErrors('responses', requests[1]!.body)).toEqual([]);
  });

  test('a spent quota rejects the run, in a stream or not', async () => {
    const replies = [
      stream(...linesOf('vercel-ai/openai-error.1.chunks.txt')),
      json(JSON.parse(read('vercel-ai/openai-error.1.json')), 429),
    ];
    for (const reply of replies) {
      await expect(replay('responses', [reply], [], { stream: true })).rejects.toThrow(
        'exceeded your current quota',
      );
    }
  });
});

test.each<Api>(['chat', 'responses'])(
  'on %s, media and a named tool fit the specification',
  async (api) => {
    const tools = [
      { name: 'look', description: 'Looks.', parameters: { type: 'object' as const } },
    ];
    const request = { messages: MEDIA_MESSAGES, tools, toolChoice: { name: 'look' } };
    expect(specErrors(api, await sentFor(request, { api }))).toEqual([]);
  },
);
