// A rolling upgrade: a replica of the release keeps house beside the audit log.
import { expect, test } from 'vitest';
import { tool } from '../manager/kit.js';
import { useDatabases } from './databases.js';
import { released, today } from './release.js';

const DATABASES = useDatabases();
const SCOPE = { principal: { id: 'ann', tenant: 'acme' } };

test.for(Object.keys(DATABASES))(
  'on %s, the release neither erases nor lists the entries, delivered or not',
  async (kind) => {
    const open = await DATABASES[kind]!();
    const heard: string[] = [];
    const start = (onEntry: (entry: { event: string }) => unknown) =>
      today.ToolManager.create({
        tools: [tool('pay', () => 1, { once: () => 'A', subject: () => 'A' })],
        store: open(today),
        audit: { onEntry },
        onError() {},
      });
    const first = await start(() => Promise.reject(new Error('The archive is down.')));
    await first.call('pay', {}, SCOPE);
    await first.close();

    const old = await released.ToolManager.create({ store: open(released) });
    expect(await old.unknownOutcomes()).toEqual([]);
    await old.deleteSession(SCOPE);
    expect(await old.prune({ olderThanMs: 0 })).toEqual({ sessions: 0, receipts: 1 });

    const tools = await start(({ event }) => heard.push(event));
    for (const query of [{}, { subject: 'A' }, { tool: 'pay', ...SCOPE }])
      expect(await tools.audit(query)).toMatchObject([
        { event: 'succeeded' },
        { event: 'started' },
      ]);
    await today.createWorker({ tools }).runDue();
    expect(heard.toSorted()).toEqual(['started', 'succeeded']);
  },
);
