import type { Store } from 'decotool';
import { expect } from 'vitest';

/**
 * Makes four writes at once, on a database that refuses the record `second` of the group `refused`.
 * Another of them has lost one of its two locks.
 */
export async function expectFailuresToBeTheirOwn(
  store: Store,
  runSql: (sql: string) => Promise<unknown>,
  groups = ['before', 'refused', 'fenced', 'after'],
): Promise<void> {
  const id = (group: string, key: string) => ({ kind: 'state', group, key }) as const;
  const leases = [];
  for (const group of groups) {
    await store.write([{ ...id(group, 'old'), value: 0 }], []);
    const lock = async (key: string) => (await store.tryLock(id(group, key), () => {}))!;
    leases.push([await lock('first'), await lock('second')]);
  }
  await runSql(
    "UPDATE decotool_locks SET token = 'rival' WHERE group_id = 'fenced' AND key = 'second'",
  );

  const outcomes = await Promise.all(
    leases.map(async (held, index) => {
      const group = groups[index]!;
      const changes = [
        { ...id(group, 'old'), value: undefined },
        { ...id(group, 'first'), value: group },
        { ...id(group, 'second'), value: group },
      ];
      const said = await store.write(changes, held, { release: held.slice(0, 1) }).then(
        () => 'saved',
        (error: Error & { code?: string }) => error.code ?? error.message,
      );
      const records = await store.list({ kind: 'state', group });
      const isFree = async (key: string) => !!(await store.tryLock(id(group, key), () => {}));
      return {
        said,
        values: Object.fromEntries(records.map(({ key, value }) => [key, value])),
        free: [await isFree('first'), await isFree('second')],
      };
    }),
  );
  const failures: Record<string, unknown> = {
    refused: expect.stringContaining('No.'),
    fenced: 'LEASE_LOST',
  };
  expect(outcomes).toEqual(
    groups.map((group) =>
      group in failures
        ? { said: failures[group], values: { old: 0 }, free: [false, false] }
        : { said: 'saved', values: { first: group, second: group }, free: [true, false] },
    ),
  );
}
