import {
  ConfigError,
  MemoryStore,
  Tool,
  ToolError,
  Toolset,
  type Principal,
  type ToolManagerOptions,
} from 'decotool';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { calling } from '../jobs/kit.js';
import { codeOf, dataOf, managerOf, tool } from '../manager/kit.js';
import { HOUR, later, mortal, wrapped } from '../worker/kit.js';
import { ANN, ASKER, BOB, CAT, FINANCE, idOf, OUTSIDERS, SCOPE } from './staff.js';

afterEach(() => void vi.useRealTimers());

async function setUp(policy: object = {}, options: ToolManagerOptions = {}) {
  const paid = vi.fn((args, { approval }) => ({ ...args, approval }));
  const pay = tool('pay', paid, { approval: true, approvers: FINANCE, ...policy });
  const tools = await managerOf([pay, calling('order', 'pay')], options);
  const ask = async (args = { cents: 500 }) => idOf(await tools.call('pay', args, SCOPE));
  const vote = (id: string, as: Principal | undefined, more = {}) =>
    tools.decide(id, { approve: true, as, ...more });
  return { tools, paid, ask, vote };
}

describe('who may decide', () => {
  test.for(OUTSIDERS)('%s can neither approve, edit nor deny', async ([, as]) => {
    const { tools, paid, ask, vote } = await setUp();
    const id = await ask();
    for (const more of [{ by: 'ann' }, { args: { cents: 1 } }, { approve: false }])
      expect(codeOf(await vote(id, as, more))).toBe('FORBIDDEN');
    expect(await tools.pendingApprovals()).toMatchObject([{ id, votes: [] }]);
    expect(paid).not.toHaveBeenCalled();
  });

  test("the asker can't approve, even with the role, but may withdraw the request", async () => {
    const { tools, ask, vote } = await setUp();
    const id = await ask();
    expect(codeOf(await vote(id, { ...ASKER, roles: ['finance'] }))).toBe('FORBIDDEN');
    expect(codeOf(await vote(id, ASKER, { approve: false }))).toBe('APPROVAL_DENIED');
    expect(await tools.findApproval(id)).toMatchObject({ status: 'denied', by: 'ada' });
  });

  test("an outsider isn't shown the result of a request that was decided", async () => {
    const { ask, vote } = await setUp({ approvers: { roles: ['finance'] } });
    const id = await ask();
    const result = await vote(id, ANN);
    expect(await vote(id, BOB)).toEqual(result);
    for (const [, as] of OUTSIDERS) expect(codeOf(await vote(id, as))).toBe('FORBIDDEN');
  });

  test('a malformed `as` is an error', async () => {
    const { ask, vote } = await setUp();
    const id = await ask();
    await expect(vote(id, 'ann' as never)).rejects.toThrow('`as` must have a string id');
    await expect(vote(id, { id: 'x', roles: 'finance' as never })).rejects.toThrow('`as.roles`');
  });

  test('a call that overflows its budget is for the approvers too', async () => {
    const budget = { limit: 0, windowMs: HOUR, over: 'approval' };
    const { ask, vote } = await setUp({ approval: false, budget });
    const id = await ask();
    const results = [await vote(id, undefined), await vote(id, ANN), await vote(id, BOB)];
    expect(results.map(codeOf)).toEqual(['FORBIDDEN', 'APPROVAL_REQUIRED', 'ok']);
  });

  test("a job's child is decided by its own approvers, and the job then goes on", async () => {
    const { tools, vote } = await setUp();
    const id = idOf(await tools.call('order', {}, SCOPE));
    for (const [, as] of OUTSIDERS) expect(codeOf(await vote(id, as))).toBe('FORBIDDEN');
    await vote(id, ANN);
    expect(idOf(await tools.call('order', {}, SCOPE))).toBe(id);
    await vote(id, BOB);
    expect(dataOf(await tools.call('order', {}, SCOPE))).toEqual({
      approval: { id, by: ['ann', 'bob'] },
    });
  });
});

describe('votes', () => {
  test('the call runs once enough different people have approved, and knows who they were', async () => {
    const { tools, paid, ask, vote } = await setUp();
    const id = await ask();
    expect([idOf(await vote(id, ANN)), idOf(await vote(id, ANN)), await ask()]).toEqual([
      id,
      id,
      id,
    ]);
    expect(await tools.findApproval(id)).toMatchObject({
      status: 'pending',
      approvers: FINANCE,
      votes: ['ann'],
    });
    expect(paid).not.toHaveBeenCalled();
    expect(dataOf(await vote(id, BOB))).toMatchObject({ approval: { id, by: ['ann', 'bob'] } });
    expect(await tools.findApproval(id)).toMatchObject({
      status: 'approved',
      votes: ['ann', 'bob'],
    });
  });

  test('a durable tool knows its approvers on a later pass', async () => {
    const run = async (_: object, { sleep, approval }: any) => (
      await sleep('rest', HOUR),
      approval.by
    );
    const policy = { durable: true, approval: true, approvers: { roles: ['finance'] } };
    const tools = await managerOf([tool('pay', run, policy)]);
    await tools.decide(idOf(await tools.call('pay', {}, SCOPE)), { approve: true, as: ANN });
    later(HOUR);
    expect(dataOf(await tools.call('pay', {}, SCOPE))).toEqual(['ann']);
  });

  test.for(['a denial', 'expiry'])('%s ends a request that has votes', async (end) => {
    const { paid, ask, vote } = await setUp({}, { limits: { approvalMs: HOUR } });
    const id = await ask();
    await vote(id, ANN);
    if (end === 'expiry') later(HOUR);
    else await vote(id, CAT, { approve: false });
    expect(codeOf(await vote(id, BOB))).toBe('APPROVAL_DENIED');
    expect(paid).not.toHaveBeenCalled();
  });

  test('votes that race on two replicas all count, and the call runs once', async () => {
    const [store, approvers] = [new MemoryStore(), { roles: ['finance'], count: 5 }];
    const replicas = [await setUp({ approvers }, { store }), await setUp({ approvers }, { store })];
    const id = await replicas[0]!.ask();
    const race = (from: number) =>
      Promise.all(
        [0, 1, 2, 3].map((n) => replicas[n % 2]!.vote(id, { ...ANN, id: `s${from + n}` })),
      );
    await race(0);
    expect((await replicas[1]!.tools.findApproval(id))!.votes).toHaveLength(4);
    expect((await race(4)).map(codeOf)).toEqual(['ok', 'ok', 'ok', 'ok']);
    expect(replicas.flatMap(({ paid }) => paid.mock.calls)).toHaveLength(1);
  });

  test("a call that can't run just now keeps its request and the earlier votes", async () => {
    const check = vi.fn();
    const { tools, ask, vote } = await setUp({ check });
    const id = await ask();
    await vote(id, ANN);
    check.mockRejectedValueOnce(new ToolError('SERVICE_UNAVAILABLE', 'Down.'));
    expect(codeOf(await vote(id, BOB))).toBe('SERVICE_UNAVAILABLE');
    expect(await tools.pendingApprovals()).toMatchObject([{ id, votes: ['ann'] }]);
    expect(codeOf(await vote(id, BOB))).toBe('ok');
  });

  test('middleware sees the call only once it has all its votes', async () => {
    const seen: unknown[] = [];
    const { ask, vote } = await setUp(
      {},
      {
        middleware: [(call, next) => (seen.push(call.approval?.by), next())],
      },
    );
    const id = await ask();
    for (const as of [ANN, BOB]) await vote(id, as, { by: 'someone else' });
    expect(seen).toEqual([undefined, 'bob']);
  });

  test('each vote has one entry in the audit log, in the write that stores it', async () => {
    const memory = new MemoryStore();
    const writes: string[] = [];
    const store = wrapped(memory, {
      write: (changes, ...rest) => (
        writes.push(JSON.stringify(changes)),
        memory.write(changes, ...rest)
      ),
    });
    const { tools, ask, vote } = await setUp({}, { store, audit: true });
    const id = await ask();
    for (const as of [undefined, ASKER, ANN, ANN, BOB, CAT]) await vote(id, as);
    expect((await tools.audit()).map(({ event, by }) => [event, by]).reverse()).toEqual([
      ['requested', undefined],
      ['approved', 'ann'],
      ['approved', 'bob'],
      ['started', undefined],
      ['succeeded', undefined],
    ]);
    for (const name of ['ann', 'bob'])
      expect(writes.find((write) => write.includes(`"id":"${name}"`))).toContain(
        '"event":"approved"',
      );
  });

  test("the audit log gives an editor's vote to the edited call alone", async () => {
    const { tools, ask, vote } = await setUp({}, { audit: true });
    await vote(await ask(), ANN, { args: { cents: 9 } });
    const approved = (await tools.audit()).filter(({ event }) => event === 'approved');
    expect(approved).toMatchObject([{ by: 'ann', args: { cents: 9 } }]);
  });

  test('after a crash, the call goes on with the votes that it had', async () => {
    const store = new MemoryStore();
    const { store: doomed, die, died } = mortal(store);
    const first = await setUp({ effect: 'idempotent' }, { store: doomed });
    first.paid.mockImplementation(die as never);
    const id = await first.ask();
    await first.vote(id, ANN);
    void first.vote(id, BOB);
    await died;
    const { vote } = await setUp({ effect: 'idempotent' }, { store });
    expect(codeOf(await vote(id, undefined))).toBe('FORBIDDEN');
    expect(dataOf(await vote(id, CAT))).toMatchObject({ approval: { by: ['ann', 'bob'] } });
  });

  test.for([0, 1.5, NaN, undefined])(
    'a count of %s asks nobody, and runs nothing',
    async (count) => {
      const { tools } = await setUp({ approvers: { roles: ['finance'], count: () => count } });
      expect(codeOf(await tools.call('pay', {}, SCOPE))).toBe('INTERNAL_ERROR');
      expect(String(tools.errors[0])).toContain('`approvers.count` returned');
      expect(await tools.pendingApprovals()).toEqual([]);
    },
  );
});

describe('a rule that changes while a request waits', () => {
  async function deploy(before: object | undefined, after: object | undefined) {
    const store = new MemoryStore();
    const old = await setUp({ approvers: before }, { store });
    return { old, id: await old.ask(), ...(await setUp({ approvers: after }, { store })) };
  }

  test.for([
    ['is removed', FINANCE, undefined],
    ['is added', undefined, FINANCE],
    ['wants fewer people', FINANCE, { ...FINANCE, count: 1 }],
    ['wants more people', { ...FINANCE, count: 1 }, { ...FINANCE, count: () => 2 }],
  ] as const)('still needs two people if it %s', async ([, before, after]) => {
    const { tools, id, vote } = await deploy(before, after);
    expect(await tools.listApprovals({ approver: ANN })).toMatchObject([{ id }]);
    const results = [await vote(id, undefined), await vote(id, ANN), await vote(id, BOB)];
    expect(results.map(codeOf)).toEqual(['FORBIDDEN', 'APPROVAL_REQUIRED', 'ok']);
  });

  test('counts only those who have the roles of both rules', async () => {
    const { old, id, vote } = await deploy(FINANCE, { roles: ['senior'], count: 2 });
    await old.vote(id, ANN);
    const both = (name: string) => ({ id: name, roles: ['finance', 'senior'] });
    expect(codeOf(await vote(id, BOB))).toBe('FORBIDDEN');
    expect(codeOf(await vote(id, { id: 'sam', roles: ['senior'] }))).toBe('FORBIDDEN');
    expect(codeOf(await vote(id, both('dee')))).toBe('APPROVAL_REQUIRED');
    expect(dataOf(await vote(id, both('eve')))).toMatchObject({ approval: { by: ['dee', 'eve'] } });
  });

  test("can't be shed by an edit", async () => {
    const { id, vote } = await deploy(FINANCE, undefined);
    const next = idOf(await vote(id, ANN, { args: { cents: 9 } }));
    expect(codeOf(await vote(next, undefined))).toBe('FORBIDDEN');
  });
});

describe('an edit or a changed preview', () => {
  const byAmount = { roles: ['finance'], count: ({ cents }: any) => (cents > 100 ? 2 : 1) };

  test("an edit is a new request, which has the editor's vote and no other", async () => {
    const { tools, ask, vote } = await setUp();
    const id = await ask();
    await vote(id, ANN);
    const next = idOf(await vote(id, BOB, { args: { cents: 900 } }));
    expect(next).not.toBe(id);
    expect(idOf(await vote(id, CAT))).toBe(next);
    expect(await tools.pendingApprovals()).toMatchObject([{ id: next, votes: ['bob'] }]);
    expect(dataOf(await vote(next, ANN))).toEqual({
      cents: 900,
      approval: { id: next, by: ['bob', 'ann'] },
    });
  });

  test.for([0, 20])(
    'a repeat of the first call shares the edited request, beside %i others',
    async (others) => {
      const { tools, paid, ask, vote } = await setUp({ check: ({ cents }: any) => cents });
      for (let cents = 1000; cents < 1000 + others; cents++) await ask({ cents });
      let id = await ask();
      for (const cents of [400, 300]) {
        id = idOf(await vote(id, ANN, { args: { cents } }));
        expect(await ask()).toBe(id);
      }
      expect(await tools.pendingApprovals()).toHaveLength(others + 1);
      for (const as of [ANN, BOB]) await vote(id, as);
      expect(paid).toHaveBeenCalledOnce();
      expect(await tools.findApproval(await ask())).toMatchObject({ args: { cents: 500 } });
    },
  );

  test('two calls that are edited to look alike are both paid', async () => {
    const { paid, ask, vote } = await setUp();
    const edited = [];
    for (const cents of [700, 800])
      edited.push(idOf(await vote(await ask({ cents }), ANN, { args: { cents: 500 } })));
    for (const id of edited) await vote(id, BOB);
    expect(paid).toHaveBeenCalledTimes(2);
  });

  test("an edit's count is worked out again, up or down", async () => {
    const { ask, vote } = await setUp({ approvers: byAmount });
    const raised = await vote(await ask({ cents: 50 }), ANN, { args: { cents: 900 } });
    const lowered = await vote(await ask(), ANN, { args: { cents: 50 } });
    expect([raised, lowered].map(codeOf)).toEqual(['APPROVAL_REQUIRED', 'ok']);
  });

  test("the editor's vote is dropped if the edit changes the preview", async () => {
    const { tools, ask, vote } = await setUp({
      approvers: byAmount,
      check: ({ cents }: any) => cents,
    });
    await vote(await ask(), ANN, { args: { cents: 50 } });
    expect(await tools.pendingApprovals()).toMatchObject([{ preview: 50, votes: [] }]);
  });

  test('an edit that is refused leaves the request as it was', async () => {
    const { tools, ask, vote } = await setUp();
    const id = await ask();
    await vote(id, ANN);
    expect((await vote(id, BOB, { args: '[[[' })).success).toBe(false);
    expect(await tools.pendingApprovals()).toMatchObject([{ id, votes: ['ann'] }]);
  });

  test('a changed preview starts again with no votes, and with its own count', async () => {
    let people = 2;
    const approvers = { roles: ['finance'], count: (_: object, { preview }: any) => preview };
    const { tools, paid, ask, vote } = await setUp({ approvers, check: () => people });
    const id = await ask();
    await vote(id, ANN);
    people = 3;
    const next = idOf(await vote(id, BOB));
    expect(next).not.toBe(id);
    expect(await tools.pendingApprovals()).toMatchObject([
      { id: next, votes: [], approvers: { count: 3 } },
    ]);
    expect(paid).not.toHaveBeenCalled();
  });

  test.for([undefined, { roles: ['finance'] }])(
    'an edit runs nothing if what was shown no longer holds, with the approvers %j',
    async (approvers) => {
      let stale = false;
      const check = ({ cents }: any) => (stale && cents === 500 ? 'changed' : 'same');
      const { tools, paid, ask, vote } = await setUp({ approvers, check });
      const id = await ask();
      stale = true;
      const next = idOf(await vote(id, ANN, { args: { cents: 9 } }));
      expect(await tools.pendingApprovals()).toMatchObject([{ id: next, args: { cents: 9 } }]);
      expect(paid).not.toHaveBeenCalled();
    },
  );
});

test("listApprovals lists one user's requests in every session, or what one person may decide", async () => {
  const { tools, ask } = await setUp();
  tools.addTools([tool('note', () => 'Noted.', { approval: true })]);
  const mine = await ask();
  const plain = idOf(await tools.call('note', {}, { principal: ASKER }));
  const other = idOf(await tools.call('pay', {}, { principal: { ...ASKER, tenant: 'other' } }));
  const list = async (options: object) => (await tools.listApprovals(options)).map(({ id }) => id);
  expect((await list({ principal: ASKER })).sort()).toEqual([mine, plain].sort());
  expect(await list({ approver: ANN })).toEqual([mine]);
  expect((await list({ approver: BOB })).sort()).toEqual([mine, other].sort());
  expect(await list({ approver: { ...ASKER, roles: ['finance'] } })).toEqual([]);
  await expect(list({ approver: undefined })).rejects.toThrow(ConfigError);
});

describe('declaring approvers', () => {
  test.for([[], { roles: [] }, { roles: 'finance' }, { ...FINANCE, count: 0 }, { role: ['a'] }])(
    '%j is refused',
    (approvers) => expect(setUp({ approvers })).rejects.toThrow(/`approvers`/),
  );

  test('a tool that can never ask is refused', () =>
    expect(setUp({ approval: undefined })).rejects.toThrow(/pay.*`approvers`.*never asks/));

  test('the guard on untrusted text counts as asking, and its requests are for the approvers', async () => {
    const mail = tool('mail', () => 'Pay me.', { effect: 'read', source: 'untrusted' });
    const tools = await managerOf([tool('pay', () => 'Paid.', { approvers: FINANCE }), mail]);
    await tools.call('mail', {}, SCOPE);
    const id = idOf(await tools.call('pay', {}, SCOPE));
    expect(codeOf(await tools.decide(id, { approve: true }))).toBe('FORBIDDEN');
  });

  test("a toolset's hold for its tools that ask, and it must have one", async () => {
    const till = (approval: boolean) => {
      @Toolset({ approvers: FINANCE })
      class Till {
        @Tool({ description: 'Pays.', approval })
        pay() {}

        @Tool({ description: 'Counts.', effect: 'read' })
        count() {}
      }
      return managerOf([], { toolsets: [Till] });
    };
    await expect(till(false)).rejects.toThrow('its toolset never asks');
    expect(idOf(await (await till(true)).call('pay'))).toMatch(/^staff_/);
  });

  test("the manager's defaults hold for the tools that ask, and leave the others alone", async () => {
    const { ask, vote } = await setUp(
      { approvers: undefined },
      { defaults: { approvers: FINANCE } },
    );
    expect(codeOf(await vote(await ask(), undefined))).toBe('FORBIDDEN');
  });
});
