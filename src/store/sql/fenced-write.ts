import { isDeepStrictEqual } from 'node:util';
import type { Held, HeldLeases } from './held-leases.js';
import { NoAnswer, type RowChanges, type Tables, TIMEOUT_MS } from './tables.js';

/** One write, and the leases that it depends on. */
export interface FencedWrite {
  readonly changes: RowChanges;
  readonly under: readonly Held[];
  readonly release: boolean;
}

/**
 * Commits a write, or gives false if one of its leases is gone. If the connection stays silent for
 * `patienceMs`, it tries another, and waits twice as long in case the database is only slow.
 */
export async function commitFenced(
  tables: Tables,
  leases: HeldLeases,
  write: FencedWrite,
  patienceMs: number,
): Promise<boolean> {
  const { changes, under, release } = write;
  try {
    for (const held of under) {
      held.records.clear();
      if (held.inDoubt && leases.isLive(held)) await leases.settleDoubt(held, patienceMs);
    }
    const isDone = (held: Held): boolean => held.ended && isDeepStrictEqual(held.ending, changes);
    if (release && under.some(isDone)) return true;
    if (!under.every((held) => leases.isLive(held))) return false;

    const tokens = under.map((held) => held.tokens[0]!);
    if (release) for (const held of under) held.ending = changes;
    const released = await tables
      .commit({ ...changes, tokens, release }, patienceMs)
      .catch((error: unknown) => {
        for (const held of under) held.inDoubt = true;
        throw error;
      });
    if (released) {
      for (const [index, held] of under.entries()) {
        if (released.includes(tokens[index]!)) leases.end(held);
      }
      return true;
    }
    // Another write under the same lease may have had its token replaced meanwhile.
    if (under.every((held, index) => held.tokens.at(-1) === tokens[index])) {
      await leases.renew();
      return false;
    }
  } catch (error) {
    if (!(error instanceof NoAnswer) || patienceMs >= TIMEOUT_MS) throw error;
  }
  return commitFenced(tables, leases, write, Math.min(patienceMs * 2, TIMEOUT_MS));
}
