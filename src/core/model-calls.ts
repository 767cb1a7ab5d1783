import type { ToolInfo } from './policy.js';

/** What a model may call through a tool with `byModel`, and how the model is told of it. */
export interface ModelCalls {
  /** Name globs, on top of the caller's `only`. No tool with `calls` or `ends` can be reached. Default: all. */
  only?: readonly string[] | undefined;
  /** How many steps a job may have, in place of `limits.jobSteps`. */
  limit?: number | undefined;
  /**
   * Describes the tools that one caller can reach. The text follows the tool's own description, or
   * joins a match of `search_tools`. `hasDeferred` says that search finds more.
   */
  describe?:
    | ((tools: readonly ToolInfo[], context: { hasDeferred: boolean }) => string)
    | undefined;
}
