// On revision 2026-07-28, an HTTP client copies each parameter that has `x-mcp-header` into a header.
// The SDKs don't export their reading of these declarations.
import type { JsonSchema } from '../../core/types.js';
import { mapSubschemas } from '../../schema/dialects/subschemas.js';

const KEYWORD = 'x-mcp-header';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const TYPES: unknown[] = ['string', 'integer', 'boolean'];

interface Mirrors {
  /** Each parameter's path in the arguments, by its header's name in lower case. */
  readonly paths: Map<string, readonly string[]>;
  /** Why clients must not call the tool, if a declaration breaks MCP's rules. */
  problem?: string;
}

export function mirroredParameters(inputSchema: JsonSchema): Mirrors {
  const found: Mirrors = { paths: new Map() };
  const visit = (schema: JsonSchema, path: readonly string[] | undefined): JsonSchema => {
    if (KEYWORD in schema) {
      const name = schema[KEYWORD];
      const header = `mcp-param-${String(name).toLowerCase()}`;
      const refuse = (why: string): void => {
        found.problem ??= `its ${KEYWORD} ${JSON.stringify(name).slice(0, 100)} ${why}.`;
      };
      if (typeof name !== 'string' || !HEADER_NAME.test(name)) refuse("isn't a header's name");
      else if (!path?.length) refuse("isn't on a parameter that `properties` alone lead to");
      else if (!TYPES.includes(schema.type)) refuse("isn't on a string, an integer or a boolean");
      else if (found.paths.has(header)) refuse('is used twice');
      else found.paths.set(header, path);
    }
    return mapSubschemas(schema, (inner, keyword, key) =>
      visit(inner, path && keyword === 'properties' ? [...path, key!] : undefined),
    );
  };
  visit(inputSchema, []);
  return found;
}
