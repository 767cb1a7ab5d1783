import { Args, Tool, Toolset } from 'decotool';
import type Stripe from 'stripe';

@Toolset()
export class Customers {
  /** Create a customer. */
  @Tool()
  create(@Args() customer: Stripe.CustomerCreateParams): string | undefined {
    return customer.email;
  }
}
