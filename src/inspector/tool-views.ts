import { relative } from 'node:path';
import { entryOf } from '../catalogue/list-tools.js';
import type { ToolFormat } from '../core/formats.js';
import type { ToolSpec } from '../core/tool.js';
import type { RegisteredTool } from '../manager/internals.js';
import { whyNotStrict } from '../schema/dialects/strict.js';
import type { ListingView, ToolView } from './page/protocol.js';

/** `file:line` from the working directory, or the declaration's name where the file isn't known. */
export function placeOf({ location, origin }: ToolSpec): string {
  return location ? `${relative('.', location.file)}:${location.line}` : origin;
}

export function toolView({ spec, policy }: RegisteredTool): ToolView {
  const { effect, timeoutMs, retry, roles, approval, once } = policy;
  return {
    name: spec.name,
    description: spec.description,
    toolset: spec.toolset,
    place: placeOf(spec),
    policy: {
      effect,
      timeoutMs,
      retries: retry?.retries ?? 0,
      roles,
      approval: typeof approval === 'function' ? 'sometimes' : approval ? 'always' : 'never',
      once: Boolean(once),
    },
    stateKey: spec.state?.key,
    schema: spec.parameters.schema,
  };
}

export function listingView(
  tool: RegisteredTool,
  format: ToolFormat,
  strict: boolean,
): ListingView {
  const { schema } = tool.spec.parameters;
  return {
    entry: entryOf(tool, format, strict),
    whyNotStrict: strict ? whyNotStrict(schema, format) : undefined,
  };
}
