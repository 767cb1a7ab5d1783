// A job's step on Postgres, beside one plain insert and a step of DBOS Transact. Each runs a hundred
// in a row, its job's start and end included. They alternate, so that all meet the same disk.
import assert from 'node:assert/strict';
import { DBOS } from '@dbos-inc/dbos-sdk';
import { defineTool, type Effect, ToolManager } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import pg from 'pg';
import { median, publish } from '../measure.js';

const STEPS = 100;
const ROUNDS = 41;
const url = process.argv[2]!;
const pool = new pg.Pool({ connectionString: url });
await pool.query('CREATE TABLE steps (id text PRIMARY KEY, value text)');

async function repeat(step: (name: string, work: () => Promise<number>) => Promise<number>) {
  let sum = 0;
  for (let index = 0; index < STEPS; index++) sum += await step(`step ${index}`, async () => 1);
  return sum;
}

const store = new PostgresStore(pool);
const job = defineTool({
  name: 'job',
  description: 'Take the steps.',
  durable: true,
  parameters: { type: 'object', properties: { effect: { type: 'string' } } },
  run: ({ effect }: { effect: Effect }, { step }) =>
    repeat((name, work) => step(name, work, { effect })),
});
const tools = await ToolManager.create({ tools: [job], store });
const ours = async (effect: Effect, round: number): Promise<unknown> => {
  const result = await tools.call(job, { effect }, { session: `round ${round}` });
  return result.success && result.data;
};

const workflow = DBOS.registerWorkflow(() => repeat((name, work) => DBOS.runStep(work, { name })), {
  name: 'job',
});
DBOS.setConfig({
  name: 'bench',
  systemDatabaseUrl: url,
  enableOTLP: false,
  tracingEnabled: false,
  runAdminServer: false,
  logLevel: 'error',
});
await DBOS.launch();

const runners: Record<string, (round: number) => Promise<unknown>> = {
  insert: (round) =>
    repeat(async (name, work) => {
      const value = await work();
      await pool.query('INSERT INTO steps VALUES ($1, $2)', [`${round} ${name}`, value]);
      return value;
    }),
  write: (round) => ours('write', round),
  read: (round) => ours('read', round),
  dbos: () => workflow(),
};

const samples = Object.entries(runners).map(([name, run]) => ({ name, run, ms: [] as number[] }));
for (let round = 0; round < ROUNDS; round++) {
  for (const { run, ms } of samples) {
    const startedAt = performance.now();
    assert.equal(await run(round), STEPS);
    ms.push((performance.now() - startedAt) / STEPS);
  }
}
await DBOS.shutdown();
await store.close();
await pool.query('DROP TABLE steps; TRUNCATE decotool_records');
await pool.end();
publish(Object.fromEntries(samples.map(({ name, ms }) => [name, median(ms)])));
