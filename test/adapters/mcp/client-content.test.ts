import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer, type CallToolResult } from '@modelcontextprotocol/server';
import { connectMcp } from 'decotool/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen, manage, REVISIONS } from './official-client.js';

const IMAGE = { type: 'image', data: 'AQID', mimeType: 'image/png' } as const;
const NOTE = { uri: 'notes://a', text: 'A note.' };
const text = (value: string) => ({ type: 'text', text: value }) as const;

describe.each(REVISIONS)("the SDK's own server on %s", (revision) => {
  async function giving(result: CallToolResult, instructions?: string) {
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: 'charts', version: '1' }, { instructions });
      server.registerTool('draw', { description: 'Draw.' }, () => result);
      return server;
    });
    onTestFinished(() => handler.close());
    const handle = toNodeHandler(handler);
    const { url } = await listen((request, response) => {
      const isTooNew = revision === '2025-11-25' && request.headers['mcp-method'];
      if (isTooNew) response.writeHead(400).end();
      else void handle(request, response);
    });
    const connection = await connectMcp({ url });
    return { connection, tools: await manage({ toolsets: [connection] }) };
  }

  test.each(['Weights are in grams.', undefined])('gives the instructions %s', async (given) => {
    expect((await giving({ content: [] }, given)).connection.instructions).toBe(given);
  });

  test.each<[string, CallToolResult['content'], Record<string, unknown>, object[]]>([
    ['beside an image', [IMAGE], { max: 3 }, [IMAGE, text('{"max":3}')]],
    ['beside other text', [text('Hi'), IMAGE], { max: 3 }, [text('Hi'), IMAGE, text('{"max":3}')]],
    [
      'beside a resource',
      [{ type: 'resource', resource: NOTE }],
      { max: 3 },
      [{ type: 'resource', ...NOTE }, text('{"max":3}')],
    ],
    ['once', [text('{ "max": 3 }'), IMAGE], { max: 3 }, [text('{ "max": 3 }'), IMAGE]],
    ['unless it only wraps the media', [IMAGE], { content: [IMAGE] }, [IMAGE]],
    [
      "without the media's bytes",
      [IMAGE],
      { png: IMAGE.data, max: 3 },
      [IMAGE, text('{"png":"[attached]","max":3}')],
    ],
  ])('has its structured content kept %s', async (_, content, structuredContent, parts) => {
    const { tools } = await giving({ content, structuredContent });
    expect(await tools.call('draw')).toMatchObject({ data: { parts } });
  });

  test("has a failure's structured content kept", async () => {
    const failure = { content: [text('No.')], structuredContent: { left: 2 }, isError: true };
    expect(await (await giving(failure)).tools.call('draw')).toMatchObject({
      error: { code: 'REMOTE_ERROR', message: 'No.\n{"left":2}' },
    });
  });
});
