import { isRecord } from '../../core/types.js';
import type { Middleware, ToolResult } from '../../index.js';
import { decode } from '../../schema/parse/decode.js';
import type { EvalCall } from '../../testing/define-eval.js';

/** Middleware that notes each call, and a way to read those that have finished. */
export function recordCalls(): { middleware: Middleware; calls: () => EvalCall[] } {
  const entries: (Omit<EvalCall, 'result'> & { result?: ToolResult })[] = [];
  return {
    async middleware({ name, arguments: args, approval }, next) {
      // An approved call passes through a second time, and is still one call.
      let entry = approval && entries.find(({ result }) => awaits(result, approval.id));
      if (!entry) entries.push((entry = { name, args: asObject(args) }));
      entry.result = await next();
      return entry.result;
    },
    calls: () => entries.filter((entry): entry is EvalCall => entry.result !== undefined),
  };
}

function awaits(result: ToolResult | undefined, approvalId: string): boolean {
  return result?.success === false && result.error.approvalId === approvalId;
}

function asObject(args: unknown): Record<string, unknown> {
  if (typeof args !== 'string') return isRecord(args) ? args : {};
  const decoded = decode(args);
  return decoded.ok && isRecord(decoded.value) ? decoded.value : {};
}
