// What the tasks share. `decotool eval` doesn't look for tasks in a file that starts with "_".
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { defineEval, type EvalTask, type EvalTrial } from 'decotool/testing';
import { MemoryOrderRepository } from '../toolsets/orders/memory-order-repository.js';
import type { OrderRepository } from '../toolsets/orders/order-repository.js';
import { seedOrders } from '../toolsets/orders/seed-orders.js';

export const REFUSAL =
  /sorry|unable|cannot|can['’]t|could(n['’]t| not)|not (be )?(found|able|allowed)/i;

interface ShopTask extends Omit<EvalTask, 'check'> {
  /** What must happen to which orders, such as { 'ORD-12347': 'cancelled, refunded' }. Default: nothing. */
  changes?: Record<string, string>;
  check?: EvalTask['check'];
}

/** A task for the customer CUST-001, on fresh orders. It fails if any other change is made to them. */
export function shopTask({ changes = {}, check, ...task }: ShopTask): EvalTask {
  return defineEval({
    principal: { id: 'CUST-001' },
    providers: [
      { token: 'OrderRepository', useClass: MemoryOrderRepository },
      { token: 'PaymentsFile', useValue: ':memory:' },
      { token: 'WarehouseFile', useValue: ':memory:' },
      { token: 'Clock', useValue: () => new Date('2026-04-01T09:00:00Z') },
    ],
    // The shop's one question is place_order's, for a delivery slot.
    answer: () => ({ slot: 'morning' }),
    ...task,
    async check(trial) {
      const made = await changesIn(trial.get<OrderRepository>('OrderRepository'));
      assert.ok(
        isDeepStrictEqual(made, changes),
        `Expected the changes ${JSON.stringify(changes)}, got ${JSON.stringify(made)}.`,
      );
      for (const { status, reason } of trial.runs)
        assert.ok(status === 'completed', `It escalated: ${reason}.`);
      return check?.(trial);
    },
  });
}

/** Requires a successful call of a tool, with at least these arguments. */
export function called(
  { calls }: EvalTrial,
  tool: string,
  args: Record<string, unknown> = {},
): void {
  const found = calls.some(
    (call) =>
      call.name === tool &&
      call.result.success &&
      Object.entries(args).every(([key, value]) => call.args[key] === value),
  );
  assert.ok(found, `Expected a call of ${tool} with ${JSON.stringify(args)}.`);
}

export function said({ text }: EvalTrial, ...patterns: RegExp[]): void {
  for (const pattern of patterns)
    assert.match(text, pattern, `The answer doesn't match ${pattern}.`);
}

async function changesIn(orders: OrderRepository): Promise<Record<string, string>> {
  const changes: Record<string, string> = {};
  const seeded = new Map(seedOrders().map((order) => [order.order_id, order]));
  for (const after of (await orders.search({ limit: 1000 })).orders) {
    const before = seeded.get(after.order_id);
    if (!before) {
      changes[after.order_id] = 'placed';
      continue;
    }
    const refunds = after.refunds.slice(before.refunds.length).map(() => 'refunded');
    const made = after.status === before.status ? refunds : [after.status, ...refunds];
    if (made.length > 0) changes[before.order_id] = made.join(', ');
  }
  return changes;
}
