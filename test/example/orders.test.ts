import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Principal, ToolManager, type ToolResult } from 'decotool';
import Database from 'libsql';
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import type { OrderPage } from '../../toolsets/orders/order-repository.js';
import type { Order } from '../../toolsets/orders/order.js';
import {
  MemoryOrderRepository,
  SqliteOrderRepository,
} from '../../toolsets/orders/repositories.js';

const NOW = '2026-04-01T09:00:00.000Z';
const owner = { id: 'CUST-001' };
const stranger = { id: 'CUST-002' };
const admin = { id: 'STAFF-1', roles: ['admin'] };
const [SHIPPED, DELIVERED, PENDING, CONFIRMED, PROCESSING, CANCELLED] = [
  45, 46, 47, 48, 49, 50,
].map((n) => `ORD-123${n}`);

let folder: string;
let tools: ToolManager;

async function openShop(repository: typeof MemoryOrderRepository | typeof SqliteOrderRepository) {
  folder = mkdtempSync(join(tmpdir(), 'netshop-'));
  tools = await ToolManager.create({
    toolsets: [new URL('../../toolsets', import.meta.url)],
    providers: [
      { token: 'OrderRepository', useClass: repository },
      { token: 'OrdersFile', useValue: join(folder, 'orders.db') },
      { token: 'Clock', useValue: () => new Date(NOW) },
    ],
  });
}

afterEach(async () => {
  await tools.close();
  rmSync(folder, { recursive: true, force: true });
});

/** Calls a tool, approves it if need be, and gives its data or its error. */
async function call(principal: Principal | undefined, name: string, args: object = {}) {
  let result: ToolResult = await tools.call(name, args, { principal });
  if (!result.success && result.error.approvalId) {
    result = await tools.decide(result.error.approvalId, { approve: true });
  }
  return result.success ? result.data : result.error;
}

const search = (who: Principal, args?: object) =>
  call(who, 'search_orders', args) as Promise<OrderPage>;
const details = (order_id?: string) =>
  call(admin, 'get_order_details', { order_id }) as Promise<Order>;
const cancel = (who: Principal, order_id?: string) =>
  call(who, 'cancel_order', { order_id, reason: 'customer_request' });
const giveBack = (who: Principal, order_id?: string) =>
  call(who, 'return_order', { order_id, reason: '壊れていた' });

describe.each([SqliteOrderRepository, MemoryOrderRepository])('with $name', (repository) => {
  beforeEach(() => openShop(repository));

  test('an admin searches every order, newest first, and a customer only their own', async () => {
    const all = await search(admin);
    expect([all.orders.length, all.total_count]).toEqual([20, 36]);
    expect(all.orders.slice(0, 2)).toMatchObject([
      { order_id: 'ORD-12345', customer_id: 'CUST-001', status: 'shipped' },
      { order_id: 'ORD-12346', customer_id: 'CUST-001', status: 'delivered' },
    ]);
    const own = await search(stranger);
    expect(own.orders.map((order) => order.customer_id)).toEqual(Array(9).fill('CUST-002'));
    expect(await search(stranger, { customer_id: 'CUST-001' })).toMatchObject({
      code: 'FORBIDDEN',
    });
  });

  test('the filters combine, and both dates are inclusive', async () => {
    const range = { date_from: '2026-03-16', date_to: '2026-03-20' };
    expect(await search(owner, { ...range, limit: 1 })).toMatchObject({
      orders: [{ order_id: SHIPPED }],
      total_count: 3,
    });
    expect((await search(admin, { ...range, status: 'pending' })).total_count).toBe(1);
    expect(await search(admin, { customer_id: 'CUST-999' })).toEqual({
      orders: [],
      total_count: 0,
    });
  });

  test("another customer's order looks like a missing one, to every tool", async () => {
    const read = (who: Principal, order_id?: string) =>
      call(who, 'get_order_details', { order_id });
    for (const attempt of [read, cancel, giveBack]) {
      const missing = JSON.stringify(await attempt(stranger, 'ORD-99999'));
      expect(missing).toContain('NOT_FOUND');
      for (const id of [SHIPPED!, DELIVERED!, PENDING!]) {
        expect(JSON.stringify(await attempt(stranger, id))).toBe(missing.replace('ORD-99999', id));
      }
    }
    expect(await giveBack(owner, DELIVERED)).toMatchObject({ refund_status: 'pending' });
  });

  test('racing cancellations refund once', async () => {
    const results = await Promise.all([cancel(owner, CONFIRMED), cancel(admin, CONFIRMED)]);
    expect(results).toEqual([
      {
        order_id: CONFIRMED,
        previous_status: 'confirmed',
        new_status: 'cancelled',
        cancelled_at: NOW,
        refund_status: 'pending',
      },
      expect.objectContaining({ code: 'INVALID_STATUS' }),
    ]);
    const order = await details(CONFIRMED);
    expect(order.refunds).toMatchObject([{ amount: order.total }]);
    expect(order.status_history.at(-1)).toMatchObject({ status: 'cancelled', at: NOW });
  });

  test('an order past confirmation is not cancelled, and the error points to return_order', async () => {
    for (const id of [PROCESSING, SHIPPED, DELIVERED]) {
      const before = await details(id);
      expect(await cancel(owner, id)).toMatchObject({
        suggestion: expect.stringContaining('return_order'),
      });
      expect(await details(id)).toEqual(before);
    }
  });

  test('only an admin moves an order, and only one step forward', async () => {
    const move = (who: Principal, new_status: string, order_id = PENDING) =>
      call(who, 'update_order_status', { order_id, new_status, note: '発送準備' });
    const refused = { code: 'INVALID_STATUS' };
    expect(await move(owner, 'confirmed')).toMatchObject({ code: 'FORBIDDEN' });
    expect(await move(admin, 'shipped')).toMatchObject(refused);
    expect(await move(admin, 'confirmed', CANCELLED)).toMatchObject(refused);
    for (const new_status of ['confirmed', 'processing', 'shipped', 'delivered']) {
      expect(await move(admin, new_status)).toMatchObject({ new_status });
      expect(await move(admin, 'confirmed')).toMatchObject(refused);
    }
    expect((await details(PENDING)).status_history.at(-1)).toEqual({
      status: 'delivered',
      at: NOW,
      note: '発送準備',
    });
  });

  test('a return waits for approval, and is refunded once whoever repeats it', async () => {
    const asked = await tools.call(
      'return_order',
      { order_id: SHIPPED, reason: '壊れていた' },
      { principal: owner },
    );
    expect(asked).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
    expect((await details(SHIPPED)).refunds).toEqual([]);

    const first = await giveBack(owner, SHIPPED);
    expect(first).toMatchObject({ refund_amount: 12_800, refund_status: 'pending' });
    expect(await giveBack(owner, SHIPPED)).toEqual(first);
    for (const [principal, code] of [
      [admin, 'ALREADY_DONE'],
      [stranger, 'NOT_FOUND'],
    ] as const) {
      const again = await tools.call(
        'return_order',
        { order_id: SHIPPED, reason: 'x' },
        { principal },
      );
      expect(again).toMatchObject({ error: { code } });
      expect(again.content).not.toMatch(/12800|CUST-001|壊れていた/);
    }
    await tools.prune({ olderThanMs: 0 });
    expect(await giveBack(owner, SHIPPED)).toMatchObject({ code: 'ALREADY_DONE' });
    expect((await details(SHIPPED)).refunds).toMatchObject([{ reason: '壊れていた' }]);
    expect(await giveBack(owner, PENDING)).toMatchObject({
      suggestion: 'Use cancel_order instead.',
    });
  });
});

describe('the tools', () => {
  beforeEach(() => openShop(SqliteOrderRepository));

  test('describe every argument, and name their siblings', () => {
    const listed = tools.listTools({ format: 'mcp', principal: admin });
    const fields = listed.flatMap((tool) => Object.values(tool.inputSchema.properties ?? {}));
    expect(fields).toHaveLength(32);
    for (const field of fields) expect(field).toHaveProperty('description');
    expect(Object.fromEntries(listed.map((tool) => [tool.name, tool.description]))).toMatchObject({
      search_orders: expect.stringContaining('get_order_details'),
      get_order_details: expect.stringContaining('search_orders'),
      cancel_order: expect.stringContaining('return_order'),
      update_order_status: expect.stringContaining('cancel_order'),
    });
  });

  test.each([
    ['search_orders', { date_from: '2026-03-02', date_to: '2026-03-01' }],
    ['search_orders', { date_from: '2026-02-31' }],
    ['search_orders', { date_to: '2026-03-01T00:00:00Z' }],
    ['search_orders', { limit: 51 }],
    ['search_orders', { status: 'lost' }],
    ['get_order_details', { order_id: "ORD-1' OR 1=1" }],
    ['cancel_order', { order_id: PENDING, reason: 'other' }],
    ['cancel_order', { order_id: PENDING, reason: 'other', reason_detail: ' ' }],
    ['update_order_status', { order_id: PENDING, new_status: 'cancelled' }],
  ])('refuse %s with %j', async (name, args) => {
    expect(await call(admin, name, args)).toMatchObject({ code: 'VALIDATION_ERROR' });
  });

  test('take null for an argument that is left out, as strict mode sends it', async () => {
    const nulls = { customer_id: null, status: null, date_from: null, date_to: null, limit: null };
    expect(await search(owner, nulls)).toEqual(await search(owner));
  });

  test("show an anonymous caller nothing, and don't queue their return", async () => {
    expect(await call(undefined, 'search_orders')).toMatchObject({ code: 'FORBIDDEN' });
    const result = await tools.call('return_order', { order_id: SHIPPED, reason: 'x' });
    expect(result).toMatchObject({ error: { code: 'FORBIDDEN' } });
    expect(await tools.pendingApprovals()).toEqual([]);
  });

  test('retry a write while the database is busy', async () => {
    await details(PENDING);
    const other = new Database(join(folder, 'orders.db'));
    onTestFinished(() => void other.close());
    other.exec('BEGIN IMMEDIATE');
    const direct = new SqliteOrderRepository(join(folder, 'orders.db'));
    await expect(direct.update(PENDING!, () => {})).rejects.toMatchObject({
      code: 'SERVICE_UNAVAILABLE',
    });
    direct.dispose();

    // The first attempt blocks the process, so this timer fires only after it has failed.
    setTimeout(() => other.exec('ROLLBACK'), 100);
    expect(await cancel(owner, PENDING)).toMatchObject({ new_status: 'cancelled' });
  });

  test('do arithmetic, and keep a directory for each user', async () => {
    expect(await call(owner, 'power', { base: 3 })).toBe(9);
    expect(await call(owner, 'divide', { a: 1, b: 0 })).toMatchObject({ code: 'DIVISION_BY_ZERO' });
    expect(await call(owner, 'power', { base: -1, exponent: 0.5 })).toMatchObject({
      code: 'OUT_OF_RANGE',
    });
    await call(owner, 'cd', { path: '/a/b' });
    expect(await call(owner, 'cd', { path: '../c' })).toBe('/a/c');
    expect(await call(stranger, 'pwd')).toBe('/');
  });
});

test('a version 1 database opens with its orders, and is not seeded again', async () => {
  await openShop(SqliteOrderRepository);
  const database = new Database(join(folder, 'orders.db'));
  database.exec(readFileSync(new URL('fixtures/orders-v1.sql', import.meta.url), 'utf8'));
  database.close();
  expect(await call(admin, 'search_orders')).toMatchObject({
    total_count: 1,
    orders: [{ order_id: PENDING, status: 'cancelled' }],
  });
});
