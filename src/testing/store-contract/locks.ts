import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Checks, eventually, id, lock, put, valuesOf, waitForLock } from './steps.js';

export const lockChecks: Checks = {
  async 'a lock has one holder until it is released'(store, other) {
    const lease = await lock(store, id('a'));
    assert.equal(await store.tryLock(id('a'), () => {}), undefined);
    assert.equal(await other.tryLock(id('a'), () => {}), undefined);
    await lease.release();
    await (await lock(other, id('a'))).release();
  },

  async 'of many who ask for a lock at once, exactly one gets it'(store, other) {
    const askers = [store, other, store, other, store, other, store, other];
    const answers = await Promise.all(askers.map((asker) => asker.tryLock(id('a'), () => {})));
    const leases = answers.filter((lease) => lease !== undefined);
    assert.equal(leases.length, 1);
    await leases[0]!.release();
  },

  async 'locks that differ in kind, group or key are independent, and are not records'(store) {
    const names = [
      id('a'),
      id('A'),
      id('a', 'claim'),
      id('a', 'state', ''),
      id('ak', 'state', 'ey'),
    ];
    const leases = await Promise.all(names.map((name) => lock(store, name)));
    assert.deepEqual(await store.list({ kind: 'state' }), []);
    for (const lease of leases) await lease.release();
  },

  async 'erasing a record leaves the lock of the same name held'(store, other) {
    const lease = await lock(store, id('a'));
    await store.write([{ ...id('a'), value: 1 }], [lease]);
    await store.write([{ ...id('a'), value: undefined }], [lease]);
    assert.equal(await other.tryLock(id('a'), () => {}), undefined);
    await lease.release();
  },

  async "releasing twice doesn't free the next holder's lock"(store, other) {
    const first = await lock(store, id('a'));
    await first.release();
    const second = await lock(other, id('a'));
    await first.release();
    assert.equal(await store.tryLock(id('a'), () => {}), undefined);
    await second.release();
  },

  async 'a write changes nothing unless all of its leases are held'(store, other) {
    await put(store, id('a'), 'before');
    const [held, stale] = [await lock(store, id('a')), await lock(store, id('b'))];
    await stale.release();
    const successor = await lock(store, id('b'));
    const changes = [
      { ...id('a'), value: undefined },
      { ...id('b'), value: 'after' },
    ];
    await assert.rejects(async () => store.write(changes, [held, stale]));
    assert.deepEqual(await valuesOf(other, { kind: 'state' }), ['before']);
    await store.write(changes, [held, successor]);
    assert.deepEqual(await valuesOf(other, { kind: 'state' }), ['after']);
    await Promise.all([held.release(), successor.release()]);
  },

  async 'no update made under a lock is lost'(store, other) {
    const counting = [store, other, store, other].map(async (counter) => {
      for (let round = 0; round < 10; round++) {
        const lease = await waitForLock(counter, id('a'));
        const count = Number((await counter.read(id('a'))) ?? 0);
        await sleep(1);
        await counter.write([{ ...id('a'), value: count + 1 }], [lease]);
        await lease.release();
      }
    });
    await Promise.all(counting);
    assert.equal(await store.read(id('a')), 40);
  },
};

export function leaseChecks(leaseMs: number): Checks {
  return {
    async 'a lease is renewed for as long as it is held'(store, other) {
      let lost = false;
      const lease = await lock(store, id('a'), () => (lost = true));
      await sleep(leaseMs * 1.5);
      assert.equal(await other.tryLock(id('a'), () => {}), undefined);
      await store.write([{ ...id('a'), value: 1 }], [lease]);
      await lease.release();
      assert.equal(lost, false, 'onLost was called for a live lease.');
    },

    async 'a holder that stalls past its lease is fenced off, and is told'(store, other) {
      let lost = false;
      const stale = await lock(store, id('a'), () => (lost = true));
      // Blocking the thread stops the renewals, as a paused process would.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, leaseMs * 1.2);
      await assert.rejects(async () => store.write([{ ...id('a'), value: 'stale' }], [stale]));
      const successor = await waitForLock(other, id('a'));
      await eventually('onLost', async () => lost);
      await stale.release();
      assert.equal(await other.read(id('a')), undefined);
      await other.write([{ ...id('a'), value: 'fresh' }], [successor]);
      await successor.release();
    },
  };
}
