import { json } from 'node:stream/consumers';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { defineTool, type Principal } from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { describe, expect, test, vi } from 'vitest';
import { connect, http, listen, manage, PATIENT, REVISIONS, serve } from './official-client.js';
import { count, waiting } from './sample-tools.js';

const USERS: Record<string, Principal> = {
  ann: { id: 'ann', roles: ['admin'] },
  bo: { id: 'bo' },
  namesake: { id: 'ann', tenant: 'other' },
};
const authenticate = ({ headers }: Request) => USERS[headers.get('authorization') ?? ''];
const HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
};

function post(
  headers: Record<string, string> = {},
  message: object = { id: 1, method: 'tools/list' },
): RequestInit {
  return {
    method: 'POST',
    headers: { ...HEADERS, ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', ...message }),
  };
}

/** Hands a request straight to the handler: nothing goes over a network. */
async function statusOf(options: McpHandlerOptions, init: RequestInit): Promise<number> {
  const { handler } = await serve({ tools: [count] }, options);
  return (await handler.fetch(new Request('http://localhost:3000/mcp', init))).status;
}

describe('many users', () => {
  test.each(REVISIONS)("on %s can't see each other's state or tools", async (revision) => {
    const run = vi.fn();
    const purge = defineTool({ name: 'purge', description: 'Purge.', roles: ['admin'], run });
    const { url } = await serve({ tools: [count, purge] }, { authenticate });
    const seen = [];
    for (const user of ['ann', 'bo', 'namesake', 'ann']) {
      const client = await connect(http(url, { authorization: user }), revision);
      const { tools } = await client.listTools();
      const counted = await client.callTool({ name: 'count', arguments: { by: 1 } });
      const purged = await client.callTool({ name: 'purge' });
      seen.push([tools.map(({ name }) => name).join(), counted.structuredContent, !purged.isError]);
    }
    expect(seen).toEqual([
      ['count,purge', { total: 1 }, true],
      ['count', { total: 1 }, false],
      ['count', { total: 1 }, false],
      ['count,purge', { total: 2 }, true],
    ]);
    expect(run).toHaveBeenCalledTimes(2);
  });

  test("can't cancel each other's calls, even with the same session id", async () => {
    const { tool, signals } = waiting();
    const { handler, url } = await serve({ tools: [tool] }, { authenticate });
    const send = (authorization: string, message: object) =>
      handler.fetch(new Request(url, post({ authorization, 'mcp-session-id': 'one' }, message)));
    const cancel = { method: 'notifications/cancelled', params: { requestId: 7 } };

    const response = await send('ann', { id: 7, method: 'tools/call', params: { name: 'wait' } });
    await vi.waitFor(() => expect(signals).toHaveLength(1), PATIENT);
    await send('bo', cancel);
    await (await send('bo', { id: 8, method: 'ping' })).text();
    expect(signals[0]!.aborted).toBe(false);

    await send('ann', cancel);
    expect(await response.text()).not.toContain('result');
    expect(signals[0]!.aborted).toBe(true);
  });

  test('need credentials for every method', async () => {
    expect(await statusOf({ authenticate }, post())).toBe(401);
    expect(await statusOf({ authenticate }, { headers: HEADERS })).toBe(401);
    expect(
      await statusOf({ authenticate: () => new Response(null, { status: 402 }) }, post()),
    ).toBe(402);
  });

  test.each([() => Promise.reject(new Error('down')), () => true, () => ({ id: undefined })])(
    'are refused when authenticate is %s',
    async (broken) => {
      const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
      expect(await statusOf({ authenticate: broken as never }, post())).toBe(500);
      expect(logged).toHaveBeenCalledWith(expect.stringContaining('`authenticate`'));
      logged.mockRestore();
    },
  );
});

describe('the checks on a request', () => {
  test.each<[Record<string, string>, number]>([
    [{}, 200],
    [{ host: '[::1]:3000' }, 200],
    [{ origin: 'http://localhost:3000' }, 200],
    [{ 'x-forwarded-for': '::ffff:127.0.0.1, ::1', forwarded: 'for="[::1]:80"' }, 200],
    [{ host: 'mcp.example' }, 403],
    [{ host: 'localhost.example' }, 403],
    [{ host: 'mcp.example@localhost' }, 403],
    [{ origin: 'https://page.example' }, 403],
    [{ origin: 'http://localhost:4000' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'x-forwarded-for': '127.0.0.1, 192.0.2.1' }, 403],
    [{ forwarded: 'proto=https;for=192.0.2.1' }, 403],
  ])('answer %j with %i when there is no authenticate', async (headers, status) => {
    expect(await statusOf({}, post(headers))).toBe(status);
  });

  test("refuse a socket that isn't loopback, whatever its Host says", async () => {
    const { handler } = await serve({ tools: [count] });
    const { url } = await listen((request, response) => {
      Object.defineProperty(request.socket, 'remoteAddress', { value: '192.0.2.1' });
      handler.node(request, response);
    });
    expect((await fetch(url, post())).status).toBe(403);
  });

  test.each<[Record<string, string>, number]>([
    [{ host: 'MCP.example:8443', 'x-forwarded-for': '192.0.2.1' }, 200],
    [{ host: 'mcp.example', origin: 'https://app.example' }, 200],
    [{ host: 'mcp.example', origin: 'http://app.example' }, 403],
    [{ host: 'other.example' }, 403],
  ])('answer %j with %i when hosts and origins are named', async (headers, status) => {
    const options = {
      authenticate,
      allowedHosts: ['mcp.example'],
      allowedOrigins: ['https://app.example/'],
    };
    expect(await statusOf(options, post({ ...headers, authorization: 'bo' }))).toBe(status);
  });

  test('cap a body, whether or not it declares its length', async () => {
    const { url, handler } = await serve({ tools: [count] }, { maxBodyBytes: 1000 });
    const sized = post({}, { id: 1, method: 'ping', params: { pad: 'x'.repeat(2000) } });
    const chunked = () => ({
      ...sized,
      body: new Response(sized.body).body,
      duplex: 'half' as const,
    });
    expect((await fetch(url, sized)).status).toBe(413);
    expect((await fetch(url, chunked())).status).toBe(413);
    expect((await handler.fetch(new Request(url, chunked()))).status).toBe(413);
    expect((await fetch(url, post())).status).toBe(200);
  });

  test('refuse broken JSON and other media types', async () => {
    expect(await statusOf({}, { ...post(), body: '{"jsonrpc":' })).toBe(400);
    expect(await statusOf({}, post({ 'content-type': 'text/plain' }))).toBe(415);
  });
});

test('the handler works behind a body parser', async () => {
  const { handler } = await serve({ tools: [count] });
  const { url } = await listen(async (request, response) => {
    handler.node(Object.assign(request, { body: await json(request) }), response);
  });
  expect(await (await fetch(url, post())).text()).toContain('"name":"count"');
});

test('a closed handler ends its streams and answers 503', async () => {
  const { handler, url } = await serve({ tools: [count] });
  const stream = await fetch(url, { headers: HEADERS });
  await handler.close();
  expect(await stream.text()).toBe(': keepalive\n\n');
  expect((await fetch(url, post())).status).toBe(503);
});

test.each<[object, string]>([
  [{ allowedHosts: ['mcp.example'] }, 'needs `authenticate`'],
  [{ authenticate, allowedHosts: ['https://mcp.example'] }, '`allowedHosts` takes a list'],
  [{ allowedOrigins: ['*'] }, '`allowedOrigins` takes a list'],
  [{ authenticate, principal: { id: 'ann' } }, 'remove `principal`'],
  [{ maxBodyBytes: 0 }, '`maxBodyBytes`'],
  [{ authenticat: true }, 'Did you mean `authenticate`?'],
])('the options %j are refused', async (options, message) => {
  await expect(createMcpHandler(await manage({}), options)).rejects.toThrow(message);
});

test.each(REVISIONS)('handler.fetch alone serves and cancels on %s', async (revision) => {
  const { tool, signals } = waiting();
  const { handler, url } = await serve({ tools: [count, tool] });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    fetch: (input, init) => handler.fetch(new Request(input, init)),
  });
  const client = await connect(transport, revision);
  expect(await client.callTool({ name: 'count', arguments: { by: 1 } })).toMatchObject({
    structuredContent: { total: 1 },
  });

  const controller = new AbortController();
  client.callTool({ name: 'wait' }, { signal: controller.signal }).catch(() => {});
  await vi.waitFor(() => expect(signals).toHaveLength(1), PATIENT);
  controller.abort();
  await vi.waitFor(() => expect(signals[0]!.aborted).toBe(true), PATIENT);
});
