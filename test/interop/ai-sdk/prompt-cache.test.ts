// The replies here are written, not recorded.
import type { ModelMessage } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { describe, expect, test } from 'vitest';
import { json } from '../../adapters/openai/loopback.js';
import { ask } from './ask.js';
import { anthropic, anthropicReply, bedrock, bedrockReply } from './providers.js';

const BEDROCK_HI = bedrockReply({ content: [{ text: 'Hi.' }], stopReason: 'end_turn' }, true);
const CLAUDE_HI = anthropicReply(
  { content: [{ type: 'text', text: 'Hi.' }], stop_reason: 'end_turn' },
  true,
);
const tools = [{ name: 'look', description: 'Look.', parameters: { type: 'object' as const } }];

function afterSteps(count: number): ModelMessage[] {
  const steps = Array.from({ length: count }, (_, step): ModelMessage[] => [
    {
      role: 'assistant',
      content: '',
      toolCalls: [{ id: `c${step}`, name: 'look', arguments: '{}' }],
    },
    { role: 'tool', toolCallId: `c${step}`, name: 'look', success: true, content: 'Seen.' },
  ]);
  return [{ role: 'user', content: 'Go.' }, ...steps.flat()];
}

/** The parts of a request that hold a marker, with messages by their place. */
function marked({ system, tools: listed, messages }: any): string[] {
  return Object.entries({ ...messages, system, tools: listed })
    .filter(([, part]) => /cache_control|cachePoint/.test(JSON.stringify(part ?? '')))
    .map(([place]) => place);
}

describe.each([
  ['Anthropic', () => anthropic(CLAUDE_HI, CLAUDE_HI)],
  ['Bedrock', () => bedrock(BEDROCK_HI, BEDROCK_HI)],
])('Claude at %s', (_, open) => {
  test('gets markers after the instructions, the previous request and this one', async () => {
    const { model, requests } = await open();
    for (const steps of [0, 9])
      await ask(fromAiSdkModel(model), {
        instructions: 'Be brief.',
        tools,
        messages: afterSteps(steps),
      });
    expect(requests.map(({ body }) => marked(body))).toEqual([
      ['0', 'system'],
      ['16', '18', 'system'],
    ]);
  });

  test("gets none with `promptCache: false`, or beside the app's own", async () => {
    const { model, requests } = await open();
    const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral', ttl: '1h' } } };
    for (const options of [{ promptCache: false }, { settings: { providerOptions } }])
      await ask(fromAiSdkModel(model, options), { instructions: 'Be brief.', tools });
    expect(requests.flatMap(({ body }) => marked(body))).toEqual([]);
  });
});

test('with no instructions, the tools get the first marker', async () => {
  const { model, requests } = await anthropic(CLAUDE_HI);
  await ask(fromAiSdkModel(model), { tools });
  expect(marked(requests[0]!.body)).toEqual(['0', 'tools']);
});

test("Bedrock's other models get none, and none follows a document there", async () => {
  const { model, provider, requests } = await bedrock(BEDROCK_HI, BEDROCK_HI);
  await ask(fromAiSdkModel(provider('meta.llama3-70b-instruct-v1:0')), {
    instructions: 'Be brief.',
  });
  const file = { type: 'resource', uri: 'a.csv', mimeType: 'text/csv', data: 'AQID' } as const;
  await ask(fromAiSdkModel(model), { messages: [{ role: 'user', content: '', parts: [file] }] });
  expect(requests.flatMap(({ body }) => marked(body))).toEqual([]);
});

test('a model that refuses markers is asked without them from then on', async () => {
  const message = 'You invoked an unsupported model or your request did not allow prompt caching.';
  const { model, requests } = await bedrock(json({ message }, 403), BEDROCK_HI, BEDROCK_HI);
  const old = fromAiSdkModel(model);
  expect([await ask(old), await ask(old)]).toMatchObject([{ text: 'Hi.' }, { text: 'Hi.' }]);
  expect(requests.map(({ body }) => marked(body))).toEqual([['0'], [], []]);
});

test.each([
  ['anthropic.messages', { anthropic: { cacheCreationInputTokens: 20 } }],
  ['amazon-bedrock', { bedrock: { usage: { cacheWriteInputTokens: 20 } } }],
])(
  "the input of %s in AI SDK 5 includes the cache's tokens",
  async (provider, providerMetadata) => {
    const usage = { inputTokens: 3, outputTokens: 1, cachedInputTokens: 100 };
    const doGenerate = async () => ({ content: [], finishReason: 'stop', usage, providerMetadata });
    const old = {
      specificationVersion: 'v2',
      provider,
      modelId: 'claude',
      doGenerate,
      doStream() {},
    };
    expect((await ask(fromAiSdkModel(old as never, { stream: false }))).usage).toMatchObject({
      inputTokens: 123,
      cachedInputTokens: 100,
    });
  },
);
