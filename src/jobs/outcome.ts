import type { ToolError } from '../core/errors.js';
import { isForStaff, type ToolResult } from '../core/result.js';
import type { Json } from '../core/types.js';
import type { Terms } from '../effects/approval-records.js';
import {
  encodeResult,
  restoreResult,
  storeResult,
  type StoredResult,
} from '../effects/stored-values.js';
import type { RecordChange } from '../store/store.js';

/**
 * What became of a call, whatever its result's code says.
 *
 * - `refused`: its method never started.
 * - `failed`: its method said that it had no effect.
 * - `unknown`: it may have had an effect.
 * - `done`: its method returned, or its key's receipt answered it. The result can still be a failure.
 * - `waiting`: it goes on later.
 */
export type Status = 'refused' | 'failed' | 'unknown' | 'done' | 'waiting';

/** What a call waits for: its own approval, or all that its job and that job's children do. */
export interface Waits {
  readonly approvalIds?: readonly string[] | undefined;
  readonly questionIds?: readonly string[] | undefined;
  /** The earliest end of a sleep, or expiry. */
  readonly wakeAt?: number | undefined;
  /** Set where it waits for a key that another job holds, or for a disabled tool. It looks again now and then. */
  readonly forKey?: boolean | undefined;
}

/** What a parent stores of an outcome, beside its result. */
export interface Facts extends Waits {
  readonly status: Status;
  /** Set where a receipt answered, so that nothing ran. */
  readonly isRepeat?: boolean | undefined;
  /** The job that the call started or joined, and whether that has yet to end. */
  readonly jobId?: string | undefined;
  readonly isOpen?: boolean | undefined;
  /** The group of a child's `once` key. */
  readonly key?: string | undefined;
  /** Set where a job has ended partly done. */
  readonly isPartial?: boolean | undefined;
  /** A child's data, for its undo, where middleware has made a failure of its success. */
  readonly hidden?: Json | undefined;
  /** What a child was about, for the entry of its undo. */
  readonly subject?: string | undefined;
}

export interface StoredOutcome extends Facts {
  readonly result: StoredResult;
}

/** What a stage returns. Middleware, and so the caller, sees only its result. */
export interface Outcome extends Facts {
  readonly result: ToolResult;
  /** Set where a job's pass was cut short, so that the next one may get further. */
  readonly interruption?: { readonly cause: unknown } | undefined;
  /** The `ToolError` behind the result. */
  readonly thrown?: ToolError | undefined;
  /** Set where the method was cut short, and may still be running. */
  readonly abandoned?: boolean | undefined;
  /** The state as the method left it, or why it can't be stored. */
  readonly state?: RecordChange | { readonly unstorable: unknown } | undefined;
  /** Set where a run's `read` call left its state as it was. */
  readonly keptState?: boolean | undefined;
  /** Set where the call was stored as started, and then refused. The audit log has all that. */
  readonly isTakenBack?: boolean | undefined;
  /** What an approved call ran with, or what a receipt answered it for. */
  readonly terms?: Terms | undefined;
  /** Set where an approver's edit has become a request that holds nothing which they haven't seen. */
  readonly keepsVote?: boolean | undefined;
}

export function factsOf({
  status,
  isRepeat,
  approvalIds,
  questionIds,
  wakeAt,
  forKey,
  jobId,
  isOpen,
  key,
  isPartial,
  hidden,
  subject,
}: Facts): Facts {
  return {
    status,
    ...(isRepeat && { isRepeat }),
    ...(approvalIds && { approvalIds }),
    ...(questionIds && { questionIds }),
    ...(wakeAt !== undefined && { wakeAt }),
    ...(forKey && { forKey }),
    ...(jobId && { jobId }),
    ...(isOpen && { isOpen }),
    ...(key && { key }),
    ...(isPartial && { isPartial }),
    ...(hidden !== undefined && { hidden }),
    ...(subject && { subject }),
  };
}

export function allWaits(each: readonly Waits[]): Waits {
  const earliest = each.reduce((time, { wakeAt = Infinity }) => Math.min(time, wakeAt), Infinity);
  return {
    approvalIds: each.flatMap(({ approvalIds = [] }) => approvalIds),
    questionIds: each.flatMap(({ questionIds = [] }) => questionIds),
    wakeAt: earliest === Infinity ? undefined : earliest,
    forKey: each.some(({ forKey }) => forKey),
  };
}

/** What is worth telling of an open job: the ids that need its user, or that its outcome is unknown. */
export function newsIn(outcome: Waits & { readonly status?: Status }): string[] {
  const { status, approvalIds = [], questionIds = [] } = outcome;
  return status === 'unknown'
    ? [status]
    : [...approvalIds.filter((id) => !isForStaff(id)), ...questionIds];
}

export function storeOutcome(outcome: Outcome): StoredOutcome {
  return { ...factsOf(outcome), result: storeResult(outcome.result) };
}

export function restoreOutcome(call: { id: string; name: string }, stored: StoredOutcome): Outcome {
  return { ...stored, result: restoreResult(call, stored.result) };
}

/** A child's outcome, with the result that middleware has made of it. */
export function afterMiddleware(outcome: Outcome, result: ToolResult): Outcome {
  const hidden =
    outcome.result.success && !result.success ? encodeResult(outcome.result.data) : outcome.hidden;
  return { ...outcome, result, hidden };
}

/** The outcome of two tries at one call. The later one's result stands, but it can't unsay an effect. */
export function afterBoth(earlier: Outcome | undefined, later: Outcome): Outcome {
  if (!earlier || earlier.status === 'refused' || earlier.status === 'waiting' || later.jobId)
    return later;
  if (earlier.status === 'done') return { ...earlier, result: later.result };
  if (later.status === 'done' || later.status === 'waiting') return later;
  return {
    ...later,
    status: later.status === 'unknown' ? 'unknown' : earlier.status,
    key: earlier.status === 'unknown' ? earlier.key : later.key,
    abandoned: earlier.abandoned || later.abandoned,
  };
}
