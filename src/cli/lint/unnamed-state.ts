import type { ToolInfo } from '../../index.js';
import { finding, type Finding } from './finding.js';

/** Finds each state that is stored under a class's name, at the first tool that uses it. */
export function unnamedStates(tools: readonly ToolInfo[]): Finding[] {
  const seen = new Set<string>();
  return tools.flatMap((tool) => {
    if (!tool.state?.keyFromClassName || seen.has(tool.state.key)) return [];
    const { key } = tool.state;
    seen.add(key);
    return finding(
      'warning',
      'unnamed-state',
      tool,
      `Its state is stored under the class name ${key}, so renaming the class would orphan it.`,
      `Write @Toolset({ name: '${key}' }), which keeps what is already stored.`,
    );
  });
}
