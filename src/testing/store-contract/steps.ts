import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Json } from '../../core/types.js';
import type { Lease, RecordId, RecordKind, RecordQuery, Store } from '../../store/store.js';

const PATIENCE_MS = 30_000;

/** Checks by name. Each gets two stores on the same, empty data. */
export type Checks = Record<string, (store: Store, other: Store) => Promise<void>>;

export function id(group: string, kind: RecordKind = 'state', key = 'key'): RecordId {
  return { kind, group, key };
}

export function put(store: Store, record: RecordId, value: Json | undefined): Promise<void> {
  return store.write([{ ...record, value }], []);
}

/** The values that a query finds, sorted. */
export async function valuesOf(store: Store, query: RecordQuery): Promise<string[]> {
  return (await store.list(query)).map((record) => record.value as string).sort();
}

/** Takes a lock that should be free. */
export async function lock(store: Store, name: RecordId, onLost = (): void => {}): Promise<Lease> {
  const lease = await store.tryLock(name, onLost);
  assert.ok(lease, `The free lock ${JSON.stringify(name)} was refused.`);
  return lease;
}

/** Asks until it gets something. */
export async function eventually<T>(what: string, ask: () => Promise<T | undefined>): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(5);
  }
  assert.fail(`Gave up waiting for ${what}.`);
}

export function waitForLock(store: Store, name: RecordId): Promise<Lease> {
  return eventually('a lock', () => store.tryLock(name, () => {}));
}
