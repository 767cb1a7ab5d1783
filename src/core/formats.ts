import { ConfigError } from './errors.js';
import { clip } from './text.js';

export const TOOL_FORMATS = ['openai', 'openai-responses', 'anthropic', 'gemini', 'mcp'] as const;

/** Whose shapes to use. `openai` is Chat Completions, which compatible servers speak too. */
export type ToolFormat = (typeof TOOL_FORMATS)[number];

export function checkFormat(format: unknown): asserts format is ToolFormat {
  if (TOOL_FORMATS.some((known) => known === format)) return;
  const given = typeof format === 'string' ? `'${clip(format, 64)}'` : `of type ${typeof format}`;
  throw new ConfigError(`Unknown format ${given}. Use one of: ${TOOL_FORMATS.join(', ')}.`);
}
