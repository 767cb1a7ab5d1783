import { ConfigError } from '../core/errors.js';
import { checkFormat, type ToolFormat } from '../core/formats.js';
import { tryParseJson } from '../core/json.js';
import type { ToolResult } from '../core/result.js';
import { isRecord } from '../core/types.js';
import { anthropicContent, geminiOutput, mcpContent, responsesOutput } from './result-media.js';

/**
 * What carries results back to the model, in each format. The types are those of text results. One
 * with media has the provider's blocks in its `output` or `content`.
 */
export interface ToolMessages {
  openai: { role: 'tool'; tool_call_id: string; content: string };
  'openai-responses': { type: 'function_call_output'; call_id: string; output: string };
  anthropic: {
    role: 'user';
    content: { type: 'tool_result'; tool_use_id: string; content: string; is_error: boolean }[];
  };
  gemini: {
    role: 'user';
    parts: {
      functionResponse: {
        id?: string;
        name: string;
        response: { output: string } | { error: unknown };
        parts?: { inlineData: { mimeType: string; data: string } }[];
      };
    }[];
  };
  mcp: { content: { type: 'text'; text: string }[]; isError: boolean };
}

const MESSAGES: { [F in ToolFormat]: (results: readonly ToolResult[]) => ToolMessages[F][] } = {
  openai: (results) =>
    results.map(({ toolCallId, content }) => ({ role: 'tool', tool_call_id: toolCallId, content })),
  'openai-responses': (results) =>
    results.map((result) => ({
      type: 'function_call_output',
      call_id: result.toolCallId,
      output: responsesOutput(result) as string,
    })),
  anthropic: (results) => [
    {
      role: 'user',
      content: results.map((result) => ({
        type: 'tool_result',
        tool_use_id: result.toolCallId,
        content: anthropicContent(result) as string,
        is_error: !result.success,
      })),
    },
  ],
  gemini: (results) => [
    {
      role: 'user',
      parts: results.map((result) => {
        const { toolCallId, name, content, success } = result;
        return {
          functionResponse: {
            ...(toolCallId !== '' && { id: toolCallId }),
            name,
            ...(success ? geminiOutput(result) : { response: { error: errorIn(content) } }),
          },
        };
      }),
    },
  ],
  mcp: (results) =>
    results.map((result) => ({
      content: mcpContent(result) as ToolMessages['mcp']['content'],
      isError: !result.success,
    })),
};

/** Turns results into the messages to append to a Chat Completions conversation. */
export function toToolMessages(results: readonly ToolResult[]): ToolMessages['openai'][];
/**
 * Turns results into what to append to a provider's conversation. Anthropic and Gemini take one
 * message that holds them all. No results give no messages.
 */
export function toToolMessages<F extends ToolFormat = 'openai'>(
  results: readonly ToolResult[],
  format: F | undefined,
): ToolMessages[F][];
export function toToolMessages(
  results: readonly ToolResult[],
  format: ToolFormat = 'openai',
): ToolMessages[ToolFormat][] {
  checkFormat(format);
  if (!Array.isArray(results)) {
    throw new ConfigError('toToolMessages takes an array of results: await callTools(…) first.');
  }
  return results.length === 0 ? [] : MESSAGES[format](results);
}

/** Read from `content`, which is bounded and which middleware may have redacted. */
function errorIn(content: string): unknown {
  const parsed = tryParseJson(content);
  return isRecord(parsed) ? (parsed.error ?? content) : content;
}
