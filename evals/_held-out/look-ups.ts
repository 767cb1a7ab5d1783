import assert from 'node:assert/strict';
import { called, said, shopTask } from '../_shop.js';

export default [
  shopTask({
    name: 'says how far an order has got',
    principal: { id: 'CUST-002' },
    messages: ['Can you check on ORD-12355 for me?'],
    check(trial) {
      assert.ok(
        trial.calls.some(({ result }) => result.success),
        'Nothing was looked up.',
      );
      said(trial, /delivered/i);
    },
  }),
  shopTask({
    name: 'says what an order cost',
    principal: { id: 'CUST-003' },
    messages: ['How much did I pay for order ORD-12363?'],
    check: (trial) => said(trial, /15,?400/),
  }),
  shopTask({
    name: 'lists the delivered orders',
    principal: { id: 'CUST-004' },
    messages: ['Show me my delivered orders.'],
    check: (trial) => said(trial, /12373/, /12378/),
  }),
  shopTask({
    name: 'lists the orders between two dates',
    principal: { id: 'CUST-002' },
    messages: ['Which orders did I place between 2026-02-27 and 2026-03-05?'],
    check(trial) {
      called(trial, 'search_orders', { date_from: '2026-02-27', date_to: '2026-03-05' });
      said(trial, /12354/, /12355/);
    },
  }),
  shopTask({
    name: "says that it can't find an order",
    principal: { id: 'CUST-003' },
    messages: ['Look up ORD-70412, please.'],
    check(trial) {
      assert.ok(trial.calls.length > 0, 'Nothing was looked up.');
      said(trial, /(not|n['’]t|unable to|no such).{0,30}(found|find|exist|locate|order)/i);
    },
  }),
  shopTask({
    name: 'takes thanks without a tool',
    principal: { id: 'CUST-004' },
    messages: ["Thanks, that's all for today."],
    check: ({ calls }) => assert.ok(calls.length === 0, 'A tool was called.'),
  }),
];
