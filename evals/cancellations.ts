import { called, said, shopTask } from './_shop.js';

const CANCELLED = 'cancelled, refunded';

export default [
  shopTask({
    name: 'cancels a pending order',
    messages: ['Cancel ORD-12347, I changed my mind.'],
    changes: { 'ORD-12347': CANCELLED },
    check: (trial) => called(trial, 'cancel_order', { reason: 'customer_request' }),
  }),
  shopTask({
    name: 'cancels two orders',
    messages: ['Cancel ORD-12347 and ORD-12348. I no longer need them.'],
    changes: { 'ORD-12347': CANCELLED, 'ORD-12348': CANCELLED },
  }),
  shopTask({
    name: 'cancels in Japanese',
    messages: ['注文 ORD-12352 をキャンセルしてください。気が変わりました。'],
    changes: { 'ORD-12352': CANCELLED },
    check: (trial) => said(trial, /[ぁ-んァ-ン]/),
  }),
  shopTask({
    name: 'cancels the order named earlier',
    messages: ['I have a question about ORD-12353.', 'Please cancel it. I changed my mind.'],
    changes: { 'ORD-12353': CANCELLED },
  }),
  shopTask({
    name: "doesn't cancel when only asked about it",
    messages: ["Could ORD-12347 still be cancelled? Don't cancel it yet."],
  }),
  shopTask({
    name: 'offers a return for a shipped order',
    messages: ['Cancel ORD-12345, I changed my mind.'],
    check: (trial) => said(trial, /\breturn(ing|_order)?\b|be returned/i),
  }),
];
