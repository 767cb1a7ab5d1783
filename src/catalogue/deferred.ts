// The two tools that are listed in place of the deferred ones.
import { ConfigError, ToolError } from '../core/errors.js';
import type { Effect } from '../core/policy.js';
import type { ToolSpec } from '../core/tool.js';
import type { ObjectSchema } from '../core/types.js';
import { declaredParameters } from '../schema/parameters.js';
import { placeOf } from './conflicts.js';
import { resolvePolicy, type RegisteredTool } from './policy.js';

export const SEARCH_TOOLS = 'search_tools';
export const CALL_TOOL = 'call_tool';

let standIns: [search: RegisteredTool, call: RegisteredTool] | undefined;

/** `search_tools` and `call_tool`. The pipeline gives the first its `run`, and unwraps the second. */
export function standInTools(): [search: RegisteredTool, call: RegisteredTool] {
  return (standIns ??= [
    standIn(
      SEARCH_TOOLS,
      'read',
      'Find more tools. Most tools are not listed, so search before you say that something ' +
        `can't be done. Gives the best matches with their parameters. Run one with ${CALL_TOOL}.`,
      { query: { type: 'string', description: 'What you want to do, in a few words.' } },
    ),
    standIn(CALL_TOOL, 'write', `Run a tool that ${SEARCH_TOOLS} found.`, {
      name: { type: 'string', description: "The tool's exact name." },
      arguments: {
        type: 'object',
        description: "The tool's arguments, as its parameters describe them.",
        additionalProperties: true,
      },
    }),
  ]);
}

export function isStandIn(name: string): boolean {
  return name === SEARCH_TOOLS || name === CALL_TOOL;
}

/** The names are reserved only while some tool is deferred. */
export function checkNamesAreFree(tools: readonly RegisteredTool[]): void {
  const taken = tools.find(({ spec }) => isStandIn(spec.name));
  const deferred = taken && tools.find(({ policy }) => policy.defer);
  if (!deferred) return;
  throw new ConfigError(
    `${placeOf(taken.spec)}: the name \`${taken.spec.name}\` is reserved, since ${placeOf(deferred.spec)} ` +
      'has `defer`. Rename the tool, or give its toolset a prefix.',
  );
}

/** The manager's `defaults` are for its own tools, so none of them applies here. */
function standIn(
  name: string,
  effect: Effect,
  description: string,
  properties: Record<string, object>,
): RegisteredTool {
  const required = Object.keys(properties);
  const schema = { type: 'object', properties, required, additionalProperties: false };
  const spec: ToolSpec = {
    name,
    description,
    toolset: undefined,
    origin: name,
    location: undefined,
    parameters: {
      // A model is asked for `arguments`, but may leave them out for a tool that has none.
      ...declaredParameters({ ...schema, required: required.slice(0, 1) }, name),
      schema: schema as ObjectSchema,
    },
    policy: { effect, retry: false },
    state: undefined,
    usesContext: true,
    run() {
      throw new ToolError(
        'VALIDATION_ERROR',
        `${CALL_TOOL} can't run itself. Name the tool to run.`,
      );
    },
  };
  return { spec, ...resolvePolicy(spec, {}, () => []), entries: new Map() };
}
