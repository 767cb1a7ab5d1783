import { ToolError } from 'decotool';
import { type Order, type OrderStatus, type Refund, STEPS } from './order.js';

export function isCancellable(status: OrderStatus): status is 'pending' | 'confirmed' {
  return status === 'pending' || status === 'confirmed';
}

export function checkCancellable(order: Order): void {
  if (!isCancellable(order.status)) {
    const advice = {
      processing: 'It is being packed. Once it has shipped, use return_order.',
      shipped: 'Use return_order instead.',
      delivered: 'Use return_order instead.',
      cancelled: 'Tell the customer that it was already cancelled and refunded.',
    };
    throw wrongStatus(
      order,
      'only a pending or confirmed order can be cancelled',
      advice[order.status],
    );
  }
}

export function cancel(order: Order, reason: string, at: string): Refund {
  checkCancellable(order);
  moveTo(order, 'cancelled', at, reason);
  return refund(order, order.total, reason, at);
}

export function advance(order: Order, status: OrderStatus, at: string, note?: string): void {
  const next = order.status === 'cancelled' ? undefined : STEPS[STEPS.indexOf(order.status) + 1];
  if (status !== next) {
    const advice = next ? `Its next status is ${next}.` : "Its status can't change any more.";
    throw wrongStatus(order, 'an order moves one step forward at a time', advice);
  }
  moveTo(order, status, at, note);
}

export function checkReturnable(order: Order): void {
  if (order.status !== 'shipped' && order.status !== 'delivered') {
    const advice = {
      pending: 'Use cancel_order instead.',
      confirmed: 'Use cancel_order instead.',
      processing: 'It is being packed. Ask the customer to wait until it has shipped.',
      cancelled: 'Tell the customer that it was refunded when it was cancelled.',
    };
    throw wrongStatus(
      order,
      'only a shipped or delivered order can be returned',
      advice[order.status],
    );
  }
  // `once` answers the same caller's repeat. This answers another's, or one whose receipt is pruned.
  if (order.refunds.length > 0) {
    throw new ToolError('ALREADY_DONE', `Order ${order.order_id} has already been returned.`, {
      suggestion: 'See its refund with get_order_details.',
    });
  }
}

/** Notes a refund that the gateway has made. Noting it again changes nothing. */
export function recordReturn(order: Order, amount: number, reason: string, at: string): Refund {
  return order.refunds[0] ?? refund(order, amount, reason, at);
}

function moveTo(order: Order, status: OrderStatus, at: string, note: string | undefined): void {
  order.status = status;
  order.status_history.push({ status, at, ...(note && { note }) });
}

function refund(order: Order, amount: number, reason: string, at: string): Refund {
  const made: Refund = { amount, status: 'pending', reason, at };
  order.refunds.push(made);
  return made;
}

function wrongStatus(order: Order, rule: string, suggestion: string): ToolError {
  const message = `Order ${order.order_id} is ${order.status}, and ${rule}.`;
  return new ToolError('INVALID_STATUS', message, { suggestion });
}
