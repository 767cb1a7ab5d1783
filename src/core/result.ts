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
  /** Where a sub-agent has paused, every approval that it waits for. The first is `approvalId`. */
  approvalIds?: string[];
}

/** The outcome of one call. */
export type ToolResult<Data = unknown> = {
  toolCallId: string;
  /** The tool's name. */
  name: string;
  /** What the model reads. It is never empty. */
  content: string;
  /** What was repaired in the call before it ran. */
  repairs?: string[];
} & ({ success: true; data: Data } | { success: false; error: ToolFailure });

/** The approval that a result stands in for, until it is decided. */
export function awaitedApproval(result: ToolResult | undefined): string | undefined {
  return result?.success === false && result.error.code === 'APPROVAL_REQUIRED'
    ? result.error.approvalId
    : undefined;
}
