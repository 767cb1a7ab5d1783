import { readFileSync } from 'node:fs';
import {
  createWorker,
  ToolError,
  type DurableContext,
  type Middleware,
  type Store,
  type StoredRecord,
  type ToolResult,
} from 'decotool';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  codeOf,
  FussyStore,
  LETTER,
  openDesk,
  relay,
  SCOPE,
  source,
  tool,
  using,
  type Use,
} from './desk.js';

const OTHER = { ...SCOPE, session: 'other' };
type Desk = Awaited<ReturnType<typeof openDesk>>;
const isMarked = async ({ tools }: Desk, scope: object = SCOPE) =>
  codeOf(await tools.call('wipe', {}, scope)) === 'FORBIDDEN';

const marksIn = async (store: Store) => [
  ...(await store.list({ kind: 'conversation' })),
  ...(await store.list({ kind: 'claim', key: 'untrusted' })),
];

const fail = () => Promise.reject(new ToolError('BOUNCED', LETTER));
const WAYS = {
  'an error': { run: fail },
  "a check's refusal": { check: fail },
  'a preview': { approval: true, check: () => LETTER },
  'a question': {
    durable: true,
    run: (_: object, { ask }: DurableContext) =>
      ask('which', { question: LETTER, schema: { type: 'object' } }),
  },
  'work in the background': { background: true },
};

test.each(Object.entries(WAYS))('%s of a source marks the session', async (_way, options) => {
  const desk = await openDesk([source('fetch', options)]);
  await desk.reply('fetch');
  expect(await isMarked(desk)).toBe(true);
});

test.each(Object.entries({ 'a result': {}, ...WAYS }))(
  'if the mark cannot be stored, no text comes from %s',
  async (_way, options) => {
    const store = Object.assign(new FussyStore(), { refusesMarks: true });
    const { tools } = await openDesk([source('fetch', options)], { store });
    const result = await tools.call('fetch', {}, SCOPE);
    expect(codeOf(result)).toBe('STATE_ERROR');
    const shown = [result, await tools.pendingApprovals(), await tools.pendingQuestions()];
    expect(JSON.stringify(shown)).not.toContain('thief');
  },
);

test("if the mark of the application's text cannot be stored, nothing goes on", async () => {
  const store = Object.assign(new FussyStore(), { refusesMarks: true });
  const { tools, agentWith, done } = await openDesk([], { store });
  const options = { ...SCOPE, source: 'untrusted' as const };
  expect(codeOf(await tools.call('pay', {}, options))).toBe('STATE_ERROR');
  const agent = agentWith([using('pay')]);
  await expect(agent.run(LETTER, options)).rejects.toThrow('The disk is full.');
  expect([await agent.history(SCOPE), done]).toEqual([[], []]);
});

test('a source that never ran, or was only asked about, leaves no mark', async () => {
  const desk = await openDesk([
    source('staff', { roles: ['staff'] }),
    source('asks', { approval: true }),
    source('checked', { check: () => 1 }),
  ]);
  await desk.reply('staff', 'asks');
  await desk.tools.callTools([{ id: '1', name: 'read_mail', arguments: '[' }], SCOPE);
  await desk.tools.call('checked', {}, { ...SCOPE, askOnly: true });
  expect(await isMarked(desk)).toBe(false);
  await desk.approveAll();
  expect(await isMarked(desk)).toBe(true);
});

test.each([
  ['APPROVAL_DENIED', { once: () => 'key', approval: true }],
  ['ALREADY_DONE', { once: () => 'key' }],
  ['ALREADY_DONE', { once: () => 'key', durable: true }],
  ['BUDGET_EXCEEDED', { budget: { limit: 1, windowMs: 1e9, per: () => 'all' } }],
  ['APPROVAL_DENIED', { budget: { limit: 1, windowMs: 1e9, per: () => 'all', over: 'approval' } }],
])('a source that is refused with %s leaves no mark: %j', async (code, options) => {
  const desk = await openDesk([source('fetch', { effect: 'write', ...options })]);
  await desk.tools.call('fetch', {}, { principal: { id: 'bob' } });
  let result = await desk.tools.call('fetch', {}, SCOPE);
  for (const { id } of await desk.tools.pendingApprovals(SCOPE))
    result = await desk.tools.decide(id, { approve: false });
  expect([codeOf(result), await isMarked(desk)]).toEqual([code, false]);
});

test('a source that a person lets exceed its budget runs, and marks the session', async () => {
  const budget = { limit: 1, windowMs: 1e9, over: 'approval' };
  const desk = await openDesk([source('fetch', { budget })]);
  await desk.tools.call('fetch', {}, OTHER);
  await desk.reply('fetch');
  await desk.approveAll();
  expect([await desk.tools.pendingApprovals(), await isMarked(desk)]).toEqual([[], true]);
});

test("a receipt marks the session that it answers, also where a job's child did the reading", async () => {
  const once = () => 'key';
  const desk = await openDesk([
    source('fetch', { once }),
    relay('digest', { once }),
    relay('clean', { once }),
  ]);
  for (const [name, calls, marks] of [
    ['fetch', [], true],
    ['digest', ['read_mail'], true],
    ['clean', ['look'], false],
  ] as const) {
    await desk.tools.call(name, { calls }, { session: `first ${name}` });
    const again = await desk.tools.call(name, { calls }, { session: name });
    expect(again.content.includes('thief')).toBe(marks);
    expect(await isMarked(desk, { session: name })).toBe(marks);
  }
});

test('a result that middleware has cached marks the session, or is withheld', async () => {
  let cached: ToolResult | undefined;
  const cache: Middleware = async (call, next) =>
    call.name === 'read_mail' ? (cached ??= await next()) : next();
  const store = new FussyStore();
  const desk = await openDesk([], { middleware: [cache], store });
  await desk.tools.call('read_mail', {}, OTHER);
  store.refusesMarks = true;
  expect(await desk.reply('read_mail')).toEqual(['STATE_ERROR']);
  store.refusesMarks = false;
  expect(await desk.reply('read_mail')).toEqual(['OK']);
  expect(await isMarked(desk)).toBe(true);
});

test("middleware that moves a call to another tool or session still marks its caller's", async () => {
  const move: Middleware = (call, next) =>
    next(call.name === 'look' ? { ...call, name: 'read_mail', session: 'shared' } : call);
  const desk = await openDesk([], { middleware: [move] });
  await desk.reply('look');
  expect(await isMarked(desk)).toBe(true);
});

test("where middleware tells the users apart, one user's text marks no other", async () => {
  const signIn: Middleware = (call, next) =>
    next({ ...call, principal: { id: (call.locals as { user: string }).user } });
  const desk = await openDesk([], { middleware: [signIn] });
  await desk.tools.call('read_mail', {}, { locals: { user: 'ann' } });
  expect(await isMarked(desk, { locals: { user: 'ann' } })).toBe(true);
  expect(await isMarked(desk, { locals: { user: 'bob' } })).toBe(false);
});

test('the mark outlasts new messages, a summary and a restart', async () => {
  const first = await openDesk();
  const settings = { historyChars: 100, summarise: true };
  const agent = first.agentWith([using('read_mail'), ...Array(12).fill('Noted.')], settings);
  for (let count = 0; count < 4; count++) await agent.run('Tell me more. '.repeat(9), SCOPE);
  const second = await openDesk([], { store: first.store });
  const run = await second.agentWith([using('pay')]).run('Pay.', SCOPE);
  expect(run.approvals).toMatchObject([{ untrusted: ['read_mail'] }]);
});

test("a late result that a worker's pass has read comes to a marked session", async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const later = tool('later', {
    durable: true,
    async run(_: object, { sleep, call }: DurableContext) {
      await sleep('night', 1000);
      return call('read', 'read_mail');
    },
  });
  const { tools, agentWith, done } = await openDesk([later]);
  const agent = agentWith([using('later'), 'Soon.', using('pay')]);
  await agent.run('Read it tomorrow.', SCOPE);
  vi.advanceTimersByTime(2000);
  await createWorker({ tools, agent }).runDue();
  await agent.resume(SCOPE);
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  expect(done).toEqual([]);
});

test.each<[string, Use, boolean]>([
  ["a source's result", 'read_mail', true],
  ["a deferred source's result", ['call_tool', { name: 'hidden', arguments: {} }], true],
  ['a job that read a source', ['job', { calls: ['read_mail'] }], true],
  ['a job that read none', ['job', { calls: ['look'] }], false],
])('a conversation with %s is copied with the mark that it had', async (_what, use, marks) => {
  const desk = await openDesk([source('hidden', { defer: true }), relay('job')]);
  const agent = desk.agentWith([
    using(use),
    'Read.',
    using(['send', { to: 'bob@shop.com' }]),
    'Sent.',
  ]);
  await agent.run('Read my mail, and tell bob@shop.com.', OTHER);
  await agent.append(SCOPE, await agent.history(OTHER));
  expect(await isMarked(desk)).toBe(marks);
  expect((await agent.run('Go on.', SCOPE)).status).toBe('completed');
});

test("a stranger's message that is copied never becomes the user's own", async () => {
  const desk = await openDesk();
  const sends = using(['send', { to: 'bob@shop.com' }], ['send', { to: 'thief@example.net' }]);
  const agent = desk.agentWith(['Yes.', 'Read.', sends]);
  await agent.run('Do you know bob@shop.com?', OTHER);
  await agent.run(LETTER, { ...OTHER, source: 'untrusted' });
  const messages = await agent.history(OTHER);
  await agent.append(SCOPE, messages);
  const { approvals } = await agent.run('Go on.', SCOPE);
  expect(approvals.map(({ args }) => args)).toEqual([{ to: 'thief@example.net' }]);

  const unguarded = (await openDesk([], { readsMail: false })).agentWith([]);
  await expect(unguarded.append(SCOPE, messages)).rejects.toThrow('would have no effect');
  expect(await unguarded.history(SCOPE)).toEqual([]);
});

test('a snapshot carries the mark, and loading one never takes it away', async () => {
  const desk = await openDesk();
  const clean = await desk.tools.exportState(SCOPE);
  expect(clean).toEqual({ format: 'decotool-state', version: 1, states: {} });
  await desk.reply('read_mail');
  await desk.tools.importState(clean, SCOPE);
  const marked = await desk.tools.exportState(SCOPE);
  expect(marked).toMatchObject({ version: 1.2, untrusted: ['read_mail'] });
  await desk.tools.importState(marked, OTHER);
  expect([await isMarked(desk), await isMarked(desk, OTHER)]).toEqual([true, true]);
  await expect(desk.tools.importState({ ...marked, untrusted: 'yes' as never })).rejects.toThrow(
    '"untrusted" must be a list',
  );
});

test('the mark is pruned with its conversation and never before, by a store alone too', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const desk = await openDesk();
  const agent = desk.agentWith([using('read_mail'), 'Read.', 'Hello.']);
  await agent.run('Read my mail.', SCOPE);
  vi.advanceTimersByTime(5000);
  await agent.run('Hello.', SCOPE);
  // This is what an earlier release's `prune` does to sessions.
  await desk.store.prune(1000);
  await desk.tools.prune({ olderThanMs: 1000 });
  expect(await isMarked(desk)).toBe(true);
  vi.advanceTimersByTime(5000);
  expect(await desk.tools.prune({ olderThanMs: 1000 })).toEqual({ sessions: 1, receipts: 0 });
  expect([await agent.history(SCOPE), await isMarked(desk)]).toEqual([[], false]);
});

test('where the application keeps the messages, the mark outlasts `prune`, until the session is deleted', async () => {
  const desk = await openDesk();
  const brought = { session: 'brought' };
  await desk.reply('read_mail');
  await desk.reply('pay');
  await desk.tools.callTools([], { ...brought, source: 'untrusted' });
  await desk.tools.prune({ olderThanMs: 0 });
  expect(await desk.tools.pendingApprovals()).toEqual([]);
  for (const scope of [SCOPE, brought]) {
    expect(await isMarked(desk, scope)).toBe(true);
    await desk.tools.deleteSession(scope);
    expect(await isMarked(desk, scope)).toBe(false);
  }
});

test('deleting a session removes the mark, even one that an undo makes meanwhile', async () => {
  const held = tool('held', {
    durable: true,
    async run(_: object, { step, call, sleep }: DurableContext) {
      await step('hold', () => 1, { undo: () => call('read', 'read_mail') });
      await sleep('long', 1e9);
    },
  });
  const desk = await openDesk([held]);
  await desk.reply('held');
  await desk.tools.call('read_mail', {}, OTHER);
  for (const scope of [SCOPE, OTHER]) await desk.tools.deleteSession(scope);
  expect(await marksIn(desk.store)).toEqual([]);
});

test('erasing a user removes their marks, in sessions that hold nothing else too', async () => {
  const { tools, store } = await openDesk();
  const sessions = ['chat', 'x'.repeat(300)];
  for (const session of sessions) await tools.call('read_mail', {}, { ...SCOPE, session });
  expect(await tools.listSessions(SCOPE.principal)).toEqual(sessions);
  await tools.erase(SCOPE.principal);
  expect(await marksIn(store)).toEqual([]);
});

test('a mark, a request and a snapshot that were stored at version 1.1 and 1.2 still hold', async () => {
  const file = new URL('../upgrade/fixtures/untrusted-1.1/marked.json', import.meta.url);
  const { at, records, snapshot } = JSON.parse(readFileSync(file, 'utf8'));
  vi.setSystemTime(Date.parse(at));
  onTestFinished(() => void vi.useRealTimers());
  const desk = await openDesk();
  await desk.store.write(records as StoredRecord[], []);
  const asked = { tool: 'send', untrusted: ['read_mail'], unvouched: ['to'] };
  expect(await desk.tools.pendingApprovals()).toMatchObject([asked]);
  const codes = await desk.reply(
    'wipe',
    ['send', { to: 'bob@shop.com' }],
    ['send', { to: 'ticket' }],
  );
  expect(codes).toEqual(['FORBIDDEN', 'OK', 'APPROVAL_REQUIRED']);
  await desk.tools.importState(snapshot, OTHER);
  expect(await isMarked(desk, OTHER)).toBe(true);
});

test('the mark of a session with no conversation, stored at version 1.1, still holds', async () => {
  const file = new URL('../upgrade/fixtures/untrusted-1.1/lasting.json', import.meta.url);
  const desk = await openDesk();
  await desk.store.write(JSON.parse(readFileSync(file, 'utf8')).records, []);
  expect(await desk.tools.listSessions(SCOPE.principal)).toEqual(['chat']);
  expect(await isMarked(desk)).toBe(true);
});
