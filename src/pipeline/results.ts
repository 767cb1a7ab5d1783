import { isToolError } from '../core/errors.js';
import type { ToolFailure, ToolResult } from '../core/result.js';
import { contentOf, plainContentOf, withSafeJson } from '../core/serialise.js';
import { clip } from '../core/text.js';
import type { Outcome } from '../jobs/outcome.js';
import { report, type Call } from './call.js';
import { redactedFailure } from './secrets.js';

const ERROR_BYTES = 4000;

export interface Named {
  readonly id: string;
  readonly name: string;
  readonly repairs?: string[] | undefined;
}

export function succeeded(call: Call, data: unknown): ToolResult {
  const { runtime, lineage } = call.batch;
  const resultChars = lineage?.step?.byModel ? Infinity : runtime.limits.resultChars;
  const plain = plainContentOf(data, resultChars);
  const content = plain ?? contentOf(data, resultChars);
  const result = withRepairs(call, {
    toolCallId: call.id,
    name: call.name,
    success: true,
    data,
    content,
  });
  return plain === undefined ? withSafeJson(result) : result;
}

/** Text in `error` that a tool, a validator or a person wrote must have been `redacted`. */
export function failed(call: Named, error: ToolFailure): ToolResult {
  return withRepairs(call, {
    toolCallId: call.id,
    name: call.name,
    success: false,
    error,
    content: errorContent(error),
  });
}

/** A `ToolError` reaches the model as written. Any other exception goes only to the programmer. */
export function threw(call: Call, error: unknown): ToolResult {
  if (isToolError(error)) {
    const failure: ToolFailure = { code: String(error.code), message: error.message };
    if (error.suggestion !== undefined) failure.suggestion = String(error.suggestion);
    if (error.cause !== undefined) failure.cause = error.cause;
    return failed(call, redactedFailure(call, failure));
  }
  report(call, error);
  return failed(call, {
    code: 'INTERNAL_ERROR',
    message: 'The tool failed with an internal error.',
    suggestion:
      'Changing the arguments is unlikely to help. It may have got part of the way, so check before repeating it.',
    cause: error,
  });
}

/** The outcome of a call whose method doesn't start. It is unknown if an earlier run's may have. */
export function refused(call: Named & Pick<Call, 'inDoubt'>, result: ToolResult): Outcome {
  return call.inDoubt ? interrupted(call) : { status: 'refused', result };
}

export function refusal(call: Named & Pick<Call, 'inDoubt'>, error: ToolFailure): Outcome {
  return refused(call, failed(call, error));
}

export function interrupted(call: Named): Outcome {
  const result = outcomeUnknown(call, 'the process stopped before this call finished');
  return { status: 'unknown', result };
}

export function cancelled(call: Named): ToolResult {
  return failed(call, { code: 'CANCELLED', message: 'The call was cancelled.' });
}

/** `why` finishes the sentence "The outcome is unknown: …". */
export function outcomeUnknown(call: Named, why: string, cause?: unknown): ToolResult {
  return failed(call, {
    code: 'OUTCOME_UNKNOWN',
    message: `The outcome is unknown: ${why}. It may or may not have taken effect.`,
    suggestion: "Check whether it happened before repeating it. If you can't check, ask a person.",
    ...(cause !== undefined && { cause }),
  });
}

function withRepairs({ repairs }: Named, result: ToolResult): ToolResult {
  if (repairs) result.repairs = repairs;
  return result;
}

function errorContent({ code, message, suggestion }: ToolFailure): string {
  const whole = JSON.stringify({ error: { code, message, suggestion } });
  if (whole.length * 3 <= ERROR_BYTES || Buffer.byteLength(whole) <= ERROR_BYTES) return whole;
  for (let room = ERROR_BYTES; ; room = Math.floor(room * 0.8)) {
    const error = {
      code: clip(code, 100),
      message: clip(message, room),
      suggestion: suggestion && clip(suggestion, room),
    };
    const content = JSON.stringify({ error });
    if (Buffer.byteLength(content) <= ERROR_BYTES) return content;
  }
}
