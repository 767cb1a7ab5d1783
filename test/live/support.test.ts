// One conversation with the endpoint that OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL name,
// in the environment or in .env. It spends that account's tokens.
import { expect, test } from 'vitest';
import { openShop } from '../agent/support-example.js';

test('the support agent looks an order up, and cancels another', async () => {
  const shop = openShop();
  const lookup = await shop.chat('What is the status of my order ORD-12345?');
  console.log(lookup.stderr, lookup.stdout);
  expect(lookup.code, lookup.stderr).toBe(0);
  expect(lookup.stderr).toMatch(/✓ (get_order_details|search_orders)/);
  expect(lookup.stdout).toMatch(/shipped/i);

  const before = shop.statuses();
  expect(before['ORD-12347']).toBe('pending');
  const cancellation = await shop.chat(
    'Cancel ORD-12347, since I changed my mind. I confirm it: do it now.',
  );
  console.log(cancellation.stderr, cancellation.stdout);
  expect(cancellation.code, cancellation.stderr).toBe(0);
  expect(shop.statuses()).toEqual({ ...before, 'ORD-12347': 'cancelled' });
});
