import type { CheckedResult } from '../core/parameters.js';
import type { ToolResult } from '../core/result.js';
import { writeResultsBy } from '../core/serialise.js';
import { isToolOutput } from '../core/tool-output.js';
import { plainForm } from '../schema/result/class-rules.js';
import { report, type StageCall } from './call.js';
import { within } from './deadline.js';
import { failed, succeeded } from './results.js';

writeResultsBy(plainForm);

/** Makes the result of what a method returned, held to the tool's `returns`. It never throws or rejects. */
export function checkResult(call: StageCall, data: unknown): ToolResult | Promise<ToolResult> {
  const { spec, policy } = call.tool;
  if (!spec.returns) return spec.serialise ? serialised(call, data) : succeeded(call, data);
  if (isToolOutput(data))
    return conclude(call, { ok: false, issues: ['result: it is a toolOutput'] });
  try {
    const checked = spec.returns.check(data);
    if (!(checked instanceof Promise)) return conclude(call, checked);
    // The tool has run, so cancelling the call doesn't end this wait.
    return within(checked, policy.timeoutMs, undefined).then(
      (settled) => conclude(call, settled),
      (error: unknown) => uncheckable(call, error),
    );
  } catch (error) {
    return uncheckable(call, error);
  }
}

function serialised(call: StageCall, data: unknown): ToolResult {
  const { serialise, origin } = call.tool.spec;
  try {
    return succeeded(call, isToolOutput(data) ? data : serialise!(data));
  } catch (cause) {
    const message = `${origin}: its result couldn't be written by its @SerializeOptions.`;
    return invalidResult(call, new Error(message, { cause }));
  }
}

function conclude(call: StageCall, checked: CheckedResult): ToolResult {
  if (checked.ok) return succeeded(call, checked.value);
  const lines = checked.issues.map((issue) => `\n- ${issue}`).join('');
  const message = `${call.tool.spec.origin}: its result doesn't fit its \`returns\`. Change one of them.${lines}`;
  return invalidResult(call, new Error(message));
}

function uncheckable(call: StageCall, cause: unknown): ToolResult {
  const message = `${call.tool.spec.origin}: its result couldn't be checked against its \`returns\`.`;
  return invalidResult(call, new Error(message, { cause }));
}

/** The details quote the result, so only the programmer gets them. */
function invalidResult(call: StageCall, cause: Error): ToolResult {
  report(call, cause);
  return failed(call, {
    code: 'INVALID_RESULT',
    message: "The tool did run, but its result doesn't fit the schema that it declares.",
    suggestion: "Whatever it does has been done, so don't repeat the call for its effect.",
    cause,
  });
}
