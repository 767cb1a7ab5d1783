// The audit log as format 1.1 stores it: a paid refund that `onEntry` never got, and a masked request that waits.
import { readFileSync } from 'node:fs';
import { createWorker, MemoryStore } from 'decotool';
import { expect, onTestFinished, test, vi } from 'vitest';
import { audited, dump, story } from '../audit/kit.js';
import { tool } from '../manager/kit.js';

const FIXTURE = new URL('fixtures/audit-1.1/refunds.json', import.meta.url);

test('a stored log is found by each index, is delivered, and goes on', async () => {
  const { at, records } = JSON.parse(readFileSync(FIXTURE, 'utf8'));
  vi.setSystemTime(Date.parse(at) + 2 * 86_400_000);
  onTestFinished(() => void vi.useRealTimers());
  const [store, heard] = [new MemoryStore(), new Set<string>()];
  await store.write(records, []);
  const onEntry = ({ id }: { id: string }) => heard.add(id);
  const tools = await audited([tool('refund', () => 1)], { store, audit: { onEntry } });

  const principal = { id: 'ann', tenant: 'acme' };
  expect(
    await tools.audit({ subject: 'A', tool: 'refund', principal, person: 'bob' }),
  ).toMatchObject([
    {
      event: 'approved',
      by: 'bob',
      session: 's',
      principal,
      args: { order: 'A', pin: '[masked]' },
    },
  ]);
  await createWorker({ tools }).runDue();
  expect(await story(tools, { subject: 'B' })).toEqual(['refund requested', 'refund expired']);
  expect(heard.size).toBe(6);
  expect(await dump(store)).not.toContain('secret');
});
