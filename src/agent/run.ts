import type { Locals, ToolProgress } from '../core/context.js';
import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import type { OutputSchema } from '../core/types.js';
import type { Approval } from '../effects/approval-records.js';
import type { Question } from '../jobs/question-records.js';
import type { ModelToolCall, Usage } from './model.js';

export type { OutputSchema };

/** What happens during a run, in order. More types may be added, so ignore those you don't know. */
export type AgentEvent =
  /** A model request starts. Steps count from 1, and a refused request is repeated under its number. */
  | { type: 'step'; step: number }
  /** More of the reply's text: a piece if the model streams, or else all of it. */
  | { type: 'text'; text: string }
  /** This step's reply can't be used, or its request was refused and is made again. Its text is no answer, and its calls don't run. */
  | { type: 'discarded'; detail: string }
  /** What one request used, if its provider says. A sub-agent's has the name of its tool. */
  | { type: 'usage'; usage: Usage; subAgent?: string }
  /** With `late`, nothing runs: it names the earlier call whose late result follows. */
  | { type: 'call'; call: ModelToolCall; late?: true }
  | { type: 'progress'; progress: ToolProgress }
  | { type: 'result'; result: ToolResult; late?: true };

/** Whose conversation to run, and how. */
export interface RunOptions<Output = unknown> {
  /** The conversation to continue. Without it, `run` starts a new one. */
  session?: string | undefined;
  /** The user that the tools are listed and called for. */
  principal?: Principal | undefined;
  /** Reaches the tools as `context.locals`, and `prepareStep`. It is never stored, so give it to `resume` too. */
  locals?: Locals | undefined;
  /** The shape of the answer, in place of the agent's `output`. Give it to `resume` too. */
  output?: OutputSchema<Output> | undefined;
  /** Your own id for the user's message. `run` refuses one that the session already has. */
  messageId?: string | undefined;
  /** Answers the session's last message again, if that has this `messageId` and its run changed nothing. */
  regenerate?: boolean | undefined;
  /** Lets `stop` interrupt the run, also when it is resumed. It then reads the store four times a second. */
  stoppable?: boolean | undefined;
  /** Name globs. Other tools aren't shown to the model, and can't be called. */
  only?: readonly string[] | undefined;
  /** Says that a stranger could have written the message. It marks the session, and vouches for no argument. */
  source?: 'untrusted' | undefined;
  /** Cancels the run, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Hears what happens as it happens. It isn't awaited, and can't fail the run. */
  onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** How a run ended, or where it paused. */
// oxlint-disable-next-line no-explicit-any -- so that a wrapper which gives a plain AgentRun can stand in for `run`
export interface AgentRun<Output = any> {
  status: 'completed' | 'paused' | 'escalated';
  /** The answer, the escalation message, or what the model said before it paused. A typed answer is JSON. */
  text: string;
  /** The validated answer of a completed run that has an `output`, unless a tool ended it. */
  output?: Output;
  /** Why it escalated. */
  reason?: 'max_steps' | 'tools_failed' | 'repeating' | 'model_unavailable' | 'max_tokens' | 'tool';
  /** Why it escalated, in words for the person who takes over. */
  detail?: string;
  /** Give this to `run` or `resume` to go on. */
  session: string;
  /** Every result since the user's message, in call order. An error from before a pause or a crash has no `cause`. */
  results: ToolResult[];
  /** What a paused run waits for, and what the `pendingJobs` need the user for. Never offer the user one that has `approvers`. */
  approvals: Approval[];
  /** The same, for questions. Give each answer to `tools.answer`, and then resume. It is absent if there are none. */
  questions?: Question[];
  /** The session's jobs whose results will come late. It is absent if there are none. */
  pendingJobs?: PendingJob[];
  /** When a job next gives `resume` something to do, even if nobody answers. It is in `Date.now()`'s terms. */
  wakeAt?: number;
  /** The total since the user's message, across pauses, with sub-agents and summaries. */
  usage: Usage;
}

/** A job that a run has gone on without. */
export interface PendingJob {
  /** The job's id. For a call that waits for staff and hasn't started, its approval's. */
  id: string;
  tool: string;
  /** When its sleep ends or its wait expires. A job that is at work has none. */
  wakeAt?: number;
  /** The requests that it waits for staff to decide. */
  approvalIds?: string[];
}

/** A run was given a `messageId` that its session already has, and couldn't regenerate it. Nothing was run. */
export class RepeatedMessageError extends Error {
  override readonly name: string = 'RepeatedMessageError';
}

/** `stop` has ended the run, which can't be resumed. */
export class RunStoppedError extends Error {
  override readonly name: string = 'RunStoppedError';

  constructor() {
    super('The run was stopped. To go on, send a new message.');
  }
}
