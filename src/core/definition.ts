import type { ToolContext } from './context.js';
import type { ModelCalls } from './model-calls.js';
import type { OwnPolicy, ToolPolicy } from './policy.js';
import type { Migration } from './tool.js';

export const TOOL_DEFINITION: unique symbol = Symbol.for('decotool.ToolDefinition');
export const TOOL_SOURCE: unique symbol = Symbol.for('decotool.ToolSource');

/**
 * A tool without a class, as `defineTool` makes it. `tools.call` reads its type arguments. No member
 * uses them, so that any definition is assignable to any other.
 */
export interface ToolDefinition<_Args = object, _Data = unknown> extends OwnPolicy<never> {
  readonly [TOOL_DEFINITION]: true;
  readonly name: string;
  readonly description: string;
  readonly parameters?: object | undefined;
  readonly returns?: object | undefined;
  readonly state?: object | undefined;
  readonly migrations?: readonly Migration[] | undefined;
  readonly calls?: ModelCalls | undefined;
  readonly check?: ToolPolicy['check'];
  readonly reconcile?: ToolPolicy['reconcile'];
  run(this: void, args: never, context: ToolContext & { state: never }): unknown;
}

/** Tools that hold a resource, such as a remote MCP server's. The manager that takes them closes it. */
export interface ToolSource {
  readonly [TOOL_SOURCE]: true;
  /** Shown as the tools' toolset. */
  readonly name: string;
  readonly tools: readonly ToolDefinition[];
  /** Frees the resource. Closing twice does no harm. */
  close(): Promise<void>;
  /** Called once by the manager that takes the tools. It may give a function that stops watching. */
  watch?: ((update: (tools: readonly ToolDefinition[]) => void) => unknown) | undefined;
}
