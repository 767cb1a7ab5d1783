import assert from 'node:assert/strict';
import type { Json } from '../../core/types.js';
import { type Checks, id, put, valuesOf } from './steps.js';

const AWKWARD_VALUES: Json[] = [
  null,
  false,
  0,
  '',
  'null',
  [],
  {},
  [0.1, 1e-7, 1e21, Number.MAX_SAFE_INTEGER, Number.MAX_VALUE],
  'nul \0, lone \ud800 and \udc00, pair 😀, \\u0000, "quotes", \'; --, {a,b}, \r\n',
  { zebra: 1, apple: { y: 1, x: 2 }, '': 3, '\0': 4 },
  JSON.parse('{"__proto__":{"admin":true},"constructor":1}') as Json,
  'é'.repeat(1_000_000),
];

/** Names that collations, patterns, padding or careless quoting would confuse. */
const AWKWARD_NAMES = [
  ...'a|A|a | a|á|a\u0301|%|_|1|01|1.0|NULL|\'|"|\\|{a,b}|a:b|$1|__proto__|😀|😁'.split('|'),
  `${'語'.repeat(254)}a`,
  `${'語'.repeat(254)}b`,
];

export const recordChecks: Checks = {
  async 'a record can be written, replaced and erased'(store, other) {
    assert.equal(await store.read(id('a')), undefined);
    await put(store, id('a'), { count: 1 });
    assert.deepEqual(await other.read(id('a')), { count: 1 });
    await put(other, id('a'), { total: 2 });
    assert.deepEqual(await store.read(id('a')), { total: 2 });
    await put(store, id('a'), undefined);
    assert.equal(await other.read(id('a')), undefined);
    assert.deepEqual(await other.list({ kind: 'state' }), []);
  },

  async 'erasing a missing record and writing nothing are both harmless'(store) {
    await put(store, id('a'), 'kept');
    await put(store, id('b'), undefined);
    await store.write([], []);
    assert.deepEqual(await store.list({ kind: 'state' }), [{ ...id('a'), value: 'kept' }]);
  },

  async 'every JSON value comes back exactly, with its keys in order'(store, other) {
    for (const value of AWKWARD_VALUES) {
      await put(store, id('a'), value);
      const [listed] = await other.list({ kind: 'state' });
      const text = JSON.stringify(value);
      for (const found of [await other.read(id('a')), listed?.value]) {
        assert.ok(JSON.stringify(found) === text, `${text.slice(0, 80)} came back changed.`);
      }
    }
  },

  async 'groups and keys are compared exactly'(store, other) {
    const ids = AWKWARD_NAMES.flatMap((name) => [id(name, 'state', ''), id(name, 'state', name)]);
    ids.push(...AWKWARD_NAMES.map((name) => id('shared', 'state', name)));
    const records = ids.map((name, value) => ({ ...name, value }));
    await store.write(records, []);
    for (const { value, ...name } of records) {
      assert.equal(await other.read(name), value);
      assert.deepEqual(await other.list(name), [{ ...name, value }]);
      const lease = await other.tryLock(name, () => {}, { reads: [name] });
      assert.equal(await other.read(name, lease), value);
      await lease?.release();
    }
  },

  async 'a list is filtered by kind, and by group or key where they are given'(store, other) {
    await put(store, id('a', 'approval', 'x'), 'ax');
    await put(store, id('a', 'approval', ''), 'a');
    await put(store, id('b', 'approval', 'x'), 'bx');
    await put(store, id('a', 'decision', 'x'), 'another kind');
    const kind = 'approval';
    assert.deepEqual(await valuesOf(other, { kind }), ['a', 'ax', 'bx']);
    assert.deepEqual(await valuesOf(other, { kind, group: 'a', key: undefined }), ['a', 'ax']);
    assert.deepEqual(await valuesOf(other, { kind, key: 'x' }), ['ax', 'bx']);
    assert.deepEqual(await valuesOf(other, { kind, key: '' }), ['a']);
    assert.deepEqual(await valuesOf(other, { kind, group: 'b', key: 'x' }), ['bx']);
    assert.deepEqual(await valuesOf(other, { kind: 'claim' }), []);
  },

  async 'a list that heeds a limit gives the lowest keys within the bounds'(store, other) {
    const keys = ['b:10', 'a:', 'b:', 'b:_', 'b:a', 'b:B', 'b:09', 'b;', 'c'];
    for (const [index, key] of keys.entries()) await put(store, id(`${index}`, 'claim', key), key);
    await put(store, id('0', 'receipt', 'b:0'), 'another kind');
    const query = { kind: 'claim', keyAfter: 'b:', keyBefore: 'b;' } as const;
    const [within, all] = [['b:09', 'b:10', 'b:B', 'b:_', 'b:a'], keys.toSorted()];
    const unlimited = await valuesOf(other, query);
    assert.deepEqual(unlimited, unlimited.length === all.length ? all : within);
    const limited = await valuesOf(other, { ...query, limit: 3 });
    assert.deepEqual(limited, limited.length === unlimited.length ? unlimited : within.slice(0, 3));
  },

  async 'one write can put and erase thousands of records across groups'(store, other) {
    const ids = Array.from({ length: 3000 }, (_, index) =>
      id(`group ${index % 7}`, 'state', `${index}`),
    );
    await store.write(
      ids.map((name) => ({ ...name, value: 'old' })),
      [],
    );
    await store.write(
      ids.map((name, index) => ({ ...name, value: index % 2 ? 'new' : undefined })),
      [],
    );
    assert.deepEqual(await valuesOf(other, { kind: 'state' }), Array(1500).fill('new'));
  },

  async 'a list never sees half of a write'(store, other) {
    for (let round = 0; round < 30; round++) {
      const changes = ['a', 'b', 'c'].map((group) => ({ ...id(group), value: `${round}` }));
      const [, seen] = await Promise.all([
        store.write(changes, []),
        valuesOf(other, { kind: 'state' }),
      ]);
      assert.deepEqual(seen, seen.length === 0 ? [] : Array(3).fill(seen[0]));
    }
  },
};
