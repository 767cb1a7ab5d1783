import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { All, Controller, Module, Req, Res } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { MemoryStore, type Principal } from 'decotool';
import { createConsole, type ConsoleHandler, type ConsoleOptions } from 'decotool/console';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openOffice, SECRET } from './office.js';

async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Nest parses JSON bodies before a handler sees them. */
async function nest(
  { node }: ConsoleHandler,
  adapter: ExpressAdapter | FastifyAdapter,
  mount?: 'as middleware',
): Promise<string> {
  @Controller('staff/console')
  class Staff {
    @All(['', '/*'].slice(0, adapter instanceof FastifyAdapter ? 2 : 1))
    serve(@Req() request: never, @Res() response: never) {
      node(request, response);
    }
  }
  @Module({ controllers: mount ? [] : [Staff] })
  class App {}
  const app = await NestFactory.create(App, adapter, { logger: false });
  if (mount) app.use('/staff/console', node);
  onTestFinished(() => app.close());
  await app.listen(0, '127.0.0.1');
  return app.getUrl();
}

const HOSTS: Record<string, (handler: ConsoleHandler) => Promise<string>> = {
  'node:http': ({ node }) => listen(node),
  "Express's app.use": (handler) => nest(handler, new ExpressAdapter(), 'as middleware'),
  'a Nest controller on Express': (handler) => nest(handler, new ExpressAdapter()),
  'a Nest controller on Fastify': (handler) => nest(handler, new FastifyAdapter()),
};

describe.each(Object.entries(HOSTS))('under %s', (_name, host) => {
  test.each(['/staff/console', '/staff/console/'])(
    '%s serves the page and takes a decision',
    async (path) => {
      const { handler, call, effects } = await openOffice();
      const origin = await host(handler);
      const headers = { cookie: 'staff=aiko', origin, 'content-type': 'application/json' };
      const html = await (await fetch(origin + path, { headers })).text();
      const links = [...html.matchAll(/(?:src|href)="(?!data:)(.*?)"/g)].map(
        ([, link]) => new URL(link!, origin + path),
      );
      const assets = await Promise.all(links.map((link) => fetch(link, { headers })));
      expect(assets.map((one) => one.headers.get('content-type'))).toEqual([
        'text/css; charset=utf-8',
        'text/javascript; charset=utf-8',
      ]);
      const body = JSON.stringify({ id: await call('issue_refund'), approve: true });
      await fetch(`${origin + path}?console=decide`, { method: 'POST', headers, body });
      expect(effects).toEqual(['refund A-1 100']);
    },
  );
});

test.each<Record<string, string>>([
  { origin: 'https://admin.example.com' },
  { origin: 'https://shop.example', 'sec-fetch-site': 'same-origin' },
  { origin: 'http://intranet:8080', 'x-forwarded-host': 'intranet:8080, inner' },
])('its own page is answered, behind a proxy too: %j', async (headers) => {
  const { send } = await openOffice();
  expect((await send('root', 'reconcile', {}, headers)).status).toBe(200);
});

test('the page allows only its own script, and no answer may be framed, sniffed or cached', async () => {
  const { send } = await openOffice();
  const page = await send('aiko', '&from="><script>');
  const policy = page.headers.get('content-security-policy')!;
  const nonce = /script-src 'nonce-(.+?)';/.exec(policy)![1]!;
  expect(policy).toMatch(/^default-src 'none';/);
  expect(policy).not.toMatch(/unsafe|http|\*/);
  expect((await page.text()).match(/<script[^>]*/g)).toEqual([expect.stringContaining(nonce)]);
  expect((await send('aiko', '')).headers.get('content-security-policy')).not.toContain(nonce);
  for (const { headers } of [
    page,
    await send('aiko', 'inbox'),
    await send(undefined, ''),
    await send('root', 'audit.csv'),
  ])
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-security-policy': expect.stringContaining("frame-ancestors 'none'"),
      'x-frame-options': 'DENY',
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
    });
});

test.each<[string, unknown, number]>([
  ['constructor', undefined, 404],
  ['decide', undefined, 404],
  ['decide', [], 400],
  ['decide', { id: 5, approve: true }, 400],
  ['decide', { id: 'a', approve: 'false' }, 400],
  ['decide', { id: 'a', approve: true, arguments: [] }, 400],
  ['decide', { id: 'a', approve: false, reason: 'x'.repeat(2001) }, 400],
  ['decide', { padding: 'x'.repeat(2 ** 20) }, 413],
  ['inbox&pages=0', undefined, 400],
  ['outcomes&pages=many', undefined, 400],
  ['settle', { id: 'a' }, 400],
  ['switch', { tool: ['issue_refund'], on: false }, 400],
  ['audit&since=yesterday', undefined, 400],
  ['audit&before=nonsense', undefined, 400],
  ['audit.csv&subject=%00', undefined, 400],
])('bad input to %s is refused (%#)', async (route, body, status) => {
  const { send } = await openOffice();
  expect((await send('root', route, body)).status).toBe(status);
});

test("a form's post decides nothing", async () => {
  const { send, call, effects } = await openOffice();
  const body = { id: await call('issue_refund'), approve: true };
  expect((await send('aiko', 'decide', body, { 'content-type': 'text/plain' })).status).toBe(415);
  expect(effects).toEqual([]);
});

test("the application's own answer to a stranger is passed on", async () => {
  const { send } = await openOffice({
    authenticate: () => Response.redirect('https://admin.example.com/login'),
  });
  const { status, headers } = await send(undefined, '');
  expect([status, headers.get('location')]).toEqual([302, 'https://admin.example.com/login']);
});

test("a redirect is passed on where the server has replaced the global Response, as Hono's does", async () => {
  vi.stubGlobal('Response', class extends Response {});
  onTestFinished(() => void vi.unstubAllGlobals());
  const { send } = await openOffice({
    authenticate: () => Response.redirect('https://admin.example.com/login'),
  });
  const { status, headers } = await send(undefined, '');
  expect([status, headers.get('location')]).toEqual([302, 'https://admin.example.com/login']);
});

test('a failure of the sign-in or the store is logged, and its text stays on the server', async () => {
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const store = new MemoryStore();
  const malformed = (principal: object) =>
    openOffice({ authenticate: () => principal as Principal });
  const offices = [
    await openOffice({ authenticate: () => Promise.reject(new Error(SECRET)) }),
    await openOffice({}, store),
    await malformed({ id: 'a', roles: 'not an operator' }),
    await malformed({ id: 'a', tenant: null, roles: ['operator'] }),
  ];
  vi.spyOn(store, 'list').mockRejectedValue(new Error(SECRET));
  for (const { send } of offices) {
    const response = await send('root', 'audit');
    expect([response.status, await response.text()]).toEqual([
      500,
      expect.not.stringContaining(SECRET),
    ]);
  }
  expect(log.mock.calls.flat()).toEqual(
    [SECRET, SECRET, 'roles', 'tenant'].map((text) => expect.stringContaining(text)),
  );
});

const authenticate = () => undefined;

test.each([
  [undefined, '`authenticate` is required'],
  [{ operators: [] }, '`authenticate` is required'],
  [{ authenticate }, '`operators` is required'],
  [{ authenticate, operators: 'admin' }, '`operators` is required'],
  [{ authenticate, operator: [] }, 'Did you mean `operators`?'],
])('the options %j are a ConfigError', async (options, message) => {
  const { tools } = await openOffice();
  expect(() => createConsole(tools, options as ConsoleOptions)).toThrow(message);
});
