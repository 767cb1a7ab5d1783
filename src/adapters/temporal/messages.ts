// What the workflow, its activities and its clients say to each other. Temporal keeps all of it in
// the histories of running workflows, so a change here has to stay compatible. The workflow
// sandbox loads this file, so it imports only types.
import type { JsonSchema } from '../../core/types.js';
import type { AgentRun, Part, Principal } from '../../index.js';

export const WAKE_SIGNAL = 'decotool.wake';
export const APPROVALS_QUERY = 'decotool.approvals';

/** A user's message, and whose conversation it belongs to. */
export interface AgentWorkflowInput {
  /** Text, or parts with their bytes as base64. Temporal limits its size, so prefer images' URLs. */
  input: string | readonly Part[];
  /** A JSON Schema for the answer, in place of the agent's `output`. */
  output?: JsonSchema | undefined;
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
  /** The answer as JSON, where the run has an `output`. */
  output?: unknown;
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
  decotoolStep(run: RunAddress, input?: AgentWorkflowInput['input']): Promise<StepOutcome>;
  /** Fails, to be retried, until one of the approvals is decided or has expired. */
  decotoolAwaitDecision(run: RunAddress, approvalIds: string[]): Promise<void>;
  /** Withdraws the approvals of a run whose workflow was cancelled or has failed. */
  decotoolAbandon?(run: RunAddress): Promise<void>;
}
