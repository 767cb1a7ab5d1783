// Each import stands in a `try`, so that a bundler lets a package that isn't installed pass.
import { explainMissingPeer } from '../../../core/optional-peer.js';

export type ClientSdk = typeof import('@modelcontextprotocol/client');

export async function loadClientSdk(): Promise<ClientSdk> {
  try {
    return await import('@modelcontextprotocol/client');
  } catch (error) {
    throw explainMissingPeer('connectMcp', '@modelcontextprotocol/client', error);
  }
}

export async function loadStdioSdk(): Promise<typeof import('@modelcontextprotocol/client/stdio')> {
  try {
    return await import('@modelcontextprotocol/client/stdio');
  } catch (error) {
    throw explainMissingPeer('connectMcp', '@modelcontextprotocol/client', error);
  }
}
