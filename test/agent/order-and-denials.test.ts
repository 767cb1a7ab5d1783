import { ToolError } from 'decotool';
import { describe, expect, test } from 'vitest';
import { chatCall, codeOf } from '../manager/kit.js';
import { calls, codesOf, setUp, tool } from './set-up.js';

const scope = { session: 's' };
const edits = (...ops: string[]) => calls(...ops.map((op): [string, object] => ['edit', { op }]));

async function editor(shared: object, script: Parameters<typeof setUp>[0]) {
  const ran: string[] = [];
  const parts = await setUp(script, {
    tools: [
      tool('edit', ({ op }) => ran.push(op), {
        approval: ({ op }: any) => op.startsWith('ask'),
        ...shared,
      }),
    ],
  });
  return { ...parts, ran };
}

describe.each([
  ['state', { state: {} }],
  ['lock', { lock: () => 'draft' }],
])('a later write on the same %s', (_name, shared) => {
  test.each([
    [true, ['a', 'ask', 'b', 'c']],
    [false, ['a', 'b', 'c']],
  ])('waits until the call before it is decided (approve: %s)', async (approve, order) => {
    const { agent, tools, ran, lastMessages } = await editor(shared, [
      edits('a', 'ask', 'b', 'c'),
      'Done.',
    ]);
    const run = await agent.run('Go', scope);
    expect(await agent.resume(scope)).toEqual(run);
    expect([run.approvals.length, ran]).toEqual([1, ['a']]);
    await tools.decide(run.approvals[0]!.id, { approve });
    expect([(await agent.resume(scope)).status, ran]).toEqual(['completed', order]);
    expect(JSON.stringify(lastMessages())).not.toContain('APPROVAL_REQUIRED');
  });

  test('is still asked about together with it', async () => {
    const { agent, tools, ran } = await editor(shared, [
      edits('ask 1', 'a', 'ask 2', 'b'),
      'Done.',
    ]);
    const { approvals } = await agent.run('Go', scope);
    expect(approvals).toHaveLength(2);
    for (const { id } of approvals) {
      await tools.decide(id, { approve: true });
      await agent.resume(scope);
    }
    expect(ran).toEqual(['ask 1', 'a', 'ask 2', 'b']);
  });

  test('never runs after a new message', async () => {
    const { agent, ran, lastMessages } = await editor(shared, [edits('ask', 'a'), 'Fine.']);
    await agent.run('Go', scope);
    await agent.run('Stop', scope);
    expect([ran, lastMessages().at(-2)!.content]).toEqual([
      [],
      expect.stringContaining('CANCELLED'),
    ]);
  });

  test("isn't refused by a check that depends on the earlier call", async () => {
    const check = ({ op }: any) =>
      op === 'a' && parts.ran.length === 0 ? new ToolError('EMPTY', 'No.') : 1;
    const parts = await editor({ ...shared, check }, [edits('ask', 'a'), 'Done.']);
    const { approvals } = await parts.agent.run('Go', scope);
    await parts.tools.decide(approvals[0]!.id, { approve: true });
    expect(codesOf(await parts.agent.resume(scope))).toEqual(['ok', 'ok']);
  });

  test('runs at once through callTools, which has no run to come back to', async () => {
    const { tools } = await editor(shared, []);
    const results = await tools.callTools(['ask', 'a'].map((op) => chatCall('edit', { op })));
    expect(results.map(codeOf)).toEqual(['APPROVAL_REQUIRED', 'ok']);
  });
});

test.each([
  ['a read', { state: {}, effect: 'read' }],
  ['a write on another lock', { lock: ({ op }: any) => op }],
])("%s doesn't wait for an earlier approval", async (_name, policy) => {
  const { agent } = await editor(policy, [edits('ask', 'a')]);
  expect(codesOf(await agent.run('Go', scope))).toEqual(['APPROVAL_REQUIRED', 'ok']);
});

describe('a denial', () => {
  test("answers equal calls until the user's next message", async () => {
    const { agent, tools } = await editor({}, [
      edits('ask'),
      calls(['edit', '{ "op": "ask", }']),
      edits('ask 2'),
      edits('ask'),
    ]);
    const { approvals } = await agent.run('Go', scope);
    await tools.decide(approvals[0]!.id, { approve: false, reason: 'Too risky.' });
    const run = await agent.resume(scope);
    expect(codesOf(run)).toEqual(['APPROVAL_DENIED', 'APPROVAL_DENIED', 'APPROVAL_REQUIRED']);
    expect(run.results[1]!.content).toContain('Too risky.');
    expect((await agent.run('Do it after all', scope)).approvals).toMatchObject([
      { args: { op: 'ask' } },
    ]);
  });

  test("of a job's child answers the repeats of the job", async () => {
    const { agent, tools } = await editor({}, [calls('job'), calls('job'), 'Done.']);
    tools.addTools([
      tool('job', (_, { call }) => call('edit', 'edit', { op: 'ask' }), { durable: true }),
    ]);
    await tools.decide((await agent.run('Go', scope)).approvals[0]!.id, { approve: false });
    expect(codesOf(await agent.resume(scope))).toEqual(['APPROVAL_DENIED', 'APPROVAL_DENIED']);
    expect(await tools.listJobs()).toHaveLength(1);
  });
});
