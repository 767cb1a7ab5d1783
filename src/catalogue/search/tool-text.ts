import { isRecord } from '../../core/types.js';
import type { ToolSpec } from '../../core/tool.js';

// A schema from a package's types can run to hundreds of kilobytes, which would drown the rest.
const MAX_ARGUMENT_CHARS = 4000;
const NESTING = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf'];

/** All that a search reads of a tool: its names and description, and then its arguments' text. */
export function toolText({ name, toolset, description, parameters }: ToolSpec): string {
  const names = toolset ? `${toolset} ${name}` : name;
  return `${names.replace(/[_-]/g, ' ')}: ${description}\n${argumentText(parameters.schema)}`;
}

/** Names, descriptions and listed values, the outermost first. */
function argumentText(root: object): string {
  let text = '';
  const pending: [name: string, schema: unknown][] = [['', root]];
  for (const [name, schema] of pending) {
    if (text.length >= MAX_ARGUMENT_CHARS) break;
    if (!isRecord(schema)) continue;
    const words = [name.replaceAll('_', ' '), schema.description, schema.const, schema.enum];
    const said = words.flat().filter((each) => each && typeof each === 'string');
    if (said.length > 0) text += `${said.join(' ')}\n`;
    for (const named of [schema.properties, schema.$defs, schema.definitions]) {
      if (isRecord(named)) for (const entry of Object.entries(named)) pending.push(entry);
    }
    for (const inner of NESTING.flatMap((key) => schema[key] ?? [])) pending.push(['', inner]);
  }
  return text.slice(0, MAX_ARGUMENT_CHARS);
}
