// Calls a second and latency on a durable store, with 1 KB of state. Each session has one caller.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { publish, quantile } from '../measure.js';
import { workloads } from '../workloads.js';
import { fill, statefulTools } from './stateful-tools.js';

const SECONDS = 3;
const STORED = 100_000;
const folder = mkdtempSync(join(tmpdir(), 'decotool-bench-'));
const url = process.argv[2];
const store = url
  ? new (await import('decotool/postgres')).PostgresStore(url)
  : new (await import('decotool/sqlite')).SqliteStore(join(folder, 'store.db'));
const tools = await statefulTools(store);
const call = { id: 'call_1', function: { name: 'cancel_order', arguments: workloads.flat.text } };

async function load(active: number, stored: number): Promise<Record<string, number>> {
  const sessions = Array.from({ length: active }, (_, index) => `active-${index}`);
  for (const session of sessions) await fill(tools, 1024, session);
  const latencies: number[] = [];
  const start = performance.now();
  await Promise.all(
    sessions.map(async (session) => {
      for (let sent = start; sent - start < SECONDS * 1000; sent = performance.now()) {
        const [result] = await tools.callTools([call], { session });
        assert.ok(result!.success, result!.content);
        latencies.push(performance.now() - sent);
      }
    }),
  );
  const perSecond = (latencies.length * 1000) / (performance.now() - start);
  return {
    active,
    stored,
    perSecond,
    medianMs: quantile(latencies, 0.5),
    p99Ms: quantile(latencies, 0.99),
  };
}

/** Many sessions' commits are ready together, and share a transaction. */
async function oneAndMany(stored = 0): Promise<object[]> {
  const runs = [await load(1, stored || 1), await load(100, stored || 100)];
  return runs.map((run) => ({ ...run, toOneSession: run.perSecond! / runs[0]!.perSecond! }));
}

const rows = await oneAndMany();
const [model] = await store.list({ kind: 'state' });
for (let first = 0; first < STORED; first += 1000) {
  await store.write(
    Array.from({ length: 1000 }, (_, index) => ({ ...model!, group: `idle-${first + index}` })),
    [],
  );
}
rows.push(...(await oneAndMany(STORED)));
await store.close();
rmSync(folder, { recursive: true });
publish(rows);
