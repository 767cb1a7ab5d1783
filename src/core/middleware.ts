import type { Locals } from './context.js';
import type { ToolInfo } from './policy.js';
import type { ToolResult } from './result.js';
import type { Principal } from './scope.js';

/** A call, as middleware sees it: before any check or repair. */
export interface ToolCall {
  readonly id: string;
  /** The tool's name. A decorated one, such as `functions.search`, is already repaired. */
  readonly name: string;
  /** The tool of that name, if the caller can see one. */
  readonly tool?: ToolInfo | undefined;
  /** JSON text or an object, as the model sent it. */
  readonly arguments: unknown;
  readonly session: string;
  readonly principal?: Principal | undefined;
  /** It isn't enumerable, so logging the call leaves it out. A copy without it keeps the same locals. */
  readonly locals?: Locals | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Set when `decide` runs the call. Only its `signal` and `locals` can then be changed. */
  readonly approval?: { id: string; by?: string; reason?: string } | undefined;
}

/** Wraps a call. `next()` runs the rest of the pipeline; give it a call to change what runs. */
export type Middleware = (
  call: ToolCall,
  next: (call?: ToolCall) => Promise<ToolResult>,
) => Promise<ToolResult>;
