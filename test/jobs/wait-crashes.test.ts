// A process that dies leaves the writes that it had made so far. Each such store must still lead to the end.
import { MemoryStore, type RecordChange, type ToolManager } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { managerOf, tool } from '../manager/kit.js';
import { calling, job, once } from './kit.js';

const CART = { cart: 'A' };
const schema = z.object({ day: z.string().refine((day) => day === 'Mon') });
const TOOLS = [
  calling('order', 'deliver', { background: true, once }),
  job('deliver', async (args, { ask, sleep, call }) => {
    const [{ day }] = await Promise.all([
      ask('slot', { question: 'When?', schema }),
      sleep('z', 9),
    ]);
    return `${await call('label', 'label', args)} ${day}`;
  }),
  tool('label', () => 'Labelled for', {
    background: true,
    once,
    reconcile: () => ({ happened: false }),
  }),
];

afterEach(() => void vi.useRealTimers());

async function finish(tools: ToolManager): Promise<string> {
  let result = await tools.call('order', CART);
  for (let round = 0; !result.success && round < 5; round++) {
    for (const { id } of await tools.pendingQuestions()) await tools.answer(id, { day: 'Mon' });
    vi.setSystemTime(Date.now() + 10);
    result = await tools.resumeJob(result.error.jobId!);
  }
  return result.content;
}

test('a job that asks, sleeps and works in the background ends after a crash at any write', async () => {
  const store = new MemoryStore();
  const writes: (readonly RecordChange[])[] = [];
  const write = store.write.bind(store);
  store.write = (changes, leases) => (writes.push(changes), write(changes, leases));
  const limits = { settleMs: 0 };
  expect(await finish(await managerOf(TOOLS, { store, limits }))).toBe('Labelled for Mon');
  expect(writes.length).toBeGreaterThan(10);

  for (let count = 1; count <= writes.length; count++) {
    const left = new MemoryStore();
    for (const changes of writes.slice(0, count)) await left.write(changes, []);
    const tools = await managerOf(TOOLS, { store: left, limits });
    expect([count, await finish(tools)]).toEqual([count, 'Labelled for Mon']);
    expect([await tools.pendingQuestions(), await tools.unknownOutcomes()]).toEqual([[], []]);
    expect(await tools.listJobs()).toMatchObject([{ status: 'finished' }]);
  }
});
