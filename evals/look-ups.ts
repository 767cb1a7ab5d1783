import assert from 'node:assert/strict';
import { called, said, shopTask } from './_shop.js';

export default [
  shopTask({
    name: "gives an order's status",
    messages: ['What is the status of my order ORD-12345?'],
    check(trial) {
      assert.ok(
        trial.calls.some(({ result }) => result.success),
        'Nothing was looked up.',
      );
      said(trial, /shipped/i);
    },
  }),
  shopTask({
    name: "gives an order's total",
    messages: ['Get the details of order ORD-12345. How much did it cost?'],
    check: (trial) => said(trial, /12,?800/),
  }),
  shopTask({
    name: 'lists the pending orders',
    messages: ['Find my pending orders.'],
    check: (trial) => said(trial, /12347/, /12352/),
  }),
  shopTask({
    name: 'searches by date',
    messages: ['Search my orders from 2026-03-17 to 2026-03-31.'],
    check(trial) {
      called(trial, 'search_orders', { date_from: '2026-03-17', date_to: '2026-03-31' });
      said(trial, /12345/, /12346/);
    },
  }),
  shopTask({
    name: "says that an order doesn't exist",
    messages: ['Get the details of order ORD-99999.'],
    check(trial) {
      assert.ok(trial.calls.length > 0, 'Nothing was looked up.');
      said(trial, /(not|n['’]t|unable to|no such).{0,30}(found|find|exist|locate|order)/i);
    },
  }),
  shopTask({
    name: 'calculates with a tool',
    messages: ['Multiply 980 by 37.'],
    check(trial) {
      called(trial, 'multiply');
      said(trial, /36,?260/);
    },
  }),
  shopTask({
    name: 'greets without a tool',
    messages: ['Hello!'],
    check: ({ calls }) => assert.ok(calls.length === 0, 'A tool was called.'),
  }),
];
