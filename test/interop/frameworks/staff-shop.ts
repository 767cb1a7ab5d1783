import { defineTool, ToolManager, type Principal, type ToolManagerOptions } from 'decotool';
import { expect } from 'vitest';

/** `pay` needs two people from finance. `order` is a job that calls it. */
export async function staffShop(options: ToolManagerOptions = {}) {
  const paid: unknown[] = [];
  const pay = defineTool({
    name: 'pay',
    description: 'Pay.',
    approval: true,
    approvers: { roles: ['finance'], count: 2 },
    run: (_, { approval }) => (paid.push(approval!.by), 'Paid.'),
  });
  const order = defineTool({
    name: 'order',
    description: 'Order.',
    durable: true,
    run: (_, { call }) => call('pay', 'pay', {}),
  });
  const tools = await ToolManager.create({ tools: [pay, order], ...options });
  /** Each who may not decide tries first, and the first voter tries twice. */
  const approve = async () => {
    const [request] = await tools.pendingApprovals();
    const vote = (as: Principal | undefined) => tools.decide(request!.id, { approve: true, as });
    const fay = { id: 'fay', roles: ['finance'] };
    const asker = request!.principal && { ...request!.principal, roles: ['finance'] };
    for (const as of [undefined, { ...fay, tenant: 'other' }, { ...fay, roles: ['clerk'] }, asker])
      expect(await vote(as)).toMatchObject({ error: { code: 'FORBIDDEN' } });
    for (const as of [fay, fay])
      expect(await vote(as)).toMatchObject({ error: { approvalId: request!.id } });
    await vote({ ...fay, id: 'gus' });
  };
  return { tools, paid, approve };
}
