import { checkFormat } from '../schema/dialects/formats.js';
import { listEntry, type ToolEntries, type ToolFormat } from '../schema/dialects/list-entry.js';
import { checkScope, filterFor, mayUse } from './access.js';
import type { ListOptions } from './options.js';
import type { RegisteredTool } from './registry.js';

/** The entries of those tools that the caller may use. They are cached, and so frozen. */
export function listTools<Format extends ToolFormat>(
  tools: readonly RegisteredTool[],
  { format = 'openai' as Format, strict = false, principal, only }: ListOptions<Format>,
): ToolEntries[Format][] {
  checkFormat(format);
  checkScope({ principal });
  const filter = filterFor(only);
  const variant = strict ? `${format} strict` : format;
  const listed: ToolEntries[Format][] = [];
  for (const tool of tools) {
    if (!mayUse(tool, principal, filter)) continue;
    let entry = tool.entries.get(variant);
    if (!entry) {
      const { name, description, parameters } = tool.spec;
      entry = listEntry(
        { name, description, schema: parameters.schema, effect: tool.policy.effect },
        format,
        strict,
      );
      tool.entries.set(variant, deepFreeze(entry));
    }
    listed.push(entry as ToolEntries[Format]);
  }
  return listed;
}

function deepFreeze<T extends object>(value: T): T {
  for (const field of Object.values(Object.freeze(value)) as unknown[]) {
    if (typeof field === 'object' && field !== null && !Object.isFrozen(field)) deepFreeze(field);
  }
  return value;
}
