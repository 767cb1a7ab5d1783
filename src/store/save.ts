import { isConfigError } from '../core/errors.js';
import { canonicalJson } from '../core/json.js';
import type { Lease, RecordChange, Store, WriteOptions } from './store.js';

const FIRST_DELAY_MS = 5;
const LONGEST_DELAY_MS = 250;
/** How long to go on where the store can be read, and still refuses the write. */
const REFUSED_MS = 5000;
/** How long to go on where the store can't be reached, and never says that the lease is lost. */
const UNREACHABLE_MS = 60_000;

/** A write that failed for good. */
export interface Unsaved {
  readonly error: unknown;
  /** False where the store may have made the changes all the same. */
  readonly certain: boolean;
}

const listeners = new WeakMap<RecordChange, () => void>();

/** Calls `listener` once the change is known to be stored. */
export function whenSaved(change: RecordChange, listener: () => void): void {
  listeners.set(change, listener);
}

/** For a write that was made without `save`. */
export function announceSaved(changes: readonly RecordChange[]): undefined {
  for (const change of changes) listeners.get(change)?.();
}

/**
 * Writes, and keeps trying for as long as the leases live. A write that seemed to fail may have
 * been made, so it is read back. Repeating it is safe, since the leases keep other writers out.
 */
export async function save(
  store: Store,
  changes: readonly RecordChange[],
  leases: readonly Lease[],
  isLost: () => boolean = () => false,
  options?: WriteOptions,
): Promise<Unsaved | undefined> {
  let failedAt: number | undefined;
  let readableAt: number | undefined;
  for (let delay = FIRST_DELAY_MS; ; delay = Math.min(delay * 2, LONGEST_DELAY_MS)) {
    try {
      await store.write(changes, leases, options);
      return announceSaved(changes);
    } catch (error) {
      const fenced = (error as { code?: unknown } | undefined)?.code === 'LEASE_LOST';
      if (fenced && failedAt === undefined) return { error, certain: true };
      const found = await isSaved(store, changes).catch(() => undefined);
      if (found) return announceSaved(changes);
      const now = performance.now();
      failedAt ??= now;
      readableAt = found === undefined ? undefined : (readableAt ?? now);
      // Once the lease is lost, someone else may have written over what was saved.
      if (fenced || isLost() || isConfigError(error) || now - failedAt > UNREACHABLE_MS)
        return { error, certain: false };
      if (now - (readableAt ?? now) > REFUSED_MS) return { error, certain: true };
    }
    await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random())));
  }
}

/** As `save`, for a write whose failure is thrown. */
export async function saveOrThrow(...write: Parameters<typeof save>): Promise<void> {
  const unsaved = await save(...write);
  if (unsaved) throw unsaved.error;
}

async function isSaved(store: Store, changes: readonly RecordChange[]): Promise<boolean> {
  for (const { value, ...id } of changes) {
    const found = await store.read(id);
    if (canonicalJson(found) !== canonicalJson(value)) return false;
  }
  return true;
}
