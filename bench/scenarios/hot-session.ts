// Calls a second on one session in Postgres, from one replica and from three, in alternate rounds.
import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { PostgresStore } from 'decotool/postgres';
import { median, publish } from '../measure.js';
import { workloads } from '../workloads.js';
import { fill, statefulTools } from './stateful-tools.js';

const ROUNDS = 5;
const ROUND_MS = 1500;
const CALLERS = 4;
const store = new PostgresStore(process.argv[2]!);
const tools = await statefulTools(store);
const call = { id: 'call_1', function: { name: 'cancel_order', arguments: workloads.flat.text } };

async function load(): Promise<number> {
  const end = performance.now() + ROUND_MS;
  let calls = 0;
  const caller = async (): Promise<void> => {
    for (; performance.now() < end; calls++)
      assert.ok((await tools.callTools([call], { session: 'hot' }))[0]!.success);
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
  return calls;
}

async function perSecond(replicas: ChildProcess[]): Promise<number> {
  const start = performance.now();
  const counts = replicas.map(
    async (replica) => (replica.send('load'), (await once(replica, 'message'))[0]),
  );
  const calls = (await Promise.all(counts)).reduce((sum, count) => sum + count);
  return (calls * 1000) / (performance.now() - start);
}

if (process.send) {
  process.on('message', async () => process.send!(await load()));
  process.send('ready');
} else {
  await fill(tools, 1024, 'hot');
  const replicas = [1, 2, 3].map(() => fork(process.argv[1]!, process.argv.slice(2)));
  await Promise.all(replicas.map((replica) => once(replica, 'message')));
  for (const replica of replicas) await perSecond([replica]);
  const [one, three]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    one.push(await perSecond([replicas[round % 3]!]));
    three.push(await perSecond(replicas));
  }
  for (const replica of replicas) replica.disconnect();
  await tools.deleteSession({ session: 'hot' });
  await store.close();
  publish({ one: median(one), three: median(three) });
}
