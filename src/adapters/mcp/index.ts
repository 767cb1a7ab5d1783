import { checkPeers } from '../../core/optional-peer.js';

export type { EndpointOptions } from '../../core/http/gate.js';
export type { NodeHandler } from '../../core/http/node-handler.js';
export { connectMcp, type McpConnection } from './client/connect-mcp.js';
export type {
  HttpTarget,
  McpClientOptions,
  McpHeaders,
  McpHeadersContext,
  RemoteToolOptions,
  StdioTarget,
} from './client/options.js';
export { createMcpHandler, type McpHandler, type McpHandlerOptions } from './server/http.js';
export type { McpOAuthOptions } from './server/oauth.js';
export type { McpServeOptions } from './server/options.js';
export { serveMcpStdio, type McpStdioOptions } from './server/stdio.js';

checkPeers('decotool/mcp');
