import type { CallToolResult, ContentBlock, Server } from '@modelcontextprotocol/server';
import { tryParseJson } from '../../../core/json.js';
import type { ToolResult } from '../../../core/result.js';
import { isToolOutput, partsOfContent, type OutputPart } from '../../../core/tool-output.js';
import { warn } from '../../../core/warn.js';
import type { ServerSdk } from './sdk.js';

/** A result in the form that the server's revision of MCP takes. */
export function toCallResult(result: ToolResult, sdk: ServerSdk, server: Server): CallToolResult {
  const content: ContentBlock[] = [{ type: 'text', text: result.content }];
  if (!result.success) {
    return { content, structuredContent: tryParseJson(result.content), isError: true };
  }
  const { data } = result;
  if (isToolOutput(data)) {
    const blocks = partsOfContent(data, result.content).map(toBlock);
    if (blocks.length === 0) return { content };
    if (blocks.every((block) => sdk.isSpecType.ContentBlock(block))) return { content: blocks };
    // The tool did run, so a protocol error would mislead.
    warn(`${result.name} gave toolOutput a part that MCP can't carry. Check its base64 and type.`);
    return { content };
  }
  if (typeof data === 'string' || data === undefined || data === null) return { content };
  // Read back from `content`, which is safe JSON. One that was cut doesn't parse, and stays text.
  const structuredContent = tryParseJson(result.content);
  return server.projectCallToolResult({ content, structuredContent }, undefined);
}

function toBlock(part: OutputPart): ContentBlock {
  if (part.type === 'text') return { type: 'text', text: part.text };
  // toolOutput has already turned bytes into base64.
  if (part.type !== 'resource') {
    return { type: part.type, data: part.data as string, mimeType: part.mimeType };
  }
  const body = 'text' in part ? { text: part.text } : { blob: part.data as string };
  return { type: 'resource', resource: { uri: part.uri, mimeType: part.mimeType, ...body } };
}
