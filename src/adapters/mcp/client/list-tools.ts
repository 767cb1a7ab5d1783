import type { Client, StandardSchemaV1 } from '@modelcontextprotocol/client';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import { isRecord } from '../../../core/types.js';

/** A tool as a server listed it. Nothing but its name has been checked. */
export type ListedTool = Record<string, unknown> & { name: string };

/** What a server lists. */
export interface Listing {
  readonly tools: ListedTool[];
  /** Whether it also lists a tool that has no name. */
  readonly hasUnnamed: boolean;
  /** Whether it speaks revision 2026-07-28 or later. */
  readonly isModern: boolean;
}

const MOST_PAGES = 10_000;

// The SDK's own schema refuses a whole page for one malformed tool.
export const ANY_RESULT: StandardSchemaV1 = {
  '~standard': { version: 1, vendor: 'decotool', validate: (value) => ({ value }) },
};

/** Reads every page of a server's tools. Where a name is repeated, the first counts. */
export async function listTools(client: Client, signal?: AbortSignal): Promise<Listing> {
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<string>();
  let hasUnnamed = false;
  let params: { cursor?: string } = {};

  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const request = { method: 'tools/list', params };
    const page = await client.request(request, ANY_RESULT, { timeout: LONGEST_TIMER_MS, signal });
    if (!isRecord(page) || !Array.isArray(page.tools)) throw new Error('it gave no list of tools');

    hasUnnamed ||= !page.tools.filter(isRecord).every(isNamed);
    const known = tools.size;
    for (const tool of page.tools.filter(isNamed)) {
      if (!tools.has(tool.name)) tools.set(tool.name, tool);
    }
    const cursor = page.nextCursor;
    // A cursor that came before, on a page with nothing new, only leads round again.
    if (typeof cursor !== 'string' || (cursors.has(cursor) && tools.size === known)) {
      return {
        tools: [...tools.values()],
        hasUnnamed,
        isModern: client.getProtocolEra() === 'modern',
      };
    }
    cursors.add(cursor);
    params = { cursor };
  }
  throw new Error(`its list of tools goes on past ${MOST_PAGES} pages`);
}

function isNamed(tool: unknown): tool is ListedTool {
  return isRecord(tool) && typeof tool.name === 'string' && tool.name !== '';
}
