import { defineTool, ToolManager, type ToolManagerOptions } from 'decotool';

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
  const approve = async () => {
    const [request] = await tools.pendingApprovals();
    for (const id of ['fay', 'gus'])
      await tools.decide(request!.id, { approve: true, as: { id, roles: ['finance'] } });
  };
  return { tools, paid, approve };
}
