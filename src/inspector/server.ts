import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { ConfigError, isConfigError, messageOf } from '../core/errors.js';
import { toRequest, writeResponse } from '../core/http/node-bridge.js';
import { checkSource, checkToken, readBody, Refusal } from './requests.js';

/** Answers one API request, from its query or its body. Keyed as `GET /api/tools`. */
export type Routes = Record<string, (input: Record<string, unknown>) => unknown>;

export interface PageServer {
  /** The page's address, with this run's token. */
  url: string;
  close(): void;
}

interface Reply {
  status: number;
  type: string;
  body: string | Buffer;
}

const HOST = '127.0.0.1';
const USUAL_PORT = 7410;
const PAGE = new URL('page/', import.meta.url);
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
};
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src data:; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Serves the page and its API on loopback. With no port, it takes the usual one or any free one. */
export async function servePage(
  routes: Routes,
  serveConsole: (request: Request) => Promise<Response>,
  port: number | undefined,
): Promise<PageServer> {
  const token = randomBytes(24).toString('hex');
  const files = readPage();

  async function answer(request: IncomingMessage): Promise<Reply | Response> {
    checkSource(request);
    const { pathname, searchParams } = new URL(request.url ?? '/', `http://${HOST}`);
    if (pathname === '/console') {
      checkToken(searchParams.get('token'), token);
      return serveConsole(toRequest(request, undefined));
    }
    const name = `${request.method} ${pathname}`;
    const file = files.get(name);
    // The scripts and styles are the same for everyone, and a module's imports carry no token.
    if (file && pathname !== '/') return file;
    const bearer = request.headers.authorization?.replace(/^Bearer /, '');
    checkToken(file ? searchParams.get('token') : bearer, token);
    if (file) return file;

    const route = routes[name];
    if (!route) throw new Refusal(404, 'There is nothing here.');
    const input =
      request.method === 'GET' ? Object.fromEntries(searchParams) : await readBody(request);
    return {
      status: 200,
      type: 'application/json',
      body: JSON.stringify((await route(input)) ?? {}),
    };
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch(failure)
      .then(async (reply) => {
        if (reply instanceof Response) return writeResponse(reply, response);
        const { status, type, body } = reply;
        response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` });
        response.end(body);
      });
  });
  if (port === undefined) await listen(server, USUAL_PORT).catch(() => listen(server, 0));
  else await listen(server, port);

  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** The page's files, by route. No path from a request ever reaches the file system. */
function readPage(): Map<string, Reply> {
  const files = new Map<string, Reply>();
  for (const name of readdirSync(PAGE)) {
    const type = TYPES[extname(name)];
    if (!type) continue;
    const body = readFileSync(new URL(name, PAGE));
    files.set(`GET /${name === 'index.html' ? '' : name}`, { status: 200, type, body });
  }
  return files;
}

function failure(error: unknown): Reply {
  const status = error instanceof Refusal ? error.status : isConfigError(error) ? 400 : 500;
  return { status, type: 'text/plain', body: messageOf(error) };
}

async function listen(server: Server, port: number): Promise<void> {
  await once(server.listen(port, HOST), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === 'EADDRINUSE' ? 'is in use' : `can't be opened (${cause.code})`;
    const fix = 'Choose another with --port, or leave --port out to take a free one.';
    throw new ConfigError(`Port ${port} ${problem}. ${fix}`, { cause });
  });
}
