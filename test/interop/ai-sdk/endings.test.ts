// Only a whole answer is `completed`, with any provider.
import { Agent, ToolManager } from 'decotool';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { replying, serving } from './chat-client.js';
import { agentOn, EVERY_PROVIDER, type Said } from './every-provider.js';

const HALF = 'Your refund has been';
const WHOLE = { text: 'A whole answer.' };

describe.each(EVERY_PROVIDER)('$name, with stream: $stream', (on) => {
  const { normal, length, filter, abnormal } = on.provider.stops;
  const stops = [length, filter, ...abnormal, 'a_reason_from_next_year'];
  const BROKEN: [string, Said][] = [
    ...stops.map((stop): [string, Said] => [stop, { text: HALF, stop }]),
    ['empty', {}],
    ['white space', { text: ' \n\u200b' }],
    ['only reasoning', { thought: 'Hm.' }],
  ];

  test.each(normal)('a reply that stops for %s is the answer', async (stop) => {
    const { say, asked } = await agentOn(on, () => ({ ...WHOLE, stop }));
    expect([await say('Go.'), asked.length]).toEqual([WHOLE.text, 1]);
  });

  test.each(stops)('no call runs from a reply that stops for %s', async (stop) => {
    const call = { id: 'call_1', name: 'look' };
    const { say, looked } = await agentOn(on, (_body, n) => (n === 1 ? { call, stop } : WHOLE));
    expect([await say('Go.'), looked]).toEqual([WHOLE.text, []]);
  });

  describe.each(BROKEN)('a reply that is no answer (%s)', (_name, said) => {
    test('is discarded and asked for again', async () => {
      const { agent, say, discarded } = await agentOn(on, (_body, n) => (n === 1 ? said : WHOLE));
      expect(await say('Go.')).toBe(WHOLE.text);
      expect(discarded).toEqual([expect.stringContaining(said.stop ?? 'empty')]);
      expect(await agent.history({ session: 's' })).toMatchObject([{}, { content: WHOLE.text }]);
    });

    test('escalates with the reason if it keeps coming', async () => {
      const { agent, asked } = await agentOn(on, () => said);
      const run = await agent.run('Go.');
      expect(run).toMatchObject({
        status: 'escalated',
        reason: 'model_unavailable',
        detail: expect.stringContaining(said.stop ?? 'empty'),
      });
      expect(await agent.resume({ session: run.session })).toEqual(run);
      expect(asked).toHaveLength(3);
    });

    test('never replaces the history as its summary', async () => {
      const warnings = vi.spyOn(console, 'error').mockImplementation(() => {});
      onTestFinished(() => warnings.mockRestore());
      let summary = said;
      const { say, asked } = await agentOn(
        on,
        (body) => (body.includes('Summarise a conversation') ? summary : WHOLE),
        { summarise: true, historyChars: 300 },
      );
      for (const input of ['My order is ORD-1.', '.'.repeat(150), '.'.repeat(150)])
        await say(input);
      expect(asked.at(-1)).toContain('My order is ORD-1.');
      expect(warnings).toHaveBeenCalledWith(expect.stringContaining('is put off'));

      summary = { text: 'The user has an order.' };
      await say('Which order is mine?');
      expect(asked.at(-2)).toContain('My order is ORD-1.');
      expect(asked.at(-1)).toContain(summary.text);
      expect(asked.join()).not.toContain(HALF);
    });
  });

  describe.each([BROKEN.at(-4)!, BROKEN.at(-1)!])('the verdict on "%s"', (_name, said) => {
    test("is a sub-agent's too", async () => {
      const inner = (await agentOn(on, () => said)).agent;
      const tools = await ToolManager.create({
        tools: [inner.asTool({ name: 'helper', description: 'Help.' })],
      });
      const model = replying([['helper', { task: 'Go.' }]], 'Sorry.');
      const { results } = await new Agent({ tools, model }).run('Go.');
      expect(results).toMatchObject([{ error: { code: 'ESCALATED' } }]);
    });

    test("is the chat handler's too", async () => {
      const chat = await (await serving((await agentOn(on, () => said)).agent)).load();
      await chat.sendMessage({ text: 'Go.' });
      expect(chat.lastMessage!.metadata).toMatchObject({ status: 'escalated' });
      expect(chat.shown.join()).not.toContain(HALF);
    });
  });
});
