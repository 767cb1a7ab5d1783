// One call at a time on Postgres, beside hand-written SQL that takes no lock. Calls alternate, so
// that both meet the same disk.
import assert from 'node:assert/strict';
import { defineTool, ToolManager } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import pg from 'pg';
import { median, publish } from '../measure.js';
import { handlers, workloads } from '../workloads.js';
import { fill, statefulTools } from './stateful-tools.js';

const CALLS = 2000;
const pool = new pg.Pool({ connectionString: process.argv[2] });
let statements = 0;
pool.on('acquire', () => statements++);
const store = new PostgresStore(pool);

const tools = await statefulTools(store);
await fill(tools, 1024);
await pool.query(`
  CREATE TABLE states (id text PRIMARY KEY, value text);
  CREATE TABLE receipts (id text PRIMARY KEY, value text)`);
const { history } = (await tools.exportState()).states;
await pool.query("INSERT INTO states VALUES ('default', $1)", [JSON.stringify(history)]);

const pay = defineTool({
  name: 'pay',
  description: 'Pay for an order.',
  parameters: { type: 'object', properties: { order: { type: 'integer' } } },
  once: ({ order }) => String(order),
  run: () => 'Paid.',
});
const onceTools = await ToolManager.create({ tools: [pay], store });
const call = { id: 'call_1', function: { name: 'cancel_order', arguments: workloads.flat.text } };

const claim = { kind: 'claim', group: 'job', key: '' } as const;
const lease = (await store.tryLock(claim, () => {}))!;
const save = (...keys: string[]): Promise<void> =>
  store.write(
    keys.map((key) => ({ ...claim, key, value: { version: 1, body: { step: key } } })),
    [lease],
  );

const runners: Record<string, (order: number) => Promise<void>> = {
  async stateFloor() {
    const { rows } = await pool.query('SELECT value FROM states WHERE id = $1', ['default']);
    const state = JSON.parse(rows[0].value);
    state.calls++;
    JSON.stringify(await handlers.cancel_order(JSON.parse(workloads.flat.text)));
    await pool.query('UPDATE states SET value = $2 WHERE id = $1', [
      'default',
      JSON.stringify(state),
    ]);
  },
  state: async () => assert.ok((await tools.callTools([call]))[0]!.success),
  async onceFloor(order) {
    await pool.query('INSERT INTO receipts (id) VALUES ($1)', [order]);
    await pool.query('UPDATE receipts SET value = $2 WHERE id = $1', [order, 'Paid.']);
  },
  once: async (order) => assert.ok((await onceTools.call('pay', { order })).success),
  async insert(order) {
    await pool.query('INSERT INTO receipts VALUES ($1, $2)', [`step ${order}`, 'Paid.']);
  },
  saveOne: (order) => save(`one ${order}`),
  saveTwo: (order) => save(`two ${order}`, ''),
};

const samples = Object.entries(runners).map(([name, run]) => ({
  name,
  run,
  ms: [] as number[],
  sent: 0,
}));
for (let order = 0; order < CALLS; order++) {
  for (const sample of samples) {
    const [startedAt, before] = [performance.now(), statements];
    await sample.run(order);
    sample.ms.push(performance.now() - startedAt);
    sample.sent += statements - before;
  }
}
await store.close();
await pool.query('DROP TABLE states, receipts; TRUNCATE decotool_records');
await pool.end();
publish(
  Object.fromEntries(
    samples.map(({ name, ms, sent }) => [name, { ms: median(ms), roundTrips: sent / CALLS }]),
  ),
);
