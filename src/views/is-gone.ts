import { delegateIn } from '../core/delegation.js';
import type { ToolManager } from '../index.js';

/** Whether neither a manager nor any of its sub-agents has a tool. */
export function isGone(manager: ToolManager, tool: string): boolean {
  return !manager
    .describeTools()
    .some(({ name, meta }) => name === tool || delegateIn(meta)?.hasTool(tool));
}
