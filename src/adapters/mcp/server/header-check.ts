// A gateway may route a call by its `Mcp-Param-*` headers, so they must agree with its arguments.
import type { McpServer, Tool } from '@modelcontextprotocol/server';
import { isRecord } from '../../../core/types.js';
import { warn } from '../../../core/warn.js';
import type { ToolInfo } from '../../../index.js';
import { inlineReferences } from '../../../schema/dialects/inline-references.js';
import { mirroredParameters } from '../mirrored-parameters.js';
import type { ServerSdk } from './sdk.js';

const HEADER_MISMATCH = -32020;

/** The SDK compares headers only for its high-level server, which it asks for the tool's schema by an internal method. */
export function checkingHeaders(
  server: McpServer,
  listed: (name: string) => Tool | undefined,
): McpServer {
  server.toolInputSchemaJson = (name) => listed(name)?.inputSchema;
  return server;
}

/** The SDK passes a header whose parameter is absent. A default or a repair could then give it another value. */
export function refuseStrayHeaders(
  sdk: ServerSdk,
  { inputSchema }: Tool,
  args: unknown,
  headers: Headers,
): void {
  for (const [header, path] of mirroredParameters(inputSchema).paths) {
    const value = path.reduce((outer, key) => (isRecord(outer) ? outer[key] : undefined), args);
    if ((value ?? null) !== null || !headers.has(header)) continue;
    const message = `The request has the header ${header}, but its arguments have no ${path.join('.')}.`;
    throw new sdk.ProtocolError(HEADER_MISMATCH, message);
  }
}

export function warnOfBadMirrors(tools: readonly ToolInfo[]): void {
  for (const { name, parameters } of tools) {
    // Clients see the schema with its references filled in.
    const problem =
      mirroredParameters(parameters).problem &&
      mirroredParameters(inlineReferences(parameters)).problem;
    if (problem) warn(`${name}: ${problem} MCP clients on 2026-07-28 will leave the tool out.`);
  }
}
