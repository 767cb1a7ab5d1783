import { Args, Context, Tool, type ToolContext, ToolError, Toolset } from 'decotool';
import { inject } from 'tsyringe';
import { isAdmin, mayReach, notFound, signedIn } from './order-access.js';
import { Cancellation, OneOrder, Return, Search, StatusUpdate } from './order-arguments.js';
import type { OrderRepository } from './order-repository.js';
import { advance, cancel, takeBack } from './order-rules.js';
import type { Order } from './order.js';

// Even the writes are safe to retry: a busy database refuses before anything has changed.
@Toolset({ retry: true })
export class OrderTools {
  constructor(
    @inject('OrderRepository') private readonly orders: OrderRepository,
    @inject('Clock') private readonly now: () => Date,
  ) {}

  /**
   * Find orders by customer, status or date, newest first. For one order's items, address and
   * history, use get_order_details.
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
   * Get one order's items, total, shipping address, payment method, status history and refunds.
   * If you don't know the order's id, use search_orders.
   */
  @Tool({ effect: 'read' })
  async get_order_details(@Args() { order_id }: OneOrder, @Context() context: ToolContext) {
    const caller = signedIn(context);
    const order = await this.orders.find(order_id);
    return order && mayReach(caller, order.customer_id) ? order : notFound(order_id);
  }

  /**
   * Cancel a pending or confirmed order, and refund it. For an order that has been shipped or
   * delivered, use return_order.
   */
  @Tool()
  cancel_order(
    @Args() { order_id, reason, reason_detail }: Cancellation,
    @Context() context: ToolContext,
  ) {
    return this.change(order_id, context, (order, at) => {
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
  }

  /**
   * Move an order one step forward along pending, confirmed, processing, shipped, delivered. It
   * never moves back. To cancel an order, use cancel_order.
   */
  @Tool({ roles: ['admin'] })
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
    once: ({ order_id }, context) => {
      // This runs first, so an anonymous caller is refused before anyone is asked to approve.
      signedIn(context);
      return order_id;
    },
  })
  return_order(@Args() { order_id, reason }: Return, @Context() context: ToolContext) {
    return this.change(order_id, context, (order, at) => {
      const { amount, status } = takeBack(order, reason, at);
      return {
        order_id,
        returned_at: at,
        refund_amount: amount,
        currency: order.currency,
        refund_status: status,
      };
    });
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

function summary({ order_id, customer_id, status, order_date, total, currency }: Order) {
  return { order_id, customer_id, status, order_date, total, currency };
}
