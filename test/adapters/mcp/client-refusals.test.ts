import type { ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { connectMcp } from 'decotool/mcp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen, manage } from './official-client.js';

const SIGN_IN = { mode: 'url', url: 'https://login.example/start?a=1', message: 'Sign in.' };
const DONE = { content: [{ type: 'text', text: 'done' }] };

interface Reply {
  response: ServerResponse;
  params: { requestState?: string };
  send: (status: number, body: object) => unknown;
  complete: (result: object) => unknown;
}

/** A manager on a server of revision 2026-07-28, whose one `once` tool answers as `onCall` says. */
async function answering(onCall: (reply: Reply) => unknown) {
  const { url } = await listen(async (request, response) => {
    const { id, method, params } = (await json(request)) as Record<string, never>;
    const send: Reply['send'] = (status, body) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
    const complete: Reply['complete'] = (result) =>
      send(200, { result: { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...result } });
    if (method === 'server/discover')
      complete({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } });
    else if (method === 'tools/list')
      complete({ tools: [{ name: 'pay', inputSchema: { type: 'object' } }] });
    else onCall({ response, params: params!, send, complete });
  });
  return manage({ toolsets: [connectMcp({ url, policies: { pay: { once: () => 'k' } } })] });
}

const needsSignIn = {
  error: { code: -32042, message: 'Sign in.', data: { elicitations: [SIGN_IN] } },
};

test.each<[string, string, (reply: Reply) => unknown]>([
  ['bad headers', 'No.', ({ send }) => send(400, { error: { code: -32020, message: 'No.' } })],
  ['a capability', 'No.', ({ send }) => send(400, { error: { code: -32021, message: 'No.' } })],
  ['a sign-in', SIGN_IN.url, ({ send }) => send(200, needsSignIn)],
  ['a sign-in with HTTP 401', SIGN_IN.url, ({ send }) => send(401, needsSignIn)],
  [
    'input from the user',
    SIGN_IN.url,
    ({ send }) => {
      const inputRequests = { login: { method: 'elicitation/create', params: SIGN_IN } };
      return send(200, { result: { resultType: 'input_required', inputRequests } });
    },
  ],
  [
    'a scope',
    'pay:write',
    ({ response }) =>
      response
        .writeHead(403, {
          'www-authenticate': 'Bearer error="insufficient_scope", scope="pay:write"',
        })
        .end(),
  ],
])('a refusal for %s says so, and frees the `once` key', async (_, said, refuse) => {
  const onCall = vi.fn(({ complete }: Reply) => complete(DONE)).mockImplementationOnce(refuse);
  const tools = await answering(onCall);
  expect(await tools.call('pay')).toMatchObject({
    error: { code: 'REMOTE_ERROR' },
    content: expect.stringContaining(said),
  });
  expect(await tools.call('pay')).toMatchObject({ data: 'done' });
});

test('a server that only wants to be asked again is asked again', async () => {
  const tools = await answering(({ params, send, complete }) =>
    params.requestState === 'later'
      ? complete(DONE)
      : send(200, { result: { resultType: 'input_required', requestState: 'later' } }),
  );
  expect(await tools.call('pay')).toMatchObject({ data: 'done' });
});

test("only `timeoutMs` limits the wait for an answer, and not fetch's own limit", async () => {
  const tools = await answering(({ complete }) => delay(2000).then(() => complete(DONE)));
  // The limit is 300 s, unless Node's dispatcher is made with another.
  const key = Symbol.for('undici.globalDispatcher.1');
  const usual = Reflect.get(globalThis, key);
  Reflect.set(globalThis, key, new usual.constructor({ headersTimeout: 1 }));
  onTestFinished(() => void Reflect.set(globalThis, key, usual));
  expect(await tools.call('pay')).toMatchObject({ data: 'done' });
});
