// How the inspector sees inside its calls: middleware and an `around`, which find the call's
// row through the caller's `locals`.
import type { Around, Locals, Middleware, ToolManagerOptions } from '../index.js';
import type { Row } from './row.js';

type FindRow = (callId: string) => Row | undefined;

/** A symbol, so that tools don't come across it. */
const FIND_ROW = Symbol('inspector');

/** The locals for calls that have rows. */
export function watching(findRow: FindRow): Locals {
  return { [FIND_ROW]: findRow };
}

/** The locals for one call. Calls that it makes itself may inherit them, and have no row. */
export function watchingOne(row: Row): Locals {
  let own: string | undefined;
  return watching((callId) => ((own ??= callId) === callId ? row : undefined));
}

export function withWatchers(options: ToolManagerOptions): ToolManagerOptions {
  const { defaults, middleware = [] } = options;
  const theirs = defaults?.around;
  const around: Around = (attempt, next) => {
    const run = async (): Promise<unknown> => (theirs ? theirs(attempt, next) : next());
    const { tool, context } = attempt;
    return rowOf(context.locals, context.callId)?.watchAttempt(tool, context, run) ?? run();
  };
  const noteDispatch: Middleware = (call, next) => {
    const row = rowOf(call.locals, call.id);
    if (row) row.wasDispatched = true;
    return next(call);
  };
  // Innermost, since the project's middleware may turn a committed call into a failure.
  const noteCommit: Middleware = async (call, next) => {
    const row = rowOf(call.locals, call.id);
    const result = await next(call);
    if (result.success || result.error.code === 'INVALID_RESULT') row?.noteCommit();
    return result;
  };
  // The manager refuses an option of the wrong type, and must still get to see it.
  const isSound =
    Array.isArray(middleware) && (theirs === undefined || typeof theirs === 'function');
  if (!isSound) return options;
  return {
    ...options,
    defaults: { ...defaults, around },
    middleware: [noteDispatch, ...middleware, noteCommit],
  };
}

function rowOf(locals: Locals | undefined, callId: string): Row | undefined {
  return (locals as { [FIND_ROW]?: FindRow } | undefined)?.[FIND_ROW]?.(callId);
}
