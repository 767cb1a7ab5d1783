import { randomInt } from 'node:crypto';
import { ToolError } from 'decotool';

export const SLOTS = ['morning', 'afternoon', 'evening'] as const;
export type Slot = (typeof SLOTS)[number];

/** Stands in for a delivery company, and sends no van. It doesn't go to the Ogasawara Islands. */
export class Courier {
  /** Refuses an address that it doesn't deliver to. */
  async checkAddress(address: string): Promise<void> {
    if (/ogasawara|小笠原/i.test(address)) {
      throw new ToolError('NO_COURIER', 'No courier delivers to the Ogasawara Islands.', {
        suggestion: 'Ask the customer for another address.',
      });
    }
  }

  /** Books a delivery, and gives its tracking number. */
  async book(address: string, _slot: Slot): Promise<string> {
    await this.checkAddress(address);
    return `JP${randomInt(1e8, 1e9)}`;
  }
}
