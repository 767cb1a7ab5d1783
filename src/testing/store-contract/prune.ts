import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Checks, id, lock, put, valuesOf } from './steps.js';

const HOUR_MS = 3_600_000;

export const pruneChecks: Checks = {
  async 'prune erases whole groups, and counts sessions and receipts'(store, other) {
    const sessionKinds = ['state', 'approval', 'decision', 'conversation'] as const;
    for (const kind of sessionKinds) await put(store, id('session', kind), 1);
    const receipts = Array.from({ length: 1200 }, (_, index) => id(`once:${index}`, 'receipt'));
    await store.write(
      receipts.map((name) => ({ ...name, value: 1 })),
      [],
    );

    assert.deepEqual(await other.prune(HOUR_MS), { sessions: 0, receipts: 0 });
    assert.deepEqual(await other.prune(Number.MAX_SAFE_INTEGER), { sessions: 0, receipts: 0 });
    assert.deepEqual(await other.prune(0), { sessions: 1, receipts: 1200 });
    for (const kind of [...sessionKinds, 'receipt'] as const) {
      assert.deepEqual(await store.list({ kind }), []);
    }
  },

  async 'prune spares a group that has a claim or a held lock'(store, other) {
    await put(store, id('once:unknown', 'claim'), 'claimed');
    await put(store, id('busy'), 'busy');
    const lease = await lock(store, id('busy', 'conversation', ''));
    assert.deepEqual(await other.prune(0), { sessions: 0, receipts: 0 });
    await store.write([{ ...id('busy', 'state', 'more'), value: 'more' }], [lease]);
    assert.deepEqual(await valuesOf(store, { kind: 'state' }), ['busy', 'more']);
    await lease.release();
    assert.deepEqual(await other.prune(0), { sessions: 1, receipts: 0 });
    assert.deepEqual(await valuesOf(store, { kind: 'claim' }), ['claimed']);
  },

  async "prune goes by a group's last write, and keeps the older records of a live one"(
    store,
    other,
  ) {
    await put(store, id('idle'), 'idle');
    await put(store, id('live'), 'old');
    const idleSince = performance.now();
    await sleep(1500);
    await put(store, id('live', 'conversation'), 'new');
    const olderThanMs = Math.floor(performance.now() - idleSince) - 50;
    assert.deepEqual(await other.prune(olderThanMs), { sessions: 1, receipts: 0 });
    assert.deepEqual(await valuesOf(store, { kind: 'state' }), ['old']);
  },
};
