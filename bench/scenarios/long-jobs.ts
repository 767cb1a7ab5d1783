// Jobs of 100 and of 1,000 steps, which wait for an approval at the end. The first pass runs the
// steps, and the second replays them. With no URL, the store is in memory.
import assert from 'node:assert/strict';
import { defineTool, MemoryStore, ToolManager } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import { median, publish } from '../measure.js';

const LENGTHS = [100, 1000];
const ROUNDS = 9;
const url = process.argv[2];
const store = url ? new PostgresStore(url) : new MemoryStore();

const confirm = defineTool({ name: 'confirm', description: 'Ask.', approval: true, run: () => {} });
const job = defineTool({
  name: 'job',
  description: 'Take the steps.',
  durable: true,
  parameters: {
    type: 'object',
    properties: { length: { type: 'integer' }, atOnce: { type: 'boolean' } },
  },
  async run({ length, atOnce }: { length: number; atOnce: boolean }, { step, call }) {
    const steps: Promise<number>[] = [];
    for (let index = 0; index < length; index++) {
      steps.push(step(`step ${index}`, () => 1));
      if (!atOnce) await steps.at(-1);
    }
    const values = await Promise.all(steps);
    await call('confirm', confirm);
    return values.length;
  },
});
const tools = await ToolManager.create({ tools: [job, confirm], store });

async function timePasses(length: number, atOnce: boolean) {
  const startedAt = performance.now();
  const paused = await tools.call(job, { length, atOnce }, { session: crypto.randomUUID() });
  const first = performance.now() - startedAt;
  assert.ok(!paused.success);
  await tools.decide(paused.error.approvalId!, { approve: true });
  const resumedAt = performance.now();
  assert.equal((await tools.resumeJob(paused.error.jobId!)).content, String(length));
  return { first, replay: performance.now() - resumedAt };
}

async function compare(atOnce: boolean) {
  const runs = LENGTHS.map((): { first: number; replay: number }[] => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, length] of LENGTHS.entries())
      runs[index]!.push(await timePasses(length, atOnce));
  return {
    first: runs.map((passes) => median(passes.map(({ first }) => first))),
    replay: runs.map((passes) => median(passes.map(({ replay }) => replay))),
  };
}

publish({ inTurn: await compare(false), atOnce: await compare(true) });
if (store instanceof PostgresStore) await store.close();
