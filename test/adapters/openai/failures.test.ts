import { ModelError } from 'decotool';
import { OpenAIModel, type OpenAIModelOptions } from 'decotool/openai';
import { OpenAI } from 'openai';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ask, converse } from './converse.js';
import { chatReply, failure, json, raw, serve, stream, type Reply } from './loopback.js';

const CLIENTS: [string, (baseURL: string) => Partial<OpenAIModelOptions>][] = [
  ['its own client', (baseURL) => ({ baseURL })],
  ["the caller's client", (baseURL) => ({ client: new OpenAI({ baseURL, apiKey: 'test' }) })],
];
const done = chatReply('Done.');

function busy(headers: Record<string, string>, status = 429): Reply {
  return (response) => response.writeHead(status, headers).end('{"error":{"message":"Busy."}}');
}

describe.each(CLIENTS)('with %s', (_name, clientAt) => {
  async function outcomeOf(replies: Reply[], timeoutMs = 60_000) {
    const { baseURL, requests } = await serve(...replies);
    const model = new OpenAIModel({ model: 'm', timeoutMs, ...clientAt(baseURL) });
    const got = await ask(model).then(
      ({ text }) => text,
      (error: unknown) => error,
    );
    return { got, requests: requests.length };
  }

  test.each<[unknown, string]>([
    [{ object: 'error', message: 'Too odd.', type: 'invalid', code: null }, '400 Too odd.'],
    [{ detail: 'Too odd.' }, '400 Too odd.'],
    [{ detail: { message: 'Too odd.' } }, '400 Too odd.'],
    [{ detail: [{ loc: ['body', 'x'], msg: 'Too odd.' }] }, '["body","x"],"msg":"Too odd."'],
    [{ message: { detail: [{ msg: 'Too odd.' }] } }, 'Too odd.'],
    [[{ error: { code: 400, message: 'Too odd.' } }], '400 Too odd.'],
    [{ error: 'Too odd.' }, '400 Too odd.'],
    [{ error: 'Bad Request', message: 'Too odd.' }, 'Bad Request: Too odd.'],
    [{ error: { message: 'Upstream failed', metadata: { raw: 'Too odd.' } } }, 'failed: Too odd.'],
    [{ success: false, errors: [{ text: 'Too odd.' }] }, 'Too odd.'],
    [['One.', 'Too odd.'], 'Too odd.'],
    ['Too odd.', '400 Too odd.'],
    [{}, '400 no reason given'],
  ])('an error keeps the reason in %j', async (body, reason) => {
    expect((await outcomeOf([json(body, 400)])).got).toMatchObject({
      kind: 'rejected',
      status: 400,
      contextFull: false,
      message: expect.stringContaining(reason),
    });
  });

  test.each<Record<string, string>>([
    { 'retry-after': '86400' },
    { 'retry-after-ms': '86400000' },
    { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' },
  ])("a wait beyond timeoutMs isn't made: %j", async (headers) => {
    expect(await outcomeOf([busy(headers, 503), done])).toMatchObject({
      got: {
        kind: 'unavailable',
        message: expect.stringMatching(/Busy.\nIt asks for a wait of \d+ s/),
      },
      requests: 1,
    });
  });

  test('a short wait is made, and one that makes no sense is ignored', async () => {
    const replies = [busy({ 'retry-after': '0.01' }), busy({ 'retry-after': 'soon' }), done];
    expect(await outcomeOf(replies)).toEqual({ got: 'Done.', requests: 3 });
  });

  test.each<[string, Reply]>([
    ['a spent quota', failure(429, { code: 'insufficient_quota' })],
    ['what the server says not to retry', busy({ 'x-should-retry': 'false' }, 500)],
  ])("%s isn't retried", async (_what, reply) => {
    expect(await outcomeOf([reply, done])).toEqual({ got: expect.any(ModelError), requests: 1 });
  });

  test("an error's body that never ends is given up on", async () => {
    const endless: Reply = (response) => response.writeHead(400).write('{');
    expect((await outcomeOf([endless, endless, endless], 200)).got).toMatchObject({
      kind: 'unavailable',
      message: expect.stringContaining('timed out'),
    });
  });

  test("timeoutMs outlasts the limits of Node's fetch", async () => {
    // Those are 300 s, so the test puts short ones in their place.
    const key = Symbol.for('undici.globalDispatcher.1');
    await fetch('data:,');
    const usual = Reflect.get(globalThis, key);
    Reflect.set(globalThis, key, new usual.constructor({ headersTimeout: 1, bodyTimeout: 1 }));
    onTestFinished(() => void Reflect.set(globalThis, key, usual));
    const slow: Reply = (response) => void setTimeout(done, 1600, response);
    expect(await outcomeOf([slow, done], 900_000)).toEqual({ got: 'Done.', requests: 1 });
  });
});

test.each([
  [[{ error: { message: 'Too odd.' } }]],
  [{ detail: 'Too odd.' }],
  [{ message: 'Too odd.' }],
])('an error in a successful response keeps its reason: %j', async (body) => {
  const { baseURL } = await serve(json(body), stream(body));
  const model = new OpenAIModel({ model: 'm', baseURL });
  await expect(ask(model)).rejects.toThrow('Too odd.');
  await expect(ask(model)).rejects.toThrow('Too odd.');
});

test('an abort ends the wait for a retry', async () => {
  const controller = new AbortController();
  const { baseURL, requests } = await serve((response) => {
    busy({ 'retry-after': '200' })(response);
    setTimeout(() => controller.abort(), 100);
  });
  const asking = ask(new OpenAIModel({ model: 'm', baseURL }), { signal: controller.signal });
  await expect(asking).rejects.toMatchObject({ name: 'AbortError' });
  expect(requests).toHaveLength(1);
});

test("the caller's client keeps its dispatcher, its retries and its own errors", async () => {
  const { baseURL, requests } = await serve(
    json({ message: 'Down.' }, 500),
    failure(400, { message: 'No.' }),
  );
  await fetch('data:,');
  const usual = Reflect.get(globalThis, Symbol.for('undici.globalDispatcher.1'));
  let dispatched = 0;
  const dispatcher = { dispatch: (...args: unknown[]) => ++dispatched && usual.dispatch(...args) };
  const client = new OpenAI({
    baseURL,
    apiKey: 'test',
    maxRetries: 0,
    fetchOptions: { dispatcher } as object,
  });
  await expect(ask(new OpenAIModel({ model: 'm', client }))).rejects.toThrow('500 Down.');
  expect([dispatched, requests.length]).toEqual([1, 1]);
  await expect(client.chat.completions.create({ model: 'm', messages: [] })).rejects.toThrow(
    OpenAI.BadRequestError,
  );
});

test.each<[string, Reply, boolean]>([
  ['its code', failure(400, { code: 'context_length_exceeded', message: 'No.' }), true],
  ['its type, on a 500', failure(500, { type: 'exceed_context_size_error', message: 'No.' }), true],
  [
    'its code, with no `error` field',
    json({ code: 'context_length_exceeded', message: 'No.' }, 400),
    true,
  ],
  ['its code, in a stream', stream({ type: 'error', code: 'context_length_exceeded' }), true],
  [
    'its wording, in a list',
    json([{ error: { message: 'The input token count (9) exceeds 8.' } }], 400),
    true,
  ],
  [
    'its wording, in a stream',
    stream({ error: { code: 500, message: 'Context size has been exceeded.' } }),
    true,
  ],
  ['status 413', raw('<h1>Entity</h1>', 'text/html', 413), true],
  ['a rate limit on tokens', failure(429, { message: 'Too many tokens, please wait.' }), false],
])('a full context is told by %s: $2', async (_name, reply, contextFull) => {
  const { baseURL, requests } = await serve(reply, reply, reply);
  await expect(ask(new OpenAIModel({ model: 'm', baseURL }))).rejects.toMatchObject({
    contextFull,
  });
  expect(requests).toHaveLength(contextFull ? 1 : 3);
});

describe('a call that the server itself refuses', () => {
  const error = { type: 'invalid_request_error', code: 'tool_use_failed', message: 'Bad call.' };

  test.each([failure(400, error), stream({ error: { ...error, status_code: 400 } })])(
    'is asked for again: %#',
    async (reply) => {
      const { run, sent } = await converse([reply, done]);
      expect(run.text).toBe('Done.');
      expect(sent.messages[1]).toEqual({ role: 'user', content: 'Go' });
    },
  );

  test('escalates if it keeps coming', async () => {
    const { run } = await converse(Array(9).fill(failure(400, error)));
    expect(run).toMatchObject({
      status: 'escalated',
      detail: expect.stringContaining('Bad call.'),
    });
  });
});

test('a rate limit inside a stream is waited out, unless the caller gives up', async () => {
  const limited = stream({ error: { code: 'rate_limit_exceeded', message: 'Slow down.' } });
  const { baseURL } = await serve(limited, limited);
  const model = new OpenAIModel({ model: 'm', baseURL, stream: true });
  await expect(ask(model)).rejects.toMatchObject({ kind: 'interrupted', status: 429 });
  const signal = AbortSignal.timeout(100);
  const request = { instructions: undefined, messages: [], tools: [], onText() {}, signal };
  await expect(model.respond(request)).rejects.not.toBeInstanceOf(ModelError);
});
