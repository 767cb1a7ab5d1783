import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect, converse } from './converse.js';
import { asEvents, chatReply, delta, json, raw, stall, stream, type Reply } from './loopback.js';

const streamed = { stream: true };
const done = chatReply('Done.');
const piece = (
  index: number | undefined,
  id: string | undefined,
  name: string | undefined,
  args: string,
  more = {},
) => delta({ tool_calls: [{ index, id, function: { name, arguments: args }, ...more }] });
const _ = undefined;
const [A, B] = ['{"n":1}', '{"n":2}'];
const ONE = [['get_time', { n: 1 }]];
const TWO = [...ONE, ['get_date', { n: 2 }]];
const TWICE = [...ONE, ['get_time', { n: 2 }]];

test('a request has the instructions, the tools, the settings, and each result after its call', async () => {
  const first = chatReply(null, ['a', 'get_time', {}], ['b', 'get_date', {}]);
  const { run, sent, requests } = await converse([first, done], { settings: { temperature: 0 } });
  expect(run).toMatchObject({
    text: 'Done.',
    usage: { inputTokens: 20, outputTokens: 4, totalTokens: 24 },
  });
  expect(requests[0]!.url).toBe('/v1/chat/completions');
  expect(sent).toMatchObject({
    model: 'test-model',
    temperature: 0,
    tools: [{ function: { name: 'get_time' } }, {}],
  });
  expect(sent.messages).toEqual([
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Go' },
    {
      role: 'assistant',
      content: null,
      tool_calls: [
        { id: 'a', type: 'function', function: { name: 'get_time', arguments: '{}' } },
        { id: 'b', type: 'function', function: { name: 'get_date', arguments: '{}' } },
      ],
    },
    { role: 'tool', tool_call_id: 'a', content: 'result 1' },
    { role: 'tool', tool_call_id: 'b', content: 'result 2' },
  ]);
});

test('with no tools, a request has no tool fields', async () => {
  const { sent } = await converse(
    [done],
    { settings: { tool_choice: 'auto', parallel_tool_calls: false } },
    [],
  );
  expect(Object.keys(sent)).toEqual(['model', 'messages']);
});

describe('streamed calls are put together from', () => {
  test.each([
    [
      'interleaved pieces',
      [
        piece(0, 'a', 'get_time', '{"n"'),
        piece(1, 'b', 'get_date', '{"n"'),
        piece(0, _, _, ':1}'),
        piece(1, _, _, ':2}'),
      ],
      TWO,
    ],
    [
      'no index',
      [piece(_, 'a', 'get_time', '{"n"'), piece(_, _, _, ':1}'), piece(_, 'b', 'get_date', B)],
      TWO,
    ],
    [
      'an index that starts at 1',
      [piece(1, 'a', 'get_time', A), piece(2, 'b', 'get_date', B)],
      TWO,
    ],
    [
      'every call at index 0',
      [piece(0, 'a', 'get_time', A), piece(0, 'b', 'get_time', ''), piece(0, _, _, B)],
      TWICE,
    ],
    [
      'interleaved calls at index 0',
      [piece(0, 'a', 'get_time', '{"n"'), piece(0, 'b', 'get_date', B), piece(0, 'a', _, ':1}')],
      TWO,
    ],
    ['no index and no ids', [piece(_, '', 'get_time', A), piece(_, '', 'get_time', B)], TWICE],
    [
      'index 0 and no ids',
      [piece(0, '', 'get_time', A), piece(0, '', 'get_time', ''), piece(0, '', '', B)],
      TWICE,
    ],
    [
      'no ids, and a first call with no arguments',
      [piece(_, '', 'get_time', '{}'), piece(_, '', 'get_time', B)],
      [['get_time', {}], TWICE[1]],
    ],
    ['one id for two indexes', [piece(0, 'a', 'get_time', A), piece(1, 'a', 'get_time', B)], TWICE],
    ['one id and no index', [piece(_, 'a', 'get_time', A), piece(_, 'a', 'get_date', B)], TWO],
    [
      'a repeated name',
      [
        piece(0, 'a', 'get_time', '{"n"'),
        piece(0, 'a', 'get_time', ':1}'),
        piece(0, 'a', 'get_time', ''),
      ],
      ONE,
    ],
    ['a split name', [piece(0, 'a', 'get_', ''), piece(0, _, 'ti', ''), piece(0, _, 'me', A)], ONE],
    [
      'empty later fields',
      [piece(0, 'a', 'get_time', '{"n"'), delta({ role: '' }), piece(0, '', '', ':1}')],
      ONE,
    ],
    ['an id that comes late', [piece(0, _, 'get_time', '{"n"'), piece(0, 'a', _, ':1}')], ONE],
    [
      'a new id in each piece',
      [piece(0, 'a', 'get_time', '{"n"'), piece(0, 'b', _, ':1}'), piece(0, 'c', _, '')],
      ONE,
    ],
    [
      'a new id and the name in each piece',
      [piece(0, 'a', 'get_time', '{"n"'), piece(0, 'b', 'get_time', ':1}')],
      ONE,
    ],
    [
      'a placeholder before the arguments',
      [piece(0, 'a', 'get_time', '{}'), piece(0, _, _, A)],
      ONE,
    ],
    [
      'a call sent again in full',
      [piece(0, 'a', 'get_time', '{"n"'), piece(0, _, _, ':1}'), piece(0, 'a', 'get_time', A)],
      ONE,
    ],
    [
      'arguments given as an object',
      [delta({ tool_calls: [{ id: 'a', function: { name: 'get_time', arguments: { n: 1 } } }] })],
      ONE,
    ],
  ])('%s', async (_name, pieces, expected) => {
    const { ran, sent } = await converse([stream(...pieces, delta({}, 'stop')), done], streamed);
    expect(ran).toEqual(expected);
    const ids = sent.messages[2].tool_calls.map((call: { id: string }) => call.id);
    expect(new Set(ids).size).toBe(expected.length);
    expect(
      sent.messages.slice(3).map((message: { tool_call_id: string }) => message.tool_call_id),
    ).toEqual(ids);
  });

  test('any split of the arguments and of the bytes', async () => {
    const object = fc.dictionary(
      fc.constantFrom('a', 'b', '{'),
      fc.oneof(fc.string({ unit: 'grapheme' }), fc.constant({ c: {} })),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.array(object, { minLength: 1, maxLength: 3 }),
        fc.integer({ min: 1, max: 9 }),
        async (list, size) => {
          const pieces = list.flatMap((args, n) => [
            piece(0, `id${n}`, 'get_time', ''),
            ...JSON.stringify(args)
              .match(new RegExp(`[^]{1,${size}}`, 'g'))!
              .map((part) => piece(0, _, _, part)),
          ]);
          const bytes = Buffer.from(
            asEvents([...pieces, delta({}, 'tool_calls')]).replaceAll('\n', '\r\n'),
          );
          const dribble: Reply = (response) => {
            for (let at = 0; at < bytes.length; at += size * 7)
              response.write(bytes.subarray(at, at + size * 7));
            response.end();
          };
          const { ran } = await converse([dribble, done], streamed);
          expect(ran).toEqual(list.map((args) => ['get_time', args]));
        },
      ),
      { seed: 1, numRuns: 25 },
    );
  });
});

describe('a stream', () => {
  test('reports its text piece by piece, and its usage', async () => {
    const usage = { choices: [], usage: { prompt_tokens: 3, completion_tokens: 4 } };
    const reply = stream(
      { choices: [] },
      delta({ content: 'Hel' }),
      delta({ content: 'lo' }, 'tool_calls'),
      usage,
    );
    const { run, texts, sent } = await converse([reply], streamed);
    expect(texts).toEqual(['Hel', 'lo']);
    expect(run).toMatchObject({ status: 'completed', text: 'Hello', usage: { totalTokens: 7 } });
    expect(sent).toMatchObject({ stream: true, stream_options: { include_usage: true } });
  });

  test.each(['length', 'content_filter'])(
    'that ends in %s runs nothing, and the model is told',
    async (reason) => {
      const { ran, sent } = await converse(
        [stream(piece(0, 'a', 'get_time', A), delta({}, reason)), done],
        streamed,
      );
      expect(ran).toEqual([]);
      expect(sent.messages.at(-1).content).toContain('cut off');
    },
  );

  const call = piece(0, 'a', 'get_time', A);
  test.each<[string, Reply]>([
    ['ends with no finish reason', stream(call)],
    ['ends in the middle of an event', raw(`${asEvents([call])}data: {"choi`)],
    ['is empty', raw('')],
    [
      'loses its connection',
      (response) => response.write(asEvents([call]), () => response.destroy()),
    ],
    ['stalls', stall(call)],
    [
      'holds an event that is not JSON',
      raw(`${asEvents([call])}data: oops\n\n${asEvents([delta({}, 'stop')])}`),
    ],
    [
      "carries a server's error",
      stream(call, { error: { type: 'server_error', message: 'Oops.' } }),
    ],
    ['finishes with an error', stream(call, delta({}, 'error'))],
  ])('that %s runs nothing, and is asked for again', async (_name, reply) => {
    const { ran, run, requests, events } = await converse([reply, done], {
      stream: true,
      timeoutMs: 1500,
    });
    expect(ran).toEqual([]);
    expect(run.text).toBe('Done.');
    expect(requests[1]!.body).toEqual(requests[0]!.body);
    expect(events.map(({ type }) => type)).toContain('discarded');
  });

  test('that stays open after its finish reason is not waited on', async () => {
    expect((await converse([stall(delta({ content: 'Hi' }, 'stop'))], streamed)).run.text).toBe(
      'Hi',
    );
  });

  test('may be answered with plain JSON, and a plain request with a stream', async () => {
    expect((await converse([done], streamed)).texts).toEqual(['Done.']);
    expect((await converse([stream(delta({ content: 'Hi' }, 'stop'))])).run.text).toBe('Hi');
  });
});

test('reasoning and opaque fields go back unchanged', async () => {
  const signature = { extra_content: { google: { thought_signature: 'sig' } } };
  const reply = stream(
    delta({ role: 'assistant', reasoning_content: 'hm', voice: 'x' }),
    delta({ reasoning_content: 'hm', voice: 'x' }),
    piece(0, '', 'get_time', A, signature),
    delta({ reasoning_content: null }, 'tool_calls'),
  );
  const { sent } = await converse([reply, done], streamed);
  expect(sent.messages[2]).toMatchObject({
    reasoning_content: 'hmhm',
    voice: 'x',
    tool_calls: [signature],
  });
});

test('roles still alternate after a run that got no reply', async () => {
  const { agent, requests } = await connect(
    [json({}, 401), chatReply(null, ['a', 'get_time', {}]), json({}, 401), done],
    { model: 'mistral-small' },
  );
  for (const input of ['1', '2', '3']) await agent.run(input, { session: 's' }).catch(() => {});
  const roles = requests.at(-1)!.body.messages.map(({ role }: { role: string }) => role);
  expect(roles.join(' ')).toBe('system user assistant user assistant tool assistant user');
});

test('a refusal is the answer, streamed or not', async () => {
  const whole = json({
    choices: [{ message: { content: null, refusal: 'I cannot.' }, finish_reason: 'stop' }],
  });
  const pieces = stream(delta({ refusal: 'I can' }), delta({ refusal: 'not.' }, 'stop'));
  for (const reply of [whole, pieces]) {
    expect((await converse([reply], streamed)).run).toMatchObject({
      status: 'completed',
      text: 'I cannot.',
    });
  }
});

test('a call printed in the text is only text', async () => {
  const text = '{"name": "get_time", "arguments": {}}';
  const { ran, run } = await converse([chatReply(text), chatReply(text)]);
  expect([ran, run.text]).toEqual([[], text]);
});
