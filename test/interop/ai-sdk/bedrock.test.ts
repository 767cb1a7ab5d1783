// The replies here are written, not recorded.
import { Agent, defineTool, ToolManager, type AgentEvent } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { describe, expect, test } from 'vitest';
import { json } from '../../adapters/openai/loopback.js';
import {
  bedrock,
  bedrockEvents,
  bedrockReply,
  bedrockStream,
  type BedrockMessage,
} from './providers.js';

const said = (text: string): BedrockMessage => ({ content: [{ text }], stopReason: 'end_turn' });
const TRACKING: BedrockMessage = {
  content: [
    { reasoningContent: { reasoningText: { text: 'Look it up.', signature: 'signed' } } },
    { toolUse: { toolUseId: 'tooluse_1', name: 'track', input: { parcel: 'P-7' } } },
  ],
  stopReason: 'tool_use',
};

function tracking() {
  const parameters = { type: 'object', properties: { parcel: { type: 'string' } } };
  const track = defineTool({
    name: 'track',
    description: 'Track.',
    parameters,
    run: () => 'Leeds',
  });
  return ToolManager.create({ tools: [track] });
}

describe.each([false, true])('with stream: %s', (stream) => {
  test('a call runs, and goes back with its reasoning and its result', async () => {
    const { model, requests } = await bedrock(
      bedrockReply(TRACKING, stream),
      bedrockReply(said('It is in Leeds.'), stream),
    );
    const agent = new Agent({ tools: await tracking(), model: fromAiSdkModel(model, { stream }) });
    expect(await agent.run('Where is P-7?')).toMatchObject({ text: 'It is in Leeds.' });
    const [, reply, results] = requests[1]!.body.messages;
    expect(reply.content).toEqual(TRACKING.content);
    expect(results.content[0]).toMatchObject({ toolResult: { content: [{ text: 'Leeds' }] } });
  });

  test.each([{ toolChoice: 'none' as const }, { only: [] }])(
    'a step with %j still sees the calls and results',
    async (options) => {
      const { model, requests } = await bedrock(
        bedrockReply(TRACKING, stream),
        bedrockReply(said('It is in Leeds.'), stream),
        bedrockReply(said('Bye.'), stream),
      );
      const agent = new Agent({
        tools: await tracking(),
        model: fromAiSdkModel(model, { stream, promptCache: false }),
        prepareStep: ({ step }) => (step > 1 ? options : undefined),
      });
      const { session } = await agent.run('Where is P-7?');
      expect(requests[1]!.body.toolConfig).toBeUndefined();
      expect(requests[1]!.body.messages.slice(1)).toEqual([
        { role: 'assistant', content: [{ text: expect.stringMatching(/track.*"P-7"/) }] },
        {
          role: 'user',
          content: [{ text: expect.stringMatching(/track.*not from the user: "Leeds"/) }],
        },
      ]);
      await agent.run('Thanks.', { session });
      expect(requests[2]!.body.messages[1].content).toEqual(TRACKING.content);
    },
  );

  test('a thinking model that refuses to be forced gives its typed answer', async () => {
    const { model, requests } = await bedrock(
      bedrockReply(said('Billing.'), stream),
      json({ message: 'Thinking may not be enabled when tool_choice forces tool use.' }, 400),
      bedrockReply(said('{"team":"billing"}'), stream),
    );
    const output = { type: 'object', properties: { team: { type: 'string' } }, required: ['team'] };
    const agent = new Agent({
      tools: await tracking(),
      model: fromAiSdkModel(model, { stream }),
      output,
    });
    expect((await agent.run('Which team?')).output).toEqual({ team: 'billing' });
    expect(requests[2]!.body.toolConfig.toolChoice).toEqual({ auto: {} });
  });
});

describe('inside a stream', () => {
  test.each([
    ['throttlingException', 'Too many tokens, please wait before trying again.'],
    ['throttlingException', 'Slow down.'],
    ['serviceUnavailableException', 'Try later.'],
  ])('%s (%s) is retried within the step, until the retries are spent', async (name, message) => {
    const busy = bedrockStream([[name, { message }]]);
    const { model, requests } = await bedrock(busy, bedrockReply(said('Hi.'), true), busy);
    const tools = await tracking();
    const patient = new Agent({ tools, model: fromAiSdkModel(model), maxSteps: 1 });
    expect(await patient.run('Hi')).toMatchObject({ status: 'completed' });
    const hasty = new Agent({ tools, model: fromAiSdkModel(model, { maxRetries: 0 }) });
    expect(await hasty.run('Hi')).toMatchObject({
      reason: 'model_unavailable',
      detail: expect.stringContaining(message),
    });
    expect(requests).toHaveLength(3);
  });

  test('throttling after some text takes that text back', async () => {
    const begun = bedrockEvents(said('Hel')).slice(0, 2);
    const { model } = await bedrock(
      bedrockStream([...begun, ['throttlingException', { message: 'Slow down.' }]]),
      bedrockReply(said('Hello.'), true),
    );
    const events: AgentEvent[] = [];
    const agent = new Agent({ tools: await tracking(), model: fromAiSdkModel(model) });
    await agent.run('Hi', { onEvent: (event) => events.push(event) });
    expect(events.filter(({ type }) => type === 'text' || type === 'discarded')).toMatchObject([
      { text: 'Hel' },
      { type: 'discarded' },
      { text: 'Hello.' },
    ]);
  });
});
