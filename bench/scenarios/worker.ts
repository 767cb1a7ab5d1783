// A worker beside many sleeping jobs, and two workers beside each other. With no URL, the store is SQLite.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';
import { createWorker, defineTool, ToolManager, type Store } from 'decotool';
import pg from 'pg';
import { median, publish } from '../measure.js';

const SLEEPING = [100, Number(process.env.BENCH_SLEEPING ?? 100_000)];
const SEARCHES = 500;
const WAKINGS = 10;
const IDLE_SECONDS = 5;
const SHARED = 300;
/** Each shared job waits this long on a service, as real work does. */
const SERVICE_MS = 100;

const isChild = process.argv[3] === 'child';
const folder = process.argv[2] ? undefined : mkdtempSync(join(tmpdir(), 'decotool-bench-'));
const place = process.argv[2] ?? join(folder!, 'store.db');
const store = place.startsWith('postgres:')
  ? new (await import('decotool/postgres')).PostgresStore(place)
  : new (await import('decotool/sqlite')).SqliteStore(place);

let onWake = (_id: number): void => {};
const nap = defineTool({
  name: 'nap',
  description: 'Sleep, and then work.',
  durable: true,
  parameters: { type: 'object' },
  async run({ id, ms, workMs }: { id: number; ms: number; workMs: number }, { sleep, step }) {
    await sleep('nap', ms);
    await step('work', () => (onWake(id), wait(workMs)));
  },
});

let operations = 0;
const counted: Store = {
  tryLock: (...args) => (operations++, store.tryLock(...args)),
  read: (...args) => (operations++, store.read(...args)),
  list: (...args) => (operations++, store.list(...args)),
  write: (...args) => (operations++, store.write(...args)),
  prune: (...args) => store.prune(...args),
};
const tools = await ToolManager.create({ tools: [nap], store: counted });

let started = 0;
/** Starts jobs, a hundred at a time, and gives the time at which the last one wakes. */
async function putToSleep(count: number, ms: number, workMs = 0): Promise<number> {
  let wakeAt = 0;
  for (let left = count; left > 0; left -= 100) {
    const calls = Array.from({ length: Math.min(left, 100) }, async () => {
      const id = started++;
      const result = await tools.call(nap, { id, ms, workMs }, { session: `${id}` });
      assert.ok(!result.success && result.error.code === 'IN_PROGRESS', result.content);
      wakeAt = Math.max(wakeAt, result.error.wakeAt!);
    });
    await Promise.all(calls);
  }
  return wakeAt;
}

async function timeSearch(): Promise<number> {
  const worker = createWorker({ tools });
  const times: number[] = [];
  for (let round = 0; round < 3 * SEARCHES; round++) {
    const before = performance.now();
    await worker.runDue();
    times.push(performance.now() - before);
  }
  return median(times.slice(-SEARCHES));
}

async function idleAndWaking(): Promise<{ idlePerSecond: number; lateMs: number[] }> {
  const worker = createWorker({ tools });
  worker.start();
  await wait(500);
  operations = 0;
  await wait(IDLE_SECONDS * 1000);
  const idlePerSecond = operations / IDLE_SECONDS;
  const late: number[] = [];
  for (let round = 0; round < WAKINGS; round++) {
    const woke = new Promise<number>((resolve) => (onWake = () => resolve(Date.now())));
    // The sleeps end at different moments between two searches.
    const wakeAt = await putToSleep(1, 500 + (round * 1000) / WAKINGS);
    late.push((await woke) - wakeAt);
  }
  await worker.close();
  return { idlePerSecond, lateMs: [median(late), Math.max(...late)] };
}

/** Jobs a second and store operations a job, with each worker in a process of its own. */
async function share(workers: number): Promise<{ perSecond: number; operations: number }> {
  const children = Array.from({ length: workers }, () => fork(process.argv[1]!, [place, 'child']));
  await Promise.all(children.map((child) => once(child, 'message')));
  await wait((await putToSleep(SHARED, 3000, SERVICE_MS)) - Date.now() + 1);
  const before = performance.now();
  const answers = await Promise.all(
    children.map((child) => (child.send('go'), once(child, 'message'))),
  );
  const seconds = (performance.now() - before) / 1000;
  const steps = answers.flatMap(([{ ids }]) => ids as number[]);
  const total = answers.reduce((sum, [answer]) => sum + answer.operations, 0);
  assert.deepEqual([steps.length, new Set(steps).size], [SHARED, SHARED], 'Each step runs once.');
  return { perSecond: SHARED / seconds, operations: total / SHARED };
}

if (isChild) {
  const ids: number[] = [];
  onWake = (id) => void ids.push(id);
  process.send!('ready');
  await once(process, 'message');
  await createWorker({ tools }).runDue();
  process.send!({ ids, operations }, () => process.disconnect());
} else {
  const searchMs: number[] = [];
  for (const count of SLEEPING) {
    await putToSleep(count - started, 86_400_000);
    searchMs.push(await timeSearch());
  }
  // Each job that started has left a deleted row in the index, which autovacuum removes in time.
  if (!folder) {
    const pool = new pg.Pool({ connectionString: place });
    await pool.query('VACUUM decotool_records');
    await pool.end();
    searchMs.push(await timeSearch());
  }
  const waking = await idleAndWaking();
  publish({ sleeping: SLEEPING, searchMs, ...waking, one: await share(1), two: await share(2) });
}
await store.close();
if (folder) rmSync(folder, { recursive: true });
