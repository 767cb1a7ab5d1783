import {
  Agent,
  MemoryStore,
  ModelError,
  type AgentOptions,
  type Model,
  type ModelReply,
  type ModelRequest,
} from 'decotool';
import { replayModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { managerOf } from '../manager/kit.js';
import { tool } from './set-up.js';

const scope = { session: 's' };
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
const textOf = ({ messages }: ModelRequest) => messages.map(({ content }) => content).join('\n');
const message = (n: number) => `message ${n} `.padEnd(100, '.');

/** An agent on a stand-in model whose context holds this many characters. */
async function limitedTo(
  chars: number,
  options: Partial<AgentOptions> = {},
  summarise = (): ModelReply => ({ text: 'THE SUMMARY', usage }),
) {
  const requests: ModelRequest[] = [];
  const refused: ModelRequest[] = [];
  const summaries: ModelRequest[] = [];
  const model: Model = {
    async respond(request) {
      if (textOf(request).length > chars) {
        refused.push(request);
        throw new ModelError('rejected', 'prompt is too long', { status: 400 });
      }
      if (request.tools.length === 0) return (summaries.push(request), summarise());
      requests.push(request);
      const read = request.messages.at(-1)!.content === 'Read';
      return {
        text: 'ok',
        usage,
        toolCalls: read ? [{ id: 'c', name: 'page', arguments: '{}' }] : [],
      };
    },
  };
  const store = new MemoryStore();
  const tools = await managerOf([tool('page', () => 'word '.repeat(2000))], { store });
  // A new agent for each turn, so that only the store carries anything over.
  const agent = (more = {}) => new Agent({ tools, model, ...options, ...more });
  const talk = async (from: number, to: number) => {
    for (let n = from; n < to; n++) await agent().run(message(n), scope);
  };
  return { agent, talk, store, requests, refused, summaries };
}

test('past historyChars, nearly all that is sent repeats the start of the request before', async () => {
  const { talk, requests } = await limitedTo(Infinity, { historyChars: 3000 });
  await talk(0, 150);
  const texts = requests.map(textOf).slice(50);
  const repeated = texts.slice(1).map((text, n) => (text.startsWith(texts[n]!) ? texts[n] : ''));
  expect(repeated.join('').length / texts.slice(1).join('').length).toBeGreaterThan(0.85);
  expect(Math.max(...texts.map((text) => text.replaceAll('\n', '').length))).toBeLessThanOrEqual(
    3000,
  );
});

test('a late turn reads no more of the store than an early one', async () => {
  const { talk, store } = await limitedTo(Infinity, { historyChars: 1000 });
  await talk(0, 20);
  const [read, list] = [vi.spyOn(store, 'read'), vi.spyOn(store, 'list')];
  await talk(20, 50);
  const early = read.mock.calls.length;
  await talk(50, 200);
  read.mockClear();
  await talk(200, 230);
  expect(read.mock.calls.length).toBeLessThanOrEqual(early * 1.1);
  expect(list).not.toHaveBeenCalled();
});

test('a larger historyChars brings the old turns back', async () => {
  const { agent, talk, requests } = await limitedTo(Infinity, { historyChars: 300 });
  await talk(0, 8);
  await agent({ historyChars: 10_000 }).run('All', scope);
  expect(requests.at(-1)!.messages[0]!.content).toBe(message(0));
});

test('a recording that decotool 0.1.0 made past historyChars replays', async () => {
  const model = replayModel(new URL('../testing/fixtures/recording-v1-long.json', import.meta.url));
  const agent = new Agent({ tools: await managerOf([]), model, historyChars: 40 });
  for (let n = 0; n < 8; n++) expect((await agent.run(`Hello ${n}`, scope)).text).toBe(`Hi ${n}`);
});

describe('a full context', () => {
  test('is cut, the model is told, and the cut is remembered', async () => {
    const { agent, talk, requests, refused } = await limitedTo(3000);
    await talk(0, 35);
    expect(refused).toHaveLength(1);
    expect(requests.at(-1)!.messages.filter(({ role }) => role === 'note')).toHaveLength(1);
    expect(await agent().history(scope)).toHaveLength(70);
  });

  test("shortens the turn's own results if it must, and keeps them whole in the store", async () => {
    const { agent, requests, refused } = await limitedTo(3000);
    const run = await agent().run('Read', scope);
    expect(run).toMatchObject({
      status: 'completed',
      results: [{ content: 'word '.repeat(2000) }],
    });
    expect(textOf(requests.at(-1)!)).toContain('[shortened');
    refused.length = 0;
    await agent().run('Thanks', scope);
    expect(refused).toEqual([]);
  });

  test('rejects a message that can never fit, at no cost to the rest', async () => {
    const { agent, talk, requests } = await limitedTo(3000);
    await talk(0, 5);
    await expect(agent().run('x'.repeat(5000), scope)).rejects.toThrow('too long');
    await talk(5, 6);
    expect(requests.at(-1)!.messages).toHaveLength(11);
  });

  test.each([
    ["This model's maximum context length is 8192 tokens.", true],
    ['the request exceeds the available context size', true],
    ['The input token count (2000000) exceeds the maximum number of tokens allowed', true],
    ['Input is too long for requested model.', true],
    ['Invalid API key.', false],
    ['The name is too long.', false],
  ])('is told from the wording %j: %s', (wording, isFull) => {
    expect(new ModelError('rejected', wording, { status: 400 }).contextFull).toBe(isFull);
  });
});

describe('summarise', () => {
  test('stores a summary at each cut, which takes in the one before, and counts its tokens', async () => {
    const { agent, talk, requests, summaries } = await limitedTo(Infinity, {
      historyChars: 1000,
      summarise: true,
    });
    await talk(0, 9);
    expect((await agent().run(message(9), scope)).usage.totalTokens).toBe(4);
    await talk(10, 18);
    expect(summaries.map(textOf)).toEqual([
      expect.stringContaining(message(0)),
      expect.stringContaining('THE SUMMARY'),
    ]);
    expect(requests.at(-1)!.messages[0]!.content).toContain('THE SUMMARY');
    expect(JSON.stringify(await agent().history(scope))).not.toContain('THE SUMMARY');
  });

  test('works in pieces where the context is full', async () => {
    const { agent, requests, summaries } = await limitedTo(3000, { summarise: true });
    await agent().append(
      scope,
      Array.from({ length: 100 }, (_, n) => ({ role: 'user', content: message(n) })),
    );
    await agent().run('Go', scope);
    const seen = summaries.map(textOf).join() + textOf(requests[0]!);
    expect(seen.match(/message \d+ /g)!.length).toBeGreaterThanOrEqual(98);
    expect(textOf(requests[0]!)).toContain('THE SUMMARY');
  });

  test('is tried again at the next turn if the model is unavailable, and the run goes on', async () => {
    const summarise = vi.fn((): ModelReply => ({ text: 'THE SUMMARY' }));
    summarise.mockImplementationOnce(() => {
      throw new ModelError('unavailable', 'Overloaded.');
    });
    const { talk, requests, summaries } = await limitedTo(
      Infinity,
      { historyChars: 1000, summarise: true },
      summarise,
    );
    await talk(0, 11);
    expect(requests).toHaveLength(11);
    expect(textOf(summaries[1]!)).toContain(message(0));
  });
});
