import { describeTool } from '../catalogue/describe-tools.js';
import { ConfigError } from '../core/errors.js';
import type { ToolCall } from '../core/middleware.js';
import type { ToolResult } from '../core/result.js';
import { checkScope } from '../core/scope.js';
import { withSafeJson } from '../core/serialise.js';
import type { Awaitable } from '../core/types.js';
import { approvalOf } from '../jobs/parent.js';
import type { Call } from './call.js';
import { openCall } from './find-tool.js';
import { stateIdOf } from './locks.js';
import { markingAnswer } from './marks.js';
import { threw } from './results.js';

type Rest = (call: Call) => Awaitable<ToolResult>;

/** Runs the middleware around `rest`. It never rejects. */
export function runMiddleware(call: Call, rest: Rest): Awaitable<ToolResult> {
  if (call.batch.runtime.middleware.length === 0) return rest(call);
  if (!call.tool?.policy.source) return runFrom(call, rest, 0);
  return markingAnswer(call, rest, (watched) => runFrom(call, watched, 0));
}

function runFrom(call: Call, rest: Rest, position: number): Awaitable<ToolResult> {
  const middleware = call.batch.runtime.middleware[position];
  if (!middleware) return rest(call);
  const view = viewOf(call);
  const next = (changed = view): Promise<ToolResult> =>
    Promise.resolve(runFrom(continuing(call, changed), rest, position + 1));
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
  const approved = approvalOf(call)?.decision;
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
  if (approvalOf(call)) return { ...call, signal: changed.signal, locals };
  checkScope(changed);
  // A job's session has been through the middleware already.
  const scope = call.parent?.kind === 'step' ? { ...changed, session: call.session } : changed;
  const next = openCall(call.batch, changed, scope, call.parent, call.position);
  const repairs = next.repairs ?? (next.name === call.name ? call.repairs : undefined);
  return { ...next, locals, repairs, queue: call.queue?.keptFor(stateIdOf(next)) };
}
