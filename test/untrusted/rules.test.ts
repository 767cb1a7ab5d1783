import {
  ConfigError,
  MemoryStore,
  Tool,
  ToolError,
  ToolManager,
  Toolset,
  type Principal,
} from 'decotool';
import { expect, test, vi } from 'vitest';
import { callsOf, codeOf, openDesk, SCOPE, source, tool, using } from './desk.js';

const ASKS = 'APPROVAL_REQUIRED';

test('a session that has read nothing is not affected', async () => {
  const { reply, tools } = await openDesk();
  await tools.call('read_mail', {}, { ...SCOPE, session: 'other' });
  await tools.call('read_mail', {}, { ...SCOPE, principal: { id: 'bob' } });
  expect(await reply('pay', 'send', 'wipe', 'note', 'look')).toEqual(Array(5).fill('OK'));
});

test('after a source, each call meets its rule, and an approver learns which text was read', async () => {
  const more = [
    source('read_web'),
    tool('peek', { effect: 'read', afterUntrusted: 'approval' }),
    tool('put', { effect: 'idempotent' }),
  ];
  const { reply, tools, done } = await openDesk(more);
  await reply('read_mail', 'read_web');
  const codes = await reply('pay', 'wipe', 'note', 'look', 'peek', 'put');
  expect(codes).toEqual([ASKS, 'FORBIDDEN', 'OK', 'OK', ASKS, ASKS]);
  const asked = (await tools.pendingApprovals(SCOPE)).find((one) => one.tool === 'pay')!;
  expect(asked.untrusted!.toSorted()).toEqual(['read_mail', 'read_web']);
  expect(asked).not.toHaveProperty('unvouched');
  expect(codeOf(await tools.decide(asked.id, { approve: true }))).toBe('OK');
  expect(done.toSorted()).toEqual(['look', 'note', 'pay']);
  expect(await reply('pay')).toEqual([ASKS]);
});

test("the guard only adds to a tool's other policies, and a call is approved once for all of them", async () => {
  const refuse = () => Promise.reject(new ToolError('CLOSED', 'Not today.'));
  const { reply, tools } = await openDesk([
    tool('both', { approval: true, once: () => 'key' }),
    tool('own', { approval: true, afterUntrusted: 'allow' }),
    tool('checked', { check: refuse }),
    tool('ruled', { approval: refuse }),
    tool('staff', { roles: ['staff'] }),
  ]);
  await reply('read_mail');
  const codes = await reply('both', 'own', 'checked', 'ruled', 'staff');
  expect(codes).toEqual([ASKS, ASKS, 'CLOSED', 'CLOSED', 'FORBIDDEN']);
  const asked = await tools.pendingApprovals();
  expect(Object.fromEntries(asked.map((one) => [one.tool, one.untrusted]))).toEqual({
    both: ['read_mail'],
    own: undefined,
  });
  for (const { id } of asked) expect(codeOf(await tools.decide(id, { approve: true }))).toBe('OK');
  // The receipt answers, so nobody is asked about a call that wouldn't run.
  expect(await reply('both')).not.toEqual([ASKS]);
});

test('a request that a changed preview brings still says why it asks', async () => {
  let price = 1;
  const { reply, tools, approveAll } = await openDesk([tool('buy', { check: () => price })]);
  await reply('read_mail');
  await reply('buy');
  price = 2;
  await approveAll();
  expect(await tools.pendingApprovals()).toMatchObject([{ preview: 2, untrusted: ['read_mail'] }]);
});

test("a toolset's source and rule cover its tools, and the nearest rule wins", async () => {
  @Toolset({ source: 'untrusted', afterUntrusted: 'refuse' })
  class Tickets {
    @Tool({ description: 'Reads.', effect: 'read', afterUntrusted: 'allow' })
    ticket() {}
    @Tool('Closes.')
    close() {}
  }
  const { reply } = await openDesk([], {
    readsMail: false,
    toolsets: [Tickets],
    defaults: { afterUntrusted: 'allow' },
  });
  await reply('ticket');
  expect(await reply('ticket', 'close', 'pay')).toEqual(['OK', 'FORBIDDEN', 'OK']);
});

test.each([
  [{ source: 'trusted' }, "`source` must be 'untrusted'"],
  [{ source: true }, "`source` must be 'untrusted'"],
  [{ afterUntrusted: 'deny' }, "must be 'approval', 'refuse', 'allow' or"],
  [{ afterUntrusted: ['to'] }, "must be 'approval', 'refuse', 'allow' or"],
  [{ afterUntrusted: null }, "must be 'approval', 'refuse', 'allow' or"],
  [{ afterUntrusted: { trust: ['to'] } }, 'Did you mean `trusted`?'],
  [{ afterUntrusted: { trusted: [] } }, 'one or more arguments'],
  [{ afterUntrusted: { trusted: 'to' } }, 'one or more arguments'],
  [{ afterUntrusted: { trusted: ['too'] } }, "trusts `too`, which isn't an argument"],
  [{ byModel: true }, '`byModel` needs `durable: true`'],
])('the declaration %j is refused at start-up', async (options, message) => {
  const creating = (async () => ToolManager.create({ tools: [tool('send', options)] }))();
  await expect(creating).rejects.toThrow(ConfigError);
  await expect(creating).rejects.toThrow(message);
});

test('text that the application brings in marks the session, by each way in', async () => {
  const { tools, agentWith } = await openDesk();
  const marked = (session: string) => ({ session, source: 'untrusted' as const });
  const note = [{ role: 'note' as const, content: 'A ticket' }];
  const agent = agentWith([using('pay')]);
  expect((await agent.run('A ticket', marked('run'))).approvals).toMatchObject([{ untrusted: [] }]);
  await agent.append(marked('scope'), note);
  await agent.append({ session: 'option' }, note, { source: 'untrusted' });
  expect(codeOf((await tools.callTools(callsOf('pay'), marked('calls')))[0])).toBe(ASKS);
  await tools.callTools([], marked('empty'));
  for (const session of ['run', 'scope', 'option', 'calls', 'empty'])
    expect(codeOf(await tools.call('wipe', {}, { session }))).toBe('FORBIDDEN');
  await expect(tools.callTools([], { source: 'Untrusted' as never })).rejects.toThrow(ConfigError);
});

test('a manager with no guard refuses the option, and stores nothing', async () => {
  const { tools, agentWith } = await openDesk([], { readsMail: false });
  const options = { ...SCOPE, source: 'untrusted' as const };
  const agent = agentWith([]);
  for (const attempt of [
    () => tools.callTools(callsOf('pay'), options),
    () => agent.run('A ticket', options),
    () => agent.append(options, [{ role: 'user', content: 'A ticket' }]),
  ])
    await expect(attempt()).rejects.toThrow(/no tool of this manager names `source`/);
  expect(await agent.history(SCOPE)).toEqual([]);
});

test('a manager with no guard never asks its store about a mark, and with it a read does not', async () => {
  const store = new MemoryStore();
  const plain = await openDesk([], { readsMail: false, store });
  const guarded = await openDesk([], { store });
  const read = vi.spyOn(store, 'read');
  await plain.reply('pay', 'look');
  await guarded.reply('look', 'note');
  expect(read.mock.calls.filter(([{ key }]) => key === 'untrusted')).toEqual([]);
});

test('the guard comes with a tool that is added later, and stays when that tool goes', async () => {
  const { tools, reply } = await openDesk([], { readsMail: false });
  expect(await reply('pay')).toEqual(['OK']);
  tools.addTools([source('read_web')]);
  await reply('read_web');
  tools.deleteTools(['read_web']);
  expect(await reply('pay')).toEqual([ASKS]);
});

test("a reply's other calls are not affected by its first source, in any order", async () => {
  const { reply } = await openDesk([], { limits: { concurrency: 1 } });
  expect(await reply('pay', 'read_mail', 'pay', 'wipe')).toEqual(Array(4).fill('OK'));
  expect(await reply('read_mail', 'pay')).toEqual(['OK', ASKS]);
});

test('that holds for a call that waits its turn behind a source which needs approval', async () => {
  const lock = () => 'box';
  const more = [source('open', { approval: true, lock }), tool('burn', { lock })];
  const { agentWith, approveAll } = await openDesk(more);
  const agent = agentWith([using('open', 'burn'), using('burn')]);
  await agent.run('Open it.', SCOPE);
  await approveAll();
  expect((await agent.resume(SCOPE)).results.map(codeOf)).toEqual(['OK', 'OK', ASKS]);
});

test('it holds for a call that runs again after a crash, and for no later reply', async () => {
  const store = new MemoryStore();
  const crash = new AbortController();
  const hang = () => new Promise(() => setImmediate(() => crash.abort()));
  const before = await openDesk([tool('put', { effect: 'idempotent', run: hang })], { store });
  // What the store holds as the process dies.
  const records = new Promise<Awaited<ReturnType<typeof store.list>>>((resolve) =>
    crash.signal.addEventListener('abort', () => resolve(store.list({ kind: 'conversation' }))),
  );
  const run = before
    .agentWith([using('read_mail', 'put')])
    .run('Go.', { ...SCOPE, signal: crash.signal });
  await expect(run).rejects.toThrow('aborted');

  const after = await openDesk([tool('put', { effect: 'idempotent' })]);
  await after.store.write(await records, []);
  const { results } = await after.agentWith([using('put')]).resume(SCOPE);
  expect(results.map(codeOf)).toEqual(['OK', 'OK', ASKS]);
});

test('an answer that is regenerated is another reply', async () => {
  const { agentWith } = await openDesk();
  vi.useFakeTimers({ toFake: ['Date'] });
  const agent = agentWith([using('read_mail'), 'Read.', using('pay')]);
  await agent.run('Go.', { ...SCOPE, messageId: '1' });
  const again = await agent.run('Go.', { ...SCOPE, messageId: '1', regenerate: true });
  vi.useRealTimers();
  expect(again.status).toBe('paused');
});

test("a remote client's repeat gets the outcome of the guard's request", async () => {
  const { tools, approveAll, done } = await openDesk();
  await tools.relayCall('read_mail', {}, SCOPE);
  expect(codeOf((await tools.relayCall('pay', {}, SCOPE)).result)).toBe(ASKS);
  await approveAll();
  expect(codeOf((await tools.relayCall('pay', {}, SCOPE)).result)).toBe('OK');
  expect(done).toEqual(['pay']);
});

test('a tool that asks only because of the guard may have approvers, who alone decide', async () => {
  const refund = tool('refund', { approvers: { roles: ['lead'] } });
  await expect(openDesk([refund], { readsMail: false })).rejects.toThrow('never asks');
  const { tools, reply } = await openDesk([refund]);
  expect(await reply('refund', 'read_mail')).toEqual(['OK', 'OK']);
  await reply('refund');
  const [asked] = await tools.pendingApprovals();
  const decideAs = async (as: Principal) =>
    codeOf(await tools.decide(asked!.id, { approve: true, as }));
  expect(await decideAs(SCOPE.principal)).toBe('FORBIDDEN');
  expect(await decideAs({ id: 'lee', roles: ['lead'] })).toBe('OK');
});
