import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Checks, eventually, id, lock, put } from './steps.js';

/** A store passes these by ignoring the optional arguments, or by using them rightly. */
export const shortcutChecks: Checks = {
  async 'a read with a lease gives the latest value, before and after a write'(store, other) {
    const [mine, missing, unasked] = [id('a'), id('a', 'receipt'), id('b')];
    await put(other, mine, 'before');
    await put(other, unasked, 'other');
    const lease = await store.tryLock(mine, () => {}, { reads: [mine, missing] });
    assert.ok(lease, 'A free lock was refused.');
    const readAll = (): Promise<unknown[]> =>
      Promise.all([mine, missing, unasked].map((name) => store.read(name, lease)));
    assert.deepEqual(await readAll(), ['before', undefined, 'other']);
    await store.write(
      [
        { ...mine, value: undefined },
        { ...missing, value: null },
      ],
      [lease],
    );
    assert.deepEqual(await readAll(), [undefined, null, 'other']);
    await lease.release();
  },

  async 'a write releases no lease but those that it may'(store, other) {
    const [last, kept] = [await lock(store, id('a')), await lock(store, id('b'))];
    await store.write([{ ...id('a'), value: 1 }], [last, kept], { release: [last] });
    await last.release();
    await (await lock(other, id('a'))).release();
    assert.equal(await other.tryLock(id('b'), () => {}), undefined);
    await store.write([{ ...id('b'), value: 2 }], [kept]);
    await kept.release();
  },

  async 'a repeat of a write that may release succeeds, and overwrites no later holder'(
    store,
    other,
  ) {
    const lease = await lock(store, id('a'));
    const write = (): Promise<void> =>
      store.write([{ ...id('a'), value: 'first' }], [lease], { release: [lease] });
    await write();
    const successor = await other.tryLock(id('a'), () => {});
    if (successor) await other.write([{ ...id('a'), value: 'later' }], [successor]);
    await write();
    assert.equal(await other.read(id('a')), successor ? 'later' : 'first');
    await lease.release();
    await assert.rejects(async () =>
      store.write([{ ...id('a'), value: 'stale' }], [lease], { release: [lease] }),
    );
    if (successor) assert.equal(await store.tryLock(id('a'), () => {}), undefined);
    await successor?.release();
  },

  async 'no update is lost when locks bring their records and writes release them'(store, other) {
    const counting = [store, other, store, other].map(async (counter) => {
      for (let round = 0; round < 10; round++) {
        const options = { reads: [id('a')], onNext: () => {} };
        const lease = await eventually('a lock', () => counter.tryLock(id('a'), () => {}, options));
        const count = Number((await counter.read(id('a'), lease)) ?? 0);
        await sleep(1);
        await counter.write([{ ...id('a'), value: count + 1 }], [lease], { release: [lease] });
        await lease.release();
      }
    });
    await Promise.all(counting);
    assert.equal(await store.read(id('a')), 40);
  },
};
