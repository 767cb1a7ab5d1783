import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MemoryStore, type Store } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { storeContract } from 'decotool/testing';
import { afterAll, describe, expect, test } from 'vitest';

// PostgresStore meets the same contract in test/interop/stores/postgres.test.ts.

describe('MemoryStore', () => {
  for (const { name, run } of storeContract(() => new MemoryStore())) test(name, run);
});

describe('SqliteStore', () => {
  const folder = mkdtempSync(join(tmpdir(), 'decotool-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  const leaseMs = 2000;
  let files = 0;
  const connect = (): SqliteStore => new SqliteStore(join(folder, `${files}.db`), { leaseMs });
  const open = (): SqliteStore => {
    files++;
    return connect();
  };
  for (const { name, run } of storeContract(open, { connect, leaseMs })) test(name, run);
});

describe('the contract fails a store that', () => {
  const faults: [string, string, (sound: Store) => Partial<Store>][] = [
    ['ignores leases', 'all of its leases', (sound) => ({ write: (all) => sound.write(all, []) })],
    [
      'grants every lock',
      'one holder',
      () => ({ tryLock: async () => ({ release: async () => {} }) }),
    ],
    [
      'takes an empty key for no key',
      'filtered by kind',
      (sound) => ({ list: (query) => sound.list({ ...query, key: query.key || undefined }) }),
    ],
    [
      'reads null as missing',
      'comes back exactly',
      (sound) => ({ read: async (id) => (await sound.read(id)) ?? undefined }),
    ],
    [
      'releases every lease of a write',
      'releases no lease but',
      (sound) => ({
        async write(changes, leases, options) {
          await sound.write(changes, leases);
          if (options?.release) for (const lease of leases) await lease.release();
        },
      }),
    ],
    ['prunes whatever the age', 'whole groups', (sound) => ({ prune: () => sound.prune(0) })],
  ];

  test.for(faults)('%s', async ([, checkName, fault]) => {
    const sound: Store = new MemoryStore();
    const faulty: Store = {
      tryLock: (id, onLost) => sound.tryLock(id, onLost),
      read: (id) => sound.read(id),
      list: (query) => sound.list(query),
      write: (changes, leases) => sound.write(changes, leases),
      prune: (olderThanMs) => sound.prune(olderThanMs),
      ...fault(sound),
    };
    const check = storeContract(() => faulty).find(({ name }) => name.includes(checkName));
    await expect(check!.run()).rejects.toMatchObject({ name: 'AssertionError' });
  });
});

test.for([
  ['MemoryStore', () => new MemoryStore()],
  ['SqliteStore', () => new SqliteStore(':memory:')],
] as const)("%s says that a write's lease is gone with the code LEASE_LOST", async ([, open]) => {
  const store: Store = open();
  const id = { kind: 'state', group: 'alice', key: 'cart' } as const;
  const lease = await store.tryLock(id, () => {});
  await lease!.release();
  await expect(store.write([{ ...id, value: 1 }], [lease!])).rejects.toMatchObject({
    code: 'LEASE_LOST',
  });
});
