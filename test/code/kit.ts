import type { ToolManagerOptions, ToolResult } from 'decotool';
import { codeMode, type CodeModeOptions } from 'decotool/code';
import { onTestFinished } from 'vitest';
import { managerOf, tool } from '../manager/kit.js';

export const echo = tool('echo', (args) => args, { effect: 'read' });

/** A manager with `run_script`, `echo` and these tools. `script` runs code. */
export async function scripting(
  others: object[] = [],
  { only, limits, manager }: CodeModeOptions & { manager?: ToolManagerOptions } = {},
) {
  const tools = await managerOf([codeMode({ only, limits }), echo, ...others], manager);
  onTestFinished(() => tools.close());
  const script = (code: string, options = {}) => tools.call('run_script', { code }, options);
  return Object.assign(tools, { script });
}

export const valueOf = (result: ToolResult): any =>
  result.success ? (result.data as { value: unknown }).value : result.error;
export const errorOf = (result: ToolResult): any => (result.success ? result.data : result.error);

/** A write, and the ids that it has been called with. */
export function refunds(options = {}) {
  const paid: unknown[] = [];
  const refund = tool('refund', ({ id }) => (paid.push(id), { id }), options);
  return { paid, refund };
}
