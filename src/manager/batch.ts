import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { checkScope } from '../core/scope.js';
import { readCall } from '../formats/provider-calls.js';
import { filterFor } from './access.js';
import { notify, type Answer, type Batch, type Call } from './call.js';
import { dispatch } from './dispatch.js';
import { openCall } from './find-tool.js';
import { failed } from './results.js';
import type { Runtime } from './runtime.js';

/** Runs calls in parallel, up to the concurrency limit, and gives one result for each, in order. */
export function runBatch(
  runtime: Runtime,
  calls: readonly unknown[],
  options: Batch['options'],
): Promise<ToolResult[]> {
  return new Promise((resolve) => {
    if (!Array.isArray(calls))
      throw new ConfigError('callTools takes a list of calls. Pass `message.tool_calls ?? []`.');
    checkScope(options);
    if (options.signal !== undefined && typeof options.signal?.addEventListener !== 'function') {
      throw new ConfigError("`signal` must be an AbortSignal, such as a controller's `.signal`.");
    }
    const batch: Batch = { runtime, options, filter: filterFor(options.only), approved: undefined };
    // Every tool is looked up now, so that a later change to the set doesn't reach this batch.
    const opened: Call[] = [];
    for (const raw of calls) opened.push(openCall(batch, opened.length, readCall(raw), options));

    const results: ToolResult[] = [];
    const shift = runtime.activity.begin();
    let started = 0;
    let running = 0;
    const record = (call: Call, result: ToolResult): void => {
      results[call.index] = result;
      if (options.onResult) notify(call, () => options.onResult!(result, call.index));
    };
    const advance = (): void => {
      while (started < opened.length && running < runtime.limits.concurrency) {
        const call = opened[started++]!;
        const answer = admit(call);
        if (!(answer instanceof Promise)) {
          record(call, answer);
          continue;
        }
        running++;
        void answer.then((result) => {
          running--;
          record(call, result);
          advance();
        });
      }
      if (running > 0) return;
      runtime.activity.end(shift);
      resolve(results);
    };
    advance();
  });
}

function admit(call: Call): Answer {
  const { activity, limits } = call.batch.runtime;
  if (activity.closed)
    return failed(call, {
      code: 'CANCELLED',
      message: "The manager is closed, so the call didn't run.",
    });
  if (call.index < limits.callsPerBatch) return dispatch(call);
  return failed(call, {
    code: 'LIMIT_EXCEEDED',
    message: `At most ${limits.callsPerBatch} calls can be made at once, so this one didn't run.`,
    suggestion: 'Make it again in a later step.',
  });
}
