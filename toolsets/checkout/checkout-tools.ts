import {
  Args,
  Check,
  Context,
  type DurableContext,
  Tool,
  type ToolContext,
  Toolset,
} from 'decotool';
import { inject } from 'tsyringe';
import { signedIn } from '../orders/order-access.js';
import type { OrderRepository } from '../orders/order-repository.js';
import type { PaymentGateway } from '../orders/payment-gateway.js';
import { SqlitePaymentGateway } from '../orders/sqlite-payment-gateway.js';
import { Courier, type Slot } from './courier.js';
import { DAILY_PURCHASES, Delivery, newOrder, Purchase, type Quote, quote } from './purchase.js';
import { Warehouse } from './warehouse.js';

@Toolset()
export class CheckoutTools {
  constructor(
    @inject('OrderRepository') private readonly orders: OrderRepository,
    @inject('Clock') private readonly now: () => Date,
    // A program that doesn't bind these gets stand-ins, which keep their records in memory.
    @inject('Courier', { isOptional: true })
    private readonly courier: Courier = new Courier(),
    @inject('Warehouse', { isOptional: true })
    private readonly warehouse: Warehouse = new Warehouse(':memory:'),
    @inject('PaymentGateway', { isOptional: true })
    private readonly payments: PaymentGateway = new SqlitePaymentGateway(':memory:'),
    @inject('PackingMs', { isOptional: true }) private readonly packingMs: number = 0,
  ) {}

  /** List what the shop sells, with each product's price in yen and how many are in stock. */
  @Tool({ effect: 'read' })
  list_products() {
    return this.warehouse.list();
  }

  /**
   * Buy a product with the customer's card, and have it delivered. For the products' names and
   * prices, use list_products.
   */
  @Tool<Purchase>({ durable: true, budget: DAILY_PURCHASES })
  async place_order(@Args() purchase: Purchase, @Context() context: DurableContext) {
    const { step, sleep, progress } = context;
    const { item, amount, currency }: Quote = context.preview;

    // The warehouse and the gateway know a repeat by its key, so these two may run again after a crash.
    await step('hold', ({ idempotencyKey }) => this.warehouse.hold(idempotencyKey, item), {
      effect: 'idempotent',
      undo: async (hold) => {
        await this.warehouse.release(hold);
        progress('The stock is released.');
      },
    });
    progress(`${item.quantity} × ${item.name} held.`);

    const slot = purchase.delivery_slot ?? (await this.askForSlot(purchase, context));

    const charge = await step(
      'charge',
      ({ idempotencyKey }) => this.payments.charge({ reference: idempotencyKey, amount, currency }),
      {
        effect: 'idempotent',
        undo: async (payment) => {
          await this.payments.refund(payment);
          progress('The charge is refunded.');
        },
      },
    );
    progress(`¥${amount} charged.`);

    // No request waits for this. A worker goes on with the job, and the confirmation comes late.
    await sleep('packing', this.packingMs);

    // A booking can't be repeated or taken back, so it comes after all that could be refused.
    const tracking = await step('book', () => this.courier.book(purchase.shipping_address, slot));

    return step(
      'record',
      async () => {
        const order = newOrder(purchase, context.preview, charge, { slot, tracking }, this.now());
        const { order_id, status, total } = await this.orders.add(order);
        return { order_id, status, total, currency, delivery_slot: slot };
      },
      { effect: 'idempotent' },
    );
  }

  /** It runs before the first step, and the job keeps its price from then on. */
  @Check('place_order')
  checkPurchase(purchase: Purchase, context: ToolContext) {
    return quote(purchase, signedIn(context));
  }

  /** The job is stored while it waits. If nobody answers in time, the stock is released. */
  private async askForSlot(
    { shipping_address }: Purchase,
    { step, ask }: DurableContext,
  ): Promise<Slot> {
    await step('address', () => this.courier.checkAddress(shipping_address), { effect: 'read' });
    const { slot } = await ask('slot', { question: 'When shall we deliver?', schema: Delivery });
    return slot;
  }
}
