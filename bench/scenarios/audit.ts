// What the audit log costs a call, and listings beside a long log against a short one. With no URL, the store is SQLite.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool, ToolManager, type AuditQuery, type Store } from 'decotool';
import { median, publish } from '../measure.js';

const SHORT = 1000;
const LONG = Number(process.env.BENCH_ENTRIES ?? 1_000_000);
const ROUNDS = 41;
const ID_LENGTH = 31;

const url = process.argv[2];
const folder = url ? undefined : mkdtempSync(join(tmpdir(), 'decotool-bench-'));

const order = (args: { order: string }) => args.order;
const tools = Object.entries({
  plain: { subject: order },
  keyed: { subject: order, once: () => crypto.randomUUID() },
  asks: { approval: true },
}).map(([name, policy]) =>
  defineTool({
    name,
    description: 'Do it.',
    parameters: { type: 'object' },
    run: () => 1,
    ...policy,
  }),
);
const userOf = (index: number) => ({ id: `user-${index % 5}`, tenant: 'acme' });

async function open(name: string) {
  if (url) {
    const { PostgresStore } = await import('decotool/postgres');
    const pool = new (await import('pg')).default.Pool({ connectionString: url, max: 1 });
    const store = new PostgresStore(url, { schema: name });
    const run = (text: string): Promise<unknown> => pool.query(text);
    return { store, table: `${name}.decotool_records`, run, end: () => pool.end() };
  }
  const { SqliteStore } = await import('decotool/sqlite');
  const path = join(folder!, `${name}.db`);
  const db = new (await import('libsql')).default(path);
  db.exec('PRAGMA synchronous = OFF; PRAGMA cache_size = -400000');
  const run = async (text: string): Promise<unknown> => db.exec(text);
  return { store: new SqliteStore(path), table: 'decotool_records', run, end: () => db.close() };
}

/** Real calls make the first thousand entries. SQL copies them, to later and earlier times and other subjects, users and tools. */
async function logOf(name: string, size: number) {
  const database = await open(name);
  const { store, table, run } = database;
  const manager = await ToolManager.create({ tools, store, audit: true });
  const since = new Date();
  for (let index = 0; index < 20; index++)
    await manager.call('asks', { index }, { principal: userOf(index) });
  for (let index = 0; index < (SHORT - 20) / 2; index++)
    await manager.call('plain', { order: `A-${index % 4}` }, { principal: userOf(index) });
  const until = new Date();

  const [newest] = await manager.audit({ limit: 1 });
  const era = parseInt(newest!.id.slice(0, 6), 36);
  await run(`CREATE TEMP TABLE model AS SELECT * FROM ${table} WHERE group_id LIKE 'audit:%'`);
  const copies = size / SHORT - 1;
  for (let copy = 0; copy < copies; copy++) {
    const shift = copy < copies / 2 ? copy - copies - 2 : copy + 2;
    const id = `'${(era + shift).toString(36).padStart(6, '0')}' || substr(group_id, 13)`;
    const index = `CASE WHEN kind = 'claim' OR key LIKE 'audit:tenant:%'
      THEN substr(key, 1, length(key) - ${ID_LENGTH})
      ELSE substr(key, 1, length(key) - ${ID_LENGTH + 5}) || '${String(copy).padStart(4, '0')}:' END`;
    await run(`INSERT INTO ${table} (group_id, kind, key, written_at, value)
      SELECT 'audit:' || ${id}, kind, ${index} || ${id}, written_at,
             replace(value, substr(group_id, 7), ${id}) FROM model`);
  }
  await run(url ? `VACUUM ANALYZE ${table}` : 'PRAGMA wal_checkpoint(TRUNCATE)');
  await database.end();
  return { manager, store, since, until };
}

type Log = Awaited<ReturnType<typeof logOf>>;

const page = (query: (log: Log) => AuditQuery) => async (log: Log) =>
  assert.equal((await log.manager.audit(query(log))).length, 100);
const LISTINGS: Record<string, (log: Log) => Promise<unknown>> = {
  'A page': page(() => ({})),
  'A page by subject': page(() => ({ subject: 'A-1' })),
  'A page by principal': page(() => ({ principal: userOf(1) })),
  'A page by tool': page(() => ({ tool: 'plain' })),
  'A page by time': page(({ since, until }) => ({ since, until })),
  'A page by person and tenant': page(() => ({ person: 'user-1', tenant: 'acme' })),
  'The inbox': async ({ manager }) => assert.equal((await manager.pendingApprovals()).length, 20),
  '`unknownOutcomes`': ({ manager }) => manager.unknownOutcomes(),
  '`listJobs`': ({ manager }) => manager.listJobs(),
  '`prune`': ({ manager }) => manager.prune({ olderThanMs: 86_400_000 }),
};

/** The median milliseconds of each task, with their rounds interleaved. */
async function time(...tasks: (() => Promise<unknown>)[]): Promise<number[]> {
  const times = tasks.map((): number[] => []);
  for (let round = 0; round < 2 * ROUNDS; round++) {
    for (const [index, task] of tasks.entries()) {
      const before = performance.now();
      await task();
      times[index]!.push(performance.now() - before);
    }
  }
  return times.map((each) => median(each.slice(ROUNDS)));
}

/** A call's time and store operations, without the log and with it. */
async function costOf(name: string, store: Store) {
  const operations = [0, 0];
  const calls = [false, true].map(async (audit, index) => {
    const count = <Value>(value: Value): Value => (operations[index]!++, value);
    const counted: Store = {
      tryLock: (...args) => count(store.tryLock(...args)),
      // A read with a lease is answered from what came with the lock.
      read: (id, lease) => (lease ? store.read(id, lease) : count(store.read(id))),
      list: (...args) => count(store.list(...args)),
      write: (...args) => count(store.write(...args)),
      prune: (...args) => store.prune(...args),
    };
    const manager = await ToolManager.create({ tools, store: counted, audit });
    return () => manager.call(name, { order: 'B' }, { principal: userOf(9) });
  });
  const ms = await time(...(await Promise.all(calls)));
  return { ms, operations: operations.map((total) => Math.round(total / 2 / ROUNDS)) };
}

const logs = [await logOf('short_log', SHORT), await logOf('long_log', LONG)];
const listings: Record<string, number[]> = {};
for (const [label, list] of Object.entries(LISTINGS))
  listings[label] = await time(...logs.map((log) => () => list(log)));
const { store } = logs[1]!;
publish({
  entries: [SHORT, LONG],
  listings,
  once: await costOf('keyed', store),
  plain: await costOf('plain', store),
});
for (const log of logs) await log.store.close();
if (folder) rmSync(folder, { recursive: true });
