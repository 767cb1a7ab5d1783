import { randomInt } from 'node:crypto';
import { ToolError } from 'decotool';

/** Stands in for a delivery company, and sends no van. It doesn't go to the Ogasawara Islands. */
export class Courier {
  /** Books a delivery, and gives its tracking number. */
  async book(address: string): Promise<string> {
    if (/ogasawara|小笠原/i.test(address)) {
      throw new ToolError('NO_COURIER', 'No courier delivers to the Ogasawara Islands.', {
        suggestion: 'Ask the customer for another address.',
      });
    }
    return `JP${randomInt(1e8, 1e9)}`;
  }
}
