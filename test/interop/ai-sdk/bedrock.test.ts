// The replies here are written, not recorded.
import { Agent, defineTool, ToolManager } from 'decotool';
import { fromAiSdkModel } from 'decotool/ai-sdk';
import { describe, expect, test } from 'vitest';
import { bedrock, bedrockReply, type BedrockMessage } from './providers.js';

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
});
