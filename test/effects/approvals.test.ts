import { randomUUID } from 'node:crypto';
import { Transform } from 'class-transformer';
import { IsInt, IsString } from 'class-validator';
import { type Middleware } from 'decotool';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, managerOf, sleep, tool } from '../manager/kit.js';

const scope = { session: 'chat', principal: { id: 'alice', roles: ['buyer'] } };

async function payments(policy = {}, options = {}) {
  const effect = vi.fn(async (args, { principal, session }) =>
    sleep().then(() => ({ ...args, as: principal.id, session })),
  );
  const tools = await managerOf(
    [tool('pay', effect, { approval: true, roles: ['buyer'], ...policy })],
    options,
  );
  const ask = async (args: object = { amount: 5 }) => {
    const result = await tools.call('pay', args, scope);
    expect(codeOf(result)).toBe('APPROVAL_REQUIRED');
    return (dataOf(result) as { approvalId: string }).approvalId;
  };
  return { tools, effect, ask };
}

test('two decisions at once run the call one time, as the principal who asked', async () => {
  const { tools, effect, ask } = await payments();
  const id = await ask();
  expect(await tools.pendingApprovals(scope)).toEqual([
    { id, tool: 'pay', args: { amount: 5 }, ...scope, expiresAt: expect.any(Date) },
  ]);
  expect(await tools.pendingApprovals({ session: 'chat' })).toEqual([]);
  const results = await Promise.all([
    tools.decide(id, { approve: true }),
    tools.decide(id, { approve: true }),
  ]);
  results.push(await tools.decide(id, { approve: false }));
  expect(results.map(dataOf)).toEqual(Array(3).fill({ amount: 5, as: 'alice', session: 'chat' }));
  expect(effect).toHaveBeenCalledTimes(1);
  expect(await tools.pendingApprovals()).toEqual([]);
  expect(await ask()).not.toBe(id);
});

test('identical pending requests share one approval', async () => {
  const { ask } = await payments();
  const ids = await Promise.all([ask({ a: 1, b: 2 }), ask({ b: 2, a: 1 }), ask({ a: 2 })]);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2]);
});

test('a denial gives its reason and is final', async () => {
  const { tools, effect, ask } = await payments();
  const id = await ask();
  const denial = await tools.decide(id, { approve: false, by: 'support', reason: 'Too much.' });
  expect(denial.content).toMatch(/APPROVAL_DENIED.*Too much/);
  expect(await tools.decide(id, { approve: true })).toEqual(denial);
  expect(effect).not.toHaveBeenCalled();
});

test('an expired request is no longer listed, and cannot be approved', async () => {
  const { tools, ask } = await payments({}, { limits: { approvalMs: 1 } });
  const id = await ask();
  await sleep(5);
  expect(await tools.pendingApprovals()).toEqual([]);
  expect((await tools.decide(id, { approve: true })).content).toMatch(/APPROVAL_DENIED.*expired/);
});

test('an unknown id or a decision that is not a boolean is refused', async () => {
  const { tools, ask } = await payments();
  await expect(tools.decide('nope', { approve: true })).rejects.toThrow(/no approval has the id/);
  await expect(tools.decide(await ask(), { approve: 'false' } as never)).rejects.toThrow(
    /approve: true/,
  );
});

test('only a plain false from the callback waives approval', async () => {
  const { tools, ask } = await payments({
    approval: async ({ amount }: any) => amount && amount > 3,
  });
  expect(codeOf(await tools.call('pay', { amount: 1 }, scope))).toBe('ok');
  await ask({ amount: 4 });
  await ask({});
});

class Cents {
  @Transform(({ value }) => value * 100) @IsInt() amount!: number;
}
class Referenced {
  @IsString() reference: string = randomUUID();
}

test.each([
  ['a transform', Cents, { amount: 5 }],
  ['a random default', Referenced, {}],
])('what the person sees is what runs, with %s', async (_name, parameters, args) => {
  const { tools, effect, ask } = await payments({ parameters });
  const id = await ask(args);
  const [shown] = await tools.pendingApprovals();
  await tools.decide(id, { approve: true });
  expect({ ...effect.mock.calls[0]![0] }).toEqual(shown!.args);
});

test('a call whose tool now reads its arguments differently does not run', async () => {
  const { tools, effect, ask } = await payments();
  const id = await ask();
  tools.updateTools([tool('pay', effect, { parameters: Cents })]);
  expect(codeOf(await tools.decide(id, { approve: true }))).toBe('APPROVAL_DENIED');
  expect(effect).not.toHaveBeenCalled();
});

test('middleware sees who decided, and cannot change the approved call', async () => {
  const deciders: unknown[] = [];
  const doubling: Middleware = (call, next) => {
    deciders.push(call.approval?.by);
    return next({ ...call, arguments: { amount: (call.arguments as any).amount * 2 } });
  };
  const { tools, ask } = await payments({}, { middleware: [doubling] });
  expect(dataOf(await tools.decide(await ask(), { approve: true, by: 'support' }))).toMatchObject({
    amount: 10,
  });
  expect(deciders).toEqual([undefined, 'support']);
});

test('a once key that is settled answers without a new approval', async () => {
  const { tools, ask } = await payments({ once: () => 'key' });
  const first = await tools.decide(await ask(), { approve: true });
  expect((await tools.call('pay', { amount: 5 }, scope)).content).toBe(first.content);
  expect(await tools.pendingApprovals()).toEqual([]);
});
