// How a call ends before its method starts, when a user's callback or the store fails.
import { ConfigError } from '../core/errors.js';
import type { PolicyCallback } from '../core/policy.js';
import type { ToolResult } from '../core/result.js';
import { Deadlock } from '../store/locks.js';
import { MigrationError } from '../store/migrations.js';
import { ReadOnlyStore } from '../store/read-only-store.js';
import { report, type Call, type Stage, type StageCall } from './call.js';
import { LiveContext } from './context.js';
import { Interruption, within } from './deadline.js';
import { cancelled, failed, refused, threw } from './results.js';

/** A policy's callback is on no attempt's clock. It is bounded only so that it can't hang the call. */
const CALLBACK_MS = 60_000;
const UNAVAILABLE = "Don't repeat the call now. Tell the user that it is unavailable.";

/** Thrown to refuse a call with this result. It holds the call as the stage that refused it knew it. */
export class Stop {
  constructor(
    readonly call: Call,
    readonly result: ToolResult,
  ) {}
}

/** Turns what the later stages throw into a refusal. They throw only while the method hasn't started. */
export const catchFailures: Stage = async (call, next) => {
  try {
    return await next(call);
  } catch (error) {
    return error instanceof Stop
      ? refused(error.call, error.result)
      : refused(call, whyStopped(call, error));
  }
};

function whyStopped(call: Call, error: unknown): ToolResult {
  if (call.signal?.aborted) return cancelled(call);
  if (error instanceof MigrationError) return notMigrated(call, error);
  return error instanceof Deadlock ? deadlocked(call) : storeFailed(call, error);
}

/** Runs one of the user's callbacks. If it throws or hangs, the call stops. */
export async function ask<Value>(
  call: StageCall,
  callback: PolicyCallback<never, Value>,
  {
    timeoutMs = Math.max(call.tool.policy.timeoutMs, CALLBACK_MS),
    state,
  }: { timeoutMs?: number; state?: object | undefined } = {},
): Promise<Value> {
  const context = new LiveContext(call, state);
  try {
    return await within(
      Promise.resolve(callback(call.args as never, context)),
      timeoutMs,
      call.signal,
    );
  } catch (error) {
    LiveContext.end(context, new DOMException('The call has ended.', 'AbortError'));
    throw new Stop(call, callbackFailed(call, error));
  }
}

/** Runs a callback that gives a key. A missing one stops the call, rather than become one key for all. */
export function askKey(
  call: StageCall,
  option: string,
  callback: PolicyCallback<never, string>,
): Promise<string> {
  return ask(call, async (args, context) => {
    const key: unknown = await callback(args, context);
    if (typeof key === 'string' && key) return key;
    if (Number.isFinite(key) || typeof key === 'bigint') return String(key);
    throw new ConfigError(
      `${call.tool.spec.origin}: \`${option}\` gave ${key === '' ? 'an empty string' : typeof key}. Return a business key, such as an order id.`,
    );
  });
}

/** A rule, a transform or a callback threw or hung. */
export function callbackFailed(call: Call, error: unknown): ToolResult {
  if (!(error instanceof Interruption)) return threw(call, error);
  if (error.reason === 'cancelled') return cancelled(call);
  return failed(call, {
    code: 'TIMEOUT',
    message: "Checking the call took too long, so the tool didn't run.",
  });
}

function deadlocked(call: Call): ToolResult {
  return failed(call, {
    code: 'STATE_ERROR',
    message:
      `${call.name} was called from inside a tool, and needs a state or key that is held until ` +
      "that tool ends, so it would wait on itself. It didn't run.",
    suggestion: 'Call the method directly, and pass it the state.',
  });
}

function notMigrated(call: Call, cause: MigrationError): ToolResult {
  report(call, cause);
  return failed(call, {
    code: 'STATE_ERROR',
    message: "This version of the tool can't read its stored state, so it didn't run.",
    suggestion: UNAVAILABLE,
    cause,
  });
}

export function storeFailed(call: Parameters<typeof report>[0], cause: unknown): ToolResult {
  report(call, cause);
  const isReadOnly = cause instanceof ReadOnlyStore;
  return failed(call, {
    code: 'STATE_ERROR',
    message: `The store ${isReadOnly ? 'is read-only' : "couldn't be used"}, so the tool didn't run.`,
    suggestion: isReadOnly ? UNAVAILABLE : 'Try again later.',
    cause,
  });
}
