import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, createWorker, MemoryStore, type Store } from 'decotool';
import { codeMode } from 'decotool/code';
import { SqliteStore } from 'decotool/sqlite';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import { faultyStore } from '../faults/faulty-store.js';
import { clerk, dropped, job, once, replying } from '../jobs/kit.js';
import { scratchFolder } from '../scratch-folder.js';
import { wrapped } from '../worker/kit.js';
import { dump, openShop } from './erasure-shop.js';
import { codeOf, gate, managerOf, tool } from './kit.js';

const ZELDA = { id: 'zelda', tenant: 'acme' };
const HERS = /zelda|xyzzy/;
const tracesIn = async (store: Store) => (await dump(store)).filter((text) => HERS.test(text));

describe('listSessions', () => {
  test("names one user's sessions, however long, and none of a sub-agent's", async () => {
    const { tools, visit } = await openShop(new MemoryStore());
    await visit(ZELDA, 'xyzzy');
    await tools.call('note', { text: '' }, { principal: { id: 'zelda' }, session: 'a"\0' });
    expect(await tools.listSessions(ZELDA)).toEqual([
      'default',
      'xyzzy chat',
      'xyzzy desk',
      'xyzzy'.repeat(60),
      'xyzzy'.repeat(70),
    ]);
    expect(await tools.listSessions({ id: 'zelda' })).toEqual(['a"\0']);
    expect(await tools.listSessions({ id: 'zeld', tenant: 'acme' })).toEqual([]);
  });

  test('finds a session with a long name that holds only a finished job', async () => {
    const store = new MemoryStore();
    const tools = await managerOf([job('echo', (args) => args)], { store });
    const session = 'xyzzy'.repeat(60);
    await tools.call('echo', {}, { principal: ZELDA, session });
    expect(await tools.listSessions(ZELDA)).toEqual([session]);
    await tools.erase(ZELDA);
    expect(await dump(store)).toEqual([]);
  });

  test.each(['listSessions', 'erase'] as const)('%s needs a user', async (method) => {
    const tools = await managerOf([]);
    for (const wrong of [undefined, 'zelda', { principal: ZELDA }])
      await expect(tools[method](wrong as any)).rejects.toThrow(`${method}: pass the user`);
  });
});

describe('erase', () => {
  test.each(['one store', "a sub-agent's own store"])(
    'leaves nothing of the user in %s',
    async (kind) => {
      const store = new MemoryStore();
      const inner = kind === 'one store' ? store : new MemoryStore();
      const { tools, visit, undone } = await openShop(store, inner);
      await visit(ZELDA, 'xyzzy');
      expect((await tracesIn(inner)).length).toBeGreaterThan(3);
      expect(await tools.erase(ZELDA)).toBe(0);
      expect([...(await tracesIn(store)), ...(await tracesIn(inner))]).toEqual([]);
      expect([await tools.listJobs(), await tools.listSessions(ZELDA)]).toEqual([[], []]);
      expect(undone).toEqual(['xyzzy open']);
    },
  );

  test('changes no record of another user, or of the same id in another tenant', async () => {
    const store = new MemoryStore();
    const { tools, visit } = await openShop(store);
    for (const other of [
      { id: 'zelda' },
      { ...ZELDA, tenant: 'rival' },
      { ...ZELDA, id: 'zelda2' },
    ])
      await visit(other, 'plugh');
    const before = await dump(store);
    await visit(ZELDA, 'xyzzy');
    await tools.erase(ZELDA);
    const after = new Set(await dump(store));
    expect(before.filter((record) => !after.has(record))).toEqual([]);
    expect([...after].filter((record) => record.includes('xyzzy'))).toEqual([]);
  });

  test('keeps what stops a repeat, and who decided what', async () => {
    const { tools, visit } = await openShop(new MemoryStore());
    await visit(ZELDA, 'xyzzy');
    const before = await tools.audit({ tool: 'charge' });
    await tools.erase(ZELDA);
    const [latest] = await tools.audit();
    expect(latest).toMatchObject({ event: 'erased', principal: undefined });
    expect(await tools.audit({ principal: ZELDA })).toEqual([]);
    const [undone, ...earlier] = await tools.audit({ tool: 'charge' });
    expect(undone).toMatchObject({ event: 'undone', args: {} });
    expect(earlier).toMatchObject(
      before.map(({ id, at, event }) => ({ id, at, event, args: {}, principal: undefined })),
    );
    expect(await tools.audit({ person: 'dana' })).toMatchObject([
      { event: 'approved' },
      { event: 'approved' },
    ]);
    expect(await tools.audit({ person: '[erased]' })).toMatchObject([{ event: 'denied' }]);
    for (const [name, cart] of [
      ['charge', 'xyzzy'],
      ['charge', 'xyzzy done child'],
      ['flaky', 'xyzzy'],
    ])
      expect(codeOf(await tools.call(name!, { cart }, { principal: ZELDA }))).toBe('ALREADY_DONE');
  });

  test('counts what it has to leave, which a second run erases once it is settled', async () => {
    const store = new MemoryStore();
    const ship = job('ship', (_, { step }) => step('send', dropped));
    const buy = job('buy', async (_, { step, call, sleep }) => {
      await step('charge', () => 1, { undo: () => call('refund', 'refund', {}) });
      await sleep('cool off', 60_000);
    });
    const list = [tool('flaky', dropped, { once }), ship, buy, tool('refund', () => 1)];
    const tools = await managerOf(list, { store, audit: true });
    for (const name of ['flaky', 'ship', 'buy'])
      await tools.call(name, { cart: 'xyzzy' }, { principal: ZELDA });
    await tools.call('flaky', { cart: 'other' }, { principal: { id: 'ann' } });
    await tools.disable('refund');
    expect(await tools.erase(ZELDA)).toBe(3);

    await tools.enable('refund');
    for (const { id, args } of await tools.unknownOutcomes())
      if (args['cart'] === 'xyzzy') await tools.resolveOutcome(id, { happened: false });
    expect(await tools.erase(ZELDA)).toBe(0);
    expect(await tracesIn(store)).toEqual([]);
  });

  test('waits for a call and a run that are under way, and erases what they write', async () => {
    const store = new MemoryStore();
    const [started, asked, finish] = [gate(), gate(), gate()];
    const pay = async (args: object) => (started.open(), await finish.opened, args);
    const tools = await managerOf([tool('pay', pay, { once })], { store, audit: true });
    const respond = async () => (
      asked.open(),
      await finish.opened,
      { text: 'xyzzy', toolCalls: [] }
    );
    const work = [
      tools.call('pay', { cart: 'xyzzy' }, { principal: ZELDA }),
      new Agent({ tools, model: { respond } }).run('xyzzy', { principal: ZELDA }),
    ];
    await Promise.all([started.opened, asked.opened]);
    const erasing = tools.erase(ZELDA);
    setImmediate(finish.open);
    expect(await erasing).toBe(0);
    expect(await Promise.all(work)).toMatchObject([{ success: true }, { status: 'completed' }]);
    expect(await tracesIn(store)).toEqual([]);
  });

  test('takes a script with it, whether that has finished or waits', async () => {
    const store = new MemoryStore();
    const list = [tool('echo', (args) => args, { once }), tool('pay', () => 1, { approval: true })];
    const tools = await managerOf([codeMode(), ...list], { store, audit: true });
    const codes = [];
    for (const name of ['echo', 'pay']) {
      const code = `console.log('xyzzy'); return await tools.${name}({ cart: 'xyzzy' });`;
      codes.push(codeOf(await tools.call('run_script', { code }, { principal: ZELDA })));
    }
    expect([codes, await tools.erase(ZELDA)]).toEqual([['ok', 'APPROVAL_REQUIRED'], 0]);
    expect(await tracesIn(store)).toEqual([]);
  });

  test('takes what staff have edited, what came late, and what onEntry has yet to get', async () => {
    const store = new MemoryStore();
    const staff = { approval: true, approvers: { roles: ['finance'] } };
    const list = [
      tool('wire', (args) => args, { ...staff, subject: once }),
      tool('mail', (args) => args, { background: true, once }),
      job('quiz', (_, { ask }) => ask('age', { question: 'xyzzy?', schema: { enum: [1] } })),
      await clerk({}, await managerOf([tool('pay', () => 'xyzzy', staff)], { store })),
    ];
    const tools = await managerOf(list, { store, audit: { onEntry: dropped } });
    const model = replying(
      [['wire', { cart: 'xyzzy' }]],
      [['mail', { cart: 'xyzzy' }]],
      [['clerk', { task: 'xyzzy' }]],
    );
    const agent = new Agent({ tools, model });
    for (const session of ['xyzzy', 'xyzzy'.repeat(60)]) {
      const scope = { principal: ZELDA, session };
      await agent.run('xyzzy', scope);
      for (const { id, tool: name } of await tools.pendingApprovals()) {
        const args = name === 'wire' ? { cart: 'xyzzy, edited' } : undefined;
        await tools.decide(id, { approve: true, args, as: { id: 'dana', roles: ['finance'] } });
      }
      await createWorker({ tools, agent }).runDue();
      await agent.stop(scope);
    }
    const relayed = { principal: ZELDA, session: 'xyzzy'.repeat(70), askUser: true };
    const { id } = (await tools.relayCall('quiz', {}, relayed)).questions[0]!;
    await tools.relayCall('quiz', {}, { ...relayed, replies: { [id]: { value: 'xyzzy' } } });
    await tools.answer(id, 1, { principal: ZELDA });
    await tools.relayCall('quiz', {}, relayed);
    expect(await tools.erase(ZELDA)).toBe(0);
    expect(await tracesIn(store)).toEqual([]);
  });

  test('finds a job whose session an earlier release has deleted', async () => {
    const store = new MemoryStore();
    const tools = await managerOf([job('echo', (args) => args)], { store });
    await tools.call('echo', { text: 'xyzzy' }, { principal: ZELDA });
    const inSession = await store.list({ kind: 'decision' });
    await store.write(
      inSession.map((record) => ({ ...record, value: undefined })),
      [],
    );
    await tools.erase(ZELDA);
    expect(await tracesIn(store)).toEqual([]);
  });

  test('is finished by a second run, after whichever write its process died', async () => {
    const filled = new MemoryStore();
    await (await openShop(filled)).visit(ZELDA, 'xyzzy');
    const records = (await dump(filled)).map((text) => JSON.parse(text));
    const eraseUntil = async (at: number) => {
      const store = new MemoryStore();
      await store.write(records, []);
      const process = faultyStore(store, { at, kind: 'dies after it' });
      const { tools } = await openShop(process.store);
      await Promise.race([tools.erase(ZELDA), process.died]);
      return { store, operations: process.operations };
    };
    const { operations } = await eraseUntil(-1);
    const writes = operations.flatMap((name, at) => (name.startsWith('write') ? at : []));
    expect(writes.length).toBeGreaterThan(20);
    for (const at of writes) {
      const { store } = await eraseUntil(at);
      const left = await (await openShop(store)).tools.erase(ZELDA);
      expect({ at, left, traces: await tracesIn(store) }).toEqual({ at, left: 0, traces: [] });
    }
  });

  test('works on a store that ignores every optional part of a query', async () => {
    const real = new SqliteStore(':memory:');
    const store = wrapped(real, {
      list: ({ kind, group, key }) => real.list({ kind, group, key }),
    });
    const { tools, visit } = await openShop(store);
    await visit(ZELDA, 'xyzzy');
    await tools.erase(ZELDA);
    expect(await tracesIn(real)).toEqual([]);
    await real.close();
  });

  test("leaves nothing in SQLite's tables, dead locks included, or in its file once it is closed", async () => {
    const file = join(scratchFolder(), 'tools.db');
    const store = new SqliteStore(file);
    const { tools, visit } = await openShop(store);
    await visit({ id: 'ann' }, 'plugh');
    await visit(ZELDA, 'xyzzy');
    const database = new Database(file);
    database.exec(`INSERT INTO decotool_locks (group_id, kind, key, token, expires_at)
                   VALUES ('["acme","zelda","xyzzy"]', 'approval', '', 'of a dead process', 1)`);
    await tools.erase(ZELDA);
    const rows = JSON.stringify(
      ['records', 'locks'].map((table) =>
        database.prepare(`SELECT * FROM decotool_${table}`).all(),
      ),
    );
    expect([rows.includes('plugh'), HERS.test(rows)]).toEqual([true, false]);
    database.exec('VACUUM');
    database.close();
    await store.close();
    const bytes = [file, `${file}-wal`].map((path) => readFileSync(path, 'latin1')).join();
    expect([bytes.includes('plugh'), HERS.test(bytes)]).toEqual([true, false]);
  });
});
