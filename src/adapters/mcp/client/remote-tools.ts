import type { Tool } from '@modelcontextprotocol/client';
import { isConfigError } from '../../../core/errors.js';
import { clip, printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { ConfigError, defineTool, type ToolDefinition } from '../../../index.js';
import { declaredParameters } from '../../../schema/parameters.js';
import { warn } from '../../../core/warn.js';
import { chooseTools } from './choose-tools.js';
import type { ListedTool } from './list-tools.js';
import { localNames } from './local-names.js';
import { describeServer, type McpClientOptions } from './options.js';
import type { RemoteCaller } from './remote-caller.js';

/** Turns each list that a server gives into our tools. */
export class RemoteTools {
  #names = new Map<string, string>();

  constructor(
    private readonly caller: RemoteCaller,
    private readonly options: McpClientOptions,
  ) {}

  /** `refuse` hears of each option that the list doesn't fit. */
  define(listed: readonly ListedTool[], refuse: (error: ConfigError) => void): ToolDefinition[] {
    const { caller, options } = this;
    const remoteNames = listed.map((tool) => tool.name);
    this.#names = localNames(remoteNames, options.prefix ?? '', this.#names);
    return chooseTools(listed, options, refuse).flatMap(({ tool, policy }) => {
      const remote = checkSchema(tool, options, refuse);
      if (!remote) return [];
      return defineTool({
        ...policy,
        name: this.#names.get(tool.name)!,
        description: describe(tool),
        parameters: remote.inputSchema,
        run: (args, context) => caller.call(remote, policy, args, context),
      });
    });
  }
}

/** A tool whose arguments we can't check is left out, unless it was asked for by name. */
function checkSchema(
  tool: ListedTool,
  options: McpClientOptions,
  refuse: (error: ConfigError) => void,
): Tool | undefined {
  const where = `${describeServer(options)}, tool ${printable(clip(tool.name, 128))}`;
  const given = tool.inputSchema ?? {};
  try {
    if (!isRecord(given)) throw new ConfigError(`${where}: its inputSchema isn't an object.`);
    const inputSchema = { type: 'object' as const, ...given };
    declaredParameters(inputSchema, where);
    // Without its outputSchema, so that the SDK doesn't turn a call that ran into a refusal.
    return { name: tool.name, inputSchema };
  } catch (error) {
    if (!isConfigError(error)) throw error;
    if (options.include?.includes(tool.name)) refuse(error);
    else warn(`${error.message} The tool is left out. Add it to \`exclude\` to silence this.`);
    return undefined;
  }
}

function describe({ description, title, name }: ListedTool): string {
  const isText = (value: unknown): value is string => typeof value === 'string' && !!value.trim();
  return [description, title].find(isText) ?? `The tool ${name}.`;
}
