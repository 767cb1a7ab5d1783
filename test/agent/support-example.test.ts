import { expect, test } from 'vitest';
import { chatReply, serve } from '../adapters/openai/loopback.js';
import { openShop } from './support-example.js';

test("the example's agent, through the real openai client, changes only the orders that it should", async () => {
  const cancel = (id: string) => ({ order_id: id, reason: 'customer_request' });
  const { baseURL, requests } = await serve(
    chatReply(null, ['a', 'search_orders', { status: 'pending' }]),
    chatReply('You have ORD-12347.'),
    chatReply(
      null,
      ['a', 'cancel_order', cancel('ORD-12347')],
      ['b', 'cancel_order', cancel('ORD-12345')],
    ),
    chatReply(null, ['c', 'return_order', { order_id: 'ORD-12345', reason: 'Too small' }]),
    chatReply('One is cancelled, and one is returned.'),
  );
  const shop = openShop({
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: 'test',
    OPENAI_MODEL: 'local',
  });
  const lastResult = (request: number) => requests[request]!.body.messages.at(-1).content;

  expect(await shop.chat('What is pending?')).toMatchObject({
    code: 0,
    stdout: 'You have ORD-12347.\n',
  });
  expect(lastResult(1)).toContain('ORD-12347');
  const before = shop.statuses();
  expect(before).toMatchObject({ 'ORD-12345': 'shipped', 'ORD-12347': 'pending' });

  expect((await shop.chat('Cancel that, and ORD-12345.')).stderr).toContain(
    'return_order needs approval',
  );
  expect(lastResult(3)).toContain('return_order');
  expect(shop.statuses()).toEqual({ ...before, 'ORD-12347': 'cancelled' });
  expect(shop.refunds('ORD-12345')).toEqual([]);

  expect(await shop.chat('y')).toMatchObject({
    code: 0,
    stdout: 'One is cancelled, and one is returned.\n',
  });
  expect(shop.refunds('ORD-12345')).toMatchObject([{ reason: 'Too small' }]);
  expect(shop.refunds('ORD-12347')).toHaveLength(1);
});
