// Asking for an approval in a session that has 100 pending, and in one that has 1,000. Each new
// request is denied again, outside the timing, so that the numbers stay the same.
import assert from 'node:assert/strict';
import { defineTool, ToolManager } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import { median, publish } from '../measure.js';

const PENDING = [100, 1000];
const store = process.argv[2] ? new PostgresStore(process.argv[2]) : undefined;
const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  parameters: { type: 'object', properties: { order: { type: 'integer' } } },
  approval: true,
  run: () => 'Refunded.',
});
const tools = await ToolManager.create({ tools: [refund], store });

let orders = 0;
async function ask(pending: number): Promise<string> {
  const result = await tools.call('refund', { order: orders++ }, { session: `${pending}` });
  assert.ok(!result.success && result.error.approvalId);
  return result.error.approvalId;
}

for (const pending of PENDING) for (let count = 0; count < pending; count++) await ask(pending);
const samples = PENDING.map((): number[] => []);
for (let round = 0; round < 300; round++) {
  for (const [index, pending] of PENDING.entries()) {
    const startedAt = performance.now();
    const id = await ask(pending);
    samples[index]!.push(performance.now() - startedAt);
    await tools.decide(id, { approve: false });
  }
}
await store?.close();
publish(samples.map(median));
