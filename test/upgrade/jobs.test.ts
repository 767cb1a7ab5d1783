// Jobs, steps, held keys and children's requests, as format 1.1 stores them.
import { expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import { HOUR, reopen, SCOPE, TASK, wait } from './reopen.js';

const A = { order: 'A' };
const REMOTE = { order: 'remote' };
const ELSEWHERE = { ...SCOPE, session: 'other' };
const DONE = ['hold A', 'charge A', 'wrap A', 'book A'];
const UNWRAPPED = ['hold remote', 'charge remote', 'wrap remote', 'unwrap remote'];

test('a waiting job keeps its steps, its keys, its charge and its request', async () => {
  const { tools, shown, id, approve, codeOfCall, effects } = await reopen('job-waiting');
  await tools.prune({ olderThanMs: 0 });
  expect(await tools.pendingApprovals(SCOPE)).toEqual(shown);
  expect(await tools.findJob(shown[0]!.jobId!)).toMatchObject({
    ...SCOPE,
    tool: 'place',
    args: A,
    status: 'waiting',
    steps: [
      { name: 'hold', status: 'succeeded' },
      { name: 'charge', status: 'succeeded' },
      { name: 'wrap', status: 'waiting' },
    ],
  });
  for (const name of ['place', 'charge'])
    expect(await codeOfCall(name, A, ELSEWHERE)).toBe('IN_PROGRESS');
  expect(await codeOfCall('place', { order: 'B' })).toBe('BUDGET_EXCEEDED');
  await approve(id);
  expect([dataOf(await tools.call('place', A, SCOPE)), effects]).toEqual([
    'Held since 1970.',
    DONE,
  ]);
});

test("a job takes in its child's decision", async () => {
  const { codeOfCall, effects } = await reopen('job-decided');
  expect([await codeOfCall('place', A), effects]).toEqual(['ok', DONE]);
});

test('a job that is being undone goes on with that, and frees its charge', async () => {
  const { id, approve, codeOfCall, effects } = await reopen('job-undoing');
  await approve(id);
  expect(await codeOfCall('place', REMOTE)).toBe('NO_COURIER');
  expect(effects).toEqual([...UNWRAPPED, 'refund remote', 'release remote']);
  expect(await codeOfCall('place', A)).toBe('APPROVAL_REQUIRED');
});

test('a job that is partly done is listed, and keeps its key until a person frees it', async () => {
  const { tools, codeOfCall, effects } = await reopen('job-partly-done');
  expect([await codeOfCall('place', REMOTE), effects]).toEqual(['PARTLY_DONE', UNWRAPPED]);
  const [listed] = await tools.unknownOutcomes();
  await tools.resolveOutcome(listed!.id, { happened: false });
  await codeOfCall('place', REMOTE);
  expect(effects).toEqual([...UNWRAPPED, 'hold remote', 'charge remote']);
});

test('a child that was cut short is reconciled by its idempotency key', async () => {
  const { tools, effects } = await reopen('job-killed-in-child');
  const [unknown] = await tools.unknownOutcomes();
  expect(unknown).toMatchObject({ tool: 'charge', step: 'charge' });
  expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
  expect(codeOf(await tools.resumeJob(unknown!.jobId!))).toBe('APPROVAL_REQUIRED');
  expect(effects).toEqual(DONE.slice(0, 2));
});

test('a step that was cut short waits for a person', async () => {
  const { tools, codeOfCall, effects } = await reopen('job-killed-in-step');
  expect(await codeOfCall('place', A)).toBe('OUTCOME_UNKNOWN');
  const [unknown] = await tools.unknownOutcomes();
  expect(unknown).toMatchObject({ tool: 'place', step: 'book' });
  await tools.resolveOutcome(unknown!.id, { happened: true });
  expect([await codeOfCall('place', A), effects]).toEqual(['ok', DONE]);
});

test('sub-agents that are paused two deep keep their key, and go on', async () => {
  const { agent, id, approve, codeOfCall, effects } = await reopen('job-sub-agents');
  expect(await codeOfCall('support', TASK, ELSEWHERE)).toBe('IN_PROGRESS');
  await approve(id);
  expect((await agent.resume(SCOPE)).text).toBe('Did refund A.');
  expect(effects).toEqual(['ticket A', 'note A', 'refund A']);
});

test('an open question is still listed after a prune, and takes its answer', async () => {
  const { tools, codeOfCall } = await reopen('job-asking');
  await tools.prune({ olderThanMs: 0 });
  const [question] = await tools.pendingQuestions(SCOPE);
  expect(question).toMatchObject({ ...SCOPE, question: 'When?', data: ['Friday'] });
  expect(codeOf(await tools.answer(question!.id, { day: 'Friday' }, SCOPE))).toBe('ok');
  expect(await codeOfCall('deliver')).toBe('IN_PROGRESS');
});

test.each(['job-answered', 'job-sleeping'])(
  '%s keeps its answer through a sleep',
  async (scene) => {
    const { tools, codeOfCall } = await reopen(scene);
    expect(await codeOfCall('deliver')).toBe('IN_PROGRESS');
    wait(HOUR);
    expect(dataOf(await tools.call('deliver', {}, SCOPE))).toBe('Slot: Friday');
  },
);

test('background work that was cut short is reconciled, and not run again', async () => {
  const { tools, effects } = await reopen('job-killed-in-background');
  const [unknown] = await tools.unknownOutcomes();
  expect([codeOf(await tools.resumeJob(unknown!.jobId!)), effects]).toEqual(['ok', ['label A']]);
});
