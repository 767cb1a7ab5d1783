import { Agent, createWorker, MemoryStore, ToolError, type AuditEntry, type Store } from 'decotool';
import { afterEach, expect, test, vi } from 'vitest';
import { clerk, decideAll, dropped, job, pay, replying, TASK } from '../jobs/kit.js';
import { codeOf, gate, managerOf, never, tool } from '../manager/kit.js';
import { ANN, audited, story, watched } from './kit.js';

const DAY = 86_400_000;
const order = ({ order: id }: any) => id;
const refuse = () => Promise.reject(new ToolError('NO', 'No.'));
const idOf = (result: any): string => result.error.approvalId;

afterEach(() => void vi.useRealTimers());

test('an approved call is logged from its request to its result', async () => {
  const refund = tool('refund', (args) => void (args.order = 'changed'), {
    approval: true,
    once: order,
    lock: order,
    check: () => ({ cents: 5 }),
  });
  const tools = await audited([refund]);
  const approvalId = idOf(await tools.call('refund', { order: 'A' }, ANN));
  await tools.call('refund', { order: 'A' }, ANN);
  await tools.decide(approvalId, { approve: true, by: 'bob', reason: 'Broken.' });
  await tools.decide(approvalId, { approve: true, by: 'eve' });
  await tools.call('refund', { order: 'A' }, ANN);

  const call = { id: expect.any(String), at: expect.any(Date), tool: 'refund', subject: 'A' };
  const all = { ...call, ...ANN, args: { order: 'A' }, preview: { cents: 5 }, approvalId };
  expect(await tools.audit()).toStrictEqual([
    { ...all, event: 'succeeded' },
    { ...all, event: 'started' },
    { ...all, event: 'approved', by: 'bob', reason: 'Broken.' },
    { ...all, event: 'requested' },
  ]);
});

test('a plain write is logged with how it ended, and a read or a refusal is not', async () => {
  const tools = await audited([
    tool('read', () => 1, { effect: 'read' }),
    tool('locked', () => 1, { roles: ['admin'] }),
    tool('works', () => 1),
    tool('refuses', refuse),
    tool('drops', dropped),
    tool('hangs', never, { timeoutMs: 1 }),
    tool('spoils', (_args, { state }) => void (state.run = () => {}), { state: {} }),
  ]);
  for (const { name } of tools.describeTools()) await tools.call(name);
  expect((await story(tools)).filter((line) => !line.endsWith('started'))).toEqual([
    'works succeeded',
    'refuses failed NO',
    'drops unknown INTERNAL_ERROR',
    'hangs unknown OUTCOME_UNKNOWN',
    'spoils succeeded STATE_ERROR',
  ]);
});

test("no method starts before its entry is stored, or if it can't be", async () => {
  const real = new MemoryStore();
  let isDown = false;
  const store: Store = {
    ...watched(real).store,
    write: (...args) => (isDown ? ((isDown = false), dropped()) : real.write(...args)),
  };
  const seen: string[][] = [];
  const send = tool('send', async () => seen.push(await story(tools)));
  const tools = await audited([send], { store });
  isDown = true;
  expect(codeOf(await tools.call('send'))).toBe('STATE_ERROR');
  await tools.call('send');
  expect(seen).toEqual([['send started']]);
});

test('the log adds no store operation to a once call, and two to a plain write', async () => {
  const count = async (audit: boolean, policy: object, run: () => unknown = () => 1) => {
    const { store, seen } = watched();
    const tools = await managerOf([tool('pay', run, policy)], { store, audit });
    seen.operations.length = 0;
    await tools.call('pay', { order: 'A' }, ANN);
    return seen.operations;
  };
  for (const run of [() => 1, refuse])
    expect(await count(true, { once: order }, run)).toEqual(
      await count(false, { once: order }, run),
    );
  expect(await count(true, {})).toEqual(['write', 'write']);
  expect(await count(false, { subject: dropped, mask: ['order'] })).toEqual([]);
  expect(await count(true, { effect: 'read' })).toEqual([]);
});

test('a denial, an edit and a refusal after approval each say what happened', async () => {
  let isOpen = true;
  const check = ({ cents }: any) => (isOpen ? { isLarge: cents > 10 } : refuse());
  const tools = await audited([tool('pay', () => 1, { approval: true, check })]);
  const ask = async (cents: number) => idOf(await tools.call('pay', { cents }));
  await tools.decide(await ask(1), { approve: false, by: 'bob' });
  await tools.decide(await ask(2), { approve: true, by: 'bob', args: { cents: 3 } });
  const last = await ask(4);
  isOpen = false;
  await tools.decide(last, { approve: true, by: 'bob' });
  const entries = (await tools.audit()).map(({ event, args }) => `${event} ${Number(args.cents)}`);
  expect(entries.toReversed().join()).toBe(
    'requested 1,denied 1,requested 2,approved 3,started 3,succeeded 3,requested 4,approved 4,failed 4',
  );
});

test('each vote has one entry, and an edit approves nothing that it replaces', async () => {
  const approvers = { roles: ['finance'], count: 2 };
  const tools = await audited([tool('pay', () => 1, { approval: true, approvers })]);
  const vote = (id: string, by: string, args?: object) =>
    tools.decide(id, { approve: true, as: { id: by, roles: ['finance'] }, args });
  const first = idOf(await tools.call('pay', { cents: 9 }, ANN));
  await tools.decide(first, { approve: true, as: { id: 'eve' } });
  const second = idOf(await vote(first, 'bob', { cents: 5 }));
  for (const by of ['bob', 'cy']) await vote(second, by);
  expect(await story(tools)).toEqual([
    'pay requested',
    'pay denied bob',
    'pay requested',
    'pay approved bob',
    'pay approved cy',
    'pay started',
    'pay succeeded',
  ]);
});

test.for([
  ['a late decision', 'expired', (tools: any) => tools.decide(tools.id, { approve: true })],
  ['a worker', 'expired', (tools: any) => createWorker({ tools }).runDue()],
  ['prune', 'expired', (tools: any) => tools.prune({ olderThanMs: 0 })],
  ['deleteSession', 'expired', (tools: any) => tools.deleteSession(ANN)],
  ['prune', 'denied', (tools: any) => tools.prune({ olderThanMs: 0 })],
  ['deleteSession', 'denied', (tools: any) => tools.deleteSession(ANN)],
] as const)('%s logs a request that nobody decided as %s, once', async ([, event, act]) => {
  const tools = await audited([pay]);
  const id = idOf(await tools.call('pay', {}, ANN));
  if (event === 'expired') vi.setSystemTime(Date.now() + 2 * DAY);
  await act(Object.assign(tools, { id }));
  await createWorker({ tools }).runDue();
  await tools.prune({ olderThanMs: 0 });
  expect(await story(tools)).toEqual(['pay requested', `pay ${event}`]);
});

test('settling a key says who did it, and whether the call happened', async () => {
  const reconcile = ({ order: id }: any) => (id === 'A' ? { happened: true } : undefined);
  const tools = await audited([tool('pay', dropped, { once: order, subject: order, reconcile })]);
  for (const id of 'AB') await tools.call('pay', { order: id });
  await tools.reconcile();
  const [left] = await tools.unknownOutcomes();
  await expect(tools.resolveOutcome(left!.id, { happened: false, by: {} as any })).rejects.toThrow(
    '`by` must be a string',
  );
  await tools.resolveOutcome(left!.id, { happened: false, by: 'bob' });
  expect((await story(tools, { subject: 'A' })).at(-1)).toBe('pay reconciled true');
  expect((await story(tools, { subject: 'B' })).at(-1)).toBe('pay reconciled bob false');
});

test("a job's children, unknown step and undos are logged under its id", async () => {
  let tries = 0;
  const place = job('place', async (args, { step, call }) => {
    await step('hold', () => 1, { undo: () => {} });
    await call('charge', 'charge', args, { undo: () => call('refund', 'refund', args) });
    await step('book', () => (tries++ < 2 ? dropped() : refuse()));
  });
  const children = [tool('charge', () => 1, { subject: order }), tool('refund', () => 1)];
  const tools = await audited([place, ...children]);
  const { jobId } = ((await tools.call('place', { order: 'A' }, ANN)) as any).error;
  for (const by of ['bob', 'cy']) {
    await tools.resumeJob(jobId);
    await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: false, by });
    await tools.resumeJob(jobId);
  }
  expect(await story(tools)).toEqual([
    'place started',
    'charge started',
    'charge succeeded',
    'place unknown book INTERNAL_ERROR',
    'place reconciled book bob false',
    'place unknown book INTERNAL_ERROR',
    'place reconciled book cy false',
    'refund started',
    'refund succeeded',
    'charge undone charge',
    'place undone hold',
    'place failed NO',
  ]);
  expect(new Set((await tools.audit()).map((entry) => entry.jobId))).toEqual(new Set([jobId]));
  expect(await story(tools, { subject: 'A' })).toHaveLength(3);
});

test('a job that is partly done, and a background call that is lost, are logged until settled', async () => {
  const ship = job('ship', (_args, { step }) => step('send', () => 1).then(refuse), {
    once: order,
  });
  const tools = await audited([ship, tool('mail', dropped, { background: true })]);
  await tools.call('ship', { order: 'A' });
  await tools.resumeJob(((await tools.call('mail')) as any).error.jobId);
  for (const { id, jobId } of await tools.unknownOutcomes()) {
    await tools.resolveOutcome(id, { happened: true, by: 'bob' });
    await tools.resumeJob(jobId!);
  }
  expect(await story(tools, { tool: 'ship' })).toEqual([
    'ship started',
    'ship failed PARTLY_DONE',
    'ship reconciled bob true',
  ]);
  expect(await story(tools, { tool: 'mail' })).toEqual([
    'mail started',
    'mail unknown OUTCOME_UNKNOWN',
    'mail reconciled bob true',
    'mail succeeded',
  ]);
});

test("a sub-agent's calls are in its caller's log, though its manager has no log and another store", async () => {
  const heard: string[] = [];
  const inner = await managerOf([pay]);
  const onEntry = ({ id }: AuditEntry) => heard.push(id);
  const tools = await audited([await clerk({}, inner)], { audit: { onEntry } });
  const agent = new Agent({ tools, model: replying([['clerk', TASK]]) });
  await agent.run('Go.', ANN);
  await decideAll(tools, { approve: true, by: 'bob' });
  await agent.resume(ANN);
  await inner.call('pay');
  expect(await story(tools)).toEqual([
    'clerk started',
    'pay requested',
    'pay approved bob',
    'pay started',
    'pay succeeded',
    'clerk succeeded',
  ]);
  expect(heard.toReversed()).toEqual((await tools.audit()).map(({ id }) => id));
});

test('no call waits for onEntry, and a worker repeats only what it failed to take', async () => {
  const [store, heard, slow] = [new MemoryStore(), [] as string[], gate()];
  let isDown = true;
  const onEntry = async ({ event }: AuditEntry) => {
    await slow.opened;
    if (isDown && event === 'succeeded') dropped();
    heard.push(event);
  };
  const open = () => audited([tool('send', () => 1)], { store, audit: { onEntry } });
  const first = await open();
  expect(codeOf(await first.call('send'))).toBe('ok');
  slow.open();
  await first.close();
  expect([heard, first.errors.length]).toEqual([['started'], 1]);

  await createWorker({ tools: await audited([], { store }) }).runDue();
  const tools = await open();
  await tools.prune({ olderThanMs: 0 });
  await createWorker({ tools }).runDue();
  isDown = false;
  vi.setSystemTime(Date.now() + 5000);
  for (let round = 0; round < 2; round++) await createWorker({ tools }).runDue();
  expect(heard).toEqual(['started', 'succeeded']);
});

test('a subject that fails stops the call, and one that is missing does not', async () => {
  const tools = await audited([
    tool('odd', () => 1, { subject: () => ({}) }),
    tool('none', () => 1, { subject: order }),
  ]);
  expect([await tools.call('odd'), await tools.call('none')].map(codeOf)).toEqual([
    'INTERNAL_ERROR',
    'ok',
  ]);
  expect(String(tools.errors)).toContain('`subject` returned object');
});

test.for([
  ['yes', 'true, false or { onEntry }'],
  [{ onentry() {} }, 'Did you mean `onEntry`?'],
  [{ onEntry: 1 }, 'must be a function'],
] as const)('audit: %o is refused', async ([audit, words]) => {
  await expect(audited([], { audit })).rejects.toThrow(words);
});
