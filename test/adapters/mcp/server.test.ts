import type { Progress } from '@modelcontextprotocol/client';
import { defineTool, ToolError, toolOutput } from 'decotool';
import { describe, expect, test, vi } from 'vitest';
import { connect, http, PATIENT, REVISIONS, serve } from './official-client.js';
import { count, waiting } from './sample-tools.js';

const giving = (name: string, run: () => unknown) =>
  defineTool({ name, description: 'A test.', run });

describe.each(REVISIONS)('a server on %s', (revision) => {
  test('lists each tool with its schema, and its effect as hints', async () => {
    const { url } = await serve(
      { tools: [count, waiting().tool] },
      { name: 'shop', instructions: 'Be brief.' },
    );
    const client = await connect(http(url), revision);
    const { tools } = await client.listTools();
    expect(tools).toMatchObject([
      { name: 'count', inputSchema: { required: ['by'] }, annotations: { readOnlyHint: false } },
      { name: 'wait', annotations: { readOnlyHint: true } },
    ]);
    expect([client.getServerVersion()?.name, client.getInstructions()]).toEqual([
      'shop',
      'Be brief.',
    ]);
  });

  test('repairs and refuses arguments in the words of the pipeline', async () => {
    const { url, tools } = await serve({ tools: [count] });
    const client = await connect(http(url), revision);
    expect(await client.callTool({ name: 'count', arguments: { by: '2' } })).toMatchObject({
      content: [{ type: 'text', text: '{"total":2}' }],
      structuredContent: { total: 2 },
    });
    expect(await client.callTool({ name: 'count', arguments: { by: 0 } })).toMatchObject({
      isError: true,
      content: [{ text: (await tools.call('count', { by: 0 })).content }],
      structuredContent: { error: { code: 'VALIDATION_ERROR' } },
    });
  });

  test('keeps every one of 50 parallel updates', async () => {
    const { url, tools } = await serve({ tools: [count] });
    const client = await connect(http(url), revision);
    await Promise.all(
      Array.from({ length: 50 }, () => client.callTool({ name: 'count', arguments: { by: 1 } })),
    );
    expect(await tools.call('count', { by: 1 })).toMatchObject({ data: { total: 51 } });
  });

  test('answers -32602 for a tool that is unknown or outside `only`, but not for a thrown code', async () => {
    const proxy = giving('proxy', () => Promise.reject(new ToolError('UNKNOWN_TOOL', 'No drill.')));
    const { url } = await serve({ tools: [count, proxy] }, { only: ['proxy'] });
    const client = await connect(http(url), revision);
    await expect(client.callTool({ name: 'nope' })).rejects.toMatchObject({ code: -32602 });
    await expect(client.callTool({ name: 'count' })).rejects.toMatchObject({ code: -32602 });
    expect(await client.callTool({ name: 'proxy' })).toMatchObject({ isError: true });
  });

  test("hides an exception's text", async () => {
    const { url } = await serve({
      tools: [giving('boom', () => Promise.reject(new Error('hunter2')))],
    });
    const result = await (await connect(http(url), revision)).callTool({ name: 'boom' });
    expect(result.structuredContent).toMatchObject({ error: { code: 'INTERNAL_ERROR' } });
    expect(JSON.stringify(result)).not.toContain('hunter2');
  });

  test('carries lists, awkward values and cut results', async () => {
    const { url } = await serve({
      limits: { resultChars: 500 },
      tools: [
        giving('list', () => [1, 2]),
        giving('big', () => ({ id: 10n })),
        giving('long', () => ({ text: 'x'.repeat(5000) })),
        giving('json_text', () => '{"a":1}'),
        giving('nothing', () => undefined),
      ],
    });
    const client = await connect(http(url), revision);
    const structured = async (name: string) => {
      const result = await client.callTool({ name });
      expect(result.isError).toBeUndefined();
      expect(JSON.stringify(result).length).toBeLessThan(1500);
      return result.structuredContent;
    };
    expect(await structured('list')).toEqual(
      revision === '2025-11-25' ? { result: [1, 2] } : [1, 2],
    );
    expect(await structured('big')).toEqual({ id: '10' });
    for (const name of ['long', 'json_text', 'nothing'])
      expect(await structured(name)).toBeUndefined();
  });

  test('sends media as parts, from a `once` receipt too', async () => {
    const run = vi.fn(() =>
      toolOutput(
        'Here.',
        { type: 'image', data: Uint8Array.of(1, 2, 3), mimeType: 'image/png' },
        { type: 'resource', uri: 'file:///a.pdf', data: Uint8Array.of(4) },
      ),
    );
    const { url } = await serve({
      tools: [defineTool({ name: 'print', description: 'Print.', once: () => 'a', run })],
    });
    const client = await connect(http(url), revision);
    for (let turn = 0; turn < 2; turn++) {
      expect((await client.callTool({ name: 'print' })).content).toEqual([
        { type: 'text', text: 'Here.' },
        { type: 'image', data: 'AQID', mimeType: 'image/png' },
        { type: 'resource', resource: { uri: 'file:///a.pdf', blob: 'BA==' } },
      ]);
    }
    expect(run).toHaveBeenCalledOnce();
  });

  test("takes an output's text from what middleware and `resultChars` leave of it", async () => {
    const image = { type: 'image', data: 'AQID', mimeType: 'image/png' } as const;
    const { url } = await serve({
      limits: { resultChars: 300 },
      middleware: [
        async (_, next) => {
          const result = await next();
          return { ...result, content: result.content.replaceAll('4111', '****') };
        },
      ],
      tools: [
        giving('card', () =>
          toolOutput(
            'Card 4111',
            image,
            { type: 'resource', uri: 'card://a', text: 'No. 4111' },
            { type: 'resource', uri: 'card://4111', data: 'BA==' },
          ),
        ),
        giving('long', () => toolOutput('x'.repeat(5000), image)),
      ],
    });
    const client = await connect(http(url), revision);
    const card = await client.callTool({ name: 'card' });
    expect(card.content).toMatchObject([
      { text: 'Card ****' },
      image,
      { text: expect.stringContaining('No. ****') },
      { resource: { blob: 'BA==' } },
    ]);
    expect(JSON.stringify(card)).not.toContain('4111');
    expect((await client.callTool({ name: 'long' })).content).toEqual([
      { type: 'text', text: expect.stringMatching(/^x{1,300}\n\[truncated/) },
      image,
    ]);
  });

  test('falls back on text for a part that MCP would refuse', async () => {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const bad = giving('bad', () =>
      toolOutput({ type: 'image', data: '€ not base64', mimeType: 'image/png' }),
    );
    const { url } = await serve({ tools: [bad] });
    const result = await (await connect(http(url), revision)).callTool({ name: 'bad' });
    expect(result.content).toMatchObject([{ type: 'text' }]);
    expect(logged).toHaveBeenCalledWith(expect.stringContaining('bad gave toolOutput a part'));
    logged.mockRestore();
  });

  test('reports progress that always rises', async () => {
    const seen: Progress[] = [];
    const work = defineTool({
      name: 'work',
      description: 'Work.',
      run: (_, { progress }) => {
        progress('Starting');
        progress({ progress: 5, total: 10 });
        progress('Still going');
        return vi.waitFor(() => expect(seen).toHaveLength(3), PATIENT);
      },
    });
    const client = await connect(http((await serve({ tools: [work] })).url), revision);
    await client.callTool({ name: 'work' }, { onprogress: (update) => seen.push(update) });
    expect(seen).toMatchObject([
      { progress: 1, message: 'Starting' },
      { progress: 5, total: 10 },
      { progress: 5.001, total: 10, message: 'Still going' },
    ]);
  });

  test("cancels one client's call and not another's with the same id", async () => {
    const { tool, signals } = waiting();
    const { url, handler } = await serve({ tools: [tool] });
    const controllers = [new AbortController(), new AbortController()];
    for (const [index, { signal }] of controllers.entries()) {
      const client = await connect(http(url), revision);
      client.callTool({ name: 'wait' }, { signal }).catch(() => {});
      await vi.waitFor(() => expect(signals).toHaveLength(index + 1), PATIENT);
    }
    controllers[1]!.abort();
    await vi.waitFor(
      () => expect(signals.map((signal) => signal.aborted)).toEqual([false, true]),
      PATIENT,
    );

    await handler.close();
    await vi.waitFor(() => expect(signals[0]!.aborted).toBe(true), PATIENT);
  });

  test('tells a client that the tools changed', async () => {
    const { url, tools } = await serve({ tools: [count] });
    const onChanged = vi.fn();
    await connect(http(url), revision, { listChanged: { tools: { onChanged, debounceMs: 0 } } });
    tools.addTools([waiting().tool]);
    await vi.waitFor(() => {
      // The older client opens its stream in the background, so the first notice may be too early.
      tools.updateTools([count]);
      expect(onChanged.mock.lastCall?.[1]).toMatchObject([{ name: 'count' }, { name: 'wait' }]);
    }, PATIENT);
  });
});
