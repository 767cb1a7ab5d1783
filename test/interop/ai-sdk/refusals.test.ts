// No content can end a session, with any provider.
import { Agent, ToolManager, defineTool, toolOutput, type NewMessage } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test } from 'vitest';
import { agentOn, EVERY_PROVIDER, type Answer } from './every-provider.js';
import { bedrockStream, googleReply } from './providers.js';

const scope = { session: 's' };
const OK = { text: 'OK.' };
const LOOK = { call: { id: 'call_1', name: 'look' } };
/** No server here takes these bytes. */
const data = Buffer.from('\0\xffUNWANTED', 'latin1').toString('base64');
const GOOD_PHOTO = { type: 'image', mimeType: 'image/png', data: 'R09PRA==' } as const;
const MEDIA = [
  { type: 'image', mimeType: 'image/png', data },
  { type: 'image', mimeType: 'image/heic', data },
  { type: 'audio', mimeType: 'audio/wav', data },
  { type: 'resource', uri: 'file:///a.pdf', mimeType: 'application/pdf', data },
  { type: 'resource', uri: 'file:///a.zip', mimeType: 'application/zip', data },
] as const;
const MEDIA_BY_STATUS = MEDIA.flatMap((part) =>
  [400, 413, 415, 422, 500].map((status) => [part.mimeType, status, part] as const),
);
const FULL_CONTEXT = [
  'Input is too long for requested model.',
  'too many total text bytes: 17929476 > 16000000',
  'input length and `max_tokens` exceed context limit: 199211 + 20000 > 200000',
  'prompt tokens exceed customer model maximum',
  'prompt is too long: 213462 tokens > 200000 maximum',
  'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).',
  'prompt token count of 70000 exceeds the limit of 64000',
  'Your input exceeds the context window of this model.',
  'A wording that no provider has used yet: over capacity.',
];

const refusal = (status: number) => ({ status, message: 'E1042' });
const filler = (count: number): NewMessage[] =>
  Array.from({ length: count }, (_, n) => [
    { role: 'user' as const, content: `Question ${n} ${'.'.repeat(500)}` },
    { role: 'assistant' as const, content: `Answer ${n}` },
  ]).flat();

describe.each(EVERY_PROVIDER)('$name, with stream: $stream', (on) => {
  const { name, provider, stream } = on;

  test.each(MEDIA_BY_STATUS)(
    "a user's %s that meets a %i costs nothing that came before, and the next message works",
    async (_type, status, part) => {
      const { say, asked } = await agentOn(on, (body) =>
        body.includes(data) ? refusal(status) : OK,
      );
      await say(['My order is ORD-1.', GOOD_PHOTO]);
      await say(['Look at this.', part]);
      expect(await say('Never mind.')).toBe('OK.');
      const before = asked.length;
      expect(await say('Hello?')).toBe('OK.');
      expect(asked.slice(before)).toEqual([expect.stringContaining('ORD-1')]);
      expect(asked.at(-1)).toContain(GOOD_PHOTO.data);
    },
  );

  test.each(MEDIA_BY_STATUS)(
    "a tool's %s that meets a %i fails no run, and the model and the app are told",
    async (_type, status, part) => {
      const { agent, say, asked, looked, discarded } = await agentOn(
        on,
        (body, count) => (body.includes(data) ? refusal(status) : count === 2 ? LOOK : OK),
        { look: () => toolOutput('The shelf.', part) },
      );
      await say(['My order is ORD-1.', GOOD_PHOTO]);
      expect(await say('Look.')).toBe('OK.');
      const before = asked.length;
      expect(await say('Thanks.')).toBe('OK.');
      expect([asked.length - before, looked.length]).toEqual([1, 1]);
      for (const kept of ['ORD-1', GOOD_PHOTO.data, 'The shelf.'])
        expect(asked.at(-1)).toContain(kept);
      // OpenAIModel never sends a kind of file that its API has no place for.
      const wasRefused = asked.at(-1)!.includes('The provider refused these');
      expect(wasRefused || part.mimeType !== 'image/png').toBe(true);
      expect(discarded).toEqual(wasRefused ? [expect.stringContaining('images and files')] : []);
      expect(JSON.stringify(await agent.history(scope))).toContain(data);
    },
  );

  const BLOCKS: [string, Answer][] = [
    ['a 400', refusal(400)],
    ['a 403', refusal(403)],
    ['a 500', refusal(500)],
    ["a filter's stop", { stop: provider.stops.filter }],
    ["a filter's own words", { text: 'Sorry, no.', stop: provider.stops.filter }],
    ['an empty reply', {}],
  ];
  if (name === 'Google')
    BLOCKS.push(['feedback', googleReply({ promptFeedback: { blockReason: 'OTHER' } }, stream)]);
  if (name === 'Bedrock' && stream)
    BLOCKS.push(['an exception', bedrockStream([['validationException', { message: 'E1042' }]])]);

  describe.each(BLOCKS)('text that is blocked with %s', (_how, block) => {
    test("in a user's message spoils only its own run", async () => {
      const { say, asked } = await agentOn(on, (body) => (body.includes('taboo') ? block : OK));
      await say('My order is ORD-1.');
      expect(await say('Something taboo.')).toMatch(/^(ModelError|escalated)$/);
      expect(await say('When do you open?')).toBe('OK.');
      const before = asked.length;
      expect(await say('Hello?')).toBe('OK.');
      expect(asked.slice(before)).toEqual([expect.stringContaining('ORD-1')]);
    });

    test('in a result is left out later, and the model still knows of the call', async () => {
      const { say, asked, looked, discarded } = await agentOn(
        on,
        (body, count) => (body.includes('taboo') ? block : count === 1 ? LOOK : OK),
        { look: () => 'Something taboo.' },
      );
      expect(await say('Look at ORD-1.')).toMatch(/^(ModelError|escalated)$/);
      expect(await say('Well?')).toBe('OK.');
      expect(asked.at(-1)).toMatch(/ORD-1.*The call succeeded. Its result is left out/);
      expect(discarded.at(-1)).toContain('without the results');
      expect(looked).toHaveLength(1);
    });

    test('in everything, as by an outage or a bad setting, costs no history', async () => {
      let isDown = false;
      const { say, asked } = await agentOn(on, () => (isDown ? block : OK));
      await say(['My order is ORD-1.', GOOD_PHOTO]);
      isDown = true;
      for (const input of ['One', 'Two', 'Three']) expect(await say(input)).not.toBe('OK.');
      isDown = false;
      expect(await say('Hello?')).toBe('OK.');
      expect(asked.at(-1)).toContain(GOOD_PHOTO.data);
      expect(asked.at(-1)).not.toContain('left out');
    });
  });

  test("the model's own answer, if it is refused later, is left out and the rest stays", async () => {
    const { say, asked } = await agentOn(on, (body, count) =>
      body.includes('taboo') ? refusal(400) : count === 2 ? { text: 'Something taboo.' } : OK,
    );
    for (const input of ['My order is ORD-1.', 'Tell me more.']) await say(input);
    expect([await say('Why?'), await say('Hello?')]).toEqual(['ModelError', 'OK.']);
    expect(asked.at(-1)).toMatch(/ORD-1.*are left out here/);
  });

  test.each(FULL_CONTEXT)('a full context is cut at once: %s', async (message) => {
    const { agent, say, asked } = await agentOn(on, (body) =>
      body.length > 8000 ? { status: 400, message } : OK,
    );
    await agent.append(scope, filler(20));
    expect(await say('Hello?')).toBe('OK.');
    expect(asked.at(-1)).toMatch(/Answer 19.*context was full/);
  });

  test('a full context that the error says nothing of costs a message or two, and no more', async () => {
    const { agent, say } = await agentOn(on, (body) => (body.length > 8000 ? refusal(400) : OK));
    await agent.append(scope, filler(10));
    const answers: string[] = [];
    for (let n = 0; n < 10; n++) answers.push(await say(`More ${'.'.repeat(400)}`));
    expect(answers.join()).not.toContain('ModelError,ModelError');
    expect(answers.slice(-3)).toEqual(['OK.', 'OK.', 'OK.']);
  });

  test.runIf(name === 'Bedrock' && stream)('so is one that a stream reports', async () => {
    const full = bedrockStream([['validationException', { message: FULL_CONTEXT[1] }]]);
    const { agent, say } = await agentOn(on, (body) => (body.length > 8000 ? full : OK));
    await agent.append(scope, filler(20));
    expect(await say('Hello?')).toBe('OK.');
  });

  test.runIf(provider.callIds).each([
    ['functions.look:0', 'functions.look:1'],
    ['call_0', 'call_0'],
    ['a'.repeat(300), `${'a'.repeat(300)}b`],
    ['é 1', '\ud83d'],
  ])("another provider's call ids become legal, unique and stable: %#", async (...ids) => {
    const look = defineTool({ name: 'look', description: 'Look.', run: () => 'Seen.' });
    const tools = await ToolManager.create({ tools: [look] });
    const calls = ids.map((id) => ({ toolCalls: [{ id, name: 'look' }] }));
    await new Agent({ tools, model: new ScriptedModel([...calls, 'Done.']) }).run('Go.', scope);
    const { say, asked } = await agentOn(on, () => OK, { tools });
    for (const input of ['One', 'Two']) await say(input);
    const [first, second] = asked.map((body) =>
      Array.from(body.matchAll(provider.callIds!), ([, id]) => id!),
    );
    expect(new Set(first).size).toBe(2);
    expect(second).toEqual(first);
    for (const id of first!) {
      expect(id).toMatch(/^[\w-]{1,40}$/);
      expect(asked[0]!.split(`"${id}"`)).toHaveLength(3);
    }
  });

  test('neither blank text nor half of a surrogate pair is ever sent', async () => {
    const half = 'cut \ud83d';
    const replies = [
      { text: ' \n', call: { id: 'call_1', name: 'look', input: { half } } },
      { text: ' ' },
      { text: half },
    ];
    const { agent, say, asked } = await agentOn(on, (_body, count) => replies[count - 1] ?? OK, {
      look: () => ' ',
      instructions: half,
    });
    await agent.append(scope, [
      { role: 'user', content: half },
      { role: 'assistant', content: ' ', toolCalls: [{ id: 'a', name: 'look', arguments: '{}' }] },
      { role: 'tool', toolCallId: 'a', content: '' },
    ]);
    await say([half, ' ', { type: 'resource', uri: half, text: half }]);
    expect(await say('And 😀?')).toBe('OK.');
    expect(asked.at(-1)).toContain('And 😀?');
    for (const body of asked)
      expect(body).not.toMatch(/\\ud83d|"(text|content|output)":"( |\\n)*"/);
  });

  test.runIf(['Google', 'Bedrock'].includes(name))(
    "a conversation that starts with the assistant's greeting is given a user's message first",
    async () => {
      const { agent, say, asked } = await agentOn(on, () => OK);
      await agent.append(scope, [{ role: 'assistant', content: 'Welcome!' }]);
      await say('Hi.');
      expect(/"role":"(\w+)"/.exec(asked[0]!)![1]).toBe('user');
    },
  );
});
