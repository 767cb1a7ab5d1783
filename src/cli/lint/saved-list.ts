import { ConfigError } from '../../core/errors.js';
import type { ToolFormat } from '../../core/formats.js';
import { isRecord, type JsonSchema } from '../../core/types.js';
import { parseJson } from '../../loader/parse-json.js';
import { upgradeTo2020 } from '../../schema/dialects/upgrade.js';
import { readTextFile } from '../text-file.js';

/** A tool as `decotool list` printed it, in whichever format. */
export interface ListedTool {
  name: string;
  schema: JsonSchema;
  /** `list --json` and MCP's format have it. */
  returns: JsonSchema | undefined;
  format: ToolFormat;
  strict: boolean;
}

const SCHEMA_KEYS: Record<string, ToolFormat> = {
  parameters: 'openai',
  input_schema: 'anthropic',
  parametersJsonSchema: 'gemini',
  inputSchema: 'mcp',
};

export async function readSavedList(path: string): Promise<ListedTool[]> {
  const list = await parseJson(await readTextFile(path), path);
  const fix = 'Save the file with `decotool list --json`.';
  if (!Array.isArray(list)) throw new ConfigError(`${path}: expected an array of tools. ${fix}`);
  return list.map((entry: unknown, index) => {
    const tool = readEntry(entry);
    if (tool) {
      // An old list may have a schema in an older draft.
      upgradeTo2020(tool.schema);
      return tool;
    }
    throw new ConfigError(
      `${path}: item ${index + 1} isn't a tool with a name and a schema. ${fix}`,
    );
  });
}

/** Both of OpenAI's formats read as `openai`, since they list the same schemas. */
export function readEntry(entry: unknown): ListedTool | undefined {
  const tool = isRecord(entry) && isRecord(entry.function) ? entry.function : entry;
  if (!isRecord(tool) || typeof tool.name !== 'string') return undefined;
  for (const [key, format] of Object.entries(SCHEMA_KEYS)) {
    const schema = tool[key];
    if (!isRecord(schema)) continue;
    const returns = [tool.outputSchema, (entry as JsonSchema).returns].find(isRecord);
    return { name: tool.name, schema, returns, format, strict: tool.strict === true };
  }
  return undefined;
}
