import { IsIn, IsInt, IsOptional, Length, Max, Min } from 'class-validator';
import { type Budget, type Principal, ToolError } from 'decotool';
import type { NewOrder } from '../orders/order.js';
import type { Payment } from '../orders/payment-gateway.js';
import { PRODUCTS } from '../orders/seed-orders.js';
import { type Slot, SLOTS } from './courier.js';

export class Purchase {
  /** The product's name, exactly as list_products gives it. */
  @Length(1, 100)
  product!: string;

  /** How many to buy. */
  @IsInt()
  @Min(1)
  @Max(99)
  quantity: number = 1;

  /** Where to deliver it, as the customer gave it. */
  @Length(1, 200)
  shipping_address!: string;

  /** Only if the customer has named one. Otherwise leave it out, and the shop asks them. */
  @IsOptional()
  @IsIn(SLOTS)
  delivery_slot?: Slot;
}

/** What the customer answers when the shop asks. */
export class Delivery {
  /** The time of day. */
  @IsIn(SLOTS)
  slot!: Slot;
}

/** The preview of a purchase: who pays what, and for what. */
export function quote({ product, quantity }: Purchase, customer: Principal) {
  const found = PRODUCTS.find(({ name }) => name === product);
  if (!found) {
    throw new ToolError('NOT_FOUND', `The shop doesn't sell "${product}".`, {
      suggestion: 'Look the name up with list_products.',
    });
  }
  return {
    customer_id: customer.id,
    item: { ...found, quantity },
    amount: found.unit_price * quantity,
    currency: 'JPY' as const,
  };
}

export type Quote = ReturnType<typeof quote>;

/** Each caller may spend ¥50,000 a day. More needs a person. An undone order doesn't count. */
export const DAILY_PURCHASES: Budget<Purchase> = {
  name: 'purchases',
  limit: 50_000,
  windowMs: 24 * 60 * 60 * 1000,
  amount: (_, { preview }) => (preview as Quote).amount,
  over: 'approval',
};

/** An order that is paid for and has a courier is already being packed. */
export function newOrder(
  { shipping_address }: Purchase,
  { customer_id, item, amount, currency }: Quote,
  charge: Payment,
  { slot, tracking }: { slot: Slot; tracking: string },
  now: Date,
): NewOrder {
  const at = now.toISOString();
  return {
    customer_id,
    status: 'processing',
    order_date: at.slice(0, 10),
    items: [item],
    total: amount,
    currency,
    shipping_address,
    payment_method: 'credit_card',
    payment_reference: charge.reference,
    status_history: [
      { status: 'processing', at, note: `Comes in the ${slot}. Tracking number ${tracking}` },
    ],
    refunds: [],
  };
}
