import type { ToolProgress } from '../core/context.js';
import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import type { Approval } from '../effects/approval-records.js';
import type { ModelToolCall, Usage } from './model.js';

/** What happens during a run, in order. More types may be added, so ignore those you don't know. */
export type AgentEvent =
  /** A model request starts. Steps count from 1. */
  | { type: 'step'; step: number }
  /** More of the reply's text: a piece if the model streams, or else all of it. */
  | { type: 'text'; text: string }
  /** This step's reply broke off or was cut off. Its text is no answer, and its calls don't run. */
  | { type: 'discarded'; detail: string }
  | { type: 'call'; call: ModelToolCall }
  | { type: 'progress'; progress: ToolProgress }
  | { type: 'result'; result: ToolResult };

/** Whose conversation to run, and how. */
export interface RunOptions {
  /** The conversation to continue. Without it, `run` starts a new one. */
  session?: string | undefined;
  /** The user that the tools are listed and called for. */
  principal?: Principal | undefined;
  /** Name globs. Other tools aren't shown to the model, and can't be called. */
  only?: readonly string[] | undefined;
  /** Cancels the run, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Hears what happens as it happens. It isn't awaited, and can't fail the run. */
  onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** How a run ended, or where it paused. */
export interface AgentRun {
  status: 'completed' | 'paused' | 'escalated';
  /** The answer, the escalation message, or what the model said before it paused. */
  text: string;
  /** Why it escalated. */
  reason?: 'max_steps' | 'tools_failed' | 'repeating' | 'model_unavailable';
  /** Why it escalated, in words for the person who takes over. */
  detail?: string;
  /** Give this to `run` or `resume` to go on. */
  session: string;
  /** Every result since the user's message, in call order, across pauses. */
  results: ToolResult[];
  /** What a paused run waits for. */
  approvals: Approval[];
  /** The total since the user's message, across pauses. */
  usage: Usage;
}
