// A gateway may route a call by its `Mcp-Param-*` headers, so they must agree with its arguments.
import type { McpServer, Tool } from '@modelcontextprotocol/server';
import { isRecord } from '../../../core/types.js';
import { warn } from '../../../core/warn.js';
import type { ToolInfo } from '../../../index.js';
import { inlineReferences } from '../../../schema/dialects/inline-references.js';
import { decode } from '../../../schema/parse/decode.js';
import { wrapperKey } from '../../../schema/parse/read-object.js';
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

/**
 * The SDK doesn't check a parameter that is absent. But a default may give it a value that its header
 * doesn't have, and a repair may find a value that no header has. Returns the error for either.
 */
export function hiddenMismatch(
  sdk: ServerSdk,
  { inputSchema }: Tool,
  args: unknown,
  headers: Headers,
): Error | undefined {
  for (const [header, path] of mirroredParameters(inputSchema).paths) {
    if (path.reduce(member, args) !== undefined) continue;
    const name = path.join('.');
    const message = headers.has(header)
      ? `The request has the header ${header}, but its arguments have no ${name}.`
      : afterUnwrapping(args, inputSchema, path) !== undefined &&
        `The request has no header ${header}, since ${name} is inside a wrapper or JSON text. Give the arguments as the schema describes them.`;
    if (message) return new sdk.ProtocolError(HEADER_MISMATCH, message);
  }
  return undefined;
}

function member(outer: unknown, key: string): unknown {
  return (isRecord(outer) && Object.hasOwn(outer, key) ? outer[key] : undefined) ?? undefined;
}

/** The value at a path, once the wrappers that the pipeline would take off are gone. */
function afterUnwrapping(given: unknown, schema: unknown, path: readonly string[]): unknown {
  const [key, ...rest] = path;
  if (key === undefined) return given;
  const properties = member(schema, 'properties') as object;
  const declared = new Set(Object.keys(properties));
  for (let value = given; ;) {
    const decoded = typeof value === 'string' && decode(value);
    if (decoded && decoded.ok) value = decoded.value;
    const wrapper = isRecord(value) && wrapperKey(value, declared);
    if (!wrapper) return afterUnwrapping(member(value, key), member(properties, key), rest);
    value = member(value, wrapper);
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
