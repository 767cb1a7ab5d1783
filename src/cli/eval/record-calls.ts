import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../core/types.js';
import type { Middleware, ToolResult } from '../../index.js';
import { decode } from '../../schema/parse/decode.js';
import type { EvalCall } from '../../testing/define-eval.js';

/** Middleware that notes each call, and a way to read those that have finished. */
export function recordCalls(): { middleware: Middleware; calls: () => EvalCall[] } {
  const entries: (Omit<EvalCall, 'result'> & { result?: ToolResult })[] = [];
  const jobs = new Map<string, (typeof entries)[number]>();
  return {
    async middleware({ id, name, tool, arguments: args, approval }, next) {
      // An approved call passes through a second time, and is still one call.
      let entry = approval && entries.find(({ result }) => awaits(result, approval.id));
      // So is a job, with all its passes and its late result.
      const key = tool?.policy.durable || tool?.policy.background ? `${name} ${id}` : undefined;
      const job = key === undefined ? undefined : jobs.get(key);
      if (isDeepStrictEqual(job?.args, asObject(args))) entry ??= job;
      if (!entry) entries.push((entry = { name, args: asObject(args) }));
      if (key !== undefined) jobs.set(key, entry);
      const before = entry.result;
      const result = await next();
      // Background work may end before the call that began it is answered.
      if (entry.result === before || result.success || result.error.code !== 'IN_PROGRESS')
        entry.result = result;
      return result;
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
