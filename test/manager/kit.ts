import { defineTool, ToolManager, type ToolManagerOptions, type ToolResult } from 'decotool';

export const sleep = (ms = 1) => new Promise((resolve) => setTimeout(resolve, ms));
export const never = () => new Promise<never>(() => {});
export const codeOf = (result: ToolResult | undefined) =>
  result?.success ? 'ok' : result?.error.code;
export const dataOf = (result: ToolResult | undefined) =>
  result?.success ? result.data : result?.error;

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

export function chatCall(name: string, args: unknown = {}, id = `call_${name}`) {
  return { id, type: 'function' as const, function: { name, arguments: JSON.stringify(args) } };
}

/** A tool that takes any arguments. */
export function tool(
  name: string,
  run: (args: any, context: any) => unknown,
  options: object = {},
) {
  return defineTool({
    name,
    description: `The ${name} tool.`,
    parameters: { type: 'object' },
    run,
    ...options,
  });
}

/** A manager that collects what goes to `onError`. */
export async function managerOf(tools: object[], options: ToolManagerOptions = {}) {
  const errors: unknown[] = [];
  const manager = await ToolManager.create({
    tools,
    onError: (error) => errors.push(error),
    ...options,
  });
  return Object.assign(manager, { errors });
}
