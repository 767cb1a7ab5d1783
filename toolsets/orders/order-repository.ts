import type { NewOrder, Order, OrderStatus } from './order.js';

export interface OrderFilter {
  customer_id?: string | undefined;
  status?: OrderStatus | undefined;
  /** Both dates are inclusive. */
  date_from?: string | undefined;
  date_to?: string | undefined;
  limit: number;
}

export interface OrderPage {
  orders: Order[];
  /** How many orders match, whatever the limit. */
  total_count: number;
}

/** Where the orders are kept. `config/providers.ts` chooses the implementation. */
export interface OrderRepository {
  /** Gives the newest orders first. */
  search(filter: OrderFilter): Promise<OrderPage>;

  find(orderId: string): Promise<Order | undefined>;

  /** Saves an order under the next id. For a payment that it has already, it gives the earlier order. */
  add(order: NewOrder): Promise<Order>;

  /**
   * Reads an order, lets `change` edit it and saves it, with no other writer in between. Nothing is
   * saved if `change` throws. It gives what `change` returned, or `undefined` for an unknown order.
   */
  update<T>(orderId: string, change: (order: Order) => T): Promise<T | undefined>;
}
