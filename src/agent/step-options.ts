import type { Locals } from '../core/context.js';
import type { ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import type { Model, ModelMessage, ToolChoice, Usage } from './model.js';

/** What `prepareStep` is told of the request that is about to be made. Treat it as read-only. */
export interface StepInfo {
  /** Counts from 1, across pauses. */
  step: number;
  messages: readonly ModelMessage[];
  /** Every result since the user's message. */
  results: readonly ToolResult[];
  /** The total since the user's message. */
  usage: Usage;
  session: string;
  principal: Principal | undefined;
  locals: Locals;
}

/** What `prepareStep` may change, for that step alone. */
export interface StepOptions {
  /** Name globs that narrow the run's. Other tools are neither listed nor callable. */
  only?: readonly string[] | undefined;
  instructions?: string | undefined;
  model?: Model | undefined;
  toolChoice?: ToolChoice | undefined;
}
