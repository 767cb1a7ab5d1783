import { type NewOrder, type Order, type OrderStatus, STEPS } from './order.js';

const DAY_MS = 24 * 60 * 60 * 1000;
const FIRST_NUMBER = 12345;
const LATEST_ORDER = Date.parse('2026-03-20T09:00:00Z');

const ADDRESSES = {
  'CUST-001': '1-2-3 Example-cho, Shibuya-ku, Tokyo',
  'CUST-002': '大阪府大阪市北区見本町4-5-6',
  'CUST-003': '7-8 Sample-dori, Naka-ku, Yokohama',
  'CUST-004': '北海道札幌市中央区見本通9-10',
};

export const PRODUCTS = [
  { name: 'Wireless headphones', unit_price: 12_800 },
  { name: '宇治抹茶 100g', unit_price: 2_400 },
  { name: 'USB-C cable', unit_price: 980 },
  { name: '南部鉄器の急須', unit_price: 8_900 },
  { name: 'Mechanical keyboard', unit_price: 15_400 },
  { name: '今治タオル 2枚セット', unit_price: 3_300 },
  { name: 'Desk lamp', unit_price: 5_600 },
];

const PAYMENT_METHODS = ['credit_card', 'bank_transfer', 'convenience_store'] as const;

/** Each customer has nine orders with these statuses, in the order of their ids. */
const STATUSES: OrderStatus[] = [
  'shipped',
  'delivered',
  'pending',
  'confirmed',
  'processing',
  'cancelled',
  'delivered',
  'pending',
  'confirmed',
];

/** Thirty-six made-up orders, the same every time. CUST-001's are ORD-12345 to ORD-12353. */
export function seedOrders(): Order[] {
  return Object.entries(ADDRESSES)
    .flatMap(([customer, address]) => STATUSES.map((status) => ({ customer, address, status })))
    .map(({ customer, address, status }, index) => {
      const items = itemsOf(index);
      const total = items.reduce((sum, item) => sum + item.quantity * item.unit_price, 0);
      const history = historyOf(status, LATEST_ORDER - index * 2 * DAY_MS);
      return {
        order_id: `ORD-${FIRST_NUMBER + index}`,
        customer_id: customer,
        status,
        order_date: history[0]!.at.slice(0, 10),
        items,
        total,
        currency: 'JPY',
        shipping_address: address,
        payment_method: PAYMENT_METHODS[index % PAYMENT_METHODS.length]!,
        status_history: history,
        refunds: history
          .filter((step) => step.status === 'cancelled')
          .map(({ at }) => ({ amount: total, status: 'paid', reason: 'customer_request', at })),
      };
    });
}

/** One more to add: CUST-004's twelve keyboards, whose refund needs the finance team. */
export function largeOrder(): NewOrder {
  const item = { ...PRODUCTS[4]!, quantity: 12 };
  const history = historyOf('delivered', LATEST_ORDER);
  return {
    customer_id: 'CUST-004',
    status: 'delivered',
    order_date: history[0]!.at.slice(0, 10),
    items: [item],
    total: item.quantity * item.unit_price,
    currency: 'JPY',
    shipping_address: ADDRESSES['CUST-004'],
    payment_method: 'bank_transfer',
    payment_reference: 'large-order',
    status_history: history,
    refunds: [],
  };
}

function itemsOf(index: number): Order['items'] {
  return Array.from({ length: 1 + (index % 3) }, (_, line) => ({
    ...PRODUCTS[(index + line * 3) % PRODUCTS.length]!,
    quantity: 1 + ((index + line) % 2),
  }));
}

function historyOf(status: OrderStatus, placedAt: number): Order['status_history'] {
  const steps: OrderStatus[] =
    status === 'cancelled' ? ['pending', status] : STEPS.slice(0, STEPS.indexOf(status) + 1);
  return steps.map((step, day) => ({
    status: step,
    at: new Date(placedAt + day * DAY_MS).toISOString(),
  }));
}
