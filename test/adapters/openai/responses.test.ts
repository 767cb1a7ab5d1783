import { Agent, defineTool } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { describe, expect, test } from 'vitest';
import { connect, converse } from './converse.js';
import {
  callItem,
  chatReply,
  json,
  messageItem,
  responseEvents,
  responseOf,
  serve,
  stream,
} from './loopback.js';

const reasoning = {
  type: 'reasoning',
  id: 'rs_1',
  summary: [],
  encrypted_content: 'secret-thoughts',
};
const call = callItem('a', 'get_time', { n: 1 });
const output = { type: 'function_call_output', call_id: 'a', output: 'result 1' };
const done = json(responseOf([messageItem('Done.')]));

describe.each([false, true])('with stream: %s', (streamed) => {
  const options = { api: 'responses', stream: streamed } as const;
  const reply = (items: object[], status?: string) =>
    streamed ? stream(...responseEvents(items, status)) : json(responseOf(items, status));

  test('every output item is replayed, and tools are flat with `strict` set', async () => {
    const items = [reasoning, messageItem('Checking.', { phase: 'commentary' }), call];
    const settings = { reasoning: { effort: 'low' } };
    const { run, sent, requests } = await converse([reply(items), reply([messageItem('Done.')])], {
      ...options,
      settings,
    });
    expect(run).toMatchObject({ text: 'Done.', usage: { totalTokens: 24 } });
    expect(requests[0]!.url).toBe('/v1/responses');
    expect(sent.input).toEqual([{ role: 'user', content: 'Go' }, ...items, output]);
    expect(sent).toMatchObject({
      ...settings,
      instructions: 'Be brief.',
      include: ['reasoning.encrypted_content'],
    });
    expect(sent.tools[0]).toMatchObject({ type: 'function', name: 'get_time', strict: false });
  });

  test('an incomplete response runs nothing and replays no reasoning', async () => {
    const { ran, sent } = await converse([reply([reasoning, call], 'incomplete'), done], options);
    expect(ran).toEqual([]);
    expect(sent.input.slice(1)).toEqual([
      { role: 'developer', content: expect.stringContaining('cut off') },
    ]);
  });

  test('reasoning that nothing follows is not replayed', async () => {
    expect((await converse([reply([call, reasoning]), done], options)).sent.input.slice(1)).toEqual(
      [call, output],
    );
  });

  test('a broken call is replayed in a legal form', async () => {
    const broken = { ...call, call_id: '', name: 'a.b', arguments: '{"n":' };
    const [, item, result] = (await converse([reply([broken]), done], options)).sent.input;
    expect(item).toMatchObject({
      id: 'fc_a',
      name: 'a_b',
      arguments: '{}',
      call_id: result.call_id,
    });
    expect(result.call_id).toMatch(/^[A-Za-z0-9]{9}$/);
  });

  test('a refusal is the answer', async () => {
    const refusal = messageItem('', { content: [{ type: 'refusal', refusal: 'I cannot.' }] });
    expect((await converse([reply([refusal])], options)).run.text).toBe('I cannot.');
  });

  test('a failed response is asked for again', async () => {
    const { ran, run } = await converse([reply([call], 'failed'), done], options);
    expect([ran, run.text]).toEqual([[], 'Done.']);
  });
});

describe('a stream', () => {
  const options = { api: 'responses', stream: true } as const;

  test('reports the same text in pieces as it gives at the end', async () => {
    const piece = (index: number, text: string) => ({
      type: 'response.output_text.delta',
      output_index: index,
      delta: text,
    });
    const events = [
      piece(0, 'O'),
      piece(0, 'ne'),
      piece(1, 'Two'),
      ...responseEvents([messageItem('One'), messageItem('Two')]),
    ];
    const { texts, run } = await converse([stream(...events)], options);
    expect(texts).toEqual(['O', 'ne', '\n\n', 'Two']);
    expect(run.text).toBe(texts.join(''));
  });

  test("replays the reasoning of an item's own event", async () => {
    const last = {
      type: 'response.completed',
      response: responseOf([{ ...reasoning, encrypted_content: null }, call]),
    };
    const { sent } = await converse(
      [stream(...responseEvents([reasoning, call]).slice(0, -1), last), done],
      options,
    );
    expect(sent.input[1]).toEqual(reasoning);
  });

  test('that never completes runs nothing', async () => {
    const { ran, run } = await converse([stream(responseEvents([call])[0]), done], options);
    expect([ran, run.text]).toEqual([[], 'Done.']);
  });
});

test('a model that does not reason is not asked for its reasoning', async () => {
  expect((await converse([done], { api: 'responses', model: 'gpt-4.1' })).sent).not.toHaveProperty(
    'include',
  );
});

test('a conversation moves between APIs and endpoints, and opaque fields go only to their source', async () => {
  const longId = 'x'.repeat(60);
  const first = await connect(
    [json(responseOf([reasoning, callItem(longId, 'get_time', {})])), done, done],
    { api: 'responses' },
  );
  const thinking = json({
    choices: [
      { message: { content: 'Hm.', reasoning_content: 'chat-thoughts' }, finish_reason: 'stop' },
    ],
  });
  const [second, third] = [await serve(thinking), await serve(chatReply('Fine.'))];
  const on = ({ baseURL }: typeof second, model: string) =>
    new Agent({ tools: first.tools, model: new OpenAIModel({ model, baseURL, apiKey: 'test' }) });
  const session = { session: 's' };
  await first.agent.run('1', session);
  await on(second, 'test-model').run('2', session);
  await on(third, 'mistral-small').run('3', session);
  await first.agent.run('4', session);

  for (const { requests } of [second, third]) {
    const { messages } = requests[0]!.body;
    expect(JSON.stringify(messages)).not.toContain('thoughts');
    expect(messages[1].tool_calls[0].id).toMatch(/^[A-Za-z0-9]{9}$/);
    expect(messages[2].tool_call_id).toBe(messages[1].tool_calls[0].id);
  }
  const { input } = first.requests[2]!.body;
  expect(input.slice(1, 3)).toMatchObject([reasoning, { call_id: longId }]);
  expect(input).toContainEqual({ role: 'assistant', content: 'Hm.' });
});

test('a stream that never sends its items whole is read from its pieces', async () => {
  const end = { type: 'response.completed', response: responseOf([]) };
  const piece = (kind: string, delta: string) => ({
    type: `response.${kind}.delta`,
    output_index: 0,
    delta,
  });
  const { run, ran, sent } = await converse(
    [
      stream(
        { type: 'response.output_item.added', output_index: 0, item: { ...call, arguments: '' } },
        piece('function_call_arguments', '{"n"'),
        piece('function_call_arguments', ':1}'),
        end,
      ),
      stream(piece('output_text', 'Do'), piece('output_text', 'ne.'), end),
    ],
    { api: 'responses', stream: true },
  );
  expect([run.text, ran]).toEqual(['Done.', [['get_time', { n: 1 }]]]);
  expect(sent.input.slice(1)).toEqual([call, output]);
});

test.each([
  ['chat', 'openai'],
  ['responses', 'openai-responses'],
] as const)('with `strict`, %s is sent the tools as listTools gives them', async (api, format) => {
  const { tools, agent, requests } = await connect([api === 'chat' ? chatReply('Hi.') : done], {
    api,
    strict: true,
  });
  const branch = (key: string) => ({ properties: { [key]: { type: 'string' } }, required: [key] });
  tools.addTools(
    Object.entries({ plain: branch('a'), union: { oneOf: [branch('a'), branch('b')] } }).map(
      ([name, schema]) =>
        defineTool({
          name,
          description: 'A.',
          parameters: { type: 'object', ...schema },
          run() {},
        }),
    ),
  );
  await agent.run('Go');
  expect(requests[0]!.body.tools).toEqual(tools.listTools({ format, strict: true }));
});
