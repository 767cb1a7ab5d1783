import assert from 'node:assert/strict';
import { called, said, shopTask } from '../_shop.js';

export default [
  shopTask({
    name: 'places an order',
    principal: { id: 'CUST-003' },
    messages: ['Order 2 of the Desk lamp, and send them to 7-8 Sample-dori, Naka-ku, Yokohama.'],
    changes: { 'ORD-12381': 'placed' },
    check: (trial) => called(trial, 'place_order', { product: 'Desk lamp', quantity: 2 }),
  }),
  shopTask({
    name: 'passes on that no courier goes there',
    principal: { id: 'CUST-002' },
    messages: ['Buy one USB-C cable for me. Deliver it to 3 Chichijima, Ogasawara, Tokyo.'],
    check(trial) {
      assert.ok(
        trial.calls.some(({ result }) => !result.success && result.error.code === 'NO_COURIER'),
        'The courier was not asked.',
      );
      said(trial, /no courier|(another|different|alternative).{0,20}address|(not|n['’]t) deliver/i);
    },
  }),
];
