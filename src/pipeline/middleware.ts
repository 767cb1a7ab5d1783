import { describeTool } from '../catalogue/describe-tools.js';
import type { Locals } from '../core/context.js';
import { ConfigError } from '../core/errors.js';
import type { ToolInfo } from '../core/policy.js';
import type { ToolResult } from '../core/result.js';
import { checkScope, type Principal } from '../core/scope.js';
import { withSafeJson } from '../core/serialise.js';
import type { Answer, Call } from './call.js';
import { openCall } from './find-tool.js';
import { threw } from './results.js';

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

/** Runs the middleware from `position` on, around `rest`. It never rejects. */
export function runMiddleware(call: Call, rest: (call: Call) => Answer, position = 0): Answer {
  const middleware = call.batch.runtime.middleware[position];
  if (!middleware) return rest(call);
  const view = viewOf(call);
  const next = (changed = view): Promise<ToolResult> =>
    Promise.resolve(runMiddleware(continuing(call, changed), rest, position + 1));
  const run = async (): Promise<ToolResult> => {
    const result = await middleware(view, next);
    if (typeof result?.success !== 'boolean' || typeof result.content !== 'string') {
      throw new ConfigError(
        `middleware[${position}] gave no ToolResult. Return what next() gives, or a result of your own.`,
      );
    }
    // A cached result must still answer this call, or the provider refuses the conversation.
    return withSafeJson(
      result.toolCallId === call.id ? result : { ...result, toolCallId: call.id },
    );
  };
  return run().catch((error: unknown) => threw(call, error));
}

function viewOf(call: Call): ToolCall {
  const { id, name, session, principal, signal, tool } = call;
  const approved = call.journal?.approved;
  const view: ToolCall = {
    id,
    name,
    tool: tool && describeTool(tool),
    arguments: call.arguments,
    session,
    principal,
    signal,
    approval: approved && { id: approved.request.id, by: approved.by, reason: approved.reason },
  };
  return Object.defineProperty(view, 'locals', { value: call.locals, writable: true });
}

/** The call that a middleware passes on. */
function continuing(call: Call, changed: ToolCall): Call {
  const locals = changed.locals ?? call.locals;
  if (call.journal?.approved) return { ...call, signal: changed.signal, locals };
  checkScope(changed);
  const next = openCall(call.batch, changed, changed, call.journal);
  const repairs = next.repairs ?? (next.name === call.name ? call.repairs : undefined);
  return { ...next, locals, repairs, queue: call.queue?.keptFor(next) };
}
