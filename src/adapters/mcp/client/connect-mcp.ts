import { isDeepStrictEqual } from 'node:util';
import { clip, printable } from '../../../core/text.js';
import { defineToolSource, type ToolSource } from '../../../index.js';
import { warn } from '../../../core/warn.js';
import { Connection } from './connection.js';
import { listingHeaders } from './headers.js';
import { listTools } from './list-tools.js';
import { checkClientOptions, type McpClientOptions } from './options.js';
import { RemoteCaller } from './remote-caller.js';
import { RemoteTools } from './remote-tools.js';
import { loadClientSdk } from './sdk.js';
import { watchTools } from './watch-tools.js';

/** A server's tools, as `connectMcp` gives them. */
export interface McpConnection extends ToolSource {
  /** The server's advice on using its tools, if it gave any. No model reads it unless you pass it on. */
  readonly instructions?: string | undefined;
}

/**
 * Connects to an MCP server, and gives its tools for `toolsets` or `addTools`. They go through the
 * manager's pipeline under your policy, and closing the manager ends the server's process.
 */
export function connectMcp(options: McpClientOptions): Promise<McpConnection> {
  const source = connect(options);
  // In a config file, it may fail before the manager awaits it. The manager reports it then.
  source.catch(() => {});
  return source;
}

async function connect(options: McpClientOptions): Promise<McpConnection> {
  checkClientOptions(options);
  const sdk = await loadClientSdk();
  const connection = new Connection(sdk, options);
  const first = await connection.open(await listingHeaders(options), async ({ client }) => ({
    listed: await listTools(client),
    instructions: client.getInstructions(),
    name: printable(clip(client.getServerVersion()?.name || 'mcp', 64)),
  }));

  try {
    const name = options.name || first.name;
    const remote = new RemoteTools(new RemoteCaller(sdk, connection, options, name), options);
    let current = first.listed;
    const watch: ToolSource['watch'] = (update) =>
      watchTools(connection, options, (listed) => {
        if (isDeepStrictEqual(listed, current)) return;
        // The program is running by now, so an option that no longer fits is only a warning.
        update(remote.define(listed, (error) => warn(error.message)));
        current = listed;
      });
    const source = defineToolSource({
      name,
      tools: remote.define(current, (error) => {
        throw error;
      }),
      close: () => connection.close(),
      watch: options.watch ? watch : undefined,
    });
    return { ...source, instructions: first.instructions };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
