import { checkOptions } from '../core/check-options.js';
import {
  TOOL_DEFINITION,
  TOOL_SOURCE,
  type ToolDefinition,
  type ToolSource,
} from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import { checkCallback } from './policy.js';

/** The options of `defineToolSource`. */
export interface ToolSourceOptions {
  /** Shown as the tools' toolset. */
  name: string;
  tools: readonly ToolDefinition[];
  /** Frees what the tools hold. It is called once, when the manager closes. */
  close?: (() => unknown) | undefined;
  /**
   * Called when a manager takes the tools. `update` replaces the whole list, or throws and changes
   * nothing. Give back a function to have it called when the manager closes.
   */
  watch?: ToolSource['watch'];
}

/** Declares tools that come from elsewhere, such as a database or an API's description. */
export function defineToolSource(options: ToolSourceOptions): ToolSource {
  checkOptions(options, ['name', 'tools', 'close', 'watch'], 'defineToolSource');
  const { name, tools } = options;
  if (typeof name !== 'string' || !name)
    throw new ConfigError("defineToolSource: `name` must be text, such as 'billing'.");
  const where = `defineToolSource('${name}')`;
  checkDefinitions(tools, where);
  checkCallback(options.close, 'close', 'a function', where);
  checkCallback(options.watch, 'watch', 'a function: (update) => { … }', where);
  const close = async (): Promise<void> => {
    await options.close?.();
  };
  let closing: Promise<void> | undefined;
  return {
    [TOOL_SOURCE]: true,
    name,
    tools: [...tools],
    close: () => (closing ??= close()),
    watch: (update) => options.watch?.((next) => update(checkDefinitions(next, where))),
  };
}

function checkDefinitions(tools: unknown, where: string): ToolDefinition[] {
  if (Array.isArray(tools) && tools.every((tool) => isRecord(tool) && TOOL_DEFINITION in tool))
    return tools as unknown[] as ToolDefinition[];
  throw new ConfigError(`${where}: its tools must be a list of defineTool({ … }) results.`);
}
