import { MemoryStore, ToolError, toolOutput } from 'decotool';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { codeOf, dataOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';

const alice = { principal: { id: 'alice' } };

async function refunds(run: (args: any, context: any) => unknown, policy = {}, options = {}) {
  const effect = vi.fn(run);
  const tools = await managerOf(
    [tool('refund', effect, { once: ({ order }: any) => order, ...policy })],
    options,
  );
  return {
    tools,
    effect,
    refund: (scope = {}, args = {}) => tools.call('refund', { order: 'A', ...args }, scope),
  };
}

test('parallel and later calls, in any session, all get the one result', async () => {
  const { effect, refund, tools } = await refunds(() =>
    sleep().then(() => ({ at: new Date(5), cents: 10n })),
  );
  const results = await Promise.all(
    ['a', 'b', 'c'].map((session) => refund({ ...alice, session }, { x: 1, y: 2 })),
  );
  results.push(await tools.call('refund', { y: 2, x: 1, order: 'A' }, alice));
  expect(results.map(dataOf)).toEqual(Array(4).fill({ at: new Date(5), cents: 10n }));
  expect(new Set(results.map(({ content }) => content)).size).toBe(1);
  expect(effect).toHaveBeenCalledTimes(1);
});

test('another principal or other arguments get ALREADY_DONE without the data, and another tenant runs', async () => {
  const { effect, refund } = await refunds(
    (_args, { idempotencyKey }) => `secret ${idempotencyKey}`,
  );
  const first = await refund(alice);
  const others = [
    await refund({ principal: { id: 'bob' } }),
    await refund(),
    await refund(alice, { amount: 1 }),
  ];
  expect(others.map(codeOf)).toEqual(Array(3).fill('ALREADY_DONE'));
  expect(JSON.stringify(others)).not.toContain('secret');
  expect((await refund({ principal: { id: 'alice', tenant: 'other' } })).content).not.toBe(
    first.content,
  );
  expect(effect).toHaveBeenCalledTimes(2);
});

test('a ToolError frees the key, and the idempotency key stays the same', async () => {
  const { effect, refund } = await refunds(() =>
    Promise.reject(new ToolError('NOT_YET', 'Not yet.')),
  );
  expect([codeOf(await refund()), codeOf(await refund())]).toEqual(['NOT_YET', 'NOT_YET']);
  expect(new Set(effect.mock.calls.map(([, context]) => context.idempotencyKey)).size).toBe(1);
});

test.each([
  ['times out', never, 'OUTCOME_UNKNOWN'],
  ['throws TIMEOUT', () => Promise.reject(new ToolError('TIMEOUT', 'Slow.')), 'OUTCOME_UNKNOWN'],
  ['throws something else', () => Promise.reject(new Error('reset')), 'INTERNAL_ERROR'],
  [
    'fails to commit',
    (_args: unknown, { state }: any) => void (state.bad = Symbol()),
    'STATE_ERROR',
  ],
])(
  'after a call that %s, the outcome is unknown until it is resolved',
  async (_name, run, code) => {
    const { effect, refund, tools } = await refunds(run, { timeoutMs: 10, state: {} });
    expect([codeOf(await refund(alice)), codeOf(await refund(alice))]).toEqual([
      code,
      'OUTCOME_UNKNOWN',
    ]);
    await tools.prune({ olderThanMs: 0 });
    const [outcome] = await tools.unknownOutcomes();
    expect(outcome).toMatchObject({
      tool: 'refund',
      key: 'A',
      args: { order: 'A' },
      ...alice,
      idempotencyKey: effect.mock.calls[0]![1].idempotencyKey,
    });

    await tools.resolveOutcome(outcome!.id, { happened: false });
    await refund(alice);
    await tools.resolveOutcome(outcome!.id, { happened: true });
    expect(codeOf(await refund(alice))).toBe('ALREADY_DONE');
    expect(effect).toHaveBeenCalledTimes(2);
    await expect(tools.resolveOutcome(outcome!.id, { happened: false })).rejects.toThrow(
      /no unknown outcome/,
    );
  },
);

test('a running call is not an unknown outcome, and a waiter that is cancelled has done nothing', async () => {
  const [started, release] = [gate(), gate()];
  const { refund, tools } = await refunds(() => (started.open(), release.opened));
  const running = refund();
  await started.opened;
  expect(await tools.unknownOutcomes()).toEqual([]);
  expect(codeOf(await refund({ signal: AbortSignal.timeout(5) }))).toBe('CANCELLED');
  release.open();
  expect(codeOf(await running)).toBe('ok');
});

test('a receipt outlives its session, keeps media, and is erased by prune', async () => {
  const { effect, refund, tools } = await refunds(() =>
    toolOutput({ type: 'image', data: 'AAAA', mimeType: 'image/png' }),
  );
  const first = await refund();
  await tools.deleteSession({});
  expect(dataOf(await refund())).toEqual(dataOf(first));
  expect(await tools.prune({ olderThanMs: 0 })).toEqual({ sessions: 0, receipts: 1 });
  await refund();
  expect(effect).toHaveBeenCalledTimes(2);
});

test('a key that is missing stops the call, rather than becoming one key for all', async () => {
  const { effect, tools } = await refunds(() => 1);
  expect(codeOf(await tools.call('refund', {}))).toBe('INTERNAL_ERROR');
  expect(String(tools.errors[0])).toContain('`once` gave undefined');
  expect(effect).not.toHaveBeenCalled();
});

test('if the claim cannot be stored, the tool does not run', async () => {
  const store = new MemoryStore();
  vi.spyOn(store, 'write').mockRejectedValueOnce(new Error('disk full'));
  const { effect, refund } = await refunds(() => 1, {}, { store });
  expect([codeOf(await refund()), codeOf(await refund())]).toEqual(['STATE_ERROR', 'ok']);
  expect(effect).toHaveBeenCalledTimes(1);
});

test('a repeat is the same call despite a generated default, and other bytes are another call', async () => {
  const parameters = z.object({
    order: z.string(),
    file: z.string().transform((text) => Buffer.from(text)),
    reference: z.number().default(() => Math.random()),
  });
  const { refund } = await refunds(() => 1, { parameters });
  const calls = [
    { file: 'aaa' },
    { file: 'aaa' },
    { order: 'B', file: 'aaa', reference: 1 },
    { order: 'B', file: 'zzz', reference: 1 },
  ];
  const codes = [];
  for (const args of calls) codes.push(codeOf(await refund({}, args)));
  expect(codes).toEqual(['ok', 'ok', 'ok', 'ALREADY_DONE']);
});

test('a settled key answers while another call holds the state', async () => {
  const release = gate();
  const { refund } = await refunds(({ order }) => order === 'A' || release.opened, { state: {} });
  await refund();
  const holder = refund({}, { order: 'B' });
  expect(codeOf(await refund())).toBe('ok');
  release.open();
  await holder;
});
