import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { defineTool, ToolError } from 'decotool';
import { connectMcp } from 'decotool/mcp';
import { expect, test, vi } from 'vitest';
import { listen, manage, PATIENT, serve } from './official-client.js';
import { count, waiting } from './sample-tools.js';

/** A server on revision 2025-11-25, with sessions, whose one tool answers as `onCall` says. */
async function sessionServer(onCall: (response: ServerResponse, reply: () => void) => void) {
  const sessions = new Set<unknown>();
  let opened = 0;
  const { url, server } = await listen(async (request, response) => {
    const session = request.headers['mcp-session-id'];
    response.setHeader('connection', 'close');
    if (request.method === 'DELETE') sessions.delete(session);
    if (request.method !== 'POST') return void response.writeHead(405).end();

    const { id, method } = (await json(request)) as { id?: number; method: string };
    const reply = (result: object): void => {
      response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    };
    if (method === 'initialize') {
      sessions.add(String(++opened));
      response.setHeader('mcp-session-id', opened);
      const serverInfo = { name: 'old', version: '1' };
      reply({ protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo });
    } else if (!sessions.has(session)) response.writeHead(session ? 404 : 400).end();
    else if (method === 'tools/list')
      reply({ tools: [{ name: 'act', inputSchema: { type: 'object' } }] });
    else if (method === 'tools/call')
      onCall(response, () => reply({ content: [{ type: 'text', text: 'ok' }] }));
    else response.writeHead(202).end();
  });
  return { url, server, sessions };
}

test("one manager uses another's tools, with its credentials", async () => {
  const { tool, signals } = waiting();
  const { url } = await serve(
    { tools: [count, tool] },
    {
      authenticate: ({ headers }) =>
        headers.get('authorization') === 'key' ? { id: 'ann' } : undefined,
    },
  );
  await expect(connectMcp({ url })).rejects.toThrow('HTTP 401. Check `headers`');

  const tools = await manage({
    toolsets: [connectMcp({ url, headers: { authorization: 'key' } })],
  });
  expect(await tools.call('count', { by: 2 })).toMatchObject({ data: { total: 2 } });

  const controller = new AbortController();
  const call = tools.call('wait', {}, { signal: controller.signal });
  await vi.waitFor(() => expect(signals).toHaveLength(1), PATIENT);
  controller.abort();
  expect(await call).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN' } });
  await vi.waitFor(() => expect(signals[0]!.aborted).toBe(true), PATIENT);
});

test("a `headers` function gives each user's calls their own credentials", async () => {
  const who = defineTool({
    name: 'who',
    description: 'Who.',
    run: (_, context) => context.principal?.id,
  });
  const { url } = await serve(
    { tools: [who] },
    {
      authenticate: ({ headers }) => {
        const id = headers.get('authorization')!;
        return id === 'expired' ? undefined : { id };
      },
    },
  );
  const source = connectMcp({
    url,
    policies: { who: { once: (_, { session }) => session } },
    headers: async ({ locals }) => {
      const { token = 'listing' } = locals as { token?: string };
      if (token === 'none') throw new ToolError('SIGN_IN', 'Link your account.');
      return { authorization: token, 'x-unset': undefined };
    },
  });
  const tools = await manage({ toolsets: [source] });
  const call = (token: string, session = token) =>
    tools.call('who', {}, { session, locals: { token } });

  const users = ['ann', 'bo', 'cy'];
  expect(
    (await Promise.all(users.map((user) => call(user)))).map(({ content }) => content),
  ).toEqual(users);
  expect(await call('none', 'key')).toMatchObject({ error: { code: 'SIGN_IN' } });
  expect((await call('expired', 'key')).content).toMatch(/REMOTE_ERROR.*HTTP 401/);
  expect((await call('se\ncret', 'key')).content).toMatch(/^(?!.*cret).*didn't run/);
  expect(await call('di', 'key')).toMatchObject({ data: 'di' });
});

test('users never share a session, and only the latest 100 sessions stay open', async () => {
  const { url, sessions } = await sessionServer((_, reply) => reply());
  const connect = () =>
    manage({
      toolsets: [connectMcp({ url, headers: ({ principal }) => ({ 'x-user': principal?.id }) })],
    });
  let tools = await connect();
  const act = (id: string) => tools.call('act', {}, { principal: { id } });
  await Promise.all(['ann', 'bo', 'ann'].map(act));
  expect(sessions.size).toBe(3);
  await tools.close();
  expect(sessions.size).toBe(0);

  tools = await connect();
  for (let user = 0; user < 100; user++) await act(String(user));
  await vi.waitFor(() => expect(sessions.size).toBe(100), PATIENT);
});

test('a `headers` function that needs a user says why it failed at the start', async () => {
  const { url } = await sessionServer((_, reply) => reply());
  await expect(
    connectMcp({ url, headers: ({ principal }) => ({ 'x-user': principal!.id }) }),
  ).rejects.toThrow('It is also called to list the tools, with no principal');
});

const SSE = { 'content-type': 'text/event-stream' };

test.each<[string, string, number, (response: ServerResponse) => unknown]>([
  ['a reset', 'OUTCOME_UNKNOWN', 1, (response) => response.destroy()],
  [
    'a stream that ends early',
    'OUTCOME_UNKNOWN',
    1,
    (response) => response.writeHead(200, SSE).end(':\n\n'),
  ],
  [
    'a broken stream',
    'OUTCOME_UNKNOWN',
    1,
    (response) => response.writeHead(200, SSE).write(':\n\n', () => response.destroy()),
  ],
  ['502', 'OUTCOME_UNKNOWN', 1, (response) => response.writeHead(502).end()],
  ['403', 'REMOTE_ERROR', 1, (response) => response.writeHead(403).end()],
  ['429', 'MAX_RETRIES_EXCEEDED', 2, (response) => response.writeHead(429).end()],
])('a write that meets %s gives %s after %i tries', async (_, code, tries, answer) => {
  const onCall = vi.fn(answer);
  const { url } = await sessionServer(onCall);
  const source = connectMcp({ url, timeoutMs: 600_000, retry: { retries: 1, baseDelayMs: 1 } });
  expect(await (await manage({ toolsets: [source] })).call('act')).toMatchObject({
    error: { code },
  });
  expect(onCall).toHaveBeenCalledTimes(tries);
});

test('a forgotten session is opened again, and close() ends it', async () => {
  const { url, sessions } = await sessionServer((_, reply) => reply());
  const tools = await manage({ toolsets: [connectMcp({ url })] });
  sessions.clear();
  const results = await Promise.all(Array.from({ length: 10 }, () => tools.call('act')));
  expect(results.map(({ content }) => content)).toEqual(Array(10).fill('ok'));
  expect(sessions.size).toBe(1);
  await tools.close();
  expect(sessions.size).toBe(0);
});

test("a server that has gone is unavailable, since the call can't have run", async () => {
  const { url, server } = await sessionServer((_, reply) => reply());
  const tools = await manage({ toolsets: [connectMcp({ url })] });
  await once(server.close(), 'close');
  expect(await tools.call('act')).toMatchObject({ error: { code: 'SERVICE_UNAVAILABLE' } });
  await expect(connectMcp({ url })).rejects.toThrow('nothing listens');
});

test("a server that never answers times out, and the error doesn't show the query", async () => {
  const { url } = await listen(() => {});
  await expect(connectMcp({ url: `${url}?key=secret`, connectTimeoutMs: 100 })).rejects.toThrow(
    /^MCP server 127.0.0.1:\d+: can't connect: no answer came in 100 ms/,
  );
});
