import { gzipSync } from 'node:zlib';
import { OpenAIModel, type OpenAIModelOptions } from 'decotool/openai';
import { AzureOpenAI, OpenAI, type ClientOptions } from 'openai';
import { expect, test, vi } from 'vitest';
import { ask } from './converse.js';
import { chatReply, json, serve, type Reply } from './loopback.js';

type Lend = (options: ClientOptions, used: () => void) => OpenAIModelOptions['client'];

const ownFetch =
  (used: () => void): typeof fetch =>
  (input, init) => (used(), fetch(input, init));

const CLIENTS: Record<string, Lend> = {
  'with a fetch of its own': (options, used) => new OpenAI({ ...options, fetch: ownFetch(used) }),
  'whose key comes from a function': (options, used) =>
    new OpenAI({ ...options, apiKey: async () => (used(), 'a-secret-key') }),
  'whose method was wrapped'(options, used) {
    const client = new OpenAI(options);
    const { completions } = client.chat;
    const create = completions.create.bind(completions) as (...args: unknown[]) => never;
    completions.create = (...args: unknown[]) => (used(), create(...args));
    return client;
  },
  'of a subclass'(options, used) {
    class Traced extends OpenAI {
      #used: () => void;
      constructor(listener: () => void) {
        super(options);
        this.#used = listener;
      }
      protected override async prepareRequest() {
        this.#used();
      }
    }
    return new Traced(used);
  },
  'for Azure': ({ baseURL }, used) =>
    new AzureOpenAI({
      baseURL,
      apiVersion: '2024-10-21',
      azureADTokenProvider: async () => (used(), 'a-secret-key'),
    }),
};

/** An error with no `error` field, compressed if the request allows it. */
const tooOdd: Reply = (response) => {
  const body = JSON.stringify({ detail: 'Too odd for a-secret-key.' });
  if (!response.req.headers['accept-encoding']?.includes('gzip')) response.writeHead(400).end(body);
  else response.writeHead(400, { 'content-encoding': 'gzip' }).end(gzipSync(body));
};

test.each(Object.entries(CLIENTS))(
  "a client %s does its own work, is left as it was, and gives an error's whole reason",
  async (_kind, lend) => {
    const { baseURL } = await serve(chatReply('Done.'), tooOdd);
    const used = vi.fn<() => void>();
    const client = lend({ baseURL, apiKey: 'a-secret-key' }, used)!;
    // The client itself keeps track of the keys that a function gave.
    const stateOf = () =>
      Object.entries(Object.getOwnPropertyDescriptors(client)).filter(
        ([name]) => !/apiKey/i.test(name),
      );
    const before = stateOf();
    const model = new OpenAIModel({ model: 'm', client });

    expect((await ask(model)).text).toBe('Done.');
    await expect(ask(model)).rejects.toThrow('400 Too odd for [redacted].');
    expect(used).toHaveBeenCalledTimes(2);
    expect(stateOf()).toEqual(before);
  },
);

test('a key that is set on the client later is the one that is sent', async () => {
  const { baseURL, requests } = await serve(chatReply('Done.'));
  const client = new OpenAI({ baseURL, apiKey: 'first' });
  const model = new OpenAIModel({ model: 'm', client });
  client.apiKey = 'second';
  await ask(model);
  expect(requests[0]!.headers.authorization).toBe('Bearer second');
});

test('requests that fail at the same time each get their own reason', async () => {
  const { baseURL } = await serve(json({ detail: 'One.' }, 400), json({ detail: 'Two.' }, 400));
  const model = new OpenAIModel({ model: 'm', client: new OpenAI({ baseURL, apiKey: 'test' }) });
  const reasons = await Promise.all(
    [0, 1].map(() => ask(model).then(String, (error: Error) => error.message.slice(-4))),
  );
  expect(reasons.toSorted()).toEqual(['One.', 'Two.']);
});
