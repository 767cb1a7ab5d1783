import { filterFor } from '../catalogue/access.js';
import { nodeCrypto } from '../core/crypto.js';
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import { checkScope } from '../core/scope.js';
import { SHARED_REPLY, type SharedReply } from '../core/shared-reply.js';
import { isRecord, type Awaitable } from '../core/types.js';
import type { Lineage } from '../effects/lineage.js';
import { BROUGHT_IN, markUntrusted, placeOfSession } from '../effects/untrusted-mark.js';
import { readCall } from '../formats/provider-calls.js';
import type { Denial, Parent } from '../jobs/parent.js';
import { notify, type Batch, type Call, type CallOptions, type Runtime } from './call.js';
import { dispatch, dispatchFor, notAdmitted, type Dispatched } from './dispatch.js';
import { openCall } from './find-tool.js';
import { bringsUntrusted } from './marks.js';
import { turnsAmong } from './order.js';
import { failed } from './results.js';
import { storeFailed } from './stop.js';

/** What a loop adds to a batch, if it stores each call. */
export interface Recording {
  /** One for each call. */
  readonly parents: readonly Parent[];
  readonly lineage: Lineage | undefined;
  readonly denials: readonly Denial[] | undefined;
  readonly above: Call | undefined;
  readonly reply: string | undefined;
  readonly onResult: (answer: Dispatched, index: number) => unknown;
}

/** Runs calls in parallel, up to the concurrency limit, and gives one result for each, in order. */
export function runBatch(
  runtime: Runtime,
  calls: readonly unknown[],
  options: CallOptions,
  recording?: Recording,
): Promise<ToolResult[]> {
  return new Promise((resolve, reject) => {
    if (!Array.isArray(calls))
      throw new ConfigError('callTools takes a list of calls. Pass `message.tool_calls ?? []`.');
    checkCallOptions(options);
    const isUntrusted = bringsUntrusted(runtime, options.source);
    const shared = (options as { [SHARED_REPLY]?: SharedReply })[SHARED_REPLY];
    const batch: Batch = {
      runtime,
      options,
      filter: filterFor(options.only),
      lineage: recording?.lineage,
      denials: recording?.denials,
      above: recording?.above,
      reply: recording ? recording.reply : nameReply(runtime, shared),
    };
    // Every tool is looked up now, so that a later change to the set doesn't reach this batch.
    const opened: Call[] = [];
    for (const raw of calls)
      opened.push(
        openCall(batch, readCall(raw), options, recording?.parents[opened.length], opened.length),
      );

    if (recording) batch.turns = turnsAmong(opened);

    const results: ToolResult[] = [];
    const work = runtime.activity.begin();
    let started = 0;
    let running = 0;
    const record = (index: number, answer: ToolResult | Dispatched): void => {
      const { outerName } = opened[index]!;
      const given = 'content' in answer ? answer : answer.result;
      const result = outerName ? { ...given, name: outerName } : given;
      results[index] = result;
      batch.turns?.finish(index, false);
      if (recording)
        notify(opened[index]!, () =>
          recording.onResult({ ...(answer as Dispatched), result }, index),
        );
    };
    const advance = (): void => {
      while (started < opened.length && running < runtime.limits.concurrency) {
        const index = started++;
        const answer = admit(opened[index]!, index);
        if (!(answer instanceof Promise)) {
          record(index, answer as ToolResult | Dispatched);
          continue;
        }
        running++;
        void answer.then((result: ToolResult | Dispatched) => {
          running--;
          record(index, result);
          advance();
        });
      }
      if (running > 0) return;
      if (shared) shared.id = undefined;
      runtime.activity.end(work);
      resolve(results);
    };
    if (!isUntrusted) return advance();
    markUntrusted(placeOfSession(runtime.store, options), BROUGHT_IN).then(
      advance,
      (error: unknown) => {
        runtime.activity.end(work);
        if (opened.length === 0) reject(error);
        else resolve(opened.map((call) => storeFailed(call, error)));
      },
    );
  });
}

/**
 * The calls of one `callTools` are one reply. So are those that another framework starts in one turn of
 * the event loop, until any of them returns, since no model can have read a result before then.
 */
function nameReply({ registry }: Runtime, shared: SharedReply | undefined): string | undefined {
  if (!registry.hasGuard()) return undefined;
  if (!shared) return nodeCrypto().randomUUID();
  if (!shared.id) setImmediate(() => (shared.id = undefined));
  return (shared.id ??= nodeCrypto().randomUUID());
}

export function checkCallOptions(options: CallOptions): void {
  checkScope(options);
  const { signal, locals } = options;
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    throw new ConfigError("`signal` must be an AbortSignal, such as a controller's `.signal`.");
  if (locals !== undefined && !isRecord(locals))
    throw new ConfigError('`locals` must be an object, such as { token }.');
}

function admit(call: Call, index: number): Awaitable<ToolResult | Dispatched> {
  const { activity, limits } = call.batch.runtime;
  if (!activity.closed && index < limits.callsPerBatch)
    return call.parent ? dispatchFor(call) : dispatch(call);
  const refusal = activity.closed
    ? failed(call, { code: 'CANCELLED', message: "The manager is closed, so the call didn't run." })
    : failed(call, {
        code: 'LIMIT_EXCEEDED',
        message: `At most ${limits.callsPerBatch} calls can be made at once, so this one didn't run.`,
        suggestion: 'Make it again in a later step.',
      });
  return notAdmitted(call, refusal);
}
