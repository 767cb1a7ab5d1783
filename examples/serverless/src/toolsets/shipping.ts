import { Tool, Toolset } from 'decotool';
import { inject } from 'tsyringe';

@Toolset()
export class Shipping {
  constructor(@inject('Currency') private readonly currency: string) {}

  /**
   * Quote the price of sending a parcel.
   * @param kilograms Its weight.
   */
  @Tool({ effect: 'read' })
  quote_parcel(kilograms: number, speed: 'standard' | 'express' = 'standard'): string {
    return `${kilograms * (speed === 'express' ? 9 : 4)} ${this.currency}`;
  }
}
