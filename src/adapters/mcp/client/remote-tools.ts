import type { Tool } from '@modelcontextprotocol/client';
import { isConfigError } from '../../../core/errors.js';
import { clip, printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { ConfigError, defineTool, type ToolDefinition } from '../../../index.js';
import { declaredParameters } from '../../../schema/parameters.js';
import { warn } from '../../../core/warn.js';
import { mirroredParameters } from '../mirrored-parameters.js';
import { chooseTools } from './choose-tools.js';
import type { ListedTool, Listing } from './list-tools.js';
import { localNames } from './local-names.js';
import { describeServer, type McpClientOptions } from './options.js';
import { HeldCalls } from './held-calls.js';
import type { RemoteCaller } from './remote-caller.js';
import { RemoteJob, type Turn } from './remote-job.js';

const LEFT_OUT = 'The tool is left out. Add it to `exclude` to silence this.';

/** Turns each list that a server gives into our tools. */
export class RemoteTools {
  #names = new Map<string, string>();
  readonly #held = new HeldCalls<Turn>();

  constructor(
    private readonly caller: RemoteCaller,
    private readonly options: McpClientOptions,
  ) {}

  /** `refuse` hears of each option that the list doesn't fit. */
  define(listing: Listing, refuse: (error: ConfigError) => void): ToolDefinition[] {
    const { caller, options } = this;
    const { tools: listed, hasUnnamed, isModern } = listing;
    if (hasUnnamed) warn(`${describeServer(options)}: a tool that has no name is left out.`);
    const remoteNames = listed.map((tool) => tool.name);
    this.#names = localNames(remoteNames, options.prefix ?? '', this.#names);
    return chooseTools(listed, options, refuse).flatMap(({ tool, policy }) => {
      const remote = checkSchema(tool, options, refuse);
      if (!remote) return [];
      const isTaskOnly = isRecord(tool.execution) && tool.execution.taskSupport === 'required';
      const problem =
        isTaskOnly && !options.durable
          ? 'it runs only as an MCP task, which needs the option `durable: true`.'
          : isModern && options.url !== undefined && mirroredParameters(remote.inputSchema).problem;
      if (problem) {
        warn(`${placeOf(tool, options)}: ${problem} ${LEFT_OUT}`);
        return [];
      }
      const common = {
        ...policy,
        name: this.#names.get(tool.name)!,
        description: describe(tool),
        parameters: remote.inputSchema,
      };
      if (!options.durable)
        return defineTool({
          ...common,
          run: (args, context) => caller.call(remote, policy, args, context),
        });
      const target = { caller, held: this.#held, tool: remote, policy, isTaskOnly };
      return defineTool({
        ...common,
        durable: true,
        run: (args, context) => new RemoteJob(target, args, context).run(),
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
  const where = placeOf(tool, options);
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
    else warn(`${error.message} ${LEFT_OUT}`);
    return undefined;
  }
}

function placeOf({ name }: ListedTool, options: McpClientOptions): string {
  return `${describeServer(options)}, tool ${printable(clip(name, 128))}`;
}

function describe({ description, title, name }: ListedTool): string {
  const isText = (value: unknown): value is string => typeof value === 'string' && !!value.trim();
  return [description, title].find(isText) ?? `The tool ${name}.`;
}
