import type { Parsed } from '../core/parameters.js';
import type { ToolResult } from '../core/result.js';
import { hasRole } from './access.js';
import { runAttempts } from './attempts.js';
import type { Answer, Call, ValidCall } from './call.js';
import { Interruption, within } from './deadline.js';
import { unknownTool } from './find-tool.js';
import { cancelled, failed, threw } from './results.js';
import { runSafeguarded } from './safeguards.js';
import { Transaction } from './transaction.js';

/** Takes one call from its tool's name to its result. It never throws or rejects. */
export function runPipeline(call: Call): Answer {
  const { tool } = call;
  if (call.signal?.aborted) return cancelled(call);
  if (!tool) return unknownTool(call);
  if (!hasRole(tool, call.principal)) {
    return failed(call, {
      code: 'FORBIDDEN',
      message: `This user isn't allowed to use ${call.name}.`,
      suggestion: "Don't repeat the call. Tell the user that they lack the permission.",
    });
  }
  try {
    const parsed = tool.spec.parameters.parse(call.arguments, call.batch.runtime.limits);
    if (!(parsed instanceof Promise)) return proceed(call, parsed);
    return within(parsed, tool.policy.timeoutMs, call.signal)
      .then((settled) => proceed(call, settled))
      .catch((error: unknown) => checkFailed(call, error));
  } catch (error) {
    return checkFailed(call, error);
  }
}

function proceed(call: Call, parsed: Parsed): Answer {
  if (!parsed.ok) {
    const { code, message, suggestion } = parsed;
    return failed(
      call,
      suggestion === undefined ? { code, message } : { code, message, suggestion },
    );
  }
  call.args = parsed.value;
  if (parsed.repairs?.length) call.repairs = [...(call.repairs ?? []), ...parsed.repairs];

  const valid = call as ValidCall;
  const { policy, spec } = valid.tool;
  const { approved, options } = call.batch;
  if (policy.once || policy.approval || approved || options.interruptedAt !== undefined) {
    return runSafeguarded(valid).catch((error: unknown) => checkFailed(call, error));
  }
  return spec.state ? new Transaction(valid, undefined).run() : runAttempts(valid);
}

/** A rule, a transform or a policy's callback threw or hung. The tool itself hasn't started. */
function checkFailed(call: Call, error: unknown): ToolResult {
  if (!(error instanceof Interruption)) return threw(call, error);
  if (error.reason === 'cancelled') return cancelled(call);
  return failed(call, {
    code: 'TIMEOUT',
    message: "Checking the call took too long, so the tool didn't run.",
  });
}
