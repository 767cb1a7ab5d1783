import { checkPeers } from '../../core/optional-peer.js';

export { connectMcp } from './client/connect-mcp.js';
export type { McpClientOptions } from './client/options.js';
export { createMcpHandler, type McpHandler, type McpHandlerOptions } from './server/http.js';
export { serveMcpStdio, type McpStdioOptions } from './server/stdio.js';

checkPeers('decotool/mcp');
