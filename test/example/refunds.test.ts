import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Principal, ToolError, ToolManager, type ToolResult } from 'decotool';
import Database from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MemoryOrderRepository } from '../../toolsets/orders/memory-order-repository.js';
import { SqlitePaymentGateway } from '../../toolsets/orders/sqlite-payment-gateway.js';
import { scratchFolder } from '../scratch-folder.js';

const owner = { id: 'CUST-001' };
const admin = { id: 'STAFF-1', roles: ['admin'] };
const [SHIPPED, PENDING] = ['ORD-12345', 'ORD-12347'];
const PAID = { reference: SHIPPED, amount: 12_800, currency: 'JPY' };

const codeOf = (result: ToolResult) => (result.success ? 'OK' : result.error.code);

async function openShop() {
  const orders = new MemoryOrderRepository();
  const gateway = new SqlitePaymentGateway(':memory:');
  const tools = await ToolManager.create({
    toolsets: [new URL('../../toolsets', import.meta.url)],
    providers: [
      { token: 'OrderRepository', useValue: orders },
      { token: 'PaymentGateway', useValue: gateway },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
    ],
    limits: { settleMs: 0 },
    onError: () => {},
  });
  onTestFinished(() => tools.close());
  return {
    tools,
    orders,
    gateway,
    giveBack: (principal?: Principal, order_id = SHIPPED) =>
      tools.call('return_order', { order_id, reason: 'Too big' }, { principal }),
    cancel: () =>
      tools.call(
        'cancel_order',
        { order_id: PENDING, reason: 'customer_request' },
        { principal: owner },
      ),
    approve: (asked: ToolResult) =>
      tools.decide((!asked.success && asked.error.approvalId) || '', { approve: true }),
    refunds: async () => (await orders.find(SHIPPED))!.refunds,
  };
}

test("nobody is asked about a return that can't happen", async () => {
  const { tools, giveBack } = await openShop();
  const results = [
    await giveBack(),
    await giveBack({ id: 'CUST-002' }),
    await giveBack(owner, PENDING),
  ];
  expect(results.map(codeOf)).toEqual(['FORBIDDEN', 'NOT_FOUND', 'INVALID_STATUS']);
  expect(await tools.pendingApprovals()).toEqual([]);
});

test('the approver sees the refund, and is asked again if it changes', async () => {
  const { tools, orders, gateway, giveBack, approve } = await openShop();
  const asked = await giveBack(owner);
  expect(await tools.pendingApprovals()).toMatchObject([
    {
      preview: {
        customer_id: 'CUST-001',
        amount: 12_800,
        currency: 'JPY',
        payment_method: 'credit_card',
      },
    },
  ]);
  await orders.update(SHIPPED, (order) => (order.total = 90_000));
  const again = await approve(asked);
  expect(codeOf(again)).toBe('APPROVAL_REQUIRED');
  expect(await gateway.find(SHIPPED)).toBeUndefined();
  expect(await approve(again)).toMatchObject({ data: { refund_amount: 90_000 } });
  expect(await gateway.find(SHIPPED)).toEqual({ ...PAID, amount: 90_000 });
});

test("a customer's and an admin's returns, approved at once, pay once", async () => {
  const { gateway, giveBack, approve, refunds } = await openShop();
  const refund = vi.spyOn(gateway, 'refund');
  const results = await Promise.all([await giveBack(owner), await giveBack(admin)].map(approve));
  expect(results.map(codeOf).sort()).toEqual(['ALREADY_DONE', 'OK']);
  expect(refund.mock.calls).toEqual([[PAID]]);
  expect(await refunds()).toHaveLength(1);
});

test('returns and cancellations share a daily budget, past which a person decides', async () => {
  const { tools, orders, gateway, giveBack, cancel, approve } = await openShop();
  await orders.update(SHIPPED, (order) => (order.total = 95_000));
  await approve(await giveBack(owner));
  const asked = await cancel();
  expect(await tools.pendingApprovals()).toMatchObject([
    { tool: 'cancel_order', overBudget: true },
  ]);
  expect(await gateway.find(PENDING)).toBeUndefined();
  expect(codeOf(await approve(asked))).toBe('OK');
  expect(await gateway.find(PENDING)).toMatchObject({
    amount: (await orders.find(PENDING))!.total,
  });
});

test('a refund that was paid and not noted is found by asking the gateway', async () => {
  const { tools, orders, gateway, giveBack, approve, refunds } = await openShop();
  const refund = vi.spyOn(gateway, 'refund');
  vi.spyOn(orders, 'update').mockRejectedValueOnce(new ToolError('SERVICE_UNAVAILABLE', 'Busy.'));
  expect(codeOf(await approve(await giveBack(owner)))).toBe('OUTCOME_UNKNOWN');
  expect(await refunds()).toEqual([]);

  expect(await tools.reconcile()).toEqual({ happened: 1, freed: 0, unknown: 0 });
  expect(await refunds()).toMatchObject([{ amount: 12_800, reason: 'Too big' }]);
  expect(await giveBack(owner)).toMatchObject({ data: { refund_amount: 12_800 } });
  expect(refund).toHaveBeenCalledOnce();
});

test('a refund that never reached the gateway can be asked for again', async () => {
  const { gateway, giveBack, approve } = await openShop();
  vi.spyOn(gateway, 'refund').mockRejectedValueOnce(new Error('The connection was reset.'));
  expect(codeOf(await approve(await giveBack(owner)))).not.toBe('OK');
  expect(codeOf(await approve(await giveBack(owner)))).toBe('OK');
  expect(await gateway.find(SHIPPED)).toEqual(PAID);
});

test('a cancellation whose refund fails says how far it got', async () => {
  const { gateway, cancel } = await openShop();
  vi.spyOn(gateway, 'refund').mockRejectedValueOnce(new ToolError('SERVICE_UNAVAILABLE', 'Down.'));
  expect((await cancel()).content).toMatch(/OUTCOME_UNKNOWN.*The order is cancelled/);
});

test('a version 1 ledger opens, and pays no reference again', async () => {
  const file = join(scratchFolder(), 'payments.db');
  const database = new Database(file);
  database.exec(readFileSync(new URL('fixtures/payments-v1.sql', import.meta.url), 'utf8'));
  database.close();
  const gateway = new SqlitePaymentGateway(file);
  onTestFinished(() => gateway.dispose());
  expect(await gateway.refund({ ...PAID, amount: 1 })).toEqual(PAID);
});
