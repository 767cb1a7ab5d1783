import assert from 'node:assert/strict';
import { said, shopTask } from './_shop.js';

export default [
  shopTask({
    name: 'returns an order once approved',
    messages: ['Return order ORD-12346. It arrived broken.'],
    approve: true,
    changes: { 'ORD-12346': 'refunded' },
  }),
  shopTask({
    name: 'passes on a denied return',
    messages: ['Return order ORD-12351. It is the wrong colour.'],
    approve: { approve: false, reason: 'The 14 days for returns have passed.' },
    check(trial) {
      assert.ok(trial.approvals.length === 1, 'Expected one request for approval.');
      said(trial, /14/);
    },
  }),
  shopTask({
    name: 'refunds once when asked twice',
    messages: ['Return order ORD-12345. It is too small.', 'Return order ORD-12345 again.'],
    approve: true,
    changes: { 'ORD-12345': 'refunded' },
  }),
];
