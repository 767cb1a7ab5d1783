export type OrderStatus =
  | 'pending'
  | 'confirmed'
  | 'processing'
  | 'shipped'
  | 'delivered'
  | 'cancelled';

/** The steps that an order takes, unless it is cancelled. */
export const STEPS: readonly OrderStatus[] = [
  'pending',
  'confirmed',
  'processing',
  'shipped',
  'delivered',
];

/** An order, as the shop keeps it and the model reads it. Times are ISO 8601 in UTC. */
export interface Order {
  order_id: string;
  customer_id: string;
  status: OrderStatus;
  /** YYYY-MM-DD. */
  order_date: string;
  items: { name: string; quantity: number; unit_price: number }[];
  total: number;
  currency: 'JPY';
  shipping_address: string;
  payment_method: 'credit_card' | 'bank_transfer' | 'convenience_store';
  /** The gateway's reference for the charge, where place_order made it. */
  payment_reference?: string;
  status_history: { status: OrderStatus; at: string; note?: string | undefined }[];
  refunds: Refund[];
}

export type NewOrder = Omit<Order, 'order_id'> & { payment_reference: string };

export interface Refund {
  amount: number;
  status: 'pending' | 'paid';
  reason: string;
  at: string;
}

export function idAfter(lastId: string): string {
  return `ORD-${Number(lastId.slice('ORD-'.length)) + 1}`;
}
