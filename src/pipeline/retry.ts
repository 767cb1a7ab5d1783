import { isToolError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import type { Answer, Stage, StageCall } from './call.js';
import { pause } from './deadline.js';
import { failed, thrownFor } from './results.js';

export const RETRIED_CODES: ReadonlySet<string> = new Set([
  'RATE_LIMITED',
  'SERVICE_UNAVAILABLE',
  'TIMEOUT',
]);

/** Tries again after a pause, for as long as the tool's policy allows. */
export const retry: Stage = (call, next) => {
  const answer = next(call);
  if (answer instanceof Promise) return answer.then((result) => retryIfDue(call, result, next));
  return retryIfDue(call, answer, next);
};

function retryIfDue(call: StageCall, result: ToolResult, next: Parameters<Stage>[1]): Answer {
  if (result.success || !RETRIED_CODES.has(result.error.code)) return result;
  const { retries, baseDelayMs } = call.tool.policy.retry!;
  const { attempt = 1 } = call;
  if (attempt > retries) {
    const error = thrownFor(result);
    return failed(call, {
      code: 'MAX_RETRIES_EXCEEDED',
      message: `The tool failed ${attempt} times. The last error was ${result.error.code}: ${result.error.message}`,
      suggestion: "Don't repeat the call now. Tell the user that it is unavailable.",
      ...(isToolError(error) && { cause: error }),
    });
  }
  const delay = baseDelayMs * 2 ** (attempt - 1) * (1 + Math.random() / 4);
  return pause(delay, call.signal).then(async () =>
    (await call.transaction?.beforeRetry?.()) === false
      ? result
      : retry({ ...call, attempt: attempt + 1 }, next),
  );
}
