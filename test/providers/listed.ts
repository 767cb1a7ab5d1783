import { defineTool, ToolManager, type ToolFormat } from 'decotool';

export type Schema = Record<string, unknown>;

/** A manager with one tool, `echo`, which returns its arguments. */
export function managerFor(parameters: Schema): Promise<ToolManager> {
  const echo = defineTool({
    name: 'echo',
    description: 'Echoes.',
    parameters,
    run: (args) => args,
  });
  return ToolManager.create({ tools: [echo] });
}

/** How a format lists a tool with these parameters. */
export async function listed(parameters: Schema, format: ToolFormat, strict = false) {
  const [entry] = (await managerFor(parameters)).listTools({ format, strict });
  if (!entry) throw new Error('Nothing was listed.');
  if ('function' in entry)
    return { schema: entry.function.parameters, strict: entry.function.strict };
  if ('parameters' in entry) return { schema: entry.parameters, strict: entry.strict };
  if ('input_schema' in entry) return { schema: entry.input_schema, strict: entry.strict };
  return { schema: 'inputSchema' in entry ? entry.inputSchema : entry.parametersJsonSchema };
}

/** An object schema whose properties are all required, unless a list says otherwise. */
export function object(properties: Schema, required = Object.keys(properties)): Schema {
  return { type: 'object', properties, required };
}

export const FORMATS = ['openai', 'openai-responses', 'anthropic', 'gemini', 'mcp'] as const;
