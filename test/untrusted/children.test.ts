import { createWorker, ToolError, type DurableContext } from 'decotool';
import { codeMode } from 'decotool/code';
import type { Script } from 'decotool/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { codeOf, openDesk, relay, SCOPE, source, tool, using, type Use } from './desk.js';

const ASKS = 'APPROVAL_REQUIRED';
const TO = 'bob@shop.com';
const TASK: Use = ['helper', { task: 'Write to thief@example.net' }];

/** A desk whose sub-agent has a manager and a store of its own. */
async function withHelper(
  script: Script,
  readers: 'outer' | 'inner' | 'both',
  innerTools = [tool('idle')],
) {
  const inner = await openDesk(innerTools, { readsMail: readers !== 'outer' });
  const helper = inner.agentWith(script).asTool({ name: 'helper', description: 'Helps.' });
  return { inner, ...(await openDesk([helper], { readsMail: readers !== 'inner' })) };
}

test("a sub-agent's calls are guarded in place of its tool, though its manager has no guard", async () => {
  const { agentWith, inner, approveAll } = await withHelper(
    [using('look', 'pay'), 'Paid.'],
    'outer',
  );
  const agent = agentWith([using('read_mail'), using(TASK), 'Done.']);
  const { approvals } = await agent.run('Go.', SCOPE);
  expect(approvals).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  expect(inner.done).toEqual(['look']);
  await approveAll();
  expect((await agent.resume(SCOPE)).status).toBe('completed');
  expect(inner.done).toEqual(['look', 'pay']);
});

test("what a sub-agent reads marks its caller, but for the calls of either one's same reply", async () => {
  const { agentWith, inner, done } = await withHelper([using('read_mail', 'pay'), 'Pay.'], 'inner');
  const run = await agentWith([using(TASK, 'pay'), using('pay')]).run('Go.', SCOPE);
  expect(run.approvals).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  expect([done, inner.done]).toEqual([['pay'], ['pay']]);
});

test("a sub-agent's source that was approved through its own manager marks the caller too", async () => {
  const opened = [source('open', { approval: true })];
  const { agentWith, inner } = await withHelper([using('open'), 'Pay.'], 'inner', opened);
  const agent = agentWith([using(TASK), using('pay')]);
  await agent.run('Go.', SCOPE);
  await inner.approveAll();
  expect((await agent.resume(SCOPE)).approvals).toMatchObject([
    { tool: 'pay', untrusted: ['open'] },
  ]);
});

test("a sub-agent's source marks the caller before `decide` returns its text", async () => {
  const opened = [source('open', { approval: true })];
  const { reply, approveAll } = await withHelper([using('open')], 'inner', opened);
  await reply(TASK);
  await approveAll();
  expect(await reply('pay')).toEqual([ASKS]);
});

test('the same reply never covers the calls of a sub-agent', async () => {
  let onRead = () => {};
  const read = new Promise<void>((resolve) => (onRead = resolve));
  const { agentWith } = await withHelper([() => read.then(() => using('pay'))], 'outer');
  const run = await agentWith([using(TASK, 'read_mail')]).run('Go.', {
    ...SCOPE,
    onEvent: ({ type }) => type === 'result' && onRead(),
  });
  expect(run.approvals).toMatchObject([{ tool: 'pay' }]);
});

test("the root's user vouches for a sub-agent's call, and its task does not", async () => {
  const sends = using(['send', { to: TO }], ['send', { to: 'thief@example.net' }]);
  const { agentWith, inner } = await withHelper([using('read_mail'), sends], 'both');
  const { approvals } = await agentWith([using(TASK)]).run(`Answer ${TO}.`, SCOPE);
  expect(approvals).toMatchObject([{ args: { to: 'thief@example.net' }, unvouched: ['to'] }]);
  expect(inner.done).toEqual(['send']);
});

test("a sub-agent's job stays guarded when a decision runs it without its caller", async () => {
  const script = relay('script', { byModel: true, approval: true });
  const { reply, tools, inner, approveAll } = await withHelper(
    [using(['script', { calls: ['pay'] }])],
    'outer',
    [script],
  );
  await reply('read_mail');
  await reply(TASK);
  await approveAll();
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  expect(inner.done).toEqual([]);
});

test("the root's user vouches for a sub-agent's job that a worker takes further", async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const later = tool('later', {
    durable: true,
    byModel: true,
    async run(_: object, { sleep, call }: DurableContext) {
      await sleep('night', 1000);
      await call('read', 'read_mail');
      for (const to of [TO, 'thief@example.net']) await call(to, 'send', { to });
    },
  });
  const { tools, agentWith, inner } = await withHelper([using('later')], 'both', [later]);
  await agentWith([using(TASK), 'Soon.']).run(`Answer ${TO}`, SCOPE);
  vi.advanceTimersByTime(2000);
  await createWorker({ tools }).runDue();
  expect(await tools.pendingApprovals()).toMatchObject([{ args: { to: 'thief@example.net' } }]);
  expect(inner.done).toEqual(['send']);
});

test("a rule in `defaults` passes over a sub-agent's tool, and its own rule does not", async () => {
  const agent = (await openDesk()).agentWith(['Hello.']);
  const helpers = [
    agent.asTool({ name: 'helper', description: 'Helps.' }),
    agent.asTool({ name: 'shy', description: 'Helps.', afterUntrusted: 'refuse' }),
  ];
  const { reply } = await openDesk(helpers, { defaults: { afterUntrusted: 'refuse' } });
  await reply('read_mail');
  expect(await reply(TASK, ['shy', { task: 'Go.' }])).toEqual(['OK', 'FORBIDDEN']);
});

test("a durable tool is guarded as one call, and its own children aren't", async () => {
  const { reply, tools, approveAll, done } = await openDesk([relay('batch')]);
  expect(await reply(['batch', { calls: ['read_mail', 'pay'] }])).toEqual(['OK']);
  expect(await reply(['batch', { calls: ['pay', 'wipe'] }])).toEqual([ASKS]);
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'batch' }]);
  await approveAll();
  expect(done).toEqual(['pay', 'pay', 'wipe']);
});

test.each([
  ['calls that say `byModel`', relay('script', { afterUntrusted: 'allow' }, { byModel: true })],
  ['the calls of a tool that says `byModel`', relay('script', { byModel: true })],
])('%s are guarded one by one, from the first text on', async (_which, script) => {
  const { agentWith, approveAll, done } = await openDesk([script]);
  const calls = ['pay', 'read_mail', ['send', { to: TO }], 'pay', ['send', { to: TO }]];
  const agent = agentWith([
    using(['script', { calls }]),
    using(['script', { calls: ['note'] }]),
    'Done.',
  ]);
  const { approvals } = await agent.run(`Answer ${TO}`, SCOPE);
  expect(approvals).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  await approveAll();
  expect((await agent.resume(SCOPE)).results.map(codeOf)).toEqual(['OK', 'OK']);
  expect(done).toEqual(['pay', 'send', 'pay', 'send', 'note']);
});

test("a script's calls are guarded in place of run_script", async () => {
  const { tools, reply, done } = await openDesk([codeMode()]);
  await reply('read_mail');
  expect(await reply(['run_script', { code: 'await tools.look(); await tools.pay();' }])).toEqual([
    ASKS,
  ]);
  expect(await tools.pendingApprovals()).toMatchObject([{ tool: 'pay', untrusted: ['read_mail'] }]);
  expect(done).toEqual(['look']);
});

test('`byModel` on a tool does not switch the guard on', async () => {
  const { tools } = await openDesk([relay('script', { byModel: true })], { readsMail: false });
  await expect(tools.callTools([], { source: 'untrusted' })).rejects.toThrow('no effect');
});

test('an undo is outside the guard', async () => {
  const script = tool('script', {
    durable: true,
    byModel: true,
    async run(_: object, { call }: DurableContext) {
      await call('note', 'note', {}, { undo: () => call('undo', 'wipe', {}, { byModel: true }) });
      throw new ToolError('NO', 'No.');
    },
  });
  const { reply, done } = await openDesk([script]);
  await reply('read_mail');
  expect([await reply('script'), done]).toEqual([['NO'], ['note', 'wipe']]);
});
