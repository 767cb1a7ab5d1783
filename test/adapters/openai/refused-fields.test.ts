import { OpenAIModel } from 'decotool/openai';
import { describe, expect, test } from 'vitest';
import { ask, connect, converse } from './converse.js';
import {
  callItem,
  chatReply,
  delta,
  failure,
  json,
  messageItem,
  responseOf,
  serve,
  stream,
} from './loopback.js';

const done = chatReply('Done.');
const calling = (fields: object, callFields: object = {}) =>
  stream(
    delta(fields),
    delta(
      { tool_calls: [{ id: 'a', function: { name: 'get_time', arguments: '{}' }, ...callFields }] },
      'stop',
    ),
  );

test("Groq's `channel` is never sent back", async () => {
  const { sent } = await converse([calling({ channel: 'analysis', reasoning: 'Hm' }), done]);
  expect(Object.keys(sent.messages[2])).toEqual(['reasoning', 'role', 'content', 'tool_calls']);
});

test('each field that the server refuses is left out, from then on', async () => {
  const { agent, requests, ran } = await connect([
    calling({ mood: 'calm', reasoning: 'Hm' }, { trace_id: 'x' }),
    failure(400, { message: "'messages.2' : property 'mood' is unsupported" }),
    json(
      { detail: [{ type: 'extra_forbidden', loc: ['body', 'tool_calls', 0, 'trace_id'] }] },
      422,
    ),
    done,
    done,
  ]);
  await agent.run('Go', { session: 's' });
  await agent.run('Again', { session: 's' });
  expect([requests.length, ran.length]).toEqual([5, 1]);
  const message = requests[4]!.body.messages[2];
  expect(JSON.stringify(message)).not.toMatch(/mood|trace_id/);
  expect(message.reasoning).toBe('Hm');
});

test('a field that an error only mentions is still sent afterwards', async () => {
  const refusal = failure(400, { message: 'The reasoning_content must be passed back.' });
  const { agent, requests } = await connect([
    calling({ reasoning_content: 'Hm' }),
    refusal,
    refusal,
    done,
  ]);
  await expect(agent.run('Go', { session: 's' })).rejects.toThrow('must be passed back');
  await agent.resume({ session: 's' });
  expect(requests[3]!.body.messages[2].reasoning_content).toBe('Hm');
});

test('`stream_options` is left out once it is refused', async () => {
  const refusal = failure(400, { message: 'Unknown field: stream_options' });
  const { sent, run } = await converse([refusal, done], { stream: true });
  expect([run.text, 'stream_options' in sent]).toEqual(['Done.', false]);
});

test('patterns that the server refuses move into descriptions: first the odd ones, then all', async () => {
  const refusal = failure(500, {
    message: 'JSON schema conversion failed: Unbalanced parentheses',
  });
  const { baseURL, requests } = await serve(refusal, refusal, done, done, refusal);
  const model = new OpenAIModel({ model: 'm', baseURL });
  const properties = {
    plain: { type: 'string', pattern: '^a+$' },
    odd: { type: 'array', items: { type: 'string', pattern: 'b' } },
  };
  const tools = [
    { name: 'find', description: 'Finds.', parameters: { type: 'object' as const, properties } },
  ];
  await ask(model, { tools });
  await ask(model, { tools });
  const sent = requests.map(({ body }) => JSON.stringify(body.tools));
  expect(sent.map((text) => text.match(/"pattern"/g)?.length ?? 0)).toEqual([2, 1, 0, 0]);
  expect(sent[1]).toContain('Must match the pattern /b/.');
  await expect(ask(model, { tools })).rejects.toThrow('Unbalanced');
});

describe('reasoning that the provider can no longer read', () => {
  const reasoning = (id: string) => ({ type: 'reasoning', id, summary: [], encrypted_content: id });
  const reply = (...items: object[]) => json(responseOf(items));
  const first = reply(
    reasoning('rs_old'),
    messageItem('Looking.', { phase: 'commentary' }),
    callItem('a', 'get_time', {}),
  );
  const undecryptable = failure(400, { code: 'invalid_encrypted_content', message: 'No.' });

  test.each([undecryptable, failure(404, { message: "Item with id 'rs_old' not found." })])(
    'is dropped for good, and later reasoning is kept: %#',
    async (refusal) => {
      const later = reply(reasoning('rs_new'), callItem('b', 'get_date', {}));
      const { sent, requests } = await converse(
        [first, refusal, later, reply(messageItem('Done.'))],
        { api: 'responses' },
      );
      expect(requests).toHaveLength(4);
      expect(sent.input.slice(1)).toEqual([
        { role: 'assistant', content: 'Looking.', phase: 'commentary' },
        { type: 'function_call', call_id: 'a', name: 'get_time', arguments: '{}' },
        { type: 'function_call_output', call_id: 'a', output: 'result 1' },
        reasoning('rs_new'),
        callItem('b', 'get_date', {}),
        { type: 'function_call_output', call_id: 'b', output: 'result 2' },
      ]);
    },
  );

  test('is dropped on Chat Completions too', async () => {
    const signed = calling(
      { reasoning_details: [{ data: 'x' }] },
      { extra_content: { signature: 'x' } },
    );
    const { sent, run } = await converse([
      signed,
      failure(400, { message: 'Corrupted thought signature.' }),
      done,
    ]);
    expect(run.text).toBe('Done.');
    expect(JSON.stringify(sent)).not.toMatch(/reasoning_details|extra_content/);
  });

  test('is reported if dropping it does not help', async () => {
    const { agent, requests } = await connect([first, ...Array(9).fill(undecryptable)], {
      api: 'responses',
    });
    await expect(agent.run('Go')).rejects.toMatchObject({ kind: 'rejected' });
    expect(requests).toHaveLength(3);
  });
});
