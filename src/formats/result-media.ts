// A result's images, audio and files, in the forms that providers take them.
import { mediaOf, type MediaPart, type MessagePart } from '../core/parts.js';
import type { ToolResult } from '../core/result.js';
import {
  isToolOutput,
  partAsText,
  partsOfContent,
  sayAttached,
  type OutputPart,
} from '../core/tool-output.js';

const IMAGE = /^image\/(?:png|jpeg|gif|webp)$/;
const GEMINI_MEDIA = /^(?:image\/(?:png|jpeg|webp)|application\/pdf)$/;
const PDF = 'application/pdf';

/** A block of an MCP result. */
export type McpBlock =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | {
      type: 'resource';
      resource: { uri: string; mimeType?: string | undefined } & (
        | { text: string }
        | { blob: string }
      );
    };

export function anthropicContent(result: ToolResult): string | object[] {
  return contentWith(result, 'text', ({ mimeType = '', data }) => {
    const source = { type: 'base64', media_type: mimeType, data };
    if (IMAGE.test(mimeType)) return { type: 'image', source };
    return mimeType === PDF ? { type: 'document', source } : undefined;
  });
}

export function responsesOutput(result: ToolResult): string | object[] {
  return contentWith(result, 'input_text', ({ mimeType = '', data }) => {
    const url = `data:${mimeType};base64,${data}`;
    if (IMAGE.test(mimeType)) return { type: 'input_image', image_url: url };
    return mimeType === PDF
      ? { type: 'input_file', filename: 'file.pdf', file_data: url }
      : undefined;
  });
}

/** Gemini takes a result's media beside its text, and not in it. */
export function geminiOutput(result: ToolResult): {
  response: { output: string };
  parts?: { inlineData: { mimeType: string; data: string } }[];
} {
  const media = mediaOf(result).filter(({ mimeType = '' }) => GEMINI_MEDIA.test(mimeType));
  const parts = media.map(({ mimeType, data }) => ({ inlineData: { mimeType: mimeType!, data } }));
  const response = { output: sayAttached(result.content, media) };
  return parts.length > 0 ? { response, parts } : { response };
}

export function mcpContent(result: ToolResult): McpBlock[] {
  const parts = partsOf(result);
  return parts.some((part) => 'data' in part)
    ? parts.map(mcpBlock)
    : [{ type: 'text', text: result.content }];
}

export function mcpBlock(part: OutputPart): McpBlock {
  if (part.type === 'text') return { type: 'text', text: part.text };
  // toolOutput has already turned bytes into base64.
  if (part.type !== 'resource')
    return { type: part.type, data: part.data as string, mimeType: part.mimeType };
  const body = 'text' in part ? { text: part.text } : { blob: part.data as string };
  return { type: 'resource', resource: { uri: part.uri, mimeType: part.mimeType, ...body } };
}

/** Blocks where the format takes any of the result's media, and otherwise its text alone. */
function contentWith(
  result: ToolResult,
  textType: string,
  blockOf: (part: MediaPart) => object | undefined,
): string | object[] {
  const parts = partsOf(result);
  const media = parts.map((part) => ('data' in part ? blockOf(part) : undefined));
  if (!media.some(Boolean)) return result.content;
  return parts.flatMap((part, index) => {
    const text = partAsText(part);
    // Providers refuse a blank block.
    return media[index] ?? (text.trim() ? { type: textType, text } : []);
  });
}

function partsOf(result: ToolResult): readonly Exclude<MessagePart, { url: string }>[] {
  if (!result.success || !isToolOutput(result.data)) return [];
  return partsOfContent(result.data, result.content) as Exclude<MessagePart, { url: string }>[];
}
