import { MemoryStore, type AuditQuery, type Store, type ToolManager } from 'decotool';
import { managerOf } from '../manager/kit.js';

export const ANN = { principal: { id: 'ann', tenant: 'acme' }, session: 's' };

export const audited = (tools: object[], options = {}) =>
  managerOf(tools, { audit: true, ...options });

/** The log as lines, oldest first. */
export async function story(tools: ToolManager, query: AuditQuery = {}): Promise<string[]> {
  const entries = await tools.audit(query);
  return entries
    .map(({ tool, event, step, by, code, happened }) =>
      [tool, event, step, by, code, happened].filter((part) => part !== undefined).join(' '),
    )
    .toReversed();
}

/** All that a store holds, as text. */
export async function dump(store: Store): Promise<string> {
  const kinds = ['state', 'approval', 'decision', 'conversation', 'claim', 'receipt'] as const;
  return JSON.stringify(await Promise.all(kinds.map((kind) => store.list({ kind }))));
}

/** A store with the five methods as 0.1.0 described them. It notes each operation, and the rows that it returns. */
export function watched(real: Store = new MemoryStore(), { ignoresRanges = false } = {}) {
  const seen = { operations: [] as string[], rows: 0 };
  const store: Store = {
    tryLock: (...args) => (seen.operations.push('lock'), real.tryLock(...args)),
    read(id, lease) {
      if (id.group !== 'switches') seen.operations.push('read');
      return real.read(id, lease);
    },
    async list(query) {
      const { kind, group, key } = query;
      seen.operations.push('list');
      const found = await real.list(ignoresRanges ? { kind, group, key } : query);
      seen.rows += found.length;
      return found.toReversed();
    },
    write: (...args) => (seen.operations.push('write'), real.write(...args)),
    prune: (age) => real.prune(age),
  };
  return { store, seen };
}
