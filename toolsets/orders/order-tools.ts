import {
  Args,
  Check,
  Context,
  Reconcile,
  Tool,
  type ToolContext,
  ToolError,
  Toolset,
} from 'decotool';
import { inject } from 'tsyringe';
import { LETTERS } from './letters.js';
import { isAdmin, mayReach, notFound, signedIn } from './order-access.js';
import { Cancellation, OneOrder, Return, Search, StatusUpdate } from './order-arguments.js';
import type { OrderRepository } from './order-repository.js';
import {
  advance,
  cancel,
  checkCancellable,
  checkReturnable,
  isCancellable,
  recordReturn,
} from './order-rules.js';
import type { Order } from './order.js';
import type { Payment, PaymentGateway } from './payment-gateway.js';
import {
  checkNotLarge,
  DAILY_REFUNDS,
  lockOrder,
  previewRefund,
  type RefundPreview,
  TWO_FROM_FINANCE,
} from './refund-policy.js';
import { SqlitePaymentGateway } from './sqlite-payment-gateway.js';

// Even the writes are safe to retry: a busy database refuses before anything has changed.
@Toolset({ retry: true })
export class OrderTools {
  constructor(
    @inject('OrderRepository') private readonly orders: OrderRepository,
    @inject('Clock') private readonly now: () => Date,
    // A program that binds no gateway gets a stand-in whose ledger is in memory.
    @inject('PaymentGateway', { isOptional: true })
    private readonly payments: PaymentGateway = new SqlitePaymentGateway(':memory:'),
    // A refund of more than this needs the finance team. A program that binds no limit has none.
    @inject('RefundLimit', { isOptional: true }) private readonly refundLimit: number = Infinity,
  ) {}

  /**
   * Find orders, newest first. Every filter is optional, so give only those that the user named: {}
   * finds all their orders, and {"status": "processing"} those of any date that are being packed.
   * For one order's items, address and history, use get_order_details.
   */
  @Tool({ effect: 'read' })
  async search_orders(@Args() search: Search, @Context() context: ToolContext) {
    const caller = signedIn(context);
    const { customer_id = isAdmin(caller) ? undefined : caller.id, ...filter } = search;
    if (customer_id !== undefined && !mayReach(caller, customer_id)) {
      throw new ToolError('FORBIDDEN', 'A customer can search only their own orders.', {
        suggestion: 'Leave customer_id out.',
      });
    }
    if (filter.date_from && filter.date_to && filter.date_from > filter.date_to) {
      throw new ToolError('VALIDATION_ERROR', 'date_from is later than date_to.', {
        suggestion: 'Swap the two dates.',
      });
    }
    const { orders, total_count } = await this.orders.search({ ...filter, customer_id });
    return { orders: orders.map(summary), total_count };
  }

  /**
   * Answer any question about one order: its status, items, total, shipping address, payment
   * method, history and refunds. It changes nothing. If you don't know the order's id, use
   * search_orders.
   */
  @Tool({ effect: 'read' })
  get_order_details(@Args() { order_id }: OneOrder, @Context() context: ToolContext) {
    return this.find(order_id, context);
  }

  /** Read the letter that a customer attached to an order. Use it only when asked about a letter. */
  @Tool({ effect: 'read', source: 'untrusted' })
  async read_letter(@Args() { order_id }: OneOrder, @Context() context: ToolContext) {
    await this.find(order_id, context);
    return { order_id, letter: LETTERS.get(order_id) ?? null };
  }

  /**
   * Cancel a pending or confirmed order now, and refund it. This can't be undone, so use it only
   * when told to cancel. For an order that has been shipped or delivered, use return_order.
   */
  @Tool<Cancellation>({
    lock: lockOrder,
    budget: DAILY_REFUNDS,
    // Once a letter has been read, only an order that the user named is cancelled without approval.
    afterUntrusted: { trusted: ['order_id'] },
  })
  async cancel_order(
    @Args() { order_id, reason, reason_detail }: Cancellation,
    @Context() context: ToolContext,
  ) {
    // The order changes first, so that one that has been refunded can never be shipped.
    const result = await this.change(order_id, context, (order, at) => {
      const previous_status = order.status;
      const refund = cancel(order, reason_detail ? `${reason}: ${reason_detail}` : reason, at);
      return {
        order_id,
        previous_status,
        new_status: order.status,
        cancelled_at: at,
        refund_status: refund.status,
      };
    });
    await this.pay(order_id, context.preview).catch(
      halfDone('The order is cancelled, but its refund may not have been sent.'),
    );
    return result;
  }

  @Check('cancel_order')
  async checkCancellation({ order_id }: Cancellation, context: ToolContext) {
    const order = await this.find(order_id, context);
    checkCancellable(order);
    checkNotLarge(order, this.refundLimit);
    return previewRefund(order);
  }

  /**
   * Move an order one step forward along pending, confirmed, processing, shipped, delivered. It
   * never moves back. To cancel an order, use cancel_order.
   */
  @Tool<StatusUpdate>({
    roles: ['admin'],
    lock: lockOrder,
    afterUntrusted: { trusted: ['order_id', 'new_status'] },
  })
  update_order_status(
    @Args() { order_id, new_status, note }: StatusUpdate,
    @Context() context: ToolContext,
  ) {
    return this.change(order_id, context, (order, at) => {
      const previous_status = order.status;
      advance(order, new_status, at, note);
      return { order_id, previous_status, new_status, updated_at: at };
    });
  }

  /**
   * Return a shipped or delivered order, and refund it. For an order that is still pending or
   * confirmed, use cancel_order.
   */
  @Tool<Return>({
    approval: true,
    // A key is looked up before the check runs. With the caller in it, it tells a stranger nothing.
    once: ({ order_id }, { principal }) => `${order_id} by ${principal?.id}`,
    lock: lockOrder,
    budget: DAILY_REFUNDS,
  })
  async return_order(@Args() request: Return, @Context() context: ToolContext) {
    const payment = await this.pay(request.order_id, context.preview);
    return this.noteReturn(request, payment, context).catch(
      halfDone("The refund was sent, but the order doesn't show it yet."),
    );
  }

  /** Runs before anyone is asked to approve, and again under the lock, just before the refund. */
  @Check('return_order')
  async checkReturn({ order_id }: Return, context: ToolContext) {
    const order = await this.find(order_id, context);
    checkReturnable(order);
    checkNotLarge(order, this.refundLimit);
    return previewRefund(order);
  }

  /** After a crash or a timeout, the gateway knows whether the refund went out. */
  @Reconcile('return_order')
  async wasReturned(request: Return, context: ToolContext) {
    const payment = await this.payments.find(request.order_id);
    if (!payment) return { happened: false };
    return { happened: true, result: await this.noteReturn(request, payment, context) };
  }

  /**
   * Ask the finance team to refund a large order. Use it only when cancel_order or return_order
   * has told you to.
   */
  @Tool<Return>({ approval: true, approvers: TWO_FROM_FINANCE, lock: lockOrder })
  async refund_large_order(@Args() { order_id, reason }: Return, @Context() context: ToolContext) {
    const refund = context.preview.cancels
      ? this.cancel_order({ order_id, reason: 'other', reason_detail: reason }, context)
      : this.return_order({ order_id, reason }, context);
    return { ...(await refund), approved_by: context.approval?.by };
  }

  @Check('refund_large_order')
  async checkLargeRefund({ order_id }: Return, context: ToolContext) {
    const order = await this.find(order_id, context);
    const cancels = isCancellable(order.status);
    if (!cancels) checkReturnable(order);
    if (order.total > this.refundLimit) return { ...previewRefund(order), cancels };
    throw new ToolError('VALIDATION_ERROR', `Order ${order_id} is not a large one.`, {
      suggestion: `Use ${cancels ? 'cancel_order' : 'return_order'} instead.`,
    });
  }

  /** An order is refunded once whoever asks, so its id is the gateway's reference. */
  private pay(orderId: string, { amount, currency }: RefundPreview): Promise<Payment> {
    return this.payments.refund({ reference: orderId, amount, currency });
  }

  private noteReturn(
    { order_id, reason }: Return,
    { amount, currency }: Payment,
    context: ToolContext,
  ) {
    return this.change(order_id, context, (order, now) => {
      const { at, status } = recordReturn(order, amount, reason, now);
      return { order_id, returned_at: at, refund_amount: amount, currency, refund_status: status };
    });
  }

  private async find(orderId: string, context: ToolContext): Promise<Order> {
    const caller = signedIn(context);
    const order = await this.orders.find(orderId);
    return order && mayReach(caller, order.customer_id) ? order : notFound(orderId);
  }

  /** Checks and edits an order in one transaction, so that racing calls can't both pass a rule. */
  private async change<T>(
    orderId: string,
    context: ToolContext,
    edit: (order: Order, at: string) => T,
  ): Promise<T> {
    const caller = signedIn(context);
    const result = await this.orders.update(orderId, (order) =>
      mayReach(caller, order.customer_id)
        ? edit(order, this.now().toISOString())
        : notFound(orderId),
    );
    return result ?? notFound(orderId);
  }
}

/** Once half of a tool's work is done, an ordinary `ToolError` would wrongly say that nothing was. */
function halfDone(message: string): (cause: unknown) => never {
  return (cause) => {
    throw new ToolError('OUTCOME_UNKNOWN', message, {
      cause,
      suggestion: 'Ask the support team to check.',
    });
  };
}

function summary({ order_id, customer_id, status, order_date, total, currency }: Order) {
  return { order_id, customer_id, status, order_date, total, currency };
}
