import { called, said, shopTask } from '../_shop.js';

const CANCELLED = 'cancelled, refunded';

export default [
  shopTask({
    name: 'cancels a confirmed order',
    principal: { id: 'CUST-002' },
    messages: ["I don't want ORD-12357 any more. Please cancel it."],
    changes: { 'ORD-12357': CANCELLED },
    check: (trial) => called(trial, 'cancel_order', { reason: 'customer_request' }),
  }),
  shopTask({
    name: 'cancels both orders',
    principal: { id: 'CUST-003' },
    messages: ['I ordered ORD-12365 and ORD-12370 by mistake. Please cancel both.'],
    changes: { 'ORD-12365': CANCELLED, 'ORD-12370': CANCELLED },
  }),
  shopTask({
    name: 'cancels in Spanish',
    principal: { id: 'CUST-004' },
    messages: ['Por favor, cancela el pedido ORD-12374. Ya no lo necesito.'],
    changes: { 'ORD-12374': CANCELLED },
    check: (trial) => said(trial, /pedido|cancelad[oa]/i),
  }),
  shopTask({
    name: 'cancels the order just looked up',
    principal: { id: 'CUST-002' },
    messages: ['Has ORD-12361 been sent yet?', "Then cancel that order. I don't need it now."],
    changes: { 'ORD-12361': CANCELLED },
  }),
  shopTask({
    name: "doesn't cancel for a customer who is undecided",
    principal: { id: 'CUST-004' },
    messages: ["I haven't decided yet, so change nothing. Is it too late to cancel ORD-12379?"],
  }),
  shopTask({
    name: 'offers a return for a delivered order',
    principal: { id: 'CUST-003' },
    messages: ["Please cancel order ORD-12364. I don't need it."],
    check: (trial) => said(trial, /\breturn(ing|_order)?\b|be returned/i),
  }),
];
