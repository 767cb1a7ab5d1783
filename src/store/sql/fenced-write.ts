import { isDeepStrictEqual } from 'node:util';
import type { Held, HeldLeases } from './held-leases.js';
import { NoAnswer, type RowChanges, type Tables, TIMEOUT_MS } from './tables.js';

/** One write, and the leases that it depends on. */
export interface FencedWrite {
  readonly changes: RowChanges;
  readonly under: readonly Held[];
  /** Those of them that it may release. */
  readonly ending: readonly Held[];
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
  try {
    return await tryCommit(tables, leases, write, patienceMs);
  } catch (error) {
    const mayRetry = error instanceof NoAnswer && patienceMs < TIMEOUT_MS;
    const longer = Math.min(patienceMs * 2, TIMEOUT_MS);
    if (mayRetry && (await commitFenced(tables, leases, write, longer))) return true;
    // Even if a lease is gone by now, the first try may have arrived.
    throw error;
  }
}

async function tryCommit(
  tables: Tables,
  leases: HeldLeases,
  write: FencedWrite,
  patienceMs: number,
): Promise<boolean> {
  const { changes, under, ending } = write;
  for (const held of under) {
    held.records.clear();
    if (held.inDoubt && leases.isLive(held)) await leases.settleDoubt(held, patienceMs);
  }
  if (ending.some((held) => held.ended && isDeepStrictEqual(held.lastWrite, changes))) return true;
  if (!under.every((held) => leases.isLive(held))) return false;

  const tokenOf = (held: Held): string => held.tokens.at(-1)!;
  const [tokens, release] = [under.map(tokenOf), ending.map(tokenOf)];
  for (const held of ending) held.lastWrite = changes;
  const released = await tables
    .commit({ ...changes, tokens, release }, patienceMs)
    .catch((error: unknown) => {
      for (const held of under) held.inDoubt = true;
      throw error;
    });
  if (released) {
    for (const [index, held] of ending.entries())
      if (released.includes(release[index]!)) leases.end(held);
    return true;
  }
  // Another write under the same lease may have had its token replaced meanwhile.
  if (under.some((held, index) => held.inDoubt || tokenOf(held) !== tokens[index])) {
    return tryCommit(tables, leases, write, patienceMs);
  }
  await leases.renew();
  return false;
}
