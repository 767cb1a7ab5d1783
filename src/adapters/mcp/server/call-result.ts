import type { CallToolResult, ContentBlock, Server } from '@modelcontextprotocol/server';
import { tryParseJson } from '../../../core/json.js';
import type { ToolResult } from '../../../core/result.js';
import { isToolOutput, partsOfContent } from '../../../core/tool-output.js';
import { warn } from '../../../core/warn.js';
import { mcpBlock } from '../../../formats/result-media.js';
import { FAILURE_KEY } from '../protocol.js';
import { declaredValue, fits } from './output-schema.js';
import type { ServerSdk } from './sdk.js';

/** Where a result goes. */
export interface Recipient {
  readonly sdk: ServerSdk;
  readonly server: Server;
  /** What the client was told that the tool's results look like. */
  readonly outputSchema: object | undefined;
}

/** A result in the form that the server's revision of MCP takes. */
export function toCallResult(result: ToolResult, recipient: Recipient): CallToolResult {
  if (!result.success) return toFailure(result.content, recipient);
  const { sdk, server, outputSchema } = recipient;
  const content: ContentBlock[] = [{ type: 'text', text: result.content }];
  if (outputSchema) {
    const structuredContent = declaredValue(result.data, result.content);
    if (fits(structuredContent, outputSchema, sdk)) return { content, structuredContent };
    warn(
      `${result.name}: middleware changed its result, and what is left doesn't fit its \`returns\`.`,
    );
    const message = `The tool did run, but its result no longer fits its outputSchema. Don't repeat it for its effect.`;
    const failure = toFailure(
      JSON.stringify({ error: { code: 'INVALID_RESULT', message } }),
      recipient,
    );
    return { ...failure, content: [...failure.content, ...content] };
  }
  const { data } = result;
  if (isToolOutput(data)) {
    const blocks = partsOfContent(data, result.content).map(mcpBlock);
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

/** Clients hold even a failure's `structuredContent` to the tool's `outputSchema`. */
export function toFailure(text: string, { outputSchema }: Recipient): CallToolResult {
  const body = tryParseJson(text);
  const where = outputSchema ? { _meta: { [FAILURE_KEY]: body } } : { structuredContent: body };
  return { content: [{ type: 'text', text }], ...where, isError: true };
}
