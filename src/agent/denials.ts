// A turn remembers what a person has denied, so that the model can't ask them again in it.
import type { ToolResult } from '../core/result.js';
import { findRequest, principalOf } from '../effects/approval-records.js';
import { fingerprint } from '../effects/stored-values.js';
import { readJob } from '../jobs/job-records.js';
import type { Denial } from '../jobs/parent.js';
import { readSteps } from '../jobs/step-records.js';
import { DENIED_BY_PERSON } from '../manager/decide.js';
import type { Runtime } from '../pipeline/call.js';
import { delegateOf } from '../pipeline/delegate.js';
import type { RunContext } from './run-context.js';
import type { SubAgent } from './sub-agent.js';
import type { Turn } from './turn.js';

const DENIED = 'APPROVAL_DENIED';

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
  await remember(context, turn, [{ prints, message: result.error.message }]);
}

/**
 * The denials that a job's children met, at any depth. If one made it fail, the tool's own call is denied too.
 * A request that was withdrawn or has expired has the same code, but nobody denied it.
 */
export async function denialsInJob(runtime: Runtime, jobId: string): Promise<readonly Denial[]> {
  const { store, registry } = runtime;
  const job = await readJob(store, jobId);
  if (job?.inner !== undefined) {
    const agent = delegateOf(registry.get(job.tool)) as SubAgent | undefined;
    const scope = { session: job.inner, principal: principalOf(job) };
    return (await agent?.review(scope))?.denials ?? [];
  }
  const denials: Denial[] = [];
  for (const { tool, args, outcome } of await readSteps(store, jobId)) {
    const error = outcome && 'error' in outcome.result ? outcome.result.error : undefined;
    if (outcome?.jobId) denials.push(...(await denialsInJob(runtime, outcome.jobId)));
    else if (tool && error?.code === DENIED && error.message.startsWith(DENIED_BY_PERSON))
      denials.push({ prints: [fingerprint(tool, args)], message: error.message });
  }
  return job?.failure?.code === DENIED && denials.length > 0
    ? [...denials, { prints: job.joinedBy, message: job.failure.message }]
    : denials;
}

function isDenial(result: ToolResult): result is ToolResult & { success: false } {
  return !result.success && result.error.code === DENIED;
}

export async function remember(
  { conversation }: RunContext,
  turn: Turn,
  denials: readonly Denial[],
): Promise<void> {
  const known = new Set(turn.denials?.flatMap(({ prints }) => prints));
  const added = denials.filter(({ prints }) => prints.some((print) => !known.has(print)));
  if (added.length === 0) return;
  turn.denials = [...(turn.denials ?? []), ...added];
  await conversation.saveTurn(turn);
}
