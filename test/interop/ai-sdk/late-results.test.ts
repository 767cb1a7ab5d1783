import { defineTool, ToolManager } from 'decotool';
import { expect, test } from 'vitest';
import { agentOn, EVERY_PROVIDER } from './every-provider.js';

/** How each provider's request marks a tool's result. */
const RESULT =
  /"tool_call_id"|"function_call_output"|"tool_result"|"functionResponse"|"toolResult"/;

test.each(EVERY_PROVIDER.filter(({ stream }) => !stream))(
  '$name gets a late result once, as the result of a call',
  async (on) => {
    let finish!: (file: string) => void;
    const work = new Promise<string>((resolve) => (finish = resolve));
    const tools = await ToolManager.create({
      tools: [
        defineTool({ name: 'export', description: 'Export.', background: true, run: () => work }),
      ],
    });
    const { agent, say, asked } = await agentOn(
      on,
      (_, count) =>
        count === 1 ? { call: { id: 'first', name: 'export' } } : { text: `Reply ${count}.` },
      { tools },
    );
    await say('Export.');
    finish('orders.csv');
    await tools.resumeJob((await tools.listJobs())[0]!.id);
    expect((await agent.resume({ session: 's' })).text).toBe('Reply 3.');

    const body = JSON.parse(asked[2]!);
    const messages: { role?: string }[] = body.messages ?? body.input ?? body.contents;
    const texts = messages.map((message) => JSON.stringify(message));
    expect(texts.filter((text) => text.includes('orders.csv'))).toEqual([
      expect.stringMatching(RESULT),
    ]);
    // Gemini, and many chat templates, refuse a call that follows the model's own words.
    const call = texts.findIndex((text) => text.includes('orders.csv')) - 1;
    expect(texts[call]).toContain('"export"');
    expect(['user', 'system', 'developer']).toContain(messages[call - 1]!.role);
  },
);
