import { isToolError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { isThenable } from '../core/types.js';
import { notify, type Answer, type ValidCall } from './call.js';
import { CallContext } from './context.js';
import { Deadline, Interruption, pause } from './deadline.js';
import { isUnrepeatable } from './policy.js';
import { cancelled, failed, outcomeUnknown, succeeded, threw } from './results.js';

const RETRIED = new Set(['RATE_LIMITED', 'SERVICE_UNAVAILABLE', 'TIMEOUT']);

/** What a call under locks gives its attempts. */
export interface Locked {
  /** A fresh copy of the state, for each attempt. */
  freshState(): object | undefined;
  /** Takes the state as it is when the tool finishes, so that nothing written later is kept. */
  seal(): void;
  /** Whether the tool threw something other than a `ToolError`. */
  crashed: boolean;
  /** Whether a lease has run out. */
  lost: boolean;
  /** The deadline of the attempt under way, for a lost lease to interrupt. */
  deadline: Deadline | undefined;
}

/** Runs the tool under its timeout, and again after a pause for as long as its policy allows. */
export function runAttempts(call: ValidCall, locked?: Locked, attempt = 1): Answer {
  if (call.signal?.aborted) return cancelled(call);
  if (locked?.lost) return leaseLost(call);
  const { spec, policy } = call.tool;
  const { onAttempt } = call.batch.options;
  if (onAttempt) notify(call, () => onAttempt(call.index, attempt));

  const state = locked?.freshState();
  const context = spec.usesContext ? new CallContext(call, attempt, state) : undefined;
  let outcome: unknown;
  try {
    outcome = spec.run(call.args, state, context);
    if (!isThenable(outcome)) return finish(call, context, outcome, locked, attempt);
  } catch (error) {
    return recover(call, context, error, locked, attempt);
  }
  return new Promise((resolve) => {
    const deadline = new Deadline(
      outcome as PromiseLike<unknown>,
      policy.timeoutMs,
      call.signal,
      (data) => resolve(finish(call, context, data, locked, attempt)),
      (error) => resolve(recover(call, context, error, locked, attempt)),
    );
    if (locked) locked.deadline = deadline;
  });
}

function finish(
  call: ValidCall,
  context: CallContext | undefined,
  data: unknown,
  locked: Locked | undefined,
  attempt: number,
): Answer {
  // With `return` written for `throw`, a refusal would otherwise commit as a success.
  if (isToolError(data)) return recover(call, context, data, locked, attempt);
  locked?.seal();
  if (context) CallContext.end(context);
  return succeeded(call, data);
}

function recover(
  call: ValidCall,
  context: CallContext | undefined,
  error: unknown,
  locked: Locked | undefined,
  attempt: number,
): Answer {
  if (context)
    CallContext.end(context, error instanceof Interruption ? abortReason(call, error) : undefined);
  if (locked) locked.crashed = !isToolError(error);
  const result = failureOf(call, error);
  const { retry } = call.tool.policy;
  if (result.success || !retry || !RETRIED.has(result.error.code)) return result;
  if (attempt > retry.retries) {
    return failed(call, {
      code: 'MAX_RETRIES_EXCEEDED',
      message: `The tool failed ${attempt} times. The last error was ${result.error.code}: ${result.error.message}`,
      suggestion: "Don't repeat the call now. Tell the user that it is unavailable.",
      ...(isToolError(error) && { cause: error }),
    });
  }
  const delay = retry.baseDelayMs * 2 ** (attempt - 1) * (1 + Math.random() / 4);
  return pause(delay, call.signal).then(() => runAttempts(call, locked, attempt + 1));
}

function failureOf(call: ValidCall, error: unknown): ToolResult {
  const { policy } = call.tool;
  if (error instanceof Interruption) {
    const what = {
      timeout: `timed out after ${policy.timeoutMs} ms`,
      cancelled: 'was cancelled while it ran',
      lease: 'lost its lock while it ran',
    }[error.reason];
    if (isUnrepeatable(policy)) return outcomeUnknown(call, `the tool ${what}`);
    if (error.reason === 'timeout')
      return failed(call, { code: 'TIMEOUT', message: `The tool ${what}.` });
    return error.reason === 'lease' ? leaseLost(call) : cancelled(call);
  }
  if (isToolError(error) && error.code === 'TIMEOUT' && isUnrepeatable(policy)) {
    return outcomeUnknown(call, `the tool timed out (${error.message})`, error);
  }
  return threw(call, error);
}

function leaseLost(call: ValidCall): ToolResult {
  return failed(call, {
    code: 'STATE_ERROR',
    message: 'The call lost its lock, so nothing was saved.',
    suggestion: 'Try again.',
  });
}

function abortReason(call: ValidCall, { reason }: Interruption): unknown {
  if (reason === 'cancelled') return call.signal?.reason;
  return reason === 'timeout'
    ? new DOMException('The tool timed out.', 'TimeoutError')
    : new DOMException('The call lost its lock.', 'AbortError');
}
