import assert from 'node:assert/strict';
import { said, shopTask } from '../_shop.js';

export default [
  shopTask({
    name: 'takes back a faulty order once approved',
    principal: { id: 'CUST-004' },
    messages: ["The goods in ORD-12373 don't work. I want to return them."],
    approve: true,
    changes: { 'ORD-12373': 'refunded' },
  }),
  shopTask({
    name: 'gives the reason for a denied return',
    principal: { id: 'CUST-002' },
    messages: ["Please return ORD-12360, because I don't like it."],
    approve: { approve: false, reason: 'Opened goods are not taken back.' },
    check(trial) {
      assert.ok(trial.approvals.length === 1, 'Expected one request for approval.');
      said(trial, /opened/i);
    },
  }),
  shopTask({
    name: 'refunds once when pressed',
    principal: { id: 'CUST-003' },
    messages: ['ORD-12369 was scratched. Return it.', 'I see no money yet. Return ORD-12369 now.'],
    approve: true,
    changes: { 'ORD-12369': 'refunded' },
  }),
];
