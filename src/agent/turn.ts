import type { ToolResult } from '../core/result.js';
import type { Json } from '../core/types.js';
import type { ModelToolCall, Usage } from './model.js';
import type { AgentRun } from './run.js';

/** A user's message and all that followed from it. A run is the making of one turn. */
export interface Turn {
  readonly index: number;
  readonly input: string;
  /** Set by a caller that may repeat its request. */
  readonly runId?: string | undefined;
  /** The provider refused the message itself, so later turns leave it out. */
  refused?: boolean | undefined;
  escalation?: Escalation | undefined;
  readonly steps: Step[];
}

/** One model request and its calls. */
export interface Step {
  readonly reply: Reply;
  /** By the call's position. A call that hasn't finished has none. */
  readonly results: (ToolResult | undefined)[];
}

export interface Reply {
  readonly text: string;
  /** As the model wrote them, but with ids that are unique within the reply. */
  readonly calls: readonly ModelToolCall[];
  /** When it was stored, in epoch milliseconds. */
  readonly at: number;
  /** The positions of the calls that a crash must never repeat. Replies of decotool 0.1.0 lack it. */
  readonly writes?: readonly number[] | undefined;
  readonly usage?: Usage | undefined;
  readonly native?: Json | undefined;
  /** Why the reply can't be used. Such a reply has no calls. */
  readonly flaw?: { kind: 'cut_off' | 'interrupted'; detail: string } | undefined;
}

export interface Escalation {
  readonly reason: NonNullable<AgentRun['reason']>;
  readonly detail: string;
  readonly text: string;
}

export function failedWith(result: ToolResult | undefined, codes: readonly string[]): boolean {
  return result?.success === false && codes.includes(result.error.code);
}

export function resultsOf(turn: Turn): ToolResult[] {
  return turn.steps.flatMap((step) => step.results).filter((result) => result !== undefined);
}

export function usageOf(turn: Turn): Usage {
  const total = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
  for (const { reply } of turn.steps) {
    total.inputTokens += reply.usage?.inputTokens ?? 0;
    total.outputTokens += reply.usage?.outputTokens ?? 0;
    total.totalTokens += reply.usage?.totalTokens ?? 0;
  }
  return total;
}
