/** Why a call failed. */
export interface ToolFailure {
  /** One of the manager's codes, or the code of a tool's own `ToolError`. */
  code: string;
  message: string;
  /** What the model could do next. */
  suggestion?: string;
  /** The exception behind the failure. It never reaches the model. */
  cause?: unknown;
  /** With `APPROVAL_REQUIRED`, the id to give to `decide`. */
  approvalId?: string;
  /** Where a job waits, every approval that it waits for. The first is `approvalId`. */
  approvalIds?: string[];
  /** Where a job waits, every question that it has asked. Give each id to `answer`. */
  questionIds?: string[];
  /** Where a job waits, when a sleep ends or a wait expires, whichever is first. It is in `Date.now()`'s terms. */
  wakeAt?: number;
  /** The call's job, where that has started and isn't finished. */
  jobId?: string;
  /** In an agent's paused run, set where the call has no approval of its own, and runs after one that has. */
  waitsItsTurn?: true;
  /** Set where an agent's run was given up while the call waited for its `approvers`. The result comes late. */
  waitsForStaff?: true;
}

/** The outcome of one call. */
export type ToolResult<Data = unknown> = {
  toolCallId: string;
  /** The tool's name. */
  name: string;
  /**
   * What the model reads. It is never empty. In its JSON, a `Map` is an object or a list of pairs, a `Set` is
   * a list, and a BigInt or `NaN` is a string. A short note replaces cycles, bytes, streams and promises.
   */
  content: string;
  /** What was repaired in the call before it ran, or before the rest of it was refused. */
  repairs?: string[];
} & ({ success: true; data: Data } | { success: false; error: ToolFailure });

/** It starts the id of a request that has `approvers`, so that every result and wait says who decides. */
export const STAFF_PREFIX = 'staff_';

/** Whether an approval is for its tool's `approvers`, and so must never be offered to the user. */
export function isForStaff(approvalId: string): boolean {
  return approvalId.startsWith(STAFF_PREFIX);
}

/** The approval that a result stands in for, until it is decided. A run that has gone on awaits none. */
export function awaitedApproval(result: ToolResult | undefined): string | undefined {
  const error = result?.success === false ? result.error : undefined;
  return error?.code === 'APPROVAL_REQUIRED' && !error.waitsForStaff ? error.approvalId : undefined;
}

/** Every approval that a result waits for. */
export function awaitedIds(result: ToolResult | undefined): string[] {
  const id = awaitedApproval(result);
  return id && result?.success === false ? [...(result.error.approvalIds ?? [id])] : [];
}

/** Every question that a result waits for. A job may wait for approvals too, and then has their code. */
export function awaitedQuestions(result: ToolResult | undefined): string[] {
  const error = result?.success === false ? result.error : undefined;
  const waits = error?.code === 'INPUT_REQUIRED' || error?.code === 'APPROVAL_REQUIRED';
  return waits ? [...(error.questionIds ?? [])] : [];
}

/** The failure of a call whose job is open or needs a person, as JSON. It has the ids of what the job waits for. */
export function jobFailure(result: ToolResult): Omit<ToolFailure, 'cause'> | undefined {
  if (result.success || !result.error.jobId) return undefined;
  const { cause: _cause, ...failure } = result.error;
  return failure;
}

/** The approval that a call needs before it starts. A call that has started waits for its children's. */
export function ownApproval(result: ToolResult | undefined): string | undefined {
  const hasStarted = result?.success === false && (result.error.jobId ?? result.error.approvalIds);
  return hasStarted ? undefined : awaitedApproval(result);
}

/** The approval that stands for `id` now: deciding one whose preview has changed asks for another. */
export async function latestApproval<Found extends { result?: ToolResult }>(
  tools: { findApproval(id: string): Promise<Found | undefined> },
  id: string,
): Promise<Found | undefined> {
  const found = await tools.findApproval(id);
  const next = ownApproval(found?.result);
  return next === undefined ? found : latestApproval(tools, next);
}

/** The call's job, if that waits for nothing but time, its own work or, in a run, staff. */
export function jobUnderWay(result: ToolResult | undefined): string | undefined {
  const error = result?.success === false ? result.error : undefined;
  return error?.code === 'IN_PROGRESS' || error?.waitsForStaff ? error.jobId : undefined;
}

/** Whether a result waits for an approval or an answer. */
export function waitsForPerson(result: ToolResult | undefined): boolean {
  return !!awaitedApproval(result) || awaitedQuestions(result).length > 0;
}
