import { Transform } from 'class-transformer';
import { IsInt, IsString, Max } from 'class-validator';
import {
  Agent,
  Args,
  Check,
  Context,
  Reconcile,
  Tool,
  ToolError,
  Toolset,
  type ToolContext,
} from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { describe, expect, test, vi } from 'vitest';
import { chatCall, codeOf, dataOf, gate, managerOf, never, sleep, tool } from '../manager/kit.js';

const idOf = (result: any): string => result.error.approvalId;

class Purchase {
  @IsInt() @Max(10) count!: number;
}

async function shop(policy: object = { approval: true }) {
  const stock = { price: 10, left: 5 };
  const paid: number[] = [];
  @Toolset()
  class Shop {
    @Tool({ description: 'Buys.', ...policy })
    buy(@Args() _purchase: Purchase, @Context() { preview }: ToolContext) {
      paid.push(preview.total);
      return 'Bought.';
    }

    @Check('buy')
    async quote({ count }: Purchase) {
      if (count > stock.left) throw new ToolError('SOLD_OUT', 'Too few are left.');
      return { total: count * stock.price, card: 'secret' };
    }
  }
  const tools = await managerOf([Shop]);
  const agentWith = (...replies: string[]) => {
    const model = new ScriptedModel([
      { toolCalls: [{ name: 'buy', arguments: { count: 2 } }] },
      ...replies,
    ]);
    return { model, agent: new Agent({ tools, model }) };
  };
  return {
    tools,
    stock,
    paid,
    agentWith,
    ask: async (count = 2) => idOf(await tools.call('buy', { count })),
  };
}

describe('a check', () => {
  test('refuses before anyone is asked, and its preview reaches the person and not the model', async () => {
    const { tools } = await shop();
    expect([codeOf(await tools.call('buy', { count: 9 })), await tools.pendingApprovals()]).toEqual(
      ['SOLD_OUT', []],
    );
    expect(JSON.stringify(await tools.call('buy', { count: 2 }))).not.toContain('secret');
    expect((await tools.pendingApprovals())[0]!.preview).toEqual({ total: 20, card: 'secret' });
  });

  test('whose preview has changed runs nothing, and asks again', async () => {
    const { tools, stock, paid, ask } = await shop();
    const first = await ask();
    stock.price = 9000;
    const again = await tools.decide(first, { approve: true });
    expect([codeOf(again), paid]).toEqual(['APPROVAL_REQUIRED', []]);
    expect(await tools.decide(first, { approve: true })).toEqual(again);
    expect(await tools.pendingApprovals()).toMatchObject([
      { id: idOf(again), preview: { total: 18_000 } },
    ]);
    await tools.decide(idOf(again), { approve: true });
    expect(paid).toEqual([18_000]);
  });

  test('keeps requests with different previews apart', async () => {
    const { stock, ask } = await shop();
    const ids = [await ask(), await ask(), ((stock.price = 11), await ask())];
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2]);
  });

  test('that refuses once the call is approved ends the approval', async () => {
    const { tools, stock, ask } = await shop();
    const id = await ask();
    stock.left = 0;
    expect([
      codeOf(await tools.decide(id, { approve: true })),
      await tools.pendingApprovals(),
    ]).toEqual(['SOLD_OUT', []]);
  });

  test('has the approval rule asked again if the preview changes while the call waits for its lock', async () => {
    const [lock, asked, release] = [() => 'stock', gate(), gate()];
    const { tools, stock, paid } = await shop({
      lock,
      approval: (_: unknown, { preview }: any) => (asked.open(), preview.total > 100),
    });
    tools.addTools([
      tool('reprice', () => release.opened.then(() => (stock.price = 9000)), { lock }),
    ]);
    const results = tools.callTools([chatCall('reprice'), chatCall('buy', { count: 2 })]);
    await asked.opened;
    release.open();
    expect([(await results).map(codeOf), paid]).toEqual([['ok', 'APPROVAL_REQUIRED'], []]);
  });

  test('sees the state that earlier calls of its batch leave, and cannot change it', async () => {
    const check = (_: unknown, { state }: any) => state.n++;
    const count = tool('count', async (_, { state }) => (await sleep(), ++state.n), {
      state: { n: 0 },
      check,
      approval: (_: unknown, { preview }: any) => preview > 1,
    });
    const tools = await managerOf([count]);
    expect((await tools.callTools(Array(3).fill(chatCall('count')))).map(codeOf)).toEqual([
      'ok',
      'ok',
      'APPROVAL_REQUIRED',
    ]);
    expect((await tools.exportState()).states).toEqual({ count: { n: 2 } });
  });

  test('that hangs times out, and uses nothing up', async () => {
    const check = vi.fn().mockImplementationOnce(never);
    const tools = await managerOf([
      tool('pay', () => 1, { check, timeoutMs: 20, once: () => 'k' }),
    ]);
    expect([codeOf(await tools.call('pay')), codeOf(await tools.call('pay'))]).toEqual([
      'TIMEOUT',
      'ok',
    ]);
  });

  test('is followed by resume and by a new message, through each new approval', async () => {
    const { tools, stock, paid, agentWith } = await shop();
    const { agent } = agentWith('Fine.');
    const { session, approvals } = await agent.run('Buy');
    stock.price++;
    const second = idOf(await tools.decide(approvals[0]!.id, { approve: true }));
    expect(await agent.resume({ session })).toMatchObject({
      status: 'paused',
      approvals: [{ id: second }],
    });
    stock.price++;
    await tools.decide(second, { approve: true });
    await agent.run('Never mind', { session });
    expect([await tools.pendingApprovals(), paid]).toEqual([[], []]);
  });
});

describe('an edit', () => {
  test('of a tool that takes no lock runs without another approval', async () => {
    const { tools, paid, ask } = await shop();
    await tools.decide(await ask(), { approve: true, args: { count: 3 } });
    expect(paid).toEqual([30]);
  });

  test('runs on its own preview, and the model is told what ran', async () => {
    const { tools, paid, agentWith } = await shop({
      approval: true,
      once: ({ count }: Purchase) => `${count}`,
    });
    const { agent, model } = agentWith('Done.');
    const { session, approvals } = await agent.run('Buy');
    await tools.decide(approvals[0]!.id, { approve: true, args: '{"count": 1}' });
    await agent.resume({ session });
    expect(model.requests[1]!.messages.at(-1)!.content).toMatch(
      /^Bought.*changed the arguments.*"count":1/s,
    );
    expect((await tools.findApproval(approvals[0]!.id))!.args).toEqual({ count: 1 });
    expect([(await tools.call('buy', { count: 1 })).content, paid]).toEqual(['Bought.', [10]]);
  });

  test.each([
    [{ count: 11 }, 'VALIDATION_ERROR'],
    [{ count: 9 }, 'SOLD_OUT'],
    ['{"count', 'INVALID_JSON'],
  ])('to %j is refused, and the request stays as it was', async (args, code) => {
    const { tools, ask } = await shop();
    const id = await ask();
    expect(codeOf(await tools.decide(id, { approve: true, args }))).toBe(code);
    expect(await tools.pendingApprovals()).toMatchObject([{ id, args: { count: 2 } }]);
  });

  test('that changes nothing does not let a new preview through', async () => {
    const { tools, stock, ask } = await shop();
    const id = await ask();
    stock.price = 9000;
    expect(codeOf(await tools.decide(id, { approve: true, args: { count: 2 } }))).toBe(
      'APPROVAL_REQUIRED',
    );
  });

  test('does not transform a field again that the person left alone', async () => {
    class Payment {
      @Transform(({ value }) => value * 100) @IsInt() amount!: number;
      @IsString() note!: string;
    }
    const tools = await managerOf([
      tool('pay', (args) => args.amount, { parameters: Payment, approval: true }),
    ]);
    await tools.call('pay', { amount: 5, note: 'a' });
    const [{ id, args }] = (await tools.pendingApprovals()) as [any];
    expect(dataOf(await tools.decide(id, { approve: true, args: { ...args, note: 'b' } }))).toBe(
      500,
    );
  });

  test('under another name is refused, rather than approve the original', async () => {
    const { tools, ask } = await shop();
    for (const name of ['arguments', 'arg'])
      await expect(
        tools.decide(await ask(), { approve: true, [name]: { count: 1 } }),
      ).rejects.toThrow('`args`');
  });
});

test('a @Check or @Reconcile that would be ignored fails at start-up', async () => {
  @Toolset()
  class NotATool {
    @Tool('Pays.') pay() {}
    helper() {}
    @Check('helper') quote() {}
  }
  @Toolset()
  class Two {
    @Tool('Pays.') pay() {}
    @Check('pay') one() {}
    @Check('pay') two() {}
  }
  @Toolset()
  class NoKey {
    @Tool('Pays.') pay() {}
    @Reconcile('pay') paid() {}
  }
  await expect(managerOf([NotATool])).rejects.toThrow(
    /NotATool.quote.*`helper` isn't a @Tool.*pay/,
  );
  await expect(managerOf([Two])).rejects.toThrow(/Two.two.*has one already/);
  await expect(managerOf([NoKey])).rejects.toThrow(/NoKey.pay.*only a tool with `once`/);
});
