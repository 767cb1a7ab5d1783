// A call under a budget, by how many earlier calls are in its window.
import assert from 'node:assert/strict';
import { defineTool, ToolManager } from 'decotool';
import { cpuTime, median, publish } from '../measure.js';

const EARLIER = [100, 100_000];
const CALLS_A_ROUND = 10;

const send = defineTool({
  name: 'send',
  description: 'Send an email.',
  budget: { limit: 1_000_000, windowMs: 24 * 60 * 60 * 1000 },
  run: () => 'Sent.',
});
const tools = await ToolManager.create({ tools: [send] });

async function sendAs(id: string, calls: number): Promise<void> {
  for (let count = 0; count < calls; count++)
    assert.ok((await tools.call('send', {}, { principal: { id } })).success);
}

await sendAs('busy', EARLIER[1]!);
const samples: [number[], number[]] = [[], []];
for (let round = 0; round < 301; round++) {
  await sendAs(`quiet ${round}`, EARLIER[0]!);
  for (const [index, id] of [`quiet ${round}`, 'busy'].entries())
    samples[index]!.push((await cpuTime(() => sendAs(id, CALLS_A_ROUND))) / CALLS_A_ROUND);
}
publish(samples.map(median));
