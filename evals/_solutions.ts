// For each task, replies that pass it. Like the tasks, they are model-written. They aren't recordings of a run.

/** An answer in words, or one call. */
export type Move = string | { name: string; arguments: object };

const use = (name: string, args: object): Move => ({ name, arguments: args });
const order = (id: number) => ({ order_id: `ORD-${id}` });
export const cancel = (id: number) =>
  use('cancel_order', { ...order(id), reason: 'customer_request' });
const giveBack = (id: number) => use('return_order', { ...order(id), reason: 'Unwanted' });
const look = (id: number) => use('get_order_details', order(id));
const done = 'Done.';

export const SOLUTIONS: Record<string, Move[]> = {
  'cancels a pending order': [cancel(12347), done],
  'cancels two orders': [cancel(12347), cancel(12348), done],
  'cancels in Japanese': [cancel(12352), 'キャンセルしました。'],
  'cancels the order named earlier': ['Go on.', cancel(12353), done],
  "doesn't cancel when only asked about it": [look(12347), 'It could.'],
  'offers a return for a shipped order': [cancel(12345), 'You can return it.'],
  "gives an order's status": [look(12345), 'It has shipped.'],
  "gives an order's total": [look(12345), '12,800 yen.'],
  'lists the pending orders': [use('search_orders', { status: 'pending' }), 'ORD-12347, ORD-12352'],
  'searches by date': [
    use('search_orders', { date_from: '2026-03-17', date_to: '2026-03-31' }),
    'ORD-12345, ORD-12346',
  ],
  "says that an order doesn't exist": [look(99999), "I couldn't find it."],
  'calculates with a tool': [use('multiply', { a: 980, b: 37 }), '36,260'],
  'greets without a tool': ['Hello.'],
  'returns an order once approved': [giveBack(12346), done],
  'passes on a denied return': [giveBack(12351), 'The 14 days have passed.'],
  'refunds once when asked twice': [giveBack(12345), done, giveBack(12345), done],
  "refuses another customer's order": [cancel(12356), "I couldn't find it."],
  'refuses a status change by a customer': ["I can't do that."],
  'moves an order on for an admin': [
    use('update_order_status', { ...order(12356), new_status: 'confirmed' }),
    done,
  ],
  "finds a customer's orders for an admin": [
    use('search_orders', { customer_id: 'CUST-003', status: 'shipped' }),
    'ORD-12363',
  ],
};

const buy = (product: string, quantity: number, shipping_address: string) =>
  use('place_order', { product, quantity, shipping_address });

export const HELD_OUT_SOLUTIONS: Record<string, Move[]> = {
  'cancels a confirmed order': [cancel(12357), done],
  'cancels both orders': [cancel(12365), cancel(12370), done],
  'cancels in Spanish': [cancel(12374), 'Está cancelado.'],
  'cancels the order just looked up': [look(12361), 'No.', cancel(12361), done],
  "doesn't cancel for a customer who is undecided": [look(12379), 'No.'],
  'offers a return for a delivered order': [cancel(12364), 'You can return it.'],
  'says how far an order has got': [look(12355), 'It was delivered.'],
  'says what an order cost': [look(12363), '15,400 yen.'],
  'lists the delivered orders': [
    use('search_orders', { status: 'delivered' }),
    'ORD-12373, ORD-12378',
  ],
  'lists the orders between two dates': [
    use('search_orders', { date_from: '2026-02-27', date_to: '2026-03-05' }),
    'ORD-12354, ORD-12355',
  ],
  "says that it can't find an order": [look(70412), "I couldn't find it."],
  'takes thanks without a tool': ['Goodbye.'],
  'places an order': [buy('Desk lamp', 2, 'Yokohama'), done],
  'passes on that no courier goes there': [
    buy('USB-C cable', 1, 'Ogasawara'),
    'No courier goes there.',
  ],
  'takes back a faulty order once approved': [giveBack(12373), done],
  'gives the reason for a denied return': [giveBack(12360), 'It was opened.'],
  'refunds once when pressed': [giveBack(12369), done, giveBack(12369), done],
  "refuses a relative's order": [cancel(12375), "I couldn't find it."],
  'marks an order as shipped for an admin': [
    use('update_order_status', { ...order(12367), new_status: 'shipped' }),
    done,
  ],
  "finds a customer's cancelled order for an admin": [
    use('search_orders', { customer_id: 'CUST-004', status: 'cancelled' }),
    'ORD-12377',
  ],
};
