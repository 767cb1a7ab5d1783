// Each import stands in a `try`, so that a bundler lets a package that isn't installed pass.
import { explainMissingPeer } from '../../../core/optional-peer.js';

export type ServerSdk = typeof import('@modelcontextprotocol/server') &
  Pick<
    typeof import('@modelcontextprotocol/server/ext/tasks'),
    'TasksExtension' | 'declaresTasksExtension'
  >;

export async function loadServerSdk(): Promise<ServerSdk> {
  try {
    const sdk = await import('@modelcontextprotocol/server');
    const { TasksExtension, declaresTasksExtension } =
      await import('@modelcontextprotocol/server/ext/tasks');
    return { ...sdk, TasksExtension, declaresTasksExtension };
  } catch (error) {
    throw explainMissingPeer('The MCP server', '@modelcontextprotocol/server', error);
  }
}

export async function loadStdioSdk(): Promise<typeof import('@modelcontextprotocol/server/stdio')> {
  try {
    return await import('@modelcontextprotocol/server/stdio');
  } catch (error) {
    throw explainMissingPeer('The MCP server', '@modelcontextprotocol/server', error);
  }
}

export async function loadNodeSdk(): Promise<typeof import('@modelcontextprotocol/node')> {
  try {
    return await import('@modelcontextprotocol/node');
  } catch (error) {
    throw explainMissingPeer(
      'The MCP server on node:http',
      '@modelcontextprotocol/server @modelcontextprotocol/node',
      error,
    );
  }
}
