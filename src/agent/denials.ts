// A turn remembers what a person has denied, so that the model can't ask them again in it.
import type { ToolResult } from '../core/result.js';
import { findRequest } from '../effects/approval-records.js';
import { readJob } from '../jobs/job-records.js';
import type { RunContext } from './run-context.js';
import type { Turn } from './turn.js';

/** `approvalIds` are the call's first request and its last. One that only expired isn't remembered. */
export async function rememberDenial(
  context: RunContext,
  turn: Turn,
  result: ToolResult,
  approvalIds: readonly string[],
): Promise<void> {
  if (!isDenial(result)) return;
  const found = await Promise.all(
    [...new Set(approvalIds)].map((id) => findRequest(context.runtime.store, id)),
  );
  const { decision, request } = found.at(-1) ?? {};
  if (decision?.approve !== false || decision.decidedAt >= request!.expiresAt) return;
  const prints = found.flatMap((one) =>
    one ? [one.request.fingerprint, one.request.inputFingerprint ?? []].flat() : [],
  );
  await remember(context, turn, prints, result.error.message);
}

/** The same for a durable tool that failed because its child was denied. */
export async function rememberDeniedJob(
  context: RunContext,
  turn: Turn,
  result: ToolResult,
  jobId: string,
): Promise<void> {
  if (!isDenial(result)) return;
  const job = await readJob(context.runtime.store, jobId);
  if (job?.failure) await remember(context, turn, job.joinedBy, result.error.message);
}

function isDenial(result: ToolResult): result is ToolResult & { success: false } {
  return !result.success && result.error.code === 'APPROVAL_DENIED';
}

function remember(
  { conversation }: RunContext,
  turn: Turn,
  prints: readonly string[],
  message: string,
): Promise<void> {
  turn.denials = [...(turn.denials ?? []), { prints, message }];
  return conversation.saveTurn(turn);
}
