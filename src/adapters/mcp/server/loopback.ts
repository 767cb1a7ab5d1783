import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ConfigError, messageOf } from '../../../core/errors.js';
import type { ToolManager } from '../../../index.js';
import { createMcpHandler } from './http.js';
import type { McpServeOptions } from './options.js';
import { loadNodeSdk } from './sdk.js';

const HOST = '127.0.0.1';

/** Serves one principal at `/mcp` on loopback. Port 0 takes any free port. */
export async function listenOnLoopback(
  tools: ToolManager,
  port: number,
  options: McpServeOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  await loadNodeSdk();
  const handler = await createMcpHandler(tools, options);
  const server = createServer((request, response) => {
    if (/^\/mcp\/?(\?|$)/.test(request.url ?? '')) handler.node(request, response);
    else response.writeHead(404, { 'content-type': 'text/plain' }).end('MCP is served at /mcp.\n');
  });
  try {
    await once(server.listen(port, HOST), 'listening');
  } catch (error) {
    await handler.close();
    throw new ConfigError(`Port ${port} can't be used (${messageOf(error)}). Choose another.`);
  }
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/mcp`,
    close: async () => {
      server.close();
      await handler.close();
      server.closeAllConnections();
    },
  };
}
