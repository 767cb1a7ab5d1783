import type { AuthInfo } from '@modelcontextprotocol/server';
import { checkOptions } from '../../../core/check-options.js';
import { ConfigError } from '../../../core/errors.js';
import { ENDPOINT_KEYS, Gate, type EndpointOptions } from '../../../core/http/gate.js';
import { nodeHandler, type NodeHandler } from '../../../core/http/node-handler.js';
import type { ToolManager } from '../../../index.js';
import { warnOfBadMirrors } from './header-check.js';
import { LegacyClients } from './legacy-clients.js';
import { SERVE_KEYS, type McpServeOptions } from './options.js';
import { ProtectedResource, type McpOAuthOptions } from './oauth.js';
import { refusal } from './refusal.js';
import { loadNodeSdk, loadServerSdk } from './sdk.js';
import { StreamPrompts } from './stream-prompts.js';
import { ToolServers, type CallerScope } from './tool-server.js';

/** The options of `createMcpHandler`. */
export interface McpHandlerOptions extends McpServeOptions, EndpointOptions {
  /** Offers OAuth protected-resource metadata, and names it in each 401. It needs `authenticate`. */
  oauth?: McpOAuthOptions | undefined;
}

/** An MCP endpoint, to mount at any path. Its functions may be passed around on their own. */
export interface McpHandler {
  /** Answers a request, for Hono, Next.js and other servers in the style of `fetch`. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Answers a request, for `node:http`, Express and Fastify. It needs `@modelcontextprotocol/node`. */
  readonly node: NodeHandler;
  /** Cancels the calls under way and ends open streams. It doesn't close the manager. */
  readonly close: () => Promise<void>;
}

/**
 * Serves a manager's tools over Streamable HTTP: to many users with `authenticate`, or on loopback.
 *
 * On 2026-07-28, a call whose `x-mcp-header` headers don't match its arguments gets HTTP 400 and
 * doesn't run. On 2025-11-25, the work that follows an answer to a question sends no progress, and
 * goes on if the call is cancelled. CORS headers are left to your server.
 *
 * A failure of a tool with an `outputSchema` has its code in `_meta['decotool/failure']`. A task is
 * `cancelled` for `CANCELLED`, `failed` for `INTERNAL_ERROR`, and `completed` for any other end.
 */
export async function createMcpHandler(
  tools: ToolManager,
  options: McpHandlerOptions = {},
): Promise<McpHandler> {
  checkOptions(
    options,
    [...new Set([...SERVE_KEYS, ...ENDPOINT_KEYS, 'oauth'])],
    'createMcpHandler',
  );
  const gate = new Gate(options, 'createMcpHandler', refusal);
  const maxRequestBodySize = gate.maxBodyBytes;
  const sdk = await loadServerSdk();
  const oauth = options.oauth === undefined ? undefined : new ProtectedResource(sdk, options.oauth);
  if (oauth && !options.authenticate) {
    throw new ConfigError(
      'createMcpHandler: `oauth` needs `authenticate`, which checks the tokens.',
    );
  }

  const servers = new ToolServers(sdk, tools, options);
  warnOfBadMirrors(tools.describeTools({ only: options.only }));
  const legacy = new LegacyClients(new StreamPrompts(tools, options.only));
  // `authInfo` is the one value that the SDK hands from a request to its server, untouched.
  const callers = new WeakMap<AuthInfo, { scope: CallerScope; request: Request }>();
  const mismatched = new WeakSet<AuthInfo>();
  const endpoint = sdk.createMcpHandler(
    ({ era, authInfo, requestInfo }) => {
      const { scope, request } = callers.get(authInfo!)!;
      if (era === 'legacy') return legacy.createServer(servers, scope, request);
      return servers.createForRequest(scope, requestInfo!.headers, () => mismatched.add(authInfo!));
    },
    { maxRequestBodySize },
  );
  const stopWatching = tools.onToolsChanged(() => {
    endpoint.notify.toolsChanged();
    legacy.announceChange();
  });
  let closed = false;

  async function answer(request: Request, peer?: string): Promise<Response> {
    const metadata = oauth && (await oauth.metadataFor(request));
    if (metadata) return metadata;
    const admitted = await gate.admit(request, peer);
    if (admitted instanceof Response) return oauth?.challenge(admitted) ?? admitted;
    if (closed) return refusal(503, 'This MCP server has stopped.');
    if (legacy.asksForStream(request)) return legacy.openStream(request);

    const authInfo: AuthInfo = { token: '', clientId: '', scopes: [] };
    callers.set(authInfo, { scope: { session: options.session, ...admitted }, request });
    const response = await endpoint.fetch(request, { authInfo });
    // The SDK sends a handler's error with 200, and MCP wants 400 for this one.
    if (mismatched.has(authInfo))
      return new Response(response.body, { status: 400, headers: response.headers });
    return legacy.identify(request, response);
  }

  return {
    fetch: (request) => answer(request),
    node: nodeHandler('createMcpHandler', async (request, response, body) => {
      const { toNodeHandler } = await loadNodeSdk();
      const peer = request.socket.remoteAddress;
      const handle = toNodeHandler({ fetch: (web) => answer(web, peer) }, { maxRequestBodySize });
      await handle(request, response, body);
    }),
    close: async () => {
      closed = true;
      stopWatching();
      await Promise.all([legacy.close(), endpoint.close()]);
    },
  };
}
