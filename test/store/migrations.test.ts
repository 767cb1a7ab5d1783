import { readFileSync } from 'node:fs';
import { defineTool, MemoryStore, State, Tool, Toolset, type Store } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';

const fixture = (name: string) =>
  JSON.parse(readFileSync(new URL(`fixtures/${name}-v1.1.json`, import.meta.url), 'utf8'));
const toCents = ({ dollars, ...rest }: { dollars: number }) => ({ ...rest, cents: dollars * 100 });
const toPurse = ({ cents, ...rest }: { cents: number }) => ({ ...rest, purse: { cents } });

/** A replica whose one tool gives its state, after making any `change`. */
function replica(
  store: Store,
  state: object,
  options: object = {},
  change?: (state: any) => unknown,
) {
  const run = (_: unknown, context: any) => (change?.(context.state), context.state);
  return managerOf([tool('wallet', run, { state, ...options })], { store });
}

async function storeWith(state: object, store: Store = new MemoryStore()): Promise<Store> {
  await (await replica(store, state)).call('wallet');
  return store;
}

test.for([
  ['memory', () => new MemoryStore()],
  ['SQLite', () => new SqliteStore(':memory:')],
] as const)(
  'in %s, a renamed field keeps its value, and each migration is applied once',
  async ([, open]) => {
    class Wallet {
      static migrations = [toCents, toPurse];
      purse = { cents: 10_000 };
      currency = 'USD';
      spend() {
        return --this.purse.cents;
      }
    }
    @Toolset({ name: 'wallet' })
    class Wallets {
      @Tool('Spends a cent.')
      spend(@State() wallet: Wallet) {
        return `${wallet.spend()} ${wallet.currency}`;
      }
    }
    const tools = await managerOf([Wallets], { store: await storeWith({ dollars: 3 }, open()) });
    expect(dataOf(await tools.call('spend'))).toBe('299 USD');
    expect(dataOf(await tools.call('spend'))).toBe('298 USD');
    expect(dataOf(await tools.call('spend', {}, { session: 'new' }))).toBe('9999 USD');
    expect(dataOf(await tools.call('spend', {}, { session: 'new' }))).toBe('9998 USD');
  },
);

test('a migration gets what was stored, with no defaults, and a deleted field stays deleted', async () => {
  const store = new MemoryStore();
  const stored = { when: new Date(5), tags: new Set([1n]), $type: 'mine' };
  await (
    await replica(store, { ...stored, gift: 1 }, {}, (state) => delete state.gift)
  ).call('wallet');
  const migration = vi.fn((old: object) => old);
  const tools = await replica(store, { gift: 1, added: 2 }, { migrations: [migration] });
  expect(dataOf(await tools.call('wallet'))).toStrictEqual({ ...stored, added: 2 });
  expect(migration.mock.calls).toStrictEqual([[stored]]);
});

test('a collection can become an object, and the old state needs no type', async () => {
  const wallet = defineTool({
    name: 'wallet',
    description: 'Counts coins.',
    state: { coins: 0 },
    migrations: [(old) => ({ coins: old.size })],
    run: (_, { state }) => state.coins,
  });
  const tools = await managerOf([wallet], { store: await storeWith(new Set(['a', 'b'])) });
  expect(dataOf(await tools.call('wallet'))).toBe(2);
});

test('a check and an approved call see the migrated state, and a failed call stores nothing', async () => {
  const store = await storeWith({ dollars: 3 });
  const before = await store.list({ kind: 'state' });
  const migrations = [(old: any) => Object.assign(old, { cents: old.dollars * 100 })];
  const failing = await replica(store, { cents: 0 }, { migrations }, () => JSON.parse('{'));
  expect(codeOf(await failing.call('wallet'))).not.toBe('ok');
  expect(await store.list({ kind: 'state' })).toEqual(before);

  const check = (_: unknown, { state }: any) => state.cents;
  const tools = await replica(store, { cents: 0 }, { migrations, check, approval: true });
  await tools.call('wallet');
  const [approval] = await tools.pendingApprovals();
  expect(approval!.preview).toBe(300);
  expect(dataOf(await tools.decide(approval!.id, { approve: true }))).toMatchObject({ cents: 300 });
});

test.for([
  ['newer state', [], /at version 1.*reach version 0/],
  ['a throw', [toCents, () => JSON.parse('secret')], /migrations\[1\] threw/],
  ['a forgotten return', [toCents, () => {}], /migrations\[1\] gave undefined/],
  ['an async migration', [toCents, () => Promise.reject(new Error('secret'))], /can't be async/],
  ["what can't be stored", [toCents, () => ({ log() {} })], /state\.log is a function/],
] as const)(
  '%s is STATE_ERROR, and uses up no state, key or approval',
  async ([, migrations, reason]) => {
    const store = new MemoryStore();
    const policy = { approval: true, once: () => 'order' };
    const sound = await replica(store, { cents: 0 }, { ...policy, migrations: [toCents] });
    await sound.importState(fixture('snapshot'));
    await sound.call('wallet');
    const [approval] = await sound.pendingApprovals();

    const ran = vi.fn();
    const broken = await replica(store, { cents: 0 }, { ...policy, migrations }, ran);
    const result = await broken.decide(approval!.id, { approve: true });
    expect(codeOf(result)).toBe('STATE_ERROR');
    expect(result.content).not.toContain('secret');
    expect(String(broken.errors[0])).toMatch(reason);
    await expect(broken.exportState()).rejects.toThrow(reason);
    await expect(broken.importState(fixture('snapshot'))).rejects.toThrow(reason);
    expect(ran).not.toHaveBeenCalled();
    expect(dataOf(await sound.decide(approval!.id, { approve: true }))).toEqual({ cents: 300 });
  },
);

test('records and snapshots of format 1.1 are written as the fixtures are, and open', async () => {
  const store = await storeWith({ dollars: 3 });
  const first = await replica(store, { cents: 0 }, { migrations: [toCents] });
  expect(await first.exportState()).toEqual(fixture('snapshot'));
  await first.call('wallet');
  expect((await store.list({ kind: 'state' }))[0]!.value).toEqual(fixture('state-record'));

  const second = await replica(store, { purse: {} }, { migrations: [toCents, toPurse] });
  await second.importState(fixture('snapshot'), { session: 'copy' });
  for (const session of ['default', 'copy'])
    expect(dataOf(await second.call('wallet', {}, { session }))).toEqual({ purse: { cents: 300 } });
});

test.for([undefined, [], { wallet: -1 }, { wallet: 0.5 }, { wallet: '1' }, { wallet: null }])(
  'a snapshot whose stateVersions is %j is refused',
  async (stateVersions) => {
    const tools = await replica(new MemoryStore(), { cents: 0 }, { migrations: [toCents] });
    await expect(tools.importState({ ...fixture('snapshot'), stateVersions })).rejects.toThrow(
      /(stateVersions|no valid version).*Nothing was loaded/,
    );
  },
);

class Migrated {
  static migrations = [toCents];
  cents = 0;
}

test.for([
  [{ state: {}, migrations: toCents }, 'must be a list of functions'],
  [{ state: {}, migrations: [toCents, undefined] }, 'must be a list of functions'],
  [
    { state: Object.assign(class Odd extends Migrated {}, { migrations: {} }) },
    'Odd.migrations must',
  ],
  [{ migrations: [toCents] }, 'no `state`'],
  [{ state: Migrated, migrations: [toCents] }, 'Keep one list'],
] as const)('a mistake in declaring migrations fails at start-up: %#', async ([options, fix]) => {
  await expect(managerOf([tool('wallet', () => 0, options)])).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringContaining(fix),
  });
});
