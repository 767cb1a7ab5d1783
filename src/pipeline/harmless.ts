// Whether a call has surely changed nothing, so that its run could be taken back.
import type { RegisteredTool } from '../catalogue/policy.js';
import type { Outcome } from '../jobs/outcome.js';
import type { Call, StageCall } from './call.js';

/** Whether no call of the tool can change anything. A job may have steps that write, whatever it declares. */
export function onlyReads(tool: RegisteredTool | undefined): boolean {
  return tool?.policy.effect === 'read' && !tool.job && !tool.spec.state;
}

/** Whether the method never started, or said that it had no effect. */
export function didNothing({ status, jobId, isOpen }: Outcome): boolean {
  return status !== 'done' && status !== 'unknown' && !jobId && !isOpen;
}

export function isHarmless({ tool, parent }: Call, outcome: Outcome): boolean {
  if (tool?.policy.effect !== 'read' || tool.job) return !parent?.earlier && didNothing(outcome);
  // State is saved only when the method returns.
  return !tool.spec.state || outcome.status !== 'done' || outcome.keptState === true;
}

/** A `read` may still change its state, which only a comparison shows. */
export function notingKeptState(call: StageCall, outcome: Outcome): Outcome {
  const { state } = outcome;
  const isWanted = call.parent?.kind === 'run' && call.tool.policy.effect === 'read';
  if (!isWanted || !state || 'unstorable' in state) return outcome;
  return { ...outcome, keptState: call.transaction!.beganWith(state.value) };
}
