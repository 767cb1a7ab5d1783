// The replay rule. A call that a crash may have cut short is first asked what became of it, and no
// refusal may then report it as not run.
import { isWrite } from '../catalogue/policy.js';
import { awaitedApproval, type ToolResult } from '../core/result.js';
import type { Answer, Call } from './call.js';
import { failed, outcomeUnknown } from './results.js';

/** Answers a replayed call from its commit, runs it again where that is safe, or says that it can't tell. */
export async function replay(call: Call, next: (call: Call) => Answer): Promise<ToolResult> {
  const { committed, mayRun } = call.journal!.replay!;
  if (committed) return committed;
  const policy = call.tool?.policy;
  if (!mayRun || !policy || isWrite(policy)) return interrupted(call);
  const result = await next(call);
  return mayHaveRun(call) ? interrupted(call) : result;
}

/** The answer for a replayed call that middleware refused, before the pipeline could say what became of it. */
export function refusedReplay(call: Call): ToolResult {
  const { committed } = call.journal!.replay!;
  if (!committed) return interrupted(call);
  if (awaitedApproval(committed)) return committed;
  // The stored result hasn't been through the middleware that may redact it.
  return failed(call, {
    code: 'ALREADY_DONE',
    message: "The call did run, but the process stopped, and its result can't be shown now.",
    suggestion: "Don't repeat it. Look up the current status if the user needs it.",
  });
}

/** Whether the call is a replay about which nothing has been learnt yet. */
export function mayHaveRun({ journal }: Call): boolean {
  return !!journal?.replay && !journal.notes.started && !journal.notes.keyConsulted;
}

export function interrupted(call: Pick<Call, 'id' | 'name'>): ToolResult {
  return outcomeUnknown(call, 'the process stopped before this call finished');
}
