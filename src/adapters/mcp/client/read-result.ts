import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { tryParseJson } from '../../../core/json.js';
import { outputAsText, toolOutput, type OutputPart } from '../../../core/tool-output.js';
import { isRecord } from '../../../core/types.js';

/** A remote result as a tool of ours would return it: text, data or a `toolOutput`. */
export function readResult({ content, structuredContent: structured }: CallToolResult): unknown {
  const parts = content.map(toPart);
  if (parts.some((part) => part.type !== 'text'))
    return toolOutput(...parts, ...unsaid(structured, content));

  const text = outputAsText({ parts });
  if (structured === undefined) return text || undefined;
  const parsed = tryParseJson(text);
  if (!text || isDeepStrictEqual(parsed, structured)) return structured;

  // Revision 2025-11-25 takes only objects, so servers wrap other values: { result: 3 }.
  const values = isRecord(structured) ? Object.values(structured) : [structured];
  if (values.length === 1 && values[0] === text) return text;
  if (values.length === 1 && isDeepStrictEqual(values[0], parsed)) return parsed;
  // Neither repeats the other, so the model needs both.
  return `${text}\n${JSON.stringify(structured)}`;
}

/** What a result with `isError` says. */
export function readFailure({ content, structuredContent }: CallToolResult): string {
  const text = outputAsText({ parts: content.map(toPart) });
  const said = [text, ...unsaid(structuredContent, content)].filter(Boolean).join('\n');
  return said || 'The tool failed and gave no reason.';
}

/** Structured content as JSON text, unless the blocks say the same. Their binary data isn't repeated. */
function unsaid(structured: unknown, blocks: readonly ContentBlock[]): string[] {
  if (structured === undefined) return [];
  const parts = blocks.map(toPart);
  const texts = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
  const said = [blocks, ...blocks, ...texts, ...texts.map((text) => tryParseJson(text))];
  const values = isRecord(structured) ? Object.values(structured) : [];
  const forms = values.length === 1 ? [structured, values[0]] : [structured];
  if (forms.some((form) => said.some((one) => isDeepStrictEqual(one, form)))) return [];
  const binary = new Set<unknown>(parts.flatMap((part) => ('data' in part && part.data) || []));
  return [JSON.stringify(structured, (_, value) => (binary.has(value) ? '[attached]' : value))];
}

function toPart(block: ContentBlock): OutputPart {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
    case 'audio':
      return { type: block.type, data: block.data, mimeType: block.mimeType };
    case 'resource_link':
      return { type: 'text', text: `[link to ${block.name}: ${block.uri}]` };
    case 'resource': {
      const { resource } = block;
      const { uri, mimeType } = resource;
      const body = 'text' in resource ? { text: resource.text } : { data: resource.blob };
      return { type: 'resource', uri, ...(mimeType !== undefined && { mimeType }), ...body };
    }
  }
}
