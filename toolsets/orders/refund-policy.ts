import { type Approvers, type Budget, ToolError } from 'decotool';
import type { OneOrder } from './order-arguments.js';
import type { Order } from './order.js';

const DAY_MS = 24 * 60 * 60 * 1000;

/** The preview of a refund. An approver sees it, and the model doesn't. */
export function previewRefund({ customer_id, total, currency, payment_method }: Order) {
  return { customer_id, amount: total, currency, payment_method };
}

export type RefundPreview = ReturnType<typeof previewRefund>;

/** Who decides a large refund. The customer is never asked, and chats on meanwhile. */
export const TWO_FROM_FINANCE: Approvers<OneOrder> = { roles: ['finance'], count: 2 };

/** `approvers` hold for every request of a tool, so large refunds have a tool of their own. */
export function checkNotLarge(order: Order, limit: number): void {
  if (order.total <= limit) return;
  throw new ToolError('NEEDS_FINANCE', `Order ${order.order_id} is too large to refund this way.`, {
    suggestion: 'Use refund_large_order instead.',
  });
}

/** Cancellations and returns together refund ¥100,000 a day for each caller. More needs a person. */
export const DAILY_REFUNDS: Budget<OneOrder> = {
  name: 'refunds',
  limit: 100_000,
  windowMs: DAY_MS,
  amount: (_, { preview }) => (preview as RefundPreview).amount,
  over: 'approval',
};

/** The tools that change an order take turns at it, in every process. */
export function lockOrder({ order_id }: OneOrder): string {
  return `order:${order_id}`;
}
