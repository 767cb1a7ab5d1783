// Jobs with roles, `only`, denials, edits and middleware.
import { Agent, ToolError } from 'decotool';
import { expect, test, vi } from 'vitest';
import { codeOf, dataOf, managerOf, sleep, tool } from '../manager/kit.js';
import { calling, clerk, decideAll, job, once, pay, replying, TASK } from './kit.js';
import { jobIdOf, noCourier, ORDER, SCOPE, shop } from './shop.js';

const script = job('script', ({ name, ...args }, { call }) =>
  call('chosen', name, args, { byModel: true }).then(
    (value: unknown) => typeof value,
    ({ code }: ToolError) => code,
  ),
);

test("a model's call is parsed after an edit", async () => {
  const tools = await managerOf([script, tool('echo', (args) => args, { approval: true })]);
  const id = jobIdOf(await tools.call('script', { name: 'echo', ...ORDER }, SCOPE));
  await decideAll(tools, { approve: true, args: { cart: 'B' } });
  expect(dataOf(await tools.resumeJob(id))).toBe('object');
});

test("a receipt is whole for a model's call in a job, and cut for any other", async () => {
  const report = tool('report', () => ({ text: 'row '.repeat(500) }), { once });
  const tools = await managerOf([script, report], { limits: { resultChars: 500 } });
  await tools.call('report', ORDER, SCOPE);
  expect(dataOf(await tools.call('script', { name: 'report', ...ORDER }, SCOPE))).toBe('object');
  await tools.call('script', { name: 'report', cart: 'B' }, SCOPE);
  const { content } = await tools.call('report', { cart: 'B' }, SCOPE);
  expect(content.length).toBeLessThanOrEqual(500);
});

test("`only` binds a model's call in a nested job", async () => {
  const tools = await managerOf([calling('outer', 'script'), script, tool('wipe', () => 1)]);
  const result = await tools.call('outer', { name: 'wipe' }, { only: ['outer'] });
  expect(dataOf(result)).toBe('UNKNOWN_TOOL');
});

test("a caller who has lost the role isn't given a finished job's result", async () => {
  const { tools, place, approve } = await shop({
    order: { roles: ['buyer'] },
    charge: { approval: true },
  });
  const id = jobIdOf(await place({ ...SCOPE, principal: { id: 'ann', roles: ['buyer'] } }));
  await approve();
  await tools.resumeJob(id);
  expect(codeOf(await place())).toBe('FORBIDDEN');
});

test.each([
  ['logged', 'logged'],
  ['order', 'pay'],
  ['pay', 'order'],
  ['clerk', 'clerk'],
  ['nested', 'pay'],
  ['delegating', 'delegating'],
])('a denial in %s answers a later %s in the turn', async (first, second) => {
  const logged = job('logged', async (args, { call, step }) => {
    await step('log', () => 1);
    await call('pay', 'pay', args);
  });
  const tools = await managerOf([
    pay,
    logged,
    calling('order', 'pay'),
    calling('nested', 'order'),
    calling('delegating', 'clerk'),
    await clerk(),
  ]);
  const agent = new Agent({ tools, model: replying([[first, TASK]], [[second, TASK]]) });
  await agent.run('Pay.', SCOPE);
  await decideAll(tools, { approve: false });
  expect((await agent.resume(SCOPE)).status).toBe('completed');
});

test.each(['order', 'clerk'])(
  'the model hears of an edit of %s after it has paused',
  async (name) => {
    const approval = { approval: true };
    const tools = await managerOf([pay, calling('order', 'pay', approval), await clerk(approval)]);
    const model = replying([[name, TASK]]);
    const agent = new Agent({ tools, model });
    await agent.run('Pay.', SCOPE);
    await decideAll(tools, { approve: true, args: { task: 'Pay for B.' } });
    await agent.resume(SCOPE);
    await decideAll(tools);
    await agent.resume(SCOPE);
    expect(model.read).toEqual([expect.stringMatching(/changed the arguments.*Pay for B/)]);
  },
);

test("middleware may decide a child's request itself", async () => {
  const approving = async (call: any, next: any) => {
    const result = await next();
    const id = call.name === 'charge' && !call.approval && result.error?.approvalId;
    return id ? tools.decide(id, { approve: true }) : result;
  };
  const { tools, place }: any = await shop({
    charge: { approval: true },
    manager: { middleware: [approving] },
  });
  expect(dataOf(await place())).toBe('Booked.');
});

test('an undo gets the value that middleware has refused', async () => {
  const undo = vi.fn();
  const guard = async (call: any, next: any) => {
    const result = await next();
    if (call.name === 'charge') throw new ToolError('BLOCKED', 'It holds a card number.');
    return result;
  };
  const tools = await managerOf(
    [job('order', (_, { call }) => call('pay', 'charge', {}, { undo })), tool('charge', () => 7)],
    { middleware: [guard] },
  );
  expect(codeOf(await tools.call('order', ORDER))).toBe('BLOCKED');
  expect(undo.mock.calls).toEqual([[7, expect.anything()]]);
});

test("a pass that middleware refuses isn't lost in silence", async () => {
  let isBusy = false;
  const limit = (_: any, next: any) => {
    if (isBusy) throw new ToolError('RATE_LIMITED', 'Slow down.');
    return next();
  };
  const { tools, approve, effects } = await shop({
    charge: { approval: true },
    manager: { middleware: [limit] },
  });
  const agent = new Agent({ tools, model: replying([['place', ORDER]]) });
  await agent.run('Order.', SCOPE);
  await approve();
  isBusy = true;
  await expect(agent.resume(SCOPE)).rejects.toThrow('Middleware refused');
  isBusy = false;
  await agent.resume(SCOPE);
  expect(effects).toEqual(['hold', 'charge', 'book']);

  await tools.call('place', { cart: 'B' }, SCOPE);
  isBusy = true;
  await tools.deleteSession(SCOPE);
  expect(String(tools.errors.at(-1))).toContain('middleware refused the pass that would undo it');
});

const tenancy = {
  middleware: [(call: any, next: any) => next({ ...call, session: `acme:${call.session}` })],
};

test("middleware maps a job's session once, and its child's request outlives prune", async () => {
  const { tools, place } = await shop({ charge: { approval: true }, manager: tenancy });
  await place();
  await sleep(5);
  await tools.prune({ olderThanMs: 0 });
  expect(await tools.pendingApprovals()).toMatchObject([{ session: 'acme:s' }]);
});

test("deleteSession withdraws a sub-agent's request from a session that middleware mapped", async () => {
  const tools = await managerOf([await clerk()], tenancy);
  await new Agent({ tools, model: replying([['clerk', TASK]]) }).run('Pay.', SCOPE);
  await tools.deleteSession(SCOPE);
  expect(await tools.pendingApprovals()).toEqual([]);
});

test('deleteSession erases a paused sub-agent whose manager is closed', async () => {
  const inner = await managerOf([pay]);
  const tools = await managerOf([await clerk({}, inner)]);
  await tools.call('clerk', TASK, SCOPE);
  await inner.close();
  await tools.deleteSession(SCOPE);
  expect(await tools.listJobs()).toEqual([]);
});

test('a sub-agent stays paused where `around` throws an error of its own', async () => {
  const around = (_: any, next: any) =>
    next().catch((cause: Error) => Promise.reject(new ToolError('FAILED', cause.message)));
  const tools = await managerOf([await clerk()], { defaults: { around } });
  expect(codeOf(await tools.call('clerk', TASK, SCOPE))).toBe('APPROVAL_REQUIRED');
  expect(await tools.pendingApprovals()).toHaveLength(1);
});

test('two managers with a tool of one name keep their own default budgets', async () => {
  const { store } = await shop();
  const managerWith = (limit: number, name: string) =>
    managerOf([tool('search', () => 1), tool(name, () => 1)], {
      store,
      defaults: { budget: { limit, windowMs: 60_000 } },
    });
  const [support, sales] = [await managerWith(1, 'refund'), await managerWith(9, 'book')];
  await sales.call('search', {}, SCOPE);
  expect(codeOf(await support.call('refund', {}, SCOPE))).toBe('ok');
});

test("a request that a failed job withdrew isn't taken for a denial", async () => {
  const order = job('order', (args, { call, step }) =>
    Promise.all([call('pay', 'pay', args), step('book', () => sleep(20).then(noCourier))]),
  );
  const tools = await managerOf([order, pay]);
  const agent = new Agent({ tools, model: replying([['order', ORDER]], [['pay', ORDER]]) });
  expect((await agent.run('Order.', SCOPE)).status).toBe('paused');
});
