// Each import stands in a `try`, so that a bundler lets a package that isn't installed pass.
import { explainMissingPeer } from '../../../core/optional-peer.js';

export type ClientSdk = typeof import('@modelcontextprotocol/client') &
  Pick<typeof import('@modelcontextprotocol/client/ext/tasks'), 'TasksClientExtension'>;

export async function loadClientSdk(): Promise<ClientSdk> {
  try {
    const sdk = await import('@modelcontextprotocol/client');
    const { TasksClientExtension } = await import('@modelcontextprotocol/client/ext/tasks');
    return { ...sdk, TasksClientExtension };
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
