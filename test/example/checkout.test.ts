import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorker, type Question, ToolError, ToolManager } from 'decotool';
import Database from 'libsql';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Courier } from '../../toolsets/checkout/courier.js';
import { Warehouse } from '../../toolsets/checkout/warehouse.js';
import {
  MemoryOrderRepository,
  SqliteOrderRepository,
} from '../../toolsets/orders/repositories.js';
import { SqlitePaymentGateway } from '../../toolsets/orders/sqlite-payment-gateway.js';
import { codeOf, dataOf } from '../manager/kit.js';
import { scratchFolder } from '../scratch-folder.js';

const customer = { principal: { id: 'CUST-001' } };
const LAMPS = {
  product: 'Desk lamp',
  quantity: 2,
  shipping_address: 'Kyoto',
  delivery_slot: 'morning',
};
const NO_SLOT = { delivery_slot: undefined };

async function openShop({
  orders = new MemoryOrderRepository() as MemoryOrderRepository | SqliteOrderRepository,
  gateway = new SqlitePaymentGateway(':memory:'),
  warehouse = new Warehouse(':memory:'),
  packingMs = 0,
} = {}) {
  const courier = new Courier();
  const tools = await ToolManager.create({
    toolsets: [new URL('../../toolsets', import.meta.url)],
    providers: [
      { token: 'OrderRepository', useValue: orders },
      { token: 'PaymentGateway', useValue: gateway },
      { token: 'Warehouse', useValue: warehouse },
      { token: 'Courier', useValue: courier },
      { token: 'PackingMs', useValue: packingMs },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
    ],
    defaults: { retry: { baseDelayMs: 1 } },
    onError: () => {},
  });
  onTestFinished(async () => {
    await tools.close();
    for (const part of [orders, gateway, warehouse]) if ('dispose' in part) part.dispose();
  });
  const [charge, refund] = [vi.spyOn(gateway, 'charge'), vi.spyOn(gateway, 'refund')];
  const sum = ({ mock }: typeof charge) =>
    mock.calls.reduce((all, [{ amount }]) => all + amount, 0);
  return {
    tools,
    courier,
    buy: (changes = {}) => tools.call('place_order', { ...LAMPS, ...changes }, customer),
    books: async () => ({
      lamps: (dataOf(await tools.call('list_products')) as any[]).at(-1).in_stock,
      charged: sum(charge),
      refunded: sum(refund),
      orders: (await orders.search({ date_from: '2026-04-01', limit: 9 })).total_count,
    }),
  };
}

const PLACED = { lamps: 8, charged: 11_200, refunded: 0, orders: 1 };

describe.each([
  ['in memory', () => new MemoryOrderRepository()],
  ['in SQLite', () => new SqliteOrderRepository(':memory:')],
])('with the orders %s', (_where, repository) => {
  test('an order takes stock and money, and its customer can look it up', async () => {
    const { tools, buy, books } = await openShop({ orders: repository() });
    const order_id = 'ORD-12381';
    expect(dataOf(await buy())).toMatchObject({ order_id, total: 11_200 });
    expect(await books()).toEqual(PLACED);
    expect(dataOf(await tools.call('get_order_details', { order_id }, customer))).toMatchObject({
      status: 'processing',
      items: [{ name: 'Desk lamp', quantity: 2, unit_price: 5600 }],
      shipping_address: 'Kyoto',
    });
  });

  test('an order whose recording runs again is recorded once', async () => {
    const orders = repository();
    const add = orders.add.bind(orders);
    vi.spyOn(orders, 'add').mockImplementationOnce(async (order) => {
      await add(order);
      throw new ToolError('TIMEOUT', 'The answer was lost.');
    });
    const { buy, books } = await openShop({ orders });
    expect([codeOf(await buy()), await books()]).toEqual(['ok', PLACED]);
  });
});

test("a failed booking gives back the money, the stock and the day's budget", async () => {
  const { buy, books } = await openShop();
  expect(codeOf(await buy({ quantity: 8, shipping_address: 'Ogasawara' }))).toBe('NO_COURIER');
  expect(await books()).toEqual({ lamps: 10, charged: 44_800, refunded: 44_800, orders: 0 });
  expect(codeOf(await buy({ quantity: 8 }))).toBe('ok');
});

test('an order with no slot holds the stock and asks, and a worker finishes it once it is packed', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const { tools, courier, buy, books } = await openShop({ packingMs: 60_000 });
  const [worker, book] = [createWorker({ tools }), vi.spyOn(courier, 'book')];
  expect(codeOf(await buy(NO_SLOT))).toBe('INPUT_REQUIRED');
  expect(await books()).toEqual({ ...PLACED, charged: 0, orders: 0 });

  const [{ id }] = (await tools.pendingQuestions()) as [Question];
  expect(codeOf(await tools.answer(id, { slot: 'midnight' }, customer))).toBe('VALIDATION_ERROR');
  expect(codeOf(await tools.answer(id, { slot: 'evening' }, customer))).toBe('ok');
  await worker.runDue();
  expect(await books()).toEqual({ ...PLACED, orders: 0 });

  vi.setSystemTime(Date.now() + 61_000);
  await worker.runDue();
  expect(await books()).toEqual(PLACED);
  expect(book.mock.calls).toEqual([['Kyoto', 'evening']]);
});

test('the stock is released if nobody chooses a slot, and nobody is asked where no courier goes', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const { tools, buy, books } = await openShop();
  expect(codeOf(await buy({ ...NO_SLOT, shipping_address: 'Ogasawara' }))).toBe('NO_COURIER');
  expect(codeOf(await buy(NO_SLOT))).toBe('INPUT_REQUIRED');
  const [question] = await tools.pendingQuestions();
  vi.setSystemTime(new Date(question!.expiresAt).getTime() + 1000);
  await createWorker({ tools }).runDue();
  expect(await books()).toEqual({ lamps: 10, charged: 0, refunded: 0, orders: 0 });
});

test('a booking whose answer is lost undoes nothing, and goes on once a person has asked', async () => {
  const { tools, courier, buy, books } = await openShop();
  const book = vi.spyOn(courier, 'book').mockRejectedValue(new Error('The connection dropped.'));
  expect(codeOf(await buy())).toBe('OUTCOME_UNKNOWN');
  expect(await books()).toEqual({ ...PLACED, orders: 0 });
  const [booking] = await tools.unknownOutcomes();
  await tools.resolveOutcome(booking!.id, { happened: true, result: 'JP123456789' });
  expect([codeOf(await buy()), await books()]).toEqual(['ok', PLACED]);
  expect(book).toHaveBeenCalledOnce();
});

test('nothing is charged for a stranger, an unknown product, missing stock or an unapproved sum', async () => {
  const { tools, buy, books } = await openShop();
  const results = [
    await tools.call('place_order', LAMPS),
    await buy({ product: 'Lava lamp' }),
    await buy({ product: 'USB-C cable', quantity: 11 }),
    await buy({ quantity: 9 }),
  ];
  expect(results.map(codeOf)).toEqual([
    'FORBIDDEN',
    'NOT_FOUND',
    'OUT_OF_STOCK',
    'APPROVAL_REQUIRED',
  ]);
  expect(await books()).toEqual({ lamps: 10, charged: 0, refunded: 0, orders: 0 });
  const [approval] = await tools.pendingApprovals();
  expect(dataOf(await tools.decide(approval!.id, { approve: true }))).toMatchObject({
    total: 50_400,
  });
});

test('version 1 files of orders, payments and stock take a new order, and keep what they held', async () => {
  const folder = scratchFolder();
  const restore = (name: string) => {
    const database = new Database(join(folder, name));
    database.exec(readFileSync(new URL(`fixtures/${name}-v1.sql`, import.meta.url), 'utf8'));
    database.close();
    return join(folder, name);
  };
  const orders = new SqliteOrderRepository(restore('orders'));
  const gateway = new SqlitePaymentGateway(restore('payments'));
  const { buy, books } = await openShop({
    orders,
    gateway,
    warehouse: new Warehouse(restore('warehouse')),
  });
  expect([codeOf(await buy()), codeOf(await buy())]).toEqual(['ok', 'ok']);
  expect(await books()).toEqual({ lamps: 3, charged: 22_400, refunded: 0, orders: 2 });
  expect(await orders.find('ORD-12347')).toMatchObject({ status: 'cancelled' });
  expect(await gateway.find('ORD-12345')).toMatchObject({ amount: 12_800 });
});
