import type { ToolContext } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { isThenable, type Awaitable } from '../core/types.js';
import { runAttempts } from './attempts.js';
import type { ApprovalRecord } from './approval-records.js';
import type { ValidCall } from './call.js';
import { CallContext } from './context.js';
import { within } from './deadline.js';
import { OnceKey } from './once.js';
import { requestApproval } from './request-approval.js';
import { failed, outcomeUnknown } from './results.js';
import { fingerprint } from './stored-values.js';
import { blocked, Transaction } from './transaction.js';

const CALLBACK_MS = 60_000;

/** The stages between validation and the run that only some calls have: `once`, approval, and replay after a crash. */
export async function runSafeguarded(call: ValidCall): Promise<ToolResult> {
  const { policy, spec } = call.tool;
  const { approved, options } = call.batch;
  if (approved && !(await matchApproval(call, approved.request))) {
    return failed(call, {
      code: 'APPROVAL_DENIED',
      message:
        "The tool has changed since this call was approved, so it would run with other arguments. It didn't run.",
      suggestion: 'Make the call again to ask for a new approval.',
    });
  }

  const once = policy.once && new OnceKey(call, checkKey(call, await ask(call, policy.once)));
  // A settled key needn't queue for the state.
  const settled =
    spec.state && (await once?.settledAnswer().catch((error: unknown) => blocked(call, error)));
  if (settled) return settled;
  if (policy.approval && !approved) {
    const earlier = await once?.earlierAnswer().catch((error: unknown) => blocked(call, error));
    if (earlier) return earlier;
    // Only a plain `false` waives approval, so that a forgotten `return` fails safe.
    const needed: unknown = policy.approval === true || (await ask(call, policy.approval));
    if (needed !== false)
      return requestApproval(call).catch((error: unknown) => blocked(call, error));
  }
  if (options.interruptedAt !== undefined && policy.effect === 'write' && !once) {
    return outcomeUnknown(call, 'the process stopped before this call finished');
  }
  return once || spec.state ? new Transaction(call, once).run() : runAttempts(call);
}

/** Runs a policy's callback, on no attempt's clock. It is bounded only so that it can't hang the call. */
async function ask<T>(
  call: ValidCall,
  callback: (args: never, context: ToolContext) => Awaitable<T>,
): Promise<T> {
  const context = new CallContext(call, 1);
  const answer = callback(call.args as never, context);
  if (!isThenable(answer)) return answer;
  try {
    return await within(answer, Math.max(call.tool.policy.timeoutMs, CALLBACK_MS), call.signal);
  } catch (error) {
    CallContext.end(context, new DOMException('The call has ended.', 'AbortError'));
    throw error;
  }
}

function checkKey({ tool }: ValidCall, key: unknown): string {
  if (typeof key === 'string' && key) return key;
  if (Number.isFinite(key) || typeof key === 'bigint') return String(key);
  throw new ConfigError(
    `${tool.spec.origin}: \`once\` gave ${key === '' ? 'an empty string' : typeof key}. Return a business key, such as an order id.`,
  );
}

/** Makes sure that the arguments about to run are those that the person saw. */
async function matchApproval(call: ValidCall, request: ApprovalRecord): Promise<boolean> {
  if (fingerprint(call.name, call.args) === request.fingerprint) return true;
  // A default such as the current time comes out anew, so the shown arguments serve as the input.
  const { spec, policy } = call.tool;
  const parsing = spec.parameters.parse(structuredClone(request.args), call.batch.runtime.limits);
  const shown = await within(Promise.resolve(parsing), policy.timeoutMs, call.signal);
  if (!shown.ok || fingerprint(call.name, shown.value) !== request.fingerprint) return false;
  call.args = shown.value;
  return true;
}
