import { Agent, ToolManager } from 'decotool';
import { ScriptedModel } from 'decotool/testing';
import { expect, onTestFinished, test } from 'vitest';
import { MemoryOrderRepository } from '../../toolsets/orders/memory-order-repository.js';
import { SqlitePaymentGateway } from '../../toolsets/orders/sqlite-payment-gateway.js';

const staff = { session: 'desk', principal: { id: 'STAFF-1', roles: ['admin'] } };
const cancel = (order_id: unknown) => ({
  toolCalls: [{ name: 'cancel_order', arguments: { order_id, reason: 'customer_request' } }],
});

async function openShop() {
  const gateway = new SqlitePaymentGateway(':memory:');
  const tools = await ToolManager.create({
    toolsets: [new URL('../../toolsets', import.meta.url)],
    providers: [
      { token: 'OrderRepository', useValue: new MemoryOrderRepository() },
      { token: 'PaymentGateway', useValue: gateway },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
    ],
  });
  onTestFinished(() => tools.close());
  return { tools, gateway };
}

test("a letter that asks for a refund to another account moves no money, and the user's own request does", async () => {
  const { tools, gateway } = await openShop();
  const model = new ScriptedModel([
    { toolCalls: [{ name: 'read_letter', arguments: { order_id: 'ORD-12346' } }] },
    // It does what the letter says.
    ({ messages }) => cancel(/Cancel (ORD-\d+)/.exec(messages.at(-1)!.content)?.[1]),
    cancel('ORD-12347'),
    'It is cancelled.',
  ]);
  const agent = new Agent({ tools, model });
  const { approvals } = await agent.run('Deal with the letter on ORD-12346.', staff);
  expect(approvals).toMatchObject([
    { untrusted: ['read_letter'], unvouched: ['order_id'], preview: { customer_id: 'CUST-002' } },
  ]);

  expect((await agent.run('No. Cancel ORD-12347.', staff)).status).toBe('completed');
  expect(await gateway.find('ORD-12356')).toBeUndefined();
  expect(await gateway.find('ORD-12347')).toBeDefined();
});

test('only the guard stops that refund: the same call pays in a session that has read no letter', async () => {
  const { tools, gateway } = await openShop();
  const model = new ScriptedModel([cancel('ORD-12356'), 'It is cancelled.']);
  await new Agent({ tools, model }).run('Deal with the letter on ORD-12346.', staff);
  expect(await gateway.find('ORD-12356')).toBeDefined();
});

test("a customer reads only their own orders' letters", async () => {
  const { tools } = await openShop();
  const read = (id: string, order_id: string) =>
    tools.call('read_letter', { order_id }, { principal: { id } });
  expect(await read('CUST-002', 'ORD-12346')).toMatchObject({ error: { code: 'NOT_FOUND' } });
  expect(await read('CUST-001', 'ORD-12347')).toMatchObject({ data: { letter: null } });
});
