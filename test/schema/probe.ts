import { defineTool, ToolManager, type ToolManagerOptions, type ToolResult } from 'decotool';

export interface Probe {
  /** The schema as an MCP client is given it. */
  schema: Record<string, any>;
  /** Calls the tool with JSON text, or with a value. */
  send(args: unknown): Promise<ToolResult & { received?: any }>;
  /** What the tool received. It fails if the call was refused. */
  accept(args: unknown): Promise<any>;
  /** The error's message. It fails unless the call was refused with this code before the tool ran. */
  refuse(args: unknown, code?: string): Promise<string>;
}

/** A manager with one tool, which records what it is given. */
export async function probe(parameters: object, options: ToolManagerOptions = {}): Promise<Probe> {
  let received: unknown;
  const tool = defineTool({
    name: 'probe',
    description: 'Records its arguments.',
    parameters: parameters as never,
    run: (args: unknown) => {
      received = args;
      return 'ran';
    },
  });
  const tools = await ToolManager.create({ ...options, tools: [tool] });

  const send: Probe['send'] = async (args) => {
    received = undefined;
    const results = await tools.callTools([
      { id: 'call_1', function: { name: 'probe', arguments: args as string } },
    ]);
    if (results.length !== 1) throw new Error(`One call gave ${results.length} results.`);
    return { ...results[0]!, received };
  };
  return {
    schema: tools.listTools({ format: 'mcp' })[0]!.inputSchema,
    send,
    async accept(args) {
      const result = await send(args);
      if (!result.success) throw new Error(`It was refused: ${result.error.message}`);
      return result.received;
    },
    async refuse(args, code = 'VALIDATION_ERROR') {
      const result = await send(args);
      if (result.success || result.received || result.error.code !== code) {
        throw new Error(`Expected ${code}, got ${result.content}`);
      }
      return result.error.message;
    },
  };
}

/** A class with one field, `value`, as a compiler would decorate it. */
export function classWith(type: unknown, ...decorators: PropertyDecorator[]): new () => object {
  class Single {}
  Reflect.defineMetadata('design:type', type, Single.prototype, 'value');
  for (const decorate of decorators.toReversed()) decorate(Single.prototype, 'value');
  return Single;
}

/** A value without its prototypes and undefined fields. */
export function plain(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}
