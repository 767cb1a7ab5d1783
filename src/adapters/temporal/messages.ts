// What the workflow, its activities and its clients say to each other. Temporal keeps all of it in
// the histories of running workflows, so a change here has to stay compatible. The workflow
// sandbox loads this file, so it imports only types.
import type { AgentRun } from '../../agent/run.js';
import type { Principal } from '../../core/scope.js';

export const WAKE_SIGNAL = 'decotool.wake';
export const APPROVALS_QUERY = 'decotool.approvals';

/** A user's message, and whose conversation it belongs to. */
export interface AgentWorkflowInput {
  input: string;
  /** The conversation to continue. Default: the workflow's id. */
  session?: string | undefined;
  /** The user that the tools are listed and called for. */
  principal?: Principal | undefined;
  /** Name globs. Other tools aren't shown to the model, and can't be called. */
  only?: readonly string[] | undefined;
}

/** How a run ended. Tools' arguments and data stay in the store, out of Temporal's history. */
export interface AgentWorkflowResult extends Pick<
  AgentRun,
  'text' | 'reason' | 'detail' | 'session' | 'usage'
> {
  status: 'completed' | 'escalated';
  /** Every call since the user's message, in order, with the error's code if it failed. */
  calls: { name: string; success: boolean; code?: string }[];
}

export interface RunAddress extends Omit<AgentWorkflowInput, 'input'> {
  session: string;
  /** Makes a repeated step continue the same run. */
  runId: string;
}

export type StepOutcome =
  | AgentWorkflowResult
  | { status: 'running' }
  | { status: 'paused'; approvalIds: string[] };

/** The activities that `agentWorkflow` schedules. Give them to a Temporal worker. */
export interface AgentActivities {
  /** Makes one model request and runs its calls. */
  decotoolStep(run: RunAddress, input?: string): Promise<StepOutcome>;
  /** Fails, to be retried, until one of the approvals is decided or has expired. */
  decotoolAwaitDecision(run: RunAddress, approvalIds: string[]): Promise<void>;
}
