import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AuthInfo } from '@modelcontextprotocol/server';
import { checkOptions } from '../../../core/check-options.js';
import { ConfigError, messageOf } from '../../../core/errors.js';
import type { Scope } from '../../../core/scope.js';
import { internalsOf } from '../../../manager/internals.js';
import type { ToolManager } from '../../../manager/tool-manager.js';
import { warn } from '../warn.js';
import { Gate, refusal, type GateOptions } from './gate.js';
import { LegacyClients } from './legacy-clients.js';
import { SERVE_KEYS, type ServeOptions } from './options.js';
import { loadNodeSdk, loadServerSdk } from './sdk.js';
import { ToolServers } from './tool-server.js';

const HTTP_KEYS = ['authenticate', 'allowedHosts', 'allowedOrigins', 'maxBodyBytes'];

/** The options of `createMcpHandler`. */
export interface McpHandlerOptions extends ServeOptions, GateOptions {
  /** A larger request body is refused with 413. Default: 4 MiB. */
  maxBodyBytes?: number | undefined;
}

/** An MCP endpoint, to mount at any path. Its functions may be passed around on their own. */
export interface McpHandler {
  /** Answers a request, for Hono, Next.js and other servers in the style of `fetch`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Answers a request, for `node:http` and Express. It needs `@modelcontextprotocol/node`. */
  readonly node: (request: IncomingMessage, response: ServerResponse) => void;
  /** Cancels the calls under way and ends open streams. It doesn't close the manager. */
  readonly close: () => Promise<void>;
}

/** Serves a manager's tools over Streamable HTTP: to many users with `authenticate`, or on loopback. */
export async function createMcpHandler(
  tools: ToolManager,
  options: McpHandlerOptions = {},
): Promise<McpHandler> {
  checkOptions(options, [...SERVE_KEYS, ...HTTP_KEYS], 'createMcpHandler');
  const gate = new Gate(options);
  const sdk = await loadServerSdk();
  const { maxBodyBytes: maxRequestBodySize = sdk.DEFAULT_MAX_REQUEST_BODY_SIZE } = options;
  if (!Number.isSafeInteger(maxRequestBodySize) || maxRequestBodySize < 1) {
    throw new ConfigError('createMcpHandler: `maxBodyBytes` must be a whole number above 0.');
  }

  const servers = new ToolServers(sdk, tools, options);
  const legacy = new LegacyClients();
  // `authInfo` is the one value that the SDK hands from a request to its server, untouched.
  const scopes = new WeakMap<AuthInfo, Scope>();
  const endpoint = sdk.createMcpHandler(
    ({ era, authInfo, requestInfo }) => {
      const scope = scopes.get(authInfo!)!;
      if (era === 'legacy') return legacy.createServer(servers, scope, requestInfo!);
      return servers.create({ scope });
    },
    { maxRequestBodySize },
  );
  const stopWatching = internalsOf(tools).onToolsChanged(() => {
    endpoint.notify.toolsChanged();
    legacy.announceChange();
  });
  let closed = false;

  async function answer(request: Request, peer?: string): Promise<Response> {
    const admitted = await gate.admit(request, peer);
    if (admitted instanceof Response) return admitted;
    if (closed) return refusal(503, 'This MCP server has stopped.');
    if (legacy.asksForStream(request)) return legacy.openStream(request);

    const authInfo: AuthInfo = { token: '', clientId: '', scopes: [] };
    scopes.set(authInfo, { session: options.session, principal: admitted.principal });
    return legacy.identify(request, await endpoint.fetch(request, { authInfo }));
  }

  async function answerNode(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { toNodeHandler } = await loadNodeSdk();
    const peer = request.socket.remoteAddress;
    const handle = toNodeHandler({ fetch: (web) => answer(web, peer) }, { maxRequestBodySize });
    // Behind express.json(), the stream is already read and its value is here.
    const { body } = request as { body?: unknown };
    await handle(request, response, request.readableEnded ? body : undefined);
  }

  return {
    fetch: (request) => answer(request),
    node: (request, response) => {
      answerNode(request, response).catch((error: unknown) => {
        warn(messageOf(error));
        if (!response.headersSent) response.writeHead(500);
        response.end();
      });
    },
    close: async () => {
      closed = true;
      stopWatching();
      await Promise.all([legacy.close(), endpoint.close()]);
    },
  };
}
