import type { AgentEvent, AgentRun } from 'decotool';
import { expect, test, vi } from 'vitest';
import { calls, codesOf, echo, gate, setUp, tool } from './set-up.js';

const scope = { session: 's', principal: { id: 'ann' } };
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };

async function paused(
  replies: Parameters<typeof setUp>[0],
  first = calls('echo', ['refund', { order: 1 }]),
) {
  const refund = vi.fn(async (args: object) => ({ refunded: args }));
  const parts = await setUp([{ text: 'One moment.', ...first, usage }, ...replies], {
    tools: [echo, tool('refund', refund, { approval: true })],
  });
  const run = await parts.agent.run('Refund it', scope);
  return { ...parts, refund, run, id: run.approvals[0]!.id };
}

test('a call that needs approval pauses the run, and resuming early changes nothing', async () => {
  const { agent, model, run, refund } = await paused([]);
  expect(run).toMatchObject({
    status: 'paused',
    text: 'One moment.',
    approvals: [{ tool: 'refund', args: { order: 1 } }],
  });
  expect(codesOf(run)).toEqual(['ok', 'APPROVAL_REQUIRED']);
  expect(await agent.resume(scope)).toEqual(run);
  expect(refund).not.toHaveBeenCalled();
  expect(model.requests).toHaveLength(1);
});

test('resuming puts the decided result in its place, and keeps earlier results and usage', async () => {
  const { agent, tools, id, refund, lastMessages } = await paused([{ text: 'Refunded.', usage }]);
  await tools.decide(id, { approve: true });
  const runs = await Promise.all([agent.resume(scope), agent.resume(scope)]);
  for (const run of runs) {
    expect(run).toMatchObject({
      status: 'completed',
      results: [{ data: {} }, { toolCallId: 'call_2', data: { refunded: { order: 1 } } }],
      usage: { totalTokens: 4 },
    });
  }
  expect(refund).toHaveBeenCalledOnce();
  expect(JSON.stringify(lastMessages())).not.toContain('APPROVAL_REQUIRED');
});

test('a denial reaches the model with its reason', async () => {
  const { agent, tools, id, lastMessages } = await paused(['Understood.']);
  await tools.decide(id, { approve: false, reason: 'Too late.' });
  expect(codesOf(await agent.resume(scope))).toEqual(['ok', 'APPROVAL_DENIED']);
  expect(lastMessages().at(-1)!.content).toContain('Too late.');
});

test('a run stays paused until all of its approvals are decided', async () => {
  const { agent, tools, run } = await paused(
    ['Done.'],
    calls(['refund', { order: 1 }], ['refund', { order: 2 }]),
  );
  await tools.decide(run.approvals[0]!.id, { approve: true });
  expect((await agent.resume(scope)).approvals).toEqual([run.approvals[1]]);
  await tools.decide(run.approvals[1]!.id, { approve: true });
  expect(codesOf(await agent.resume(scope))).toEqual(['ok', 'ok']);
});

test('identical calls share one approval, and each gets its result', async () => {
  const { agent, tools, run, id, refund } = await paused(['Done.'], calls('refund', 'refund'));
  expect(run.approvals).toHaveLength(1);
  await tools.decide(id, { approve: true });
  expect((await agent.resume(scope)).results.map((result) => result.toolCallId)).toEqual([
    'call_1',
    'call_2',
  ]);
  expect(refund).toHaveBeenCalledOnce();
});

test('a new run denies what is pending, so a late approval runs nothing', async () => {
  const { agent, tools, id, refund, lastMessages } = await paused(['Fine.']);
  expect(await agent.run('Never mind', scope)).toMatchObject({ text: 'Fine.', results: [] });
  expect(lastMessages().at(-2)!.content).toContain('APPROVAL_DENIED');
  expect(await tools.pendingApprovals()).toEqual([]);
  expect((await tools.decide(id, { approve: true })).success).toBe(false);
  expect(refund).not.toHaveBeenCalled();
});

test('a new run waits for a call that was approved, and keeps its real result', async () => {
  const { agent, tools, id, refund, lastMessages } = await paused(['It is done.']);
  const [started, finish] = [gate(), gate()];
  refund.mockImplementation(async () => {
    started.open();
    await finish.opened;
    return { refunded: {} };
  });
  const deciding = tools.decide(id, { approve: true });
  await started.opened;
  const running = agent.run('Any news?', scope);
  setImmediate(finish.open);
  await Promise.all([deciding, running]);
  expect(lastMessages().at(-2)).toMatchObject({ success: true, content: '{"refunded":{}}' });
});

test('an approval that has expired is a denial', async () => {
  const { agent, run } = await paused(['It expired.']);
  const now = vi.spyOn(Date, 'now').mockReturnValue(run.approvals[0]!.expiresAt.getTime() + 1);
  const resumed = await agent.resume(scope).finally(() => now.mockRestore());
  expect(codesOf(resumed)).toEqual(['ok', 'APPROVAL_DENIED']);
});

test('steps before a pause count towards the limit', async () => {
  const parts = await setUp(
    [calls('refund')],
    { tools: [tool('refund', () => 1, { approval: true })] },
    { maxSteps: 1 },
  );
  const run = await parts.agent.run('Go', scope);
  await parts.tools.decide(run.approvals[0]!.id, { approve: true });
  expect(await parts.agent.resume(scope)).toMatchObject({
    reason: 'max_steps',
    results: [{ data: 1 }],
  });
});

test('a listener may decide and resume while the run is still going', async () => {
  const { agent, tools } = await setUp([calls('refund'), 'Done.'], {
    tools: [tool('refund', () => 1, { approval: true })],
  });
  let resumed: Promise<AgentRun> | undefined;
  const onEvent = (event: AgentEvent) => {
    const id = event.type === 'result' && !event.result.success && event.result.error.approvalId;
    if (id) resumed = tools.decide(id, { approve: true }).then(() => agent.resume(scope));
  };
  await agent.run('Go', { ...scope, onEvent });
  expect((await resumed)?.text).toBe('Done.');
});
