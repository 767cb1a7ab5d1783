import { MemoryStore } from 'decotool';
import fc from 'fast-check';
import { expect, test } from 'vitest';

test("the memory store's ranges stay right while thousands of keys come and go", async () => {
  const [store, model] = [new MemoryStore(), new Set<string>()];
  const numbers = fc.sample(fc.noBias(fc.nat(5000)), { seed: 1, numRuns: 6000 });
  const keys = numbers.map((number) => String(number).padStart(4, '0'));
  const change = async (some: string[], value: 1 | undefined) => {
    await store.write(
      [...new Set(some)].map((key) => ({ kind: 'claim', group: key, key, value })),
      [],
    );
    for (const key of some) model[value ? 'add' : 'delete'](key);
    for (const [keyAfter, keyBefore, limit] of [
      ['', '~', undefined],
      [keys[0]!, '~', 700],
      ['1000', '4000', 5000],
    ] as const) {
      const found = await store.list({ kind: 'claim', keyAfter, keyBefore, limit });
      const within = [...model].filter((key) => key > keyAfter && key < keyBefore);
      expect(found.map(({ key }) => key)).toEqual(within.sort().slice(0, limit));
    }
  };
  await change(keys.slice(0, 1500), 1);
  await change(keys, 1);
  await change(
    keys.filter((key) => key < '3000'),
    undefined,
  );
  await change(keys, undefined);
  await change(keys.slice(0, 10), 1);
});
