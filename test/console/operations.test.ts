import { createWorker, defineTool, MemoryStore, type DurableContext } from 'decotool';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { AuditView, OutcomeView, SwitchView } from '../../src/console/page/protocol.js';
import { openOffice, PEOPLE } from './office.js';

const verdict = ({ id, startedAt }: OutcomeView, more: object) => ({ id, startedAt, ...more });

test('an unknown step is shown among its job’s steps, and the job goes on with the value given', async () => {
  const { tools, call, outcomes, read, effects } = await openOffice();
  await call('place_order', { note: 'drop' });
  const [outcome] = await outcomes('ops');
  expect(outcome).toMatchObject({
    kind: 'step',
    step: 'take payment',
    job: {
      steps: [
        { name: 'hold stock', status: 'succeeded' },
        { name: 'take payment', status: 'unknown' },
      ],
    },
  });
  await read(
    'ops',
    'settle',
    verdict(outcome!, { happened: true, result: '{"id":7}', reason: 'On the statement' }),
  );
  await createWorker({ tools }).runDue();
  expect(effects).toEqual(['book A-1 {"id":7}']);
  expect((await tools.audit()).find(({ event }) => event === 'reconciled')).toMatchObject({
    by: 'ops',
    reason: 'On the statement',
  });
});

test('a partly done job says why it stopped, and only the first verdict counts', async () => {
  const { call, outcomes, send } = await openOffice();
  await call('place_order', { note: 'no courier' });
  const [outcome] = await outcomes('ops');
  expect(outcome).toMatchObject({
    kind: 'partly done',
    why: expect.stringContaining('No courier goes there.'),
  });
  const answers = await Promise.all(
    [true, false].map((happened) => send('ops', 'settle', verdict(outcome!, { happened }))),
  );
  expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 404]);
  expect(await outcomes('ops')).toEqual([]);
});

test('a job whose code has changed is settled as a whole, and a background call as one step', async () => {
  const { tools, outcomes } = await openOffice();
  const asking = (first: string) =>
    defineTool({
      name: 'move_house',
      description: 'Waits half way.',
      durable: true,
      async run(_, { step, sleep }: DurableContext) {
        await step(first, () => {});
        await sleep('rest', 1e6);
      },
    });
  const run = () => Promise.reject(new Error('dropped'));
  tools.addTools([
    asking('pack'),
    defineTool({ name: 'export', description: 'Fails.', background: true, run }),
  ]);
  await tools.call('move_house');
  tools.updateTools([asking('load')]);
  await tools.resumeJob((await tools.listJobs())[0]!.id);
  await tools.call('export');
  await expect
    .poll(async () => (await outcomes('root')).map(({ tool, kind }) => `${tool}: ${kind}`).sort())
    .toEqual(['export: step', 'move_house: changed']);
});

test("a verdict on a key's earlier try doesn't settle its later one", async () => {
  const { call, outcomes, send } = await openOffice();
  await call('charge_card');
  const stale = verdict((await outcomes('ops'))[0]!, { happened: false });
  await send('ops', 'settle', stale);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 1000 });
  onTestFinished(() => void vi.useRealTimers());
  await call('charge_card');
  expect((await send('root', 'settle', stale)).status).toBe(404);
  expect(await outcomes('ops')).toMatchObject([{ id: stale.id, kind: 'call' }]);
});

test('a masked argument is on no route', async () => {
  const { tools, send, outcomes, inbox, decide } = await openOffice();
  const common = {
    description: 'Takes a password.',
    parameters: { type: 'object', properties: { password: { type: 'string' } } },
    mask: ['password'],
    once: () => 'key',
    run: () => Promise.reject(new Error('dropped')),
  } as const;
  tools.addTools([
    defineTool({ ...common, name: 'asks', approval: true }),
    defineTool({ ...common, name: 'drops' }),
    defineTool({
      ...common,
      name: 'steps',
      durable: true,
      run: (_, { step }) => step('one', common.run),
    }),
  ]);
  for (const name of ['asks', 'drops', 'steps']) await tools.call(name, { password: 'hunter3' });
  expect([(await inbox('root')).length, (await outcomes('root')).length]).toEqual([1, 2]);
  const id = (await inbox('root'))[0]!.id;
  for (const route of ['inbox', 'outcomes', 'audit', 'audit.csv'])
    expect(await (await send('root', route)).text(), route).not.toContain('hunter3');
  expect(await decide('root', id)).toMatchObject({ arguments: '{"password":"[masked]"}' });
});

test('the audit log is filtered by subject, person, tool and time', async () => {
  const { call, decide, read } = await openOffice();
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2026-03-01T10:00Z') });
  onTestFinished(() => void vi.useRealTimers());
  await decide('aiko', await call('issue_refund', { order: 'A-1' }), { approve: false });
  vi.setSystemTime(new Date('2026-03-02T10:00Z'));
  await call('send_voucher', { order: 'A-2' }, 'support');
  const found = async (filters: string) =>
    (await read<AuditView>('ops', `audit&${filters}`)).entries.map(
      ({ event, subject }) => `${event} ${subject}`,
    );
  expect(await found('subject=A-1&tool=')).toEqual(['denied A-1', 'requested A-1']);
  expect(await found('person=aiko')).toEqual(['denied A-1']);
  for (const filters of ['person=support', 'tool=send_voucher', 'since=2026-03-02T00:00Z'])
    expect(await found(filters)).toEqual(['requested A-2']);
  expect(await found('until=2026-03-02T00:00Z')).toHaveLength(2);
});

test('paging and the export reach every entry once, and an export that breaks off fails', async () => {
  const store = new MemoryStore();
  const { call, read, send } = await openOffice({}, store);
  for (let order = 0; order < 510; order++) await call('send_voucher', { order: `V-${order}` });
  const ids: string[] = [];
  for (let hasMore = true; hasMore;) {
    const page = await read<AuditView>('ops', `audit&before=${ids.at(-1) ?? ''}`);
    ids.push(...page.entries.map(({ id }) => id));
    hasMore = page.hasMore;
  }
  expect(new Set(ids).size).toBe(510);
  const lines = (await (await send('ops', 'audit.csv')).text()).trimEnd().split('\r\n');
  expect(lines.slice(1).map((line) => line.split('"').at(-2))).toEqual(ids);

  const list = store.list.bind(store);
  vi.spyOn(store, 'list').mockImplementationOnce(list).mockRejectedValue(new Error('down'));
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await expect((await send('root', 'audit.csv')).text()).rejects.toThrow('The export failed.');
});

test.each([
  ['=1+1', `"'=1+1"`],
  ['+1', `"'+1"`],
  ['-1', `"'-1"`],
  ['@SUM(A1)', `"'@SUM(A1)"`],
  ['＝1', `"'＝1"`],
  [' \n=1', `" \n'=1"`],
  ['a;=1', `"a;'=1"`],
  ['a; ＝1', `"a; '＝1"`],
  ['a\n=1', `"a\n'=1"`],
  ['a\t+1', `"a\t'+1"`],
  ['注文,"b"\nc', `"注文,""b""\nc"`],
])('the export keeps %j as text', async (text, cell) => {
  const { tools, send, inbox, decide } = await openOffice();
  await tools.call(
    'issue_refund',
    { order: text, amount: 1 },
    { principal: { ...PEOPLE.customer, id: text }, session: text },
  );
  await decide('aiko', (await inbox('aiko'))[0]!.id, { approve: false, reason: text });
  const bytes = Buffer.from(await (await send('ops', 'audit.csv&person=aiko')).arrayBuffer());
  expect(bytes.toString()).toMatch(/^\uFEFF"time","event"/);
  expect(bytes.toString()).toContain(
    `"denied","issue_refund",${cell},"acme",${cell},${cell},"aiko",${cell},`,
  );
});

test('a switch stops a tool, and names who turned it first and why', async () => {
  const { tools, read, send } = await openOffice();
  const turn = async (on: boolean) =>
    (
      await read<SwitchView[]>('root', 'switch', { tool: 'send_voucher', on, reason: 'Fraud' })
    ).filter(({ off }) => off);
  const voucher = () => tools.call('send_voucher', { order: 'A-1', amount: 1 });
  expect(await turn(false)).toMatchObject([
    { tool: 'send_voucher', off: { by: 'root', reason: 'Fraud' } },
  ]);
  expect(await voucher()).toMatchObject({ error: { code: 'TOOL_DISABLED' } });
  expect(await turn(true)).toEqual([]);
  expect(await voucher()).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
  await tools.disable(['send_voucher'], { by: 'first' });
  expect(await turn(false)).toMatchObject([{ off: { by: 'first' } }]);
  expect((await send('root', 'switch', { tool: 'absent', on: false })).status).toBe(404);
});
