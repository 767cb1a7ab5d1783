import { inspect } from 'node:util';
import { Agent, ConfigError, ModelError, ToolManager, defineTool } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { OpenAI } from 'openai';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { connect, converse } from './converse.js';
import { chatReply, delta, failure, raw, serve, stall, stream, type Reply } from './loopback.js';

const KEY = 'sk-test-0123456789abcdef';
const quota = { type: 'insufficient_quota', code: 'insufficient_quota', message: 'You ran out.' };

beforeEach(() => void vi.stubEnv('OPENAI_API_KEY', '').stubEnv('OPENAI_BASE_URL', ''));
afterEach(() => void vi.unstubAllEnvs());

async function ask(model: OpenAIModel, options: Parameters<typeof ToolManager.create>[0] = {}) {
  return new Agent({ tools: await ToolManager.create(options), model }).run('Go');
}

describe('the endpoint', () => {
  test('is OpenAI, on Responses, unless a base URL is set', () => {
    expect(new OpenAIModel({ model: 'm', apiKey: KEY }).api).toBe('responses');
    expect(
      new OpenAIModel({
        model: 'm',
        client: new OpenAI({ apiKey: KEY, baseURL: 'https://api.openai.com/v1/' }),
      }).api,
    ).toBe('responses');
  });

  test('may come from OPENAI_BASE_URL, with no key', async () => {
    const { baseURL, requests } = await serve(chatReply('Hi'));
    vi.stubEnv('OPENAI_BASE_URL', baseURL);
    expect((await ask(new OpenAIModel({ model: 'm' }))).text).toBe('Hi');
    expect(requests[0]!.url).toBe('/v1/chat/completions');
    expect(requests[0]!.headers).not.toHaveProperty('authorization');
  });

  test("may be the caller's client, with its headers", async () => {
    const { baseURL, requests } = await serve(chatReply('Hi'));
    const client = new OpenAI({ baseURL, apiKey: KEY, defaultHeaders: { 'x-team': 'support' } });
    expect((await ask(new OpenAIModel({ model: 'm', client }))).text).toBe('Hi');
    expect(requests[0]!.headers).toMatchObject({
      authorization: `Bearer ${KEY}`,
      'x-team': 'support',
    });
  });

  test('gets strict tools on request', async () => {
    const { baseURL, requests } = await serve(chatReply('Hi'));
    const parameters = {
      type: 'object',
      properties: { q: { type: 'string' } },
      additionalProperties: false,
    };
    const tools = [defineTool({ name: 'find', description: 'Finds.', parameters, run: () => 1 })];
    await ask(new OpenAIModel({ model: 'm', baseURL, strict: true }), { tools });
    expect(requests[0]!.body.tools[0].function).toMatchObject({
      strict: true,
      parameters: { required: ['q'] },
    });
  });

  test.each([
    [{ model: undefined }, '`model` is missing'],
    [{ apiKey: undefined }, 'OPENAI_API_KEY'],
    [{ apiKey: 'line\nbreak' }, "can't carry"],
    [{ api: 'completions' }, '`api`'],
    [{ baseURL: 'localhost:11434' }, 'must start with http'],
    [{ temperature: 0 }, 'go in `settings`'],
    [{ settings: { messages: [] } }, 'settings.messages'],
    [{ timeoutMs: Infinity }, 'timeoutMs'],
    [{ client: {}, apiKey: undefined }, "'openai' package"],
  ])('is refused with %o', (options, message) => {
    const make = () => new OpenAIModel({ model: 'm', apiKey: KEY, ...(options as object) });
    expect(make).toThrow(ConfigError);
    expect(make).toThrow(message);
  });
});

describe('a failure', () => {
  test.each<[string, Reply, RegExp]>([
    ['400', failure(400, { message: 'Bad schema.' }), /rejected the request: 400 Bad schema/],
    [
      '401',
      failure(401, { message: `Wrong key ${KEY}.` }),
      /Wrong key \[redacted\][^]*OPENAI_API_KEY/,
    ],
    ['404', raw('Not found', 'text/plain', 404), /ends in \/v1/],
    ['no quota', failure(429, quota), /no quota left/],
    ['no quota, in a stream', stream({ type: 'error', error: quota }), /no quota left/],
    [
      'a bad request, in a stream',
      stream({ error: { code: 400, message: `No, ${KEY}.` } }),
      /No, \[redacted\]/,
    ],
    ['a web page', raw('<html>Welcome</html>', 'text/html'), /Check the base URL/],
  ])('of %s rejects the run at once, and shows no key', async (_name, reply, message) => {
    const { agent, requests } = await connect([reply], { apiKey: KEY });
    const error = await agent.run('Go').catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(ModelError);
    expect((error as Error).message).toMatch(message);
    expect(inspect([error, agent.model], { depth: 9, showHidden: true })).not.toContain(KEY);
    expect(requests).toHaveLength(1);
  });

  test.each([429, 503])("of %d escalates after the client's own two retries", async (status) => {
    const { run, requests } = await converse(Array(9).fill(failure(status, { message: 'Busy.' })));
    expect(run).toMatchObject({
      reason: 'model_unavailable',
      detail: expect.stringContaining('Busy.'),
    });
    expect(requests).toHaveLength(3);
  });

  test('to connect escalates', async () => {
    const { baseURL } = await serve((response) => response.destroy());
    const client = new OpenAI({ baseURL, apiKey: KEY, maxRetries: 0 });
    const run = await ask(new OpenAIModel({ model: 'm', client }));
    expect(run).toMatchObject({
      reason: 'model_unavailable',
      detail: expect.stringContaining(`${baseURL} can't be reached`),
    });
  });
});

test('an abort during a stream rejects the run and closes the connection', async () => {
  let closed = false;
  const reply: Reply = (response) =>
    stall(delta({ content: 'Hi' }))(response.on('close', () => (closed = true)));
  const { agent } = await connect([reply], { stream: true });
  const controller = new AbortController();
  const running = agent.run('Go', {
    signal: controller.signal,
    onEvent: ({ type }) => type === 'text' && controller.abort(),
  });
  await expect(running).rejects.toMatchObject({ name: 'AbortError' });
  await vi.waitUntil(() => closed, 30_000);
});

test('a conversation that overflows the model is told how to shorten it', async () => {
  const message = "This model's maximum context length is 8192 tokens.";
  await expect(converse([failure(400, { message })])).rejects.toThrow('`historyChars`');
});
