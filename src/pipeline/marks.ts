// Whose marks of untrusted text a call reads and makes, and how a mark passes between sessions.
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import type { Awaitable } from '../core/types.js';
import {
  markingUntrusted,
  markUntrusted,
  readUntrusted,
  type MarkPlace,
  type UntrustedMark,
  placeOfSession,
} from '../effects/untrusted-mark.js';
import type { Outcome } from '../jobs/outcome.js';
import { approvalOf } from '../jobs/parent.js';
import type { RecordChange } from '../store/store.js';
import { report, type Batch, type Call, type Runtime, type StageCall } from './call.js';
import { failed } from './results.js';

/** The calls that work is delegated to are guarded whenever their caller's are. */
export function isGuarded({ runtime, lineage }: Pick<Batch, 'runtime' | 'lineage'>): boolean {
  return runtime.registry.hasGuard() || lineage?.owner?.isGuarded === true;
}

/** Whether a caller's `source` option marks its session. */
export function bringsUntrusted({ registry }: Runtime, source: unknown): boolean {
  if (source === undefined) return false;
  if (registry.hasGuard()) {
    if (source === 'untrusted') return true;
    throw new ConfigError("`source` must be 'untrusted'. Leave it out for the user's own text.");
  }
  // A scope may hold keys of the application's own.
  if (source !== 'untrusted') return false;
  throw new ConfigError(
    "`source: 'untrusted'` would have no effect, since no tool of this manager names `source` or `afterUntrusted`. " +
      "Give a tool that acts `afterUntrusted: 'approval'`, which switches the guard on for all of them.",
  );
}

/** Names the model's reply that a call, or the job above it, came from. */
export function replyOf(call: Call & Pick<StageCall, 'job'>): string | undefined {
  return call.batch.reply ?? approvalOf(call)?.decision.request.reply ?? call.job?.record?.reply;
}

/** A call and those that it works for, the root first. */
export function callChain(call: Call): Call[] {
  return call.batch.above ? [...callChain(call.batch.above), call] : [call];
}

/** The marks of the sessions that a call works for. */
export async function marksOf(call: Call): Promise<UntrustedMark[]> {
  const marks = await Promise.all(placesOf(call, true).map(readUntrusted));
  return marks.filter((mark) => mark !== undefined);
}

/** Marks the sessions that a call works for. */
export async function markSessions(
  call: Call,
  { sources, replies = [] }: Pick<UntrustedMark, 'sources'> & Partial<UntrustedMark>,
): Promise<void> {
  const own = callChain(call).flatMap((each) => replyOf(each) ?? []);
  const mark = { sources, replies: [...new Set([...replies, ...own])] };
  for (const place of placesOf(call, false)) await markUntrusted(place, mark);
}

/** Before a delegated job's pass. Its own session keeps the mark for calls that go on without their caller. */
export async function markInner(call: Call, inner: MarkPlace): Promise<void> {
  for (const mark of await marksOf(call)) await markUntrusted(inner, mark);
}

/** After that pass, for what its calls have read without their caller, as an approved one does. */
export async function markFromInner(call: Call, inner: MarkPlace): Promise<void> {
  const mark = await readUntrusted(inner);
  if (mark) await markSessions(call, mark);
}

/** A job's result may quote what its children read, so its receipt keeps the mark for other sessions. */
export async function markingReceipt(call: StageCall, outcome: Outcome): Promise<RecordChange[]> {
  if (!call.once || call.once.isImplicit || outcome.isOpen || outcome.status === 'failed')
    return [];
  const marks = await marksOf(call);
  const sources = [...new Set(marks.flatMap((mark) => mark.sources))];
  return [markingUntrusted(call.once.group, marks[0] && { sources, replies: [] })];
}

/** Middleware may answer for an untrusted tool, as a cache does, and then no stage has marked the session. */
export async function markingAnswer(
  call: Call,
  rest: (call: Call) => Awaitable<ToolResult>,
  through: (rest: (call: Call) => Awaitable<ToolResult>) => Awaitable<ToolResult>,
): Promise<ToolResult> {
  let own: ToolResult | undefined;
  const result = await through(async (passed) => (own = await rest(passed)));
  if (own?.success || own?.content === result.content) return result;
  try {
    await markSessions(call, { sources: [call.name] });
    return result;
  } catch (cause) {
    report(call, cause);
    return failed(call, {
      code: 'STATE_ERROR',
      message: "The store couldn't be used, so the result can't be shown.",
      cause,
    });
  }
}

/**
 * Middleware may move a call to another session than its caller's, so both count. But where the caller
 * names none, middleware tells the users apart, and one user's text mustn't mark them all.
 */
function placesOf(call: Call, isReading: boolean): MarkPlace[] {
  const places = callChain(call).flatMap((each) => {
    const { runtime, options } = each.batch;
    const isNamed = options.session !== undefined || options.principal !== undefined;
    const scopes = isNamed || isReading ? [options, each] : [each];
    return scopes.map((scope) => placeOfSession(runtime.store, scope));
  });
  return places.filter(
    (place) =>
      place === places.find(({ store, group }) => store === place.store && group === place.group),
  );
}
