import { importPeer } from '../../../core/optional-peer.js';

export type ServerSdk = typeof import('@modelcontextprotocol/server');

export function loadServerSdk(): Promise<ServerSdk> {
  return importPeer(
    'The MCP server',
    '@modelcontextprotocol/server',
    () => import('@modelcontextprotocol/server'),
  );
}

export function loadNodeSdk(): Promise<typeof import('@modelcontextprotocol/node')> {
  return importPeer(
    'The MCP server on node:http',
    '@modelcontextprotocol/server @modelcontextprotocol/node',
    () => import('@modelcontextprotocol/node'),
  );
}
