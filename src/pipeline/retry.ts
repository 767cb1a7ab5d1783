import { afterBoth, type Outcome } from '../jobs/outcome.js';
import type { Answer, Next, Stage, StageCall } from './call.js';
import { pause } from './deadline.js';
import { failed } from './results.js';

export const RETRIED_CODES: ReadonlySet<string> = new Set([
  'RATE_LIMITED',
  'SERVICE_UNAVAILABLE',
  'TIMEOUT',
]);

/** Refusals that a later try may not meet. */
export const PASSING_CODES: ReadonlySet<string> = new Set([
  ...RETRIED_CODES,
  'MAX_RETRIES_EXCEEDED',
  'STATE_ERROR',
  'INTERNAL_ERROR',
  'CANCELLED',
  'UNKNOWN_TOOL',
  'BUDGET_EXCEEDED',
  'IN_PROGRESS',
  'TOOL_DISABLED',
]);

/** Tries again after a pause, for as long as the tool's policy allows. */
export const retry: Stage = (call, next) => {
  const answer = next(call);
  if (answer instanceof Promise) return answer.then((outcome) => retryIfDue(call, outcome, next));
  return retryIfDue(call, answer, next);
};

/** The pause after an attempt, counting from 1. */
export function delayAfter(attempt: number, { baseDelayMs }: { baseDelayMs: number }): number {
  return baseDelayMs * 2 ** (attempt - 1) * (1 + Math.random() / 4);
}

function retryIfDue(call: StageCall, outcome: Outcome, next: Next): Answer {
  const { result, thrown } = outcome;
  if (result.success || !RETRIED_CODES.has(result.error.code)) return outcome;
  const pace = call.tool.policy.retry!;
  const { attempt = 1 } = call;
  if (attempt > pace.retries) {
    const exceeded = failed(call, {
      code: 'MAX_RETRIES_EXCEEDED',
      message: `The tool failed ${attempt} times. The last error was ${result.error.code}: ${result.error.message}`,
      suggestion: "Don't repeat the call now. Tell the user that it is unavailable.",
      ...(thrown && { cause: thrown }),
    });
    return { ...outcome, result: exceeded };
  }
  return pause(delayAfter(attempt, pace), call.signal).then(async () =>
    (await call.beforeRetry?.()) === false
      ? outcome
      : afterBoth(outcome, await retry({ ...call, attempt: attempt + 1 }, next)),
  );
}
