import { describeTool } from '../catalogue/describe-tools.js';
import { isUnrepeatable } from '../catalogue/policy.js';
import { ConfigError, isToolError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { isThenable } from '../core/types.js';
import type { Outcome } from '../jobs/outcome.js';
import type { Answer, StageCall } from './call.js';
import { checkResult } from './check-result.js';
import { LiveContext } from './context.js';
import { Deadline, Interruption } from './deadline.js';
import { AttemptDependencies, notProvided } from './dependencies.js';
import { cancelled, failed, outcomeUnknown, threw } from './results.js';
import { redacted } from './secrets.js';

/** Runs the method once, under its timeout: fresh state → call-scoped providers → around { the method }. */
export function runAttempt(call: StageCall): Answer {
  const { transaction } = call;
  if (call.signal?.aborted) return { status: 'refused', result: cancelled(call) };
  if (transaction?.lost) return { status: 'refused', result: leaseLost(call) };
  const { spec, policy, arounds } = call.tool;

  let context: LiveContext | undefined;
  let dependencies: AttemptDependencies | undefined;
  let returned: unknown;
  try {
    const state = transaction?.freshState();
    if (spec.usesContext || spec.open || call.runMethod || arounds.length > 0)
      context = new LiveContext(call, state);
    if (spec.open) {
      dependencies = new AttemptDependencies(call, context!);
      returned = dependencies.before(() => start(call, state, context));
    } else returned = start(call, state, context);
    if (!isThenable(returned)) return finish(call, context, returned);
  } catch (error) {
    return fail(call, context, error);
  }
  const answer = new Promise<Outcome>((resolve) => {
    const deadline = new Deadline(
      returned as PromiseLike<unknown>,
      call.runMethod ? Infinity : policy.timeoutMs,
      call.signal,
      (data) => resolve(finish(call, context, data)),
      (error) => resolve(fail(call, context, error, dependencies?.areReady)),
    );
    if (transaction) transaction.deadline = deadline;
  });
  return dependencies ? answer.finally(() => dependencies.close()) : answer;
}

function start(
  call: StageCall,
  state: object | undefined,
  context: LiveContext | undefined,
): unknown {
  return call.tool.arounds.length > 0
    ? runAround(call, context!, 0)
    : runMethod(call, state, context);
}

function runMethod(
  call: StageCall,
  state: object | undefined,
  context: LiveContext | undefined,
): unknown {
  const { spec } = call.tool;
  if (!call.runMethod) return spec.run(call.args, state, context);
  return call.runMethod(() => spec.run(call.args, state, context), context!);
}

async function runAround(
  call: StageCall,
  context: LiveContext,
  position: number,
): Promise<unknown> {
  const { spec, arounds } = call.tool;
  // An `around` may have waited past the timeout, and the caller has been answered by now.
  if (LiveContext.hasEnded(context)) throw new DOMException('The call has ended.', 'AbortError');
  const around = arounds[position];
  if (!around) {
    const data = await runMethod(call, context.state, context);
    if (isToolError(data)) throw data;
    return data;
  }
  let called = false;
  return around({ tool: describeTool(call.tool), args: call.args as never, context }, async () => {
    if (called)
      throw new ConfigError(
        `${spec.origin}: \`around\` called next() twice. To try again, use \`retry\`.`,
      );
    called = true;
    return runAround(call, context, position + 1);
  });
}

function finish(call: StageCall, context: LiveContext | undefined, data: unknown): Answer {
  // With `return` written for `throw`, a refusal would otherwise commit as a success.
  if (isToolError(data)) return fail(call, context, data);
  const state = call.transaction?.sealState(call.batch.runtime.limits.stateBytes);
  if (context) LiveContext.end(context);
  const result = checkResult(call, data);
  return result instanceof Promise
    ? result.then((checked) => ({ status: 'done', result: checked, state }))
    : { status: 'done', result, state };
}

function fail(
  call: StageCall,
  context: LiveContext | undefined,
  error: unknown,
  hasStarted = true,
): Outcome {
  const abandoned = error instanceof Interruption;
  const thrown = isToolError(error) ? error : undefined;
  if (context) LiveContext.end(context, abandoned ? abortReason(call, error) : undefined);
  if (!hasStarted) return { status: 'refused', result: notProvided(call, error), thrown };
  if (abandoned) return { status: 'unknown', result: cutShort(call, error), abandoned };
  const result =
    thrown?.code === 'TIMEOUT' && isUnrepeatable(call.tool.policy)
      ? outcomeUnknown(call, `the tool timed out (${redacted(call, thrown.message)})`, error)
      : threw(call, error);
  return { status: mayHaveHadEffect(error) ? 'unknown' : 'failed', result, thrown };
}

/** A `ToolError` says that nothing was done, apart from these. */
function mayHaveHadEffect(error: unknown): boolean {
  return !isToolError(error) || error.code === 'TIMEOUT' || error.code === 'OUTCOME_UNKNOWN';
}

function cutShort(call: StageCall, { reason }: Interruption): ToolResult {
  const { policy } = call.tool;
  const what = {
    timeout: `timed out after ${policy.timeoutMs} ms`,
    cancelled: 'was cancelled while it ran',
    lease: 'lost its lock while it ran',
  }[reason];
  if (isUnrepeatable(policy)) return outcomeUnknown(call, `the tool ${what}`);
  if (reason === 'timeout') return failed(call, { code: 'TIMEOUT', message: `The tool ${what}.` });
  return reason === 'lease' ? leaseLost(call) : cancelled(call);
}

function leaseLost(call: StageCall): ToolResult {
  return failed(call, {
    code: 'STATE_ERROR',
    message: 'The call lost its lock, so nothing was saved.',
    suggestion: 'Try again.',
  });
}

function abortReason(call: StageCall, { reason }: Interruption): unknown {
  if (reason === 'cancelled') return call.signal?.reason;
  return reason === 'timeout'
    ? new DOMException('The tool timed out.', 'TimeoutError')
    : new DOMException('The call lost its lock.', 'AbortError');
}
