import { listEntry } from '../../formats/list-entry.js';
import type { ModelRequest, ModelTool, ToolChoice } from '../../index.js';
import type { Omissions } from './omissions.js';
import type { Fields, Target } from './wire.js';

/** A request's `tools` and `tool_choice`. With no tools it has neither, since some servers refuse `[]`. */
export function toolFields(
  { tools, toolChoice }: ModelRequest,
  target: Target,
  omissions: Omissions,
): Fields {
  if (tools.length === 0) return {};
  return {
    tools: tools.map((tool) => entryFor(omissions.toolOf(tool), target)),
    ...(toolChoice && { tool_choice: choiceFor(toolChoice, target) }),
  };
}

function entryFor(
  { name, description, parameters, schema }: ModelTool,
  { api, strict }: Target,
): object {
  // Beside a neutral schema, `parameters` is its plain OpenAI dialect, and is made only once.
  if (schema && !strict) {
    return api === 'chat'
      ? { type: 'function', function: { name, description, parameters } }
      : { type: 'function', name, description, parameters, strict };
  }
  const tool = { name, description, schema: schema ?? parameters, effect: 'write' } as const;
  return listEntry(tool, api === 'chat' ? 'openai' : 'openai-responses', strict);
}

function choiceFor(choice: ToolChoice, { api }: Target): string | Fields {
  if (typeof choice === 'string') return choice;
  const { name } = choice;
  return api === 'chat' ? { type: 'function', function: { name } } : { type: 'function', name };
}
