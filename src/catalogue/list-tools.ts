import { misspellingCheck } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { checkFormat } from '../core/formats.js';
import { checkScope, type Principal } from '../core/scope.js';
import { deepFreeze, isRecord } from '../core/types.js';
import { listEntry, type ToolEntries, type ToolFormat } from '../formats/list-entry.js';
import { anthropicRequestLimits } from '../schema/dialects/request-limits.js';
import { filterFor, mayUse } from './access.js';
import { standInTools } from './deferred.js';
import type { RegisteredTool } from './policy.js';
import { descriptionFor } from './reach.js';

/** The options of `listTools` and `findTools`. */
export interface ListOptions<Format extends ToolFormat = 'openai'> {
  /**
   * Whose shape to give. Default: `'openai'`, for Chat Completions.
   *
   * Every format gets JSON Schema 2020-12, with shared definitions inlined and `\d`, `\w` and `\s`
   * spelt out. For OpenAI and Anthropic, a union at the root becomes plain properties.
   */
  format?: Format | undefined;
  /**
   * Gives schemas for the provider's strict mode, where it can express them.
   *
   * For OpenAI, an optional key becomes required and nullable, and `null` is read as absent. Bounds
   * and most patterns are kept. For Anthropic, they move into the description. Gemini and MCP have
   * no strict mode.
   */
  strict?: boolean | undefined;
  /** Without one, tools that need a role are left out. */
  principal?: Principal | undefined;
  /** Name globs. Other tools are left out. */
  only?: readonly string[] | undefined;
}

const checkSpelling = misspellingCheck(['format', 'strict', 'principal', 'only']);

/** The entries of those tools that the caller may use. Their schemas are cached, and so frozen. */
export function listTools<Format extends ToolFormat>(
  tools: readonly RegisteredTool[],
  options: ListOptions<Format>,
  { defers, all = tools }: { defers: boolean; all?: readonly RegisteredTool[] },
): ToolEntries[Format][] {
  if (!isRecord(options as unknown)) {
    throw new ConfigError("To list tools, pass an object, such as { format: 'anthropic' }.");
  }
  checkSpelling(options);
  const { format = 'openai' as Format, strict = false, principal, only } = options;
  checkFormat(format);
  checkScope({ principal });
  const filter = filterFor(only);
  const overLimit = strict && format === 'anthropic' ? anthropicRequestLimits() : undefined;
  const listed: ToolEntries[Format][] = [];
  const usable = tools.filter((tool) => mayUse(tool, principal, filter));
  const shown = defers ? usable.filter(({ policy }) => !policy.defer) : usable;
  for (const tool of shown.length < usable.length ? [...shown, ...standInTools()] : shown) {
    const description = descriptionFor(tool, all, principal, filter);
    let entry = entryOf(tool, format, strict, description);
    if (overLimit && 'input_schema' in entry && entry.strict && overLimit(entry.input_schema))
      entry = { ...(entryOf(tool, format, false, description) as typeof entry), strict: false };
    listed.push(copyOf(entry) as ToolEntries[Format]);
  }
  return listed;
}

/** A tool as one format lists it, whoever may use it. The latest entry is kept. */
export function entryOf(
  tool: RegisteredTool,
  format: ToolFormat,
  strict: boolean,
  description: string = tool.spec.description,
): ToolEntries[ToolFormat] {
  const variant = strict ? `${format} strict` : format;
  let entry = tool.entries.get(variant);
  if (!entry || (tool.spec.calls && description !== descriptionIn(entry))) {
    const { name, parameters, returns } = tool.spec;
    const { effect } = tool.policy;
    const listed = {
      name,
      description,
      schema: parameters.schema,
      returns: returns?.schema,
      effect,
    };
    tool.entries.set(variant, (entry = deepFreeze(listEntry(listed, format, strict))));
  }
  return entry as ToolEntries[ToolFormat];
}

function descriptionIn(entry: object): unknown {
  return Reflect.get('function' in entry ? (entry.function as object) : entry, 'description');
}

/** A caller may add a provider's own field to an entry, such as Anthropic's `cache_control`. */
function copyOf(entry: object): object {
  return 'function' in entry
    ? { ...entry, function: { ...(entry.function as object) } }
    : { ...entry };
}
