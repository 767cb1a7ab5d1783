import { canonicalJson, tryParseJson } from '../core/json.js';
import { jsonOf } from '../core/serialise.js';
import { isRecord } from '../core/types.js';
import type { ApprovalRecord } from '../effects/approval-records.js';

type Edit = object | string | undefined;

/** The input for a person's edit, or undefined if they changed nothing. */
export function editOf(request: ApprovalRecord, given: Edit): Edit {
  const args = typeof given === 'string' ? tryParseJson(given) : given;
  if (!isRecord(args)) return given;
  if (canonicalJson(jsonOf(args)) === canonicalJson(request.args)) return undefined;
  const input = typeof request.input === 'string' ? tryParseJson(request.input) : request.input;
  const shown = request.args as Record<string, unknown>;
  if (!isRecord(input)) return given;
  // What the person saw had been transformed, so a field that they left alone mustn't be again.
  const transformed = Object.keys(args).filter((key) => {
    const seen = canonicalJson(shown[key]);
    return (
      Object.hasOwn(input, key) &&
      canonicalJson(input[key]) !== seen &&
      canonicalJson(jsonOf(args[key])) === seen
    );
  });
  if (transformed.length === 0) return given;
  return {
    ...args,
    ...Object.fromEntries(transformed.map((key) => [key, structuredClone(input[key])])),
  };
}
