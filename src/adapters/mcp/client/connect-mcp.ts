import type { Tool } from '@modelcontextprotocol/client';
import { TOOL_SOURCE, type ToolSource } from '../../../core/definition.js';
import { ConfigError, isConfigError } from '../../../core/errors.js';
import { importPeer } from '../../../core/optional-peer.js';
import { clip, printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { defineTool } from '../../../wiring/define-tool.js';
import { jsonSchemaParameters } from '../../../schema/parameters.js';
import { warn } from '../warn.js';
import { chooseTools } from './choose-tools.js';
import { Connection } from './connection.js';
import { listTools, type ListedTool } from './list-tools.js';
import { localNames } from './local-names.js';
import { checkClientOptions, describeServer, type McpClientOptions } from './options.js';
import { RemoteCaller } from './remote-caller.js';

/**
 * Connects to an MCP server, and gives its tools for `toolsets` or `addTools`. They go through the
 * manager's pipeline under your policy, and closing the manager ends the server's process.
 */
export function connectMcp(options: McpClientOptions): Promise<ToolSource> {
  const source = connect(options);
  // In a config file, it may fail before the manager awaits it. The manager reports it then.
  source.catch(() => {});
  return source;
}

async function connect(options: McpClientOptions): Promise<ToolSource> {
  checkClientOptions(options);
  const sdk = await importPeer(
    'connectMcp',
    '@modelcontextprotocol/client',
    () => import('@modelcontextprotocol/client'),
  );
  const connection = new Connection(sdk, options);
  const { listed, ownName } = await connection.open(async ({ client }) => ({
    listed: await listTools(client),
    ownName: printable(clip(client.getServerVersion()?.name || 'mcp', 64)),
  }));

  try {
    const name = options.name ?? ownName;
    const caller = new RemoteCaller(sdk, connection, `The MCP server ${name}`);
    const names = localNames(
      listed.map((tool) => tool.name),
      options.prefix ?? '',
    );
    const tools = chooseTools(listed, options).flatMap(({ tool, policy }) => {
      const remote = checkSchema(tool, options);
      if (!remote) return [];
      return defineTool({
        ...policy,
        name: names.get(tool.name)!,
        description: describe(tool),
        parameters: remote.inputSchema,
        run: (args, context) => caller.call(remote, policy, args, context),
      });
    });
    return { [TOOL_SOURCE]: true, name, tools, close: () => connection.close() };
  } catch (error) {
    await connection.close();
    throw error;
  }
}

/** A tool whose arguments we can't check is left out, unless it was asked for by name. */
function checkSchema(tool: ListedTool, options: McpClientOptions): Tool | undefined {
  const where = `${describeServer(options)}, tool ${printable(clip(tool.name, 128))}`;
  const given = tool.inputSchema ?? {};
  try {
    if (!isRecord(given)) throw new ConfigError(`${where}: its inputSchema isn't an object.`);
    const inputSchema = { type: 'object' as const, ...given };
    jsonSchemaParameters(inputSchema, where);
    // Without its outputSchema, so that the SDK doesn't turn a call that ran into a refusal.
    return { name: tool.name, inputSchema };
  } catch (error) {
    if (!isConfigError(error) || options.include?.includes(tool.name)) throw error;
    warn(`${error.message} The tool is left out. Add it to \`exclude\` to silence this.`);
    return undefined;
  }
}

function describe({ description, title, name }: ListedTool): string {
  const isText = (value: unknown): value is string => typeof value === 'string' && !!value.trim();
  return [description, title].find(isText) ?? `The tool ${name}.`;
}
