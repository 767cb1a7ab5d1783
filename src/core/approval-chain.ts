import { awaitedApproval, type ToolResult } from './result.js';

/** The approval that stands for `id` now: deciding one whose preview has changed asks for another. */
export async function latestApproval<Found extends { result?: ToolResult }>(
  tools: { findApproval(id: string): Promise<Found | undefined> },
  id: string,
): Promise<Found | undefined> {
  const found = await tools.findApproval(id);
  const next = awaitedApproval(found?.result);
  return next === undefined ? found : latestApproval(tools, next);
}
