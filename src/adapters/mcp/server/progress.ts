import type { ServerContext } from '@modelcontextprotocol/server';
import type { ProgressUpdate } from '../../../core/context.js';

const NUDGE = 0.001;

/** Sends a call's progress, if its client asked for it. */
export function progressSender({
  mcpReq,
}: ServerContext): ((update: ProgressUpdate) => void) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;

  let last: number | undefined;
  let total: number | undefined;
  return (update) => {
    total = finite(update.total) ?? total;
    last = advance(last, finite(update.progress), total);
    const params = { progressToken, progress: last, total, message: update.message };
    // A client that has gone needs no progress.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}

/** MCP wants a larger number each time, though a tool may give none, or start over on a retry. */
function advance(
  last: number | undefined,
  given: number | undefined,
  total: number | undefined,
): number {
  if (given !== undefined && (last === undefined || given > last)) return given;
  return (last ?? 0) + (total === undefined ? 1 : NUDGE);
}

function finite(value: number | undefined): number | undefined {
  return Number.isFinite(value) ? value : undefined;
}
