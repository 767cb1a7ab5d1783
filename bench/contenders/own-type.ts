import { Args, Tool, Toolset } from 'decotool';

@Toolset()
export class Customers {
  /** Create a customer. */
  @Tool()
  create(@Args() customer: { email?: string; name?: string }): string | undefined {
    return customer.email;
  }
}
