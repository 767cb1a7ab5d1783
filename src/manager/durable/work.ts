// What a durable method asks for, and how its run can end.
import type { Parameters } from '../../core/parameters.js';
import type { ToolResult } from '../../core/result.js';
import type { Outcome, Waits } from '../../jobs/outcome.js';
import type { StepRecord } from '../../jobs/step-records.js';

/** A wait that is over says when it ended. */
export type Advanced = Outcome & { readonly endedAt?: number };

/** A step, a child call or a wait, as the function asks for it. */
export interface Work extends Pick<StepRecord, 'name' | 'kind' | 'effect' | 'tool' | 'args'> {
  readonly undo: ((value: never, context: never) => unknown) | undefined;
  /** Takes it as far as it can go. With `withdrawal`, it gives up what it waits for. `stopping` aborts if the function fails. */
  readonly advance: (
    step: StepRecord,
    isNew: boolean,
    withdrawal: string | undefined,
    stopping: AbortSignal,
  ) => Promise<Advanced>;
  /** Makes what the function is given from what is stored. It never rejects. */
  readonly revive?: (stored: unknown) => Promise<unknown>;
  /** A question's parser. */
  readonly parameters?: Parameters;
}

export const isWait = ({ kind }: Work): boolean => kind === 'ask' || kind === 'sleep';

export type Ending =
  | { readonly type: 'returned'; readonly value: unknown }
  | { readonly type: 'threw'; readonly error: unknown }
  | { readonly type: 'cancelled' | 'interrupted' }
  | { readonly type: 'waiting'; readonly waits: Waits }
  | { readonly type: 'unknown' | 'changed'; readonly step: string };

export interface Reached {
  readonly id: string;
  readonly work: Work;
  readonly gapMs: number;
  /** Whether it was asked for after the function had ended. */
  readonly isLate: boolean;
  /** Set if the function had returned before it started. */
  isUnawaited?: boolean;
  readonly settle: (result: ToolResult) => void;
}
