import { Agent, ToolManager } from 'decotool';
import { createChatHandler } from 'decotool/ai-sdk';
import { createMcpHandler } from 'decotool/mcp';
import { ScriptedModel } from 'decotool/testing';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sleep, tool } from '../manager/kit.js';

const tools = await ToolManager.create({ tools: [tool('count_orders', () => 3)] });
const message = { id: 'm', role: 'user', parts: [{ type: 'text', text: 'Hello' }] };

describe.each([
  {
    name: 'MCP',
    create: () => createMcpHandler(tools),
    body: { jsonrpc: '2.0', id: 1, method: 'tools/list' },
    expected: 'count_orders',
  },
  {
    name: 'chat',
    create: async () =>
      createChatHandler(new Agent({ tools, model: new ScriptedModel(['Good morning.']) })),
    body: { id: 'chat', messages: [message] },
    expected: 'morning',
  },
])('the $name handler', ({ create, body, expected }) => {
  async function postUnderFastify(route: (request: any, reply: any) => void) {
    const server = new FastifyAdapter().getInstance();
    onTestFinished(() => server.close());
    server.addHook('onRequest', async (_request, reply) => void reply.header('x-hook', 'set'));
    server.all('/', async (request, reply) => route(request, reply));
    return fetch(await server.listen({ host: '127.0.0.1', port: 0 }), {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        connection: 'close',
      },
      body: JSON.stringify(body),
    });
  }

  function watchWarnings() {
    const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    return () => printed.mock.calls.join('\n');
  }

  test("answers under Fastify, with the headers of Fastify's hooks", async () => {
    const response = await postUnderFastify((await create()).node);
    expect(await response.text()).toContain(expected);
    expect(response.headers.get('x-hook')).toBe('set');
  });

  test('says what to pass when it is given a request whose body Fastify has taken', async () => {
    const warnings = watchWarnings();
    const { node } = await create();
    const response = await postUnderFastify((request, reply) => {
      reply.hijack();
      node(request.raw, reply.raw);
    });
    expect(response.status).toBe(500);
    expect(warnings()).toContain('pass `request` and `reply`');
  });

  test.each([undefined, {}])('warns, and throws nothing, when it is given %j', async (wrong) => {
    const warnings = watchWarnings();
    (await create()).node(wrong as never, wrong as never);
    await sleep(20);
    expect(warnings()).toContain('takes the request and response of node:http, Express or Fastify');
  });
});
