import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  Client,
  StreamableHTTPClientTransport,
  type ClientOptions,
  type Transport,
} from '@modelcontextprotocol/client';
import { ToolManager, type ToolManagerOptions } from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { expect, onTestFinished } from 'vitest';

export const REVISIONS = ['2025-11-25', '2026-07-28'] as const;
export type Revision = (typeof REVISIONS)[number];

/** For `vi.waitFor`, on a slow machine. */
export const PATIENT = { timeout: 20_000 };

/** The official client, checked to be on the revision asked for. */
export async function connect(
  transport: Transport,
  revision: Revision,
  options: ClientOptions = {},
): Promise<Client> {
  const mode = revision === '2026-07-28' ? 'auto' : 'legacy';
  const client = new Client(
    { name: 'test', version: '1' },
    { ...options, versionNegotiation: { mode } },
  );
  onTestFinished(() => client.close());
  await client.connect(transport);
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  return client;
}

export function http(
  url: string,
  headers: Record<string, string> = {},
): StreamableHTTPClientTransport {
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

export async function listen(listener: RequestListener): Promise<{ url: string; server: Server }> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`, server };
}

export async function manage(options: ToolManagerOptions): Promise<ToolManager> {
  const tools = await ToolManager.create({ onError: () => {}, ...options });
  onTestFinished(() => tools.close());
  return tools;
}

/** A manager behind our handler, on a loopback port. */
export async function serve(options: ToolManagerOptions, handlerOptions: McpHandlerOptions = {}) {
  const tools = await manage(options);
  const handler = await createMcpHandler(tools, handlerOptions);
  onTestFinished(() => handler.close());
  return { tools, handler, ...(await listen(handler.node)) };
}
