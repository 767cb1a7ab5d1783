// What the workflow, its activities and its clients say to each other. Temporal keeps all of it in
// the histories of running workflows, so a change here has to stay compatible. The workflow
// sandbox loads this file, so it imports only types.
import type { JsonSchema } from '../../core/types.js';
import type { AgentRun, Part, Principal, Question } from '../../index.js';

export const WAKE_SIGNAL = 'decotool.wake';
export const APPROVALS_QUERY = 'decotool.approvals';
export const QUESTIONS_QUERY = 'decotool.questions';
export const REPLIES_QUERY = 'decotool.replies';
/** The name of both the update and the signal. */
export const ANSWER_MESSAGE = 'decotool.answer';

/** A user's message, and whose conversation it belongs to. */
export interface AgentWorkflowInput {
  /** Text, or parts with their bytes as base64. Temporal limits its size, so prefer images' URLs. */
  input: string | readonly Part[];
  /** A JSON Schema for the answer, in place of the agent's `output`. */
  output?: JsonSchema | undefined;
  /**
   * The conversation to continue. Default: the workflow's id.
   *
   * A later message in the session fails this workflow if its run had steps to go.
   */
  session?: string | undefined;
  /** The user that the tools are listed and called for. */
  principal?: Principal | undefined;
  /** Name globs. Other tools aren't shown to the model, and can't be called. */
  only?: readonly string[] | undefined;
  /** Says that a stranger could have written the input, as for `agent.run`. */
  source?: 'untrusted' | undefined;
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
  /** Where late results began more runs, the results before this last one, oldest first. */
  earlier?: AgentWorkflowResult[];
}

/** A question that a workflow waits for. */
export interface WorkflowQuestion extends Omit<Question, 'session' | 'principal' | 'expiresAt'> {
  /** In `Date.now()`'s terms. */
  expiresAt: number;
  /** Set where `data` is too large for Temporal's history. `tools.pendingQuestions` has it. */
  isDataOmitted?: true;
}

/** A user's answer to a question. */
export interface WorkflowAnswer {
  /** The question's id. */
  id: string;
  value: unknown;
  /** Who answers. It must be the user who was asked. */
  principal?: Principal | undefined;
}

/** Whether an answer was taken. If not, it has the code and the message that `tools.answer` gives. */
export type AnswerOutcome = { success: true } | { success: false; code: string; message: string };

export interface RunAddress extends Omit<AgentWorkflowInput, 'input'> {
  session: string;
  /** Makes a repeated step continue the same run. */
  runId: string;
  /** For a run that a late result began, the runs before it, back to the message's. */
  earlierRunIds?: string[] | undefined;
}

/** What a run, and the jobs that it has left behind, wait for. */
export interface RunWaits {
  approvalIds: string[];
  questions: WorkflowQuestion[];
  wakeAt?: number | undefined;
  /** The open jobs with no time to wait for: each is at work, is unknown, or waits for a key. */
  watched: { id: string; isUnknown: boolean }[];
  hasOpenJobs: boolean;
  /** False where the run can already go on. */
  isPaused: boolean;
}

export type StepOutcome =
  | (AgentWorkflowResult & { hasJobs?: true })
  | { status: 'running' }
  | { status: 'paused'; approvalIds: string[]; waits?: RunWaits };

/** The activities that `agentWorkflow` schedules. Give them to a Temporal worker. */
export interface AgentActivities {
  /** Makes one model request and runs its calls. */
  decotoolStep(run: RunAddress, input?: AgentWorkflowInput['input']): Promise<StepOutcome>;
  /** Fails, to be retried, until one of the approvals is decided or has expired. */
  decotoolAwaitDecision(run: RunAddress, approvalIds: string[]): Promise<void>;
  /** The same, for questions and for jobs that have no time to wait for. */
  decotoolAwaitChange?(
    run: RunAddress,
    waits: Pick<RunWaits, 'approvalIds' | 'watched'> & { questionIds: string[] },
  ): Promise<void>;
  /** Takes the run's jobs further. It gives nothing once their news has begun the run `lateRunId`. */
  decotoolTendJobs?(run: RunAddress, lateRunId?: string): Promise<RunWaits | undefined>;
  /** Stores an answer. It gives nothing if the run's session has no such question. */
  decotoolAnswer?(run: RunAddress, answer: WorkflowAnswer): Promise<AnswerOutcome | undefined>;
  /** Withdraws what a run is paused on, once its workflow is cancelled or has failed. */
  decotoolAbandon?(run: RunAddress, cancelsJobs?: boolean): Promise<void>;
}
