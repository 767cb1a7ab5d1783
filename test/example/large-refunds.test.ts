import { Agent, createWorker, ToolManager, type AgentRun } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { expect, onTestFinished, test } from 'vitest';
import { MemoryOrderRepository } from '../../toolsets/orders/memory-order-repository.js';
import { largeOrder } from '../../toolsets/orders/seed-orders.js';
import { SqlitePaymentGateway } from '../../toolsets/orders/sqlite-payment-gateway.js';
import { calls } from '../agent/set-up.js';
import { codeOf } from '../manager/kit.js';

const CHAT = { session: 'support', principal: { id: 'CUST-004' } };
const LARGE = { order_id: 'ORD-12381', reason: 'Wrong layout' };

async function openShop(limit = [{ token: 'RefundLimit', useValue: 100_000 }]) {
  const orders = new MemoryOrderRepository();
  await orders.add(largeOrder());
  const gateway = new SqlitePaymentGateway(':memory:');
  const tools = await ToolManager.create({
    toolsets: [new URL('../../toolsets', import.meta.url)],
    providers: [
      { token: 'OrderRepository', useValue: orders },
      { token: 'PaymentGateway', useValue: gateway },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
      ...limit,
    ],
  });
  onTestFinished(() => tools.close());
  const vote = async (id: string) => {
    const as = { id, roles: ['finance'] };
    const [request] = await tools.listApprovals({ approver: as });
    return tools.decide(request!.id, { approve: true, as });
  };
  return { tools, orders, gateway, vote };
}

test('a large refund needs two people from finance, while the customer chats on and is told when it is paid', async () => {
  const { tools, gateway, vote } = await openShop();
  const model = new ScriptedModel([
    calls(['return_order', LARGE]),
    calls(['refund_large_order', LARGE]),
    'We open at nine.',
    'Your refund has been sent.',
  ]);
  const agent = new Agent({ tools, model });
  const told: AgentRun[] = [];
  const worker = createWorker({ tools, agent, onRun: (run) => told.push(run) });

  const asked = await agent.run('Return ORD-12381.', CHAT);
  expect(asked.results.map(codeOf)).toEqual(['NEEDS_FINANCE', 'APPROVAL_REQUIRED']);
  expect(asked).toMatchObject({ status: 'paused', approvals: [{ approvers: { count: 2 } }] });
  await agent.run('When do you open?', CHAT);

  expect(codeOf(await vote('ann'))).toBe('APPROVAL_REQUIRED');
  await worker.runDue();
  expect([await gateway.find(LARGE.order_id), told]).toEqual([undefined, []]);

  await vote('bob');
  await worker.runDue();
  expect(await gateway.find(LARGE.order_id)).toMatchObject({ amount: 184_800 });
  expect(told).toMatchObject([
    {
      text: 'Your refund has been sent.',
      results: [{ data: { refund_amount: 184_800, approved_by: ['ann', 'bob'] } }],
    },
  ]);
  expect(codeOf(await tools.call('refund_large_order', LARGE, CHAT))).toBe('ALREADY_DONE');
});

test("cancelling is no way around finance, and a small refund isn't sent to them", async () => {
  const { tools, orders, gateway, vote } = await openShop();
  const pending = { order_id: 'ORD-12374', reason: 'customer_request' };
  expect(codeOf(await tools.call('refund_large_order', pending, CHAT))).toBe('VALIDATION_ERROR');
  await orders.update(pending.order_id, (order) => (order.total = 150_000));
  expect(codeOf(await tools.call('cancel_order', pending, CHAT))).toBe('NEEDS_FINANCE');

  await tools.call('refund_large_order', pending, CHAT);
  await vote('ann');
  expect(await vote('bob')).toMatchObject({ data: { new_status: 'cancelled' } });
  expect(await gateway.find(pending.order_id)).toMatchObject({ amount: 150_000 });
});

test('a program that binds no limit refunds any order with one approval', async () => {
  const { tools } = await openShop([]);
  await tools.call('return_order', LARGE, CHAT);
  const [request] = await tools.pendingApprovals();
  expect(codeOf(await tools.decide(request!.id, { approve: true }))).toBe('ok');
});
