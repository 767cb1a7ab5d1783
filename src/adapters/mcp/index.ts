import { checkPeers } from '../../core/optional-peer.js';

export type { EndpointOptions } from '../../core/http/gate.js';
export { connectMcp } from './client/connect-mcp.js';
export type { McpClientOptions, McpHeaders, McpHeadersContext } from './client/options.js';
export { createMcpHandler, type McpHandler, type McpHandlerOptions } from './server/http.js';
export type { McpOAuthOptions } from './server/oauth.js';
export { serveMcpStdio, type McpStdioOptions } from './server/stdio.js';

checkPeers('decotool/mcp');
