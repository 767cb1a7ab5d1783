import { Exclude } from 'class-transformer';
import { defineTool, ToolError, type ToolManagerOptions } from 'decotool';
import { connectMcp } from 'decotool/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, http, manage, REVISIONS, serve, type Revision } from './official-client.js';

const returns = {
  type: 'object',
  properties: { card: { type: 'string' }, notes: { type: 'string' } },
  required: ['card'],
};
const customer = defineTool({
  name: 'customer',
  description: 'Give the arguments back.',
  parameters: { type: 'object' },
  returns,
  approval: ({ ask }) => ask === true,
  run: (args) => (args.refuse ? Promise.reject(new ToolError('DECLINED', 'No.')) : args),
});

async function calling(revision: Revision, options: ToolManagerOptions = {}) {
  const { url, tools } = await serve({
    tools: [customer],
    limits: { resultChars: 200 },
    ...options,
  });
  const client = await connect(http(url), revision);
  // The client checks each result against the schema that it has listed.
  expect((await client.listTools()).tools).toMatchObject([{ outputSchema: returns }]);
  const call = (args: Record<string, unknown>) =>
    client.callTool({ name: 'customer', arguments: args });
  return { tools, call };
}

describe.each(REVISIONS)('a tool with `returns` on %s', (revision) => {
  test('gives only its declared fields, and all of them when its text is cut', async () => {
    const { call } = await calling(revision);
    const long = { card: 'a', notes: 'x'.repeat(500) };
    expect((await call({ card: 'a', hash: 'secret' })).structuredContent).toEqual({ card: 'a' });
    expect(await call(long)).toMatchObject({
      content: [{ text: expect.stringContaining('[truncated') }],
      structuredContent: long,
    });
  });

  test("an entity's excluded field is in neither the text nor the structured content", async () => {
    class Card {
      card = 'a';
      @Exclude() pin = '1234';
    }
    const tools = [undefined, { type: 'object' }].map((declared, at) =>
      defineTool({
        name: `get${at}`,
        description: 'A card.',
        returns: declared,
        run: () => new Card() as never,
      }),
    );
    const client = await connect(http((await serve({ tools })).url), revision);
    for (const name of ['get0', 'get1']) {
      const { content, structuredContent } = await client.callTool({ name });
      expect([content, structuredContent]).toEqual([
        [{ type: 'text', text: '{"card":"a"}' }],
        { card: 'a' },
      ]);
    }
  });

  test.each([
    [{ refuse: true }, 'DECLINED'],
    [{}, 'INVALID_RESULT'],
    [{ ask: true }, 'APPROVAL_REQUIRED'],
  ])('fails for %j with %s and no structured content', async (args, code) => {
    const result = await (await calling(revision)).call(args);
    expect(result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(code) }],
    });
    expect(result).not.toHaveProperty('structuredContent');
  });

  test('keeps what middleware masks out of its structured content', async () => {
    const warned = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => warned.mockRestore());
    const { call } = await calling(revision, {
      middleware: [
        async (_, next) => {
          const result = await next();
          return { ...result, content: result.content.replaceAll('4111', '****') };
        },
      ],
    });
    expect((await call({ card: '4111' })).structuredContent).toEqual({ card: '****' });
    expect(JSON.stringify(await call({ card: '4111', notes: 'x'.repeat(500) }))).toMatch(
      /^(?!.*4111).*INVALID_RESULT.*did run/,
    );
  });

  test('gives the result of an edited approval', async () => {
    const { tools, call } = await calling(revision);
    await call({ ask: true, card: 'a' });
    await tools.decide((await tools.pendingApprovals())[0]!.id, {
      approve: true,
      args: { card: 'b' },
    });
    expect((await call({ ask: true, card: 'a' })).structuredContent).toEqual({ card: 'b' });
  });
});

test("another manager frees its `once` key for such a tool's refusal, but not for a misfit", async () => {
  const { url } = await serve({ tools: [customer] });
  const tools = await manage({
    toolsets: [connectMcp({ url, policies: { '*': { once: () => 'k' } } })],
  });
  expect(await tools.call('customer', { refuse: true })).toMatchObject({
    error: { code: 'REMOTE_ERROR' },
  });
  expect(await tools.call('customer', {})).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN' } });
  expect(await tools.unknownOutcomes()).toHaveLength(1);
});
