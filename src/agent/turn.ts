import type { MessagePart } from '../core/parts.js';
import type { ToolResult } from '../core/result.js';
import type { Json } from '../core/types.js';
import type { Denial } from '../jobs/parent.js';
import type { ModelMessage, ModelToolCall, Usage } from './model.js';
import type { AgentRun } from './run.js';

/** What a turn starts with. */
export interface Opening {
  /** The text of the user's message. */
  readonly input: string;
  /** The whole message, where it is more than text. */
  readonly parts?: readonly MessagePart[] | undefined;
  /** Messages that `append` added. They stand in place of `input`. */
  readonly appended?: readonly ModelMessage[] | undefined;
  /** The caller's own id for the message. */
  readonly messageId?: string | undefined;
  /** Set where its messages aren't the user's own words. effects/user-messages.ts reads it. */
  readonly source?: 'untrusted' | undefined;
  /** Set by a caller that may repeat its request. */
  readonly runId?: string | undefined;
  /** Set where a late result began the turn, and no message. */
  readonly isLate?: true | undefined;
  /** Set where whoever goes on with it must watch for a stop. */
  readonly stoppable?: boolean | undefined;
}

/** A user's message and all that followed from it. A run is the making of one turn. */
export interface Turn extends Opening {
  readonly index: number;
  /** When it began, in epoch milliseconds. Early records don't say. */
  readonly at?: number | undefined;
  /** The provider refused a request. If that was the first, later turns leave the message out. */
  refused?: boolean | undefined;
  overflow?: Overflow | undefined;
  withheld?: Withheld | undefined;
  /** Tokens spent outside its own requests: on summaries, on refused requests, and by each sub-agent. */
  spent?: Readonly<Record<string, Usage>> | undefined;
  /** The calls that a person has denied. */
  denials?: readonly Denial[] | undefined;
  escalation?: Escalation | undefined;
  /** The result of the tool that completed it. */
  ending?: string | undefined;
  /** Set once a stop has ended it. `text` is what was shown of a reply that never came whole. */
  stopped?: { readonly text?: string | undefined } | undefined;
  readonly steps: Step[];
}

/** How a turn was made to fit a context that was full. */
export interface Overflow {
  /** The step that first didn't fit. */
  readonly step: number;
  /** What each of its results is cut to, where leaving out earlier turns wasn't enough. */
  readonly resultChars?: number | undefined;
  /** The provider refused the request without saying that it was too long. */
  readonly refused?: boolean | undefined;
  /** The calls of the turns that were left out for that. */
  readonly calls?: readonly string[] | undefined;
}

/** What requests leave out of a turn, since the provider refused them until they did. */
export interface Withheld {
  /** The steps whose results go without their media, or else the whole turn. */
  readonly media?: readonly number[] | 'all' | undefined;
  /** The steps that go without their results. */
  readonly results?: readonly number[] | undefined;
  readonly text?: 'results' | 'all' | undefined;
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
  readonly flaw?: Flaw | undefined;
  /** The globs that `prepareStep` gave. They bind the calls, after a crash too. */
  readonly only?: readonly string[] | undefined;
  /** Whether the model was to answer by calling `final_answer`. */
  readonly wantsOutput?: true | undefined;
  /** What came of reading its text as that answer. */
  readonly written?: WrittenAnswer | undefined;
  /** Set where no model wrote it: its calls bring the late results of these jobs. */
  readonly late?: readonly string[] | undefined;
}

/** The JSON that was written and the answer that it gave, or else why it doesn't fit. */
export type WrittenAnswer =
  | { readonly json: string; readonly data: Json }
  | { readonly problem: string };

export interface Flaw {
  readonly kind: 'cut_off' | 'empty' | 'interrupted' | 'printed_call';
  readonly detail: string;
}

export interface Escalation {
  readonly reason: NonNullable<AgentRun['reason']>;
  readonly detail: string;
  readonly text: string;
}

/** Whether a reply is an answer in words, after which no step follows. */
export function isFinal({ calls, flaw, wantsOutput }: Reply): boolean {
  return calls.length === 0 && !flaw && !wantsOutput;
}

/** The steps that were requests to the model. */
export function askedSteps({ steps }: Turn): Step[] {
  return steps.filter(({ reply }) => !reply.late);
}

/** The step whose calls may be unsettled. Late results never are, whatever they say. */
export function openStep({ steps }: Turn): Step | undefined {
  const step = steps.at(-1);
  return step?.reply.late ? undefined : step;
}

export function hasWrittenAnswer({ written }: Reply): boolean {
  return written !== undefined && 'json' in written;
}

/** Whether a reply gave words where a typed answer was wanted. */
export function owesAnswer(reply: Reply): boolean {
  return !!reply.wantsOutput && !reply.flaw && reply.calls.length === 0 && !hasWrittenAnswer(reply);
}

export function failedWith(result: ToolResult | undefined, codes: readonly string[]): boolean {
  return result?.success === false && codes.includes(result.error.code);
}

export function resultsOf(turn: Turn): ToolResult[] {
  return turn.steps.flatMap((step) => step.results).filter((result) => result !== undefined);
}

export function usageOf({ steps, spent = {} }: Turn): Usage {
  return sumUsage([...steps.map(({ reply }) => reply.usage), ...Object.values(spent)]);
}

/** A count that no provider reported stays absent. */
export function sumUsage(usages: readonly (Usage | undefined)[]): Usage {
  const total: Usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
  for (const usage of usages) {
    if (!usage) continue;
    for (const count of COUNTS) {
      if (typeof usage[count] === 'number') total[count] = (total[count] ?? 0) + usage[count];
    }
  }
  return total;
}

const COUNTS = [
  'inputTokens',
  'outputTokens',
  'totalTokens',
  'cachedInputTokens',
  'reasoningTokens',
] as const;
