import type { OrderFilter, OrderPage, OrderRepository } from './order-repository.js';
import { idAfter, type NewOrder, type Order } from './order.js';
import { seedOrders } from './seed-orders.js';

/** Keeps the orders for as long as the process lives. */
export class MemoryOrderRepository implements OrderRepository {
  private readonly orders = new Map(seedOrders().map((order) => [order.order_id, order]));

  async search({
    customer_id,
    status,
    date_from,
    date_to,
    limit,
  }: OrderFilter): Promise<OrderPage> {
    const found = [...this.orders.values()]
      .filter((order) => customer_id === undefined || order.customer_id === customer_id)
      .filter((order) => status === undefined || order.status === status)
      .filter((order) => date_from === undefined || order.order_date >= date_from)
      .filter((order) => date_to === undefined || order.order_date <= date_to)
      .sort(
        (a, b) => b.order_date.localeCompare(a.order_date) || b.order_id.localeCompare(a.order_id),
      );
    return { orders: structuredClone(found.slice(0, limit)), total_count: found.length };
  }

  async find(orderId: string): Promise<Order | undefined> {
    return structuredClone(this.orders.get(orderId));
  }

  async add(order: NewOrder): Promise<Order> {
    const saved = [...this.orders.values()].find(
      ({ payment_reference }) => payment_reference === order.payment_reference,
    ) ?? { order_id: idAfter([...this.orders.keys()].at(-1)!), ...structuredClone(order) };
    this.orders.set(saved.order_id, saved);
    return structuredClone(saved);
  }

  async update<T>(orderId: string, change: (order: Order) => T): Promise<T | undefined> {
    const order = structuredClone(this.orders.get(orderId));
    if (!order) return undefined;
    const result = change(order);
    this.orders.set(orderId, structuredClone(order));
    return result;
  }
}
