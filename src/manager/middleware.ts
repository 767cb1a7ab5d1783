import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { sessionGroup, checkScope } from '../core/scope.js';
import { cancelReservation, type Call } from './call.js';
import { openCall } from './find-tool.js';
import type { ToolCall } from './options.js';
import { runPipeline } from './pipeline.js';
import { threw } from './results.js';

/** Runs the middleware from `position` on, around the pipeline. It never rejects. */
export async function runMiddleware(call: Call, position = 0): Promise<ToolResult> {
  const middleware = call.batch.runtime.middleware[position];
  if (!middleware) return runPipeline(call);
  const { id, name, session, principal, signal, batch } = call;
  const view: ToolCall = {
    id,
    name,
    arguments: call.arguments,
    session,
    principal,
    signal,
    approval: batch.approved?.decision,
  };
  try {
    const result = await middleware(view, (changed = view) =>
      runMiddleware(continuing(call, changed), position + 1),
    );
    if (typeof result?.success !== 'boolean' || typeof result.content !== 'string') {
      throw new ConfigError(
        `middleware[${position}] gave no ToolResult. Return what next() gives, or a result of your own.`,
      );
    }
    // A cached result must still answer this call, or the provider refuses the conversation.
    return result.toolCallId === id ? result : { ...result, toolCallId: id };
  } catch (error) {
    return threw(call, error);
  }
}

/** The call that a middleware passes on. Each `next` gets its own, since it may be called twice. */
function continuing(call: Call, changed: ToolCall): Call {
  if (call.batch.approved) return { ...call, signal: changed.signal };
  checkScope(changed);
  const next = openCall(call.batch, call.index, changed, changed);
  if (next.name === call.name) next.repairs ??= call.repairs;
  const reserved = call.reservation?.place?.id;
  if (reserved?.key === next.tool?.spec.state?.key && reserved?.group === sessionGroup(next)) {
    next.reservation = call.reservation;
  } else {
    cancelReservation(call);
  }
  return next;
}
